"""Takes every decision about how an image op is written, for ONNX and TFLite alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.catalog import OWN_OPS, OwnOp
from halfpixel._limits import MAX_DIM
from halfpixel._report import OpReport
from halfpixel._sampling.arrays import Array, Tracer, known, unknown
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.ops import ImageOp, LocatedOp, locate
from halfpixel._sampling.resize import ResizeSpec, placed
from halfpixel._sampling.spec import Family, KernelCall, OpInputs, Role, Spec
from halfpixel._sampling.volumes import VolumeSpec
from halfpixel._shapes import Shape

# What an op that "reads any type" reads.
_KERNEL_TYPES = {"float16", "bfloat16", "float32", "float64", "uint8", "uint16", "uint32"}
_KERNEL_TYPES |= {"int8", "int16", "int32", "int64"}
_OPERAND_SHAPES = {Role.SCALE: (2,), Role.TRANSLATION: (2,), Role.OFFSETS: (None, 2)}
_OPERAND_SHAPES |= {Role.REGION: (4,), Role.GRID: (None, None, None, 2), Role.MATRICES: (None, None)}
_RESIZES = (Family.RESIZE, Family.VOLUME)


class ModelTracer(Tracer, Protocol):
    def value(self, array: Array) -> Any:
        """The model's own handle for an array."""

    def require(self, holds: Array, value: Array, fault: str) -> Array:
        """`value`, once `holds` is checked: now if it is known, or else whenever the model runs."""


@dataclass(frozen=True)
class Written:
    result: Array
    emitted: str
    attributes: Mapping[str, object]
    why_not_resize: str | None = None
    needs_library: bool = False


