"""Writes a source's image op into an ONNX graph, as a standard Resize or one of our ops."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx.runtimes import Runtime
from halfpixel._dialects.onnx.warps import find_grid_sample
from halfpixel._graph.builder import DOMAIN, Builder
from halfpixel._graph.image.catalog import OwnOp
from halfpixel._graph.image.emitter import Emitter, Written
from halfpixel._graph.image.equivalence import find_resize, find_volume_resize
from halfpixel._graph.image.sizes import growth, trace_entries
from halfpixel._graph.image.standard_resize import can_pick, write_resize
from halfpixel._graph.nn import control
from halfpixel._graph.nn.dtypes import kernel_dtype
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._sampling.arithmetic import Requantization
from halfpixel._sampling.arrays import Array
from halfpixel._sampling.crops import BoxCropSpec
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Edge, Linear
from halfpixel._sampling.spec import KernelCall, OpInputs, Role, Spec
from halfpixel._sampling.volumes import VolumeSpec
from halfpixel._sampling.warps import WarpEdge, WarpSpec
from halfpixel._shapes import Shape

# From here on a tensor is a feature map, which onnxruntime keeps in a blocked layout around its own Resize.
_FEATURE_MAP_CHANNELS = 16
_ANTIALIAS_OPSET = 18
# In a grid, where the image spans -1 to 1.
_FAR_OUTSIDE = 256
_CHOSEN_NOTE = "The library picks its rule by the sizes, so the model holds each, under an If."

# The key under which a node of ours carries the source's op, until the model is finished.
LOCATED = "halfpixel.located"

Operand = ir.Value | Sequence[int]


def emit_op(builder: Builder, name: str, op: ImageOp[Spec], image: ir.Value, *operands: Operand) -> ir.Value:
    """Write any image op, and add it to the report. `operands` follow the spec's roles."""
    emitter = OnnxEmitter.of(builder, name)
    with builder.converting(name):
        result, report = emitter.emit(op, emitter.traced(image), emitter.arrays(operands))
    builder.reports.append(report)
    value = emitter.tracer.value(result)
    value.shape = None if report.output_shape is None else ir.Shape(report.output_shape)
    return value


def emit_resize(
    builder: Builder,
    name: str,
    ops: Sequence[ImageOp[Any]],
    image: ir.Value,
    axes: Sequence[int],
    *operands: Operand,
) -> ir.Value:
    """Resize one or two axes, in rising order, of a tensor of any rank, or the three of a volume.

    `ops` is one, or each with its condition. One axis is resized as a single row.
    """
    if len(axes) == 3:
        return emit_op(builder, name, ops[0], image, *operands)
    if len(axes) == 1:
        row, size = builder.op("Unsqueeze", image, axes), builder.op("Concat", [1], operands[0], axis=0)
        return builder.op("Squeeze", emit_resize(builder, name, ops, row, (axes[0], axes[0] + 1), size), axes)
    shape = shape_of(image) or ()
    others = [axis for axis in range(len(shape)) if axis not in axes]
    channels_last = len(shape) <= 4 and tuple(axes) == (len(shape) - 3, len(shape) - 2)
    order = list(range(len(shape))) if channels_last else [*others, *axes]
    planes = moved = builder.transpose(image, order)
    added = list(range(4 - len(shape)))
    if added:
        planes = builder.op("Unsqueeze", moved, added)
    elif len(shape) > 4:
        sizes = builder.op("Concat", [-1, 1], builder.op("Shape", moved, start=-2), axis=0)
        planes, count = builder.op("Reshape", moved, sizes), [shape[axis] for axis in others]
        planes.shape = ir.Shape(
            [math.prod(filter(None, count)) if all(count) else None, 1, *(shape[axis] for axis in axes)]
        )
    ops = [replace(op, spec=replace(op.spec, channels_first=not channels_last)) for op in ops]
    result = resized = _by_size(builder, name, ops, planes, operands)
    if added:
        result = builder.op("Squeeze", resized, added)
    elif len(shape) > 4:
        parts = builder.op("Shape", moved, end=-2), builder.op("Shape", resized, start=2)
        result = builder.op("Reshape", resized, builder.op("Concat", *parts, axis=0))
        result.shape = ir.Shape([*(shape[axis] for axis in others), *(shape_of(resized) or ())[2:]])
    return builder.transpose(result, [order.index(axis) for axis in range(len(shape))])


