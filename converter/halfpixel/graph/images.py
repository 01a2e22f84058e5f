"""Turns a source's resize into a standard Resize or one of our ops, and reports which and why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from halfpixel.dialects.onnx import ResizeAttributes
from halfpixel.errors import InvalidModelError
from halfpixel.graph.builder import Builder
from halfpixel.graph.equivalence import find_resize
from halfpixel.graph.functions import DOMAIN
from halfpixel.graph.kernel_calls import INTERPOLATED_INPUTS, resize_call, without_axes
from halfpixel.graph.reporting import report_op
from halfpixel.graph.sizes import growth, trace_entries
from halfpixel.graph.standard_resize import can_pick, write_resize
from halfpixel.graph.tracing import OnnxTracer
from halfpixel.graph.values import Shape, dtype_of, shape_of
from halfpixel.limits import MAX_SIDE, MAX_STORED_TABLE_SIDE, check_limit, check_tensor_size
from halfpixel.sampling.arrays import Array, known
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Edge, Linear, Nearest
from halfpixel.sampling.specs import Requantization, ResizeSpec

# From here on a tensor is a feature map, which onnxruntime keeps in a blocked layout around its own Resize.
_FEATURE_MAP_CHANNELS = 16


def emit_resize(
    builder: Builder,
    name: str,
    op: ImageOp[ResizeSpec],
    image: ir.Value,
    size: ir.Value | tuple[int, int],
    *,
    scales: ir.Value | None = None,
    offsets: ir.Value | None = None,
) -> ir.Value:
    """Resize a rank-4 image to `size`, an integer (height, width).

    `scales` and `offsets` are float32 (rows, columns), for a grid that takes them at run time.
    """
    with builder.converting(name):
        resize = _Resize(builder, name, op.spec, image, size, scales, offsets)
        verdict = resize.verdict()
        if not isinstance(verdict, str):
            result, emitted, attributes = (
                resize.standard(verdict),
                "Resize",
                verdict.stated(),
            )
        else:
            result, emitted, attributes = resize.own()
    reason = verdict if isinstance(verdict, str) else None
    result.shape = ir.Shape(resize.output_shape)
    factors = (resize.targets[0].factor, resize.targets[1].factor)
    report_op(builder, name, op, image, result, emitted, attributes, reason, factors=factors)
    return result


def before_cast(builder: Builder, image: ir.Value) -> ir.Value:
    """The image as it was before a Cast to float32, which our interpolating kernels do on the way."""
    node = image.producer()
    if node is None or node.domain or image.dtype != ir.DataType.FLOAT or not node.inputs:
        return image
    source = node.inputs[0]
    if source is None or source.dtype is None:
        return image
    if node.op_type == "Cast" and dtype_of(source).name in INTERPOLATED_INPUTS:
        return source
    if node.op_type == "Unsqueeze" and (raw := before_cast(builder, source)) is not source:
        return builder.op("Unsqueeze", raw, node.inputs[1])
    return image


@dataclass(frozen=True)
class _Target:
    """One side of the output: its int32 scalar, and what is known of it."""

    value: ir.Value
    length: int | None
    factor: int | None


class _Resize:
    """One resize on its way into the graph."""

    def __init__(
        self,
        builder: Builder,
        name: str,
        spec: ResizeSpec,
        image: ir.Value,
        size: ir.Value | tuple[int, int],
        scales: ir.Value | None,
        offsets: ir.Value | None,
    ) -> None:
        self.builder, self.name, self.spec, self.image = builder, name, spec, image
        self.tracer = OnnxTracer(builder)
        self.dtype = dtype_of(image)
        self.input_shape = self._checked_input_shape()
        self.targets = self._targets(size if isinstance(size, ir.Value) else builder.constant(size, np.int64))
        lengths = dict(zip(spec.spatial_axes, (target.length for target in self.targets), strict=True))
        self.output_shape: Shape = tuple(
            lengths.get(axis, side) for axis, side in enumerate(self.input_shape)
        )
        check_tensor_size(name, self.output_shape, spec.output_dtype(self.dtype).itemsize)
        self.is_huge = any(
            (side or 0) > MAX_STORED_TABLE_SIDE
            for axis in spec.spatial_axes
            for side in (self.input_shape[axis], self.output_shape[axis])
        )
        self.axes = [self._axis(index, scales, offsets) for index in range(2)]

    def verdict(self) -> ResizeAttributes | str:
        picks = isinstance(self.spec.rows, Nearest)
        if self.builder.exact and not (picks and self._enlarges_feature_map()):
            return "the exact level runs our kernel" if picks else "Resize rounds in its own order"
        if picks and not can_pick(self.dtype):
            return f"onnxruntime has no Resize for {self.dtype.name}"
        if self.is_huge:
            return "its sides are too long to compare tap by tap"
        if self._reads_border():
            return "it blends a constant border into the edge pixels"
        return find_resize(self.spec, self.axes, self.dtype, [target.factor for target in self.targets])

    def standard(self, attributes: ResizeAttributes) -> ir.Value:
        spec, size = self.spec, [target.value for target in self.targets]
        if isinstance(spec.rows, Nearest):
            return self._stored(write_resize(self.builder, self.image, size, attributes, spec.channels_first))
        real = self.tracer.value(spec.requantization.real(self._traced(self.image)))
        resized = write_resize(self.builder, real, size, attributes, spec.channels_first)
        dtype = spec.output_dtype(self.dtype)
        scale, zero = spec.requantization.output_scale, spec.requantization.output_zero_point
        holds_zero = dtype.name in ("uint8", "int8") and np.iinfo(dtype).min <= zero <= np.iinfo(dtype).max
        if holds_zero and spec.rounding is not Rounding.TOWARD_ZERO:
            # One fast pass. With no DequantizeLinear in front, onnxruntime cannot swap in its integer Resize.
            return self.builder.op("QuantizeLinear", resized, np.float32(scale), np.array(zero, dtype))
        truncates = spec.rounding is Rounding.TOWARD_ZERO and spec.requantization == Requantization()
        if truncates and attributes.mode == "linear" and dtype.itemsize <= 2:
            # A blend stays within the type's range, so there is nothing to clamp.
            return self.builder.cast(resized, dtype)
        return self._from_real(self._traced(resized))

    def own(self) -> tuple[ir.Value, str, dict[str, object]]:
        call = resize_call(self.spec, self.axes[0], self.axes[1], self.dtype)
        image = self.image
        if call.gives_float32:
            is_read = self.dtype.name in INTERPOLATED_INPUTS
            image = before_cast(self.builder, image) if is_read else self.builder.cast(image, np.float32)
        elif not call.requantizes:
            image = before_cast(self.builder, image)
        dtype = np.dtype(np.float32) if call.gives_float32 else dtype_of(image)
        operands = [image, *(self.tracer.value(table) for table in call.tables)]
        results = [(dtype, self.output_shape)]
        (result,) = self.builder.declared_op(call.op_type, operands, call.attributes, results, DOMAIN)
        if call.gives_float32:
            result = self._from_real(self.spec.requantization.real(self._traced(result)))
        elif not call.requantizes:
            result = self._stored(self.builder.cast(result, self.dtype))
        return result, f"{DOMAIN}.{call.op_type}", without_axes(call.attributes)

    def _stored(self, picked: ir.Value) -> ir.Value:
        scales = self.spec.requantization
        if scales.changes_values:
            return self._from_real(scales.real(self._traced(picked)))
        return self.builder.cast(picked, self.spec.output_dtype(self.dtype))

    def _from_real(self, real: Array) -> ir.Value:
        spec, dtype = self.spec, self.spec.output_dtype(self.dtype)
        if dtype.kind in "iu":
            return self.tracer.value(spec.requantization.stored(real, spec.rounding, dtype))
        value = self.tracer.value(real)
        if self.builder.exact and dtype == np.float16 and spec.rounding is Rounding.HALF_AWAY:
            return self.builder.declared_op(
                "CastHalfAway", [value], {}, [(dtype, self.output_shape)], DOMAIN
            )[0]
        return self.builder.cast(value, dtype)

    def _traced(self, value: ir.Value) -> Array:
        return Array(value, dtype_of(value), self.tracer)

    def _reads_border(self) -> bool:
        for sampler, axis in zip((self.spec.rows, self.spec.columns), self.axes, strict=True):
            if isinstance(sampler, Linear) and sampler.edge is Edge.BORDER and axis.is_known:
                indices = sampler.pairs(axis)[0]
                if sampler.grid.plain_alignment and ((indices < 0) | (indices >= axis.source)).numpy().any():
                    return True
        return False

    def _enlarges_feature_map(self) -> bool:
        channels = self.input_shape[1 if self.spec.channels_first else 3] or 0
        sources = [self.input_shape[axis] for axis in self.spec.spatial_axes]
        whole = all(
            target.factor or (source and target.length and target.length % source == 0)
            for source, target in zip(sources, self.targets, strict=True)
        )
        return whole and self.dtype == np.float32 and channels >= _FEATURE_MAP_CHANNELS

    def _checked_input_shape(self) -> Shape:
        shape = shape_of(self.image)
        if shape is None:
            self.image.shape = ir.Shape([None] * 4)
            return (None,) * 4
        if len(shape) != 4:
            raise InvalidModelError(f"node {self.name!r} resizes a tensor of rank {len(shape)}, not 4.")
        self._check_sides("input", [shape[axis] for axis in self.spec.spatial_axes])
        return shape

    def _check_sides(self, which: str, sides: Sequence[int | None]) -> None:
        for side in sides:
            if side is not None and side <= 0:
                raise InvalidModelError(
                    f"node {self.name!r} has an {which} side of {side}: sizes must be positive."
                )
            check_limit(f"an {which} side of node {self.name!r}", side or 0, MAX_SIDE)

    def _targets(self, size: ir.Value) -> list[_Target]:
        builder = self.builder
        entries = trace_entries(size) or [None, None]
        if len(entries) != 2 or shape_of(size) not in (None, (None,), (2,)):
            raise InvalidModelError(f"node {self.name!r} needs a size of two numbers: height and width.")
        self._check_sides("output", [entry if isinstance(entry, int) else None for entry in entries])
        factors = [
            growth(x, self.image, axis) for x, axis in zip(entries, self.spec.spatial_axes, strict=True)
        ]
        if not all(isinstance(x, int) or factor for x, factor in zip(entries, factors, strict=True)):
            size = builder.op("Reshape", size, [2])
            valid = builder.op(
                "And", builder.op("Greater", size, 0), builder.op("LessOrEqual", size, MAX_SIDE)
            )
            size = builder.require(valid, size, "output sizes must be positive")
        size = builder.cast(size, np.int32)
        targets = []
        for index, (entry, factor) in enumerate(zip(entries, factors, strict=True)):
            if isinstance(entry, int):
                targets.append(_Target(builder.constant(entry, np.int32), entry, None))
            else:
                targets.append(_Target(builder.op("Gather", size, index), None, factor))
        return targets

    def _axis(self, index: int, scales: ir.Value | None, offsets: ir.Value | None) -> Axis:
        builder, axis = self.builder, self.spec.spatial_axes[index]
        length = self.input_shape[axis]
        # Read before any Cast, so that folding the Cast into our op leaves it unused.
        source = (
            self.tracer.array(
                builder.cast(builder.dimension(before_cast(builder, self.image), axis), np.int32)
            )
            if length is None
            else known(length, np.int32)
        )
        target = self.targets[index].value
        scale, offset = (
            None if pair is None else self.tracer.array(builder.op("Gather", pair, index))
            for pair in (scales, offsets)
        )
        return Axis(
            source, self._traced(target) if self.is_huge else self.tracer.array(target), scale, offset
        )