@dataclass(frozen=True)
class Emitter(ABC):
    """One image op on its way into a model. A subclass says only how its format spells each step."""

    tracer: ModelTracer
    name: str
    exact: bool

    def emit(self, op: ImageOp[Spec], image: Array, operands: Sequence[Array]) -> tuple[Array, OpReport]:
        """`operands` are in the order of the spec's roles."""
        located, inputs = self.prepare(op, image, operands)
        written = self._write(located, op.spec, image, inputs)
        facts = written.emitted, written.attributes, written.why_not_resize, written.needs_library
        return written.result, OpReport.of(located, self.exact, *facts)

    def prepare(
        self, op: ImageOp[Spec], image: Array, operands: Sequence[Array]
    ) -> tuple[LocatedOp, OpInputs]:
        """Check what the op is given: now, and for what only a run shows, in the model."""
        given = dict(zip(op.spec.roles, operands, strict=False))
        shapes = {role: x.numpy().shape if x.is_known else self.shape(x) for role, x in given.items()}
        values: dict[Role, np.ndarray | None] = {r: x.numpy() for r, x in given.items() if x.is_known}
        factors: Sequence[int | None] = (None, None)
        if Role.SIZE in given and Role.SIZE not in values:
            values[Role.SIZE], factors = self.size_facts(given[Role.SIZE], image, op.spec.sampled_axes)
        dtype = "string" if op.spec.family == Family.DECODE else image.dtype.name
        located = locate(self.name, op, self.shape(image), dtype, shapes, values)
        if op.spec.family == Family.DECODE:
            return located, OpInputs(image.dtype, given, unknown(np.int32), ())
        if (grid := values.get(Role.GRID)) is not None:
            # Our op then holds only the positions that follow from it.
            located = replace(located, operands=(grid,))
        if op.spec.family == Family.RESIZE:
            located = replace(located, factors=(factors[0], factors[1]))
        self.with_shape(image, (None,) * len(located.input_shape or ()))
        given = {role: self._checked(located, role, operand) for role, operand in given.items()}
        # Read before any Cast, so that folding the Cast into our op leaves it unused.
        sampled = op.spec.sampled_axes
        size = self.dimensions(self._before_cast(image), (sampled[0], sampled[-1]))
        axes = tuple(self._axis(located, index, size, given) for index in range(len(sampled)))
        inputs = OpInputs(image.dtype, given, size, axes)
        if isinstance(op.spec, ResizeSpec) and op.spec.on_bytes is not None:
            inputs = replace(inputs, channels=self._channels(located, image))
        return located, inputs

    @abstractmethod
    def shape(self, tensor: Array) -> Shape | None: ...

    @abstractmethod
    def with_shape(self, tensor: Array, expected: Shape) -> Array:
        """A run-time tensor, with at least the rank that the op needs."""

    @abstractmethod
    def dimensions(self, tensor: Array, axes: tuple[int, int]) -> Array:
        """The int32 lengths of the axes from the first to the second."""

    @abstractmethod
    def producer(self, tensor: Array) -> tuple[Array, Callable[[Array], Array] | None] | None:
        """The input of the cast or reshape that makes a tensor. For a reshape, also how to do it again."""

    @abstractmethod
    def standard_resize(
        self, at: LocatedOp, spec: ResizeSpec, image: Array, inputs: OpInputs
    ) -> Written | str:
        """The format's own resize if one keeps the promise, or else why none does."""

    @abstractmethod
    def own_node(self, at: LocatedOp, op: OwnOp, call: KernelCall, image: Array) -> tuple[Array, bool]:
        """One of our ops, and whether the model then needs the native library."""

    def standard_op(self, at: LocatedOp, spec: Spec, image: Array, inputs: OpInputs) -> Written | str | None:
        """As `standard_resize`, for every other kind of op."""
        return spec.why_not_resize

    def size_facts(
        self, size: Array, image: Array, axes: Sequence[int]
    ) -> tuple[np.ndarray | None, Sequence[int | None]]:
        """Of a run-time size: its known entries, and by which whole factors it exceeds the image's."""
        return None, (None, None)

    def _write(self, at: LocatedOp, spec: Spec, image: Array, inputs: OpInputs) -> Written:
        if not isinstance(spec, ResizeSpec):
            standard = self.standard_op(at, spec, image, inputs)
        elif spec.on_bytes is not None:
            standard = "no Resize rounds 8-bit values as the source does"
        else:
            standard = self.standard_resize(at, spec, image, inputs)
        if isinstance(standard, Written):
            return standard
        if isinstance(spec, ResizeSpec | VolumeSpec) and at.is_huge:
            _check_table_sizes(at, spec, inputs.axes)
        if at.family == Family.WARP and spec.picks_pixels and image.dtype.name in ("int32", "int64"):
            image = self.tracer.require(
                abs(image) <= MAX_DIM, image, "warped integers must stay within 2**24"
            )
        call = spec.kernel_call(inputs)
        op = OWN_OPS[call.op_type]
        if op.reads_any_type:
            is_read = image.dtype.name in _KERNEL_TYPES
            image = self._before_cast(image) if is_read else image.astype(op.output_dtype or image.dtype)
        result, needs_library = self.own_node(at, op, call, image)
        return Written(call.then(result), f"{DOMAIN}.{op.name}", call.attributes, standard, needs_library)

    def _checked(self, at: LocatedOp, role: Role, operand: Array) -> Array:
        require = self.tracer.require
        expected = (len(at.sampled_lengths),) if role is Role.SIZE else _OPERAND_SHAPES.get(role)
        if expected and not operand.is_known:
            operand = self.with_shape(operand, expected)
        match role:
            # A crop's kernel checks its own size.
            case Role.SIZE if at.family in _RESIZES:
                factors = (None, *at.factors)[-len(at.sampled_lengths) :]
                if not all(m or factor for (_, m), factor in zip(at.sampled_lengths, factors, strict=True)):
                    fault = f"output sizes must be positive and at most {MAX_DIM}"
                    operand = require((operand > 0) & (operand <= MAX_DIM), operand, fault)
                return operand.astype(np.int32)
            case Role.MATRICES:
                # Its positions would take more room in the file than the image takes in memory.
                return self.at_run_time(operand)
            case Role.SCALE:
                return require((operand > 0) & (operand < np.inf), operand, "scales must be positive")
            case Role.TRANSLATION:
                return require(abs(operand) < np.inf, operand, "translations must be finite")
            case Role.OFFSETS:
                traced = self.at_run_time(operand)
                if (self.shape(traced) or ())[1:] != (2,):
                    is_pair = self.dimensions(traced, (0, 1)).take(known(1, np.int32)).equals(2)
                    return require(is_pair, operand, "each offset must be a pair (y, x)")
        return operand

    def _axis(self, at: LocatedOp, index: int, size: Array, operands: Mapping[Role, Array]) -> Axis:
        def entry(pair: Array, stated: int | None = None) -> Array:
            return pair.take(known(index, np.int32)) if stated is None else known(stated, np.int32)

        n, m = at.sampled_lengths[index]
        source = entry(size, n)
        target = entry(operands[Role.SIZE], m) if Role.SIZE in operands else source
        return placed(Axis(source, self.at_run_time(target) if at.is_huge else target), index, operands)

    def _channels(self, at: LocatedOp, image: Array) -> Array:
        if at.channels is not None:
            return known(at.channels, np.int32)
        return self.dimensions(image, (at.channel_axis - 1, at.channel_axis)).take(known(1, np.int32))

    def at_run_time(self, array: Array) -> Array:
        return Array(self.tracer.value(array), array.dtype, self.tracer)

    def _before_cast(self, image: Array) -> Array:
        if image.dtype != np.float32 or (step := self.producer(image)) is None:
            return image
        source, reshape = step
        if reshape is None:
            return source if source.dtype.name in _KERNEL_TYPES else image
        raw = self._before_cast(source)
        return image if raw is source else reshape(raw)


def _check_table_sizes(at: LocatedOp, spec: ResizeSpec | VolumeSpec, axes: Sequence[Axis]) -> None:
    """Tables that are left to run time, though their sizes are known, keep to the limit too."""
    for sampler, axis, (_, target) in zip(spec.samplers, axes, at.sampled_lengths, strict=True):
        if target and (stated := replace(axis, target=known(target, np.int32))).is_known:
            sampler.check_table_size(stated)