def _by_size(
    builder: Builder, name: str, ops: Sequence[ImageOp[Spec]], image: ir.Value, operands: Sequence[Operand]
) -> ir.Value:
    if len(ops) == 1 or ops[0].condition is None:
        return emit_op(builder, name, ops[0], image, *operands)
    emitter = OnnxEmitter.of(builder, name)
    _, inputs = emitter.prepare(ops[0], emitter.traced(image), emitter.arrays(operands))
    holds = emitter.tracer.value(ops[0].condition(*inputs.axes))
    if holds.const_value is not None:
        return _by_size(builder, name, ops[:1] if holds.const_value.numpy() else ops[1:], image, operands)
    ops = [op if _CHOSEN_NOTE in op.notes else replace(op, notes=(*op.notes, _CHOSEN_NOTE)) for op in ops]
    return control.branch(
        builder,
        holds,
        lambda inner: [_by_size(inner, name, ops[:1], image, operands)],
        lambda inner: [_by_size(inner, name, ops[1:], image, operands)],
    )[0]


@dataclass(frozen=True)
class OnnxEmitter(Emitter):
    tracer: OnnxTracer
    builder: Builder

    @classmethod
    def of(cls, builder: Builder, name: str) -> "OnnxEmitter":
        return cls(position_tracer(builder), name, builder.exact, builder)

    def traced(self, value: ir.Value) -> Array:
        """Even a constant image is resized by the model."""
        return Array(value, dtype_of(value), OnnxTracer(self.builder))

    def arrays(self, operands: Sequence[Operand]) -> list[Array]:
        values = (x if isinstance(x, ir.Value) else self.builder.constant(x, np.int32) for x in operands)
        return [self.tracer.array(value) for value in values]

    def shape(self, tensor: Array) -> Shape | None:
        return shape_of(tensor.data)

    def with_shape(self, tensor: Array, expected: Shape) -> Array:
        if None not in expected and self.shape(tensor) != expected:
            return replace(tensor, data=self.builder.op("Reshape", tensor.data, np.array(expected, np.int64)))
        if self.shape(tensor) is None:
            tensor.data.shape = ir.Shape([None] * len(expected))
        return tensor

    def dimensions(self, tensor: Array, axes: tuple[int, int]) -> Array:
        lengths = self.builder.op("Shape", tensor.data, start=axes[0], end=axes[1] + 1)
        return self.tracer.array(lengths).astype(np.int32)

    def producer(self, tensor: Array) -> tuple[Array, Callable[[Array], Array] | None] | None:
        node = tensor.data.producer()
        if (
            node is None
            or node.domain
            or node.op_type not in ("Cast", "Unsqueeze")
            or not node.inputs[0].dtype
        ):
            return None

        def unsqueezed(raw: Array) -> Array:
            return self.traced(self.builder.op("Unsqueeze", raw.data, node.inputs[1]))

        return self.traced(node.inputs[0]), None if node.op_type == "Cast" else unsqueezed

    def size_facts(
        self, size: Array, image: Array, axes: Sequence[int]
    ) -> tuple[np.ndarray | None, Sequence[int | None]]:
        entries = trace_entries(size.data) or [None] * len(axes)
        lengths = np.array([entry if isinstance(entry, int) else None for entry in entries], object)
        return lengths, [growth(entries[0], image.data, axes[0]), growth(entries[-1], image.data, axes[-1])]

    def own_node(self, at: LocatedOp, op: OwnOp, call: KernelCall, image: Array) -> tuple[Array, bool]:
        operands = [self.tracer.value(operand) for operand in (image, *call.operands)]
        results = [(op.output_dtype or image.dtype, at.output_shape)]
        (result,) = self.builder.declared_op(op.name, operands, dict(call.attributes), results, DOMAIN)
        self.builder.nodes[-1].meta[LOCATED] = at
        return self.traced(result), op.body is None

    def standard_resize(
        self, at: LocatedOp, spec: ResizeSpec, image: Array, inputs: OpInputs
    ) -> Written | str:
        picks, dtype = spec.picks_pixels, image.dtype
        if self.exact and not (picks and _enlarges_feature_map(at)):
            return "the exact level runs our kernel" if picks else "Resize rounds in its own order"
        if picks and (lack := self._cannot_pick(dtype)):
            return lack
        if at.is_huge:
            return "its dimensions are too long to compare tap by tap"
        if _reads_border(spec, inputs):
            return "it blends a constant border into the edge pixels"
        factors = [None if factor is None else int(factor) for factor in at.factors]
        if isinstance(found := find_resize(spec, inputs.axes, dtype, factors, self._runtimes), str):
            return found
        opset = self.builder.target.opset
        if found.antialias and opset is not None and opset < _ANTIALIAS_OPSET:
            return f"Resize antialiases only from opset {_ANTIALIAS_OPSET} on"
        size = [self.tracer.value(axis.target) for axis in inputs.axes]
        pixels = image if picks else spec.requantization.dequantize(image)
        resized = self.traced(write_resize(self.builder, pixels.data, size, found, spec.channels_first))
        result = spec.from_picked(resized, dtype) if picks else self._stored(spec, resized, dtype, found.mode)
        return Written(result, "Resize", found.stated())

    def standard_op(self, at: LocatedOp, spec: Spec, image: Array, inputs: OpInputs) -> Written | str | None:
        if self.exact and isinstance(spec, BoxCropSpec | VolumeSpec | WarpSpec):
            return "the exact level runs our kernel"
        match spec:
            case BoxCropSpec():
                return self._standard_crop(at, spec, image, inputs)
            case VolumeSpec():
                return self._standard_volume(spec, image, inputs)
            case WarpSpec():
                return self._standard_warp(at, spec, image, inputs.operands[Role.GRID])
        return spec.why_not_resize

    @property
    def _runtimes(self) -> Sequence[Runtime]:
        return self.builder.target.other_runtimes

    def _lack(self, op_type: str, dtype: np.dtype, attributes: Mapping[str, object] = {}) -> str | None:
        return next(
            filter(None, (each.lack(op_type, attributes, dtype.name) for each in self._runtimes)), None
        )

    def _cannot_pick(self, dtype: np.dtype) -> str | None:
        if not can_pick(dtype):
            return f"onnxruntime has no Resize for {dtype.name}"
        return self._lack("Resize", kernel_dtype("Resize", dtype))

    def _standard_volume(self, spec: VolumeSpec, image: Array, inputs: OpInputs) -> Written | str:
        if spec.picks_pixels and (lack := self._cannot_pick(image.dtype)):
            return lack
        if isinstance(found := find_volume_resize(spec, inputs.axes, image.dtype, self._runtimes), str):
            return found
        size = [self.tracer.value(axis.target) for axis in inputs.axes]
        pixels = image if spec.picks_pixels else image.astype(np.float32)
        resized = self.traced(write_resize(self.builder, pixels.data, size, found, True))
        result = resized if spec.picks_pixels else spec.slices.from_real(resized, image.dtype)
        return Written(result, "Resize", found.stated())

    def _standard_warp(self, at: LocatedOp, spec: WarpSpec, image: Array, grid: Array) -> Written | str:
        opset = min(self.builder.target.opset or self.builder.opset, self.builder.opset)
        if isinstance(found := find_grid_sample(spec, opset, at.input_sides), str):
            return found
        if lack := self._lack("GridSample", np.dtype(np.float32), found):
            return lack
        if spec.edge is WarpEdge.CLAMP:
            # From 2**24 pixels on, onnxruntime's weights are all 0.
            grid = grid.astype(np.float32).clip(-_FAR_OUTSIDE, _FAR_OUTSIDE)
        pixels, places = (self.tracer.value(each.astype(np.float32)) for each in (image, grid))

        def warped(planes: ir.Value) -> ir.Value:
            return self.builder.op("GridSample", planes, places, **found)

        result = warped(pixels) if spec.channels_first else self.builder.channels_first(pixels, warped)
        return Written(self.traced(result).astype(image.dtype), "GridSample", found)

    def _standard_crop(
        self, at: LocatedOp, spec: BoxCropSpec, image: Array, inputs: OpInputs
    ) -> Written | str:
        boxes, indices, batch = (
            *map(inputs.operands.__getitem__, (Role.BOXES, Role.BOX_INDICES)),
            (at.input_shape or ())[0],
        )
        if not (boxes.is_known and indices.is_known):
            return "its boxes are not known until the model runs"
        if boxes.numpy().shape != (1, 4) or indices.numpy().shape != (1,):
            return "one Resize takes exactly one box"
        if not (
            np.isfinite(boxes.numpy()).all()
            and 0 <= indices.numpy()[0] < (np.inf if batch is None else batch)
        ):
            return "its box is not valid, which our op reports when the model runs"
        if not all(axis.is_known for axis in inputs.axes):
            return "its sizes are not known, or too large to compare tap by tap"
        resize = spec.as_resize(boxes.numpy()[0].tolist())
        if isinstance(
            found := find_resize(resize, inputs.axes, np.dtype(np.float32), runtimes=self._runtimes), str
        ):
            return found
        chosen = (image if batch == 1 else image.take(indices)).astype(np.float32)
        size = [self.tracer.value(axis.target) for axis in inputs.axes]
        return Written(
            self.traced(write_resize(self.builder, chosen.data, size, found, False)), "Resize", found.stated()
        )

    def _stored(self, spec: ResizeSpec, real: Array, input_dtype: np.dtype, mode: str) -> Array:
        """`spec.from_real`, in fewer nodes where the equivalent level allows."""
        dtype = spec.output_dtype(input_dtype)
        scale, zero = spec.requantization.output_scale, spec.requantization.output_zero_point
        holds_zero = dtype.name in ("uint8", "int8") and np.iinfo(dtype).min <= zero <= np.iinfo(dtype).max
        if holds_zero and spec.rounding is not Rounding.TOWARD_ZERO:
            # One fast pass. With no DequantizeLinear in front, onnxruntime cannot swap in its integer Resize.
            return self.traced(
                self.builder.op("QuantizeLinear", real.data, np.float32(scale), np.array(zero, dtype))
            )
        truncates = spec.rounding is Rounding.TOWARD_ZERO and spec.requantization == Requantization()
        if truncates and mode == "linear" and dtype.itemsize <= 2:
            # A blend stays within the type's range, so there is nothing to clamp.
            return real.astype(dtype)
        return spec.from_real(real, input_dtype)


def _reads_border(spec: ResizeSpec, inputs: OpInputs) -> bool:
    for sampler, axis in zip((spec.rows, spec.columns), inputs.axes, strict=True):
        if isinstance(sampler, Linear) and sampler.edge is Edge.BORDER and axis.is_known:
            indices = sampler.pairs(axis)[0]
            if sampler.grid.plain_alignment and ((indices < 0) | (indices >= axis.source)).numpy().any():
                return True
    return False


def _enlarges_feature_map(at: LocatedOp) -> bool:
    lengths = zip(at.input_sides, at.output_sides, at.factors, strict=True)
    is_whole = all(factor or (n and m and m % n == 0) for n, m, factor in lengths)
    return is_whole and at.input_dtype == "float32" and (at.channels or 0) >= _FEATURE_MAP_CHANNELS
