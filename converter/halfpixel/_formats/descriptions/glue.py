"""The calls that every framework has under some name, and that a resize may need around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from halfpixel._formats.descriptions.call import Call, CallSite
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._parameters import ElementType, Int32
from halfpixel._sampling.arithmetic import Requantization
from halfpixel._sampling.arrays import Array, known
from halfpixel._sampling.rounding import Rounding


@dataclass(frozen=True, kw_only=True)
class Cast(Call):
    """`image * scale + offset` in float32, as `dtype`. An integer is rounded to even, and saturates."""

    dtype: ElementType
    scale: float = 1
    offset: float = 0

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        tracer = OnnxTracer(site.builder)
        return tracer.value(self._cast(tracer.array(inputs[0])))

    def run(self, image: np.ndarray) -> np.ndarray:
        return self._cast(known(image)).numpy()

    def _cast(self, image: Array) -> Array:
        real, dtype = image.astype(np.float32) * self.scale + self.offset, np.dtype(self.dtype)
        return (
            Requantization().quantize(real, Rounding.HALF_EVEN, dtype)
            if dtype.kind in "iu"
            else real.astype(dtype)
        )


@dataclass(frozen=True, kw_only=True)
class Transpose(Call):
    """Axis `perm[i]` of the input becomes axis `i`."""

    perm: Sequence[int]

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        rank = len(site.shape(inputs[0]))
        if sorted(self.perm) != list(range(rank)):
            raise site.invalid(f"'perm' must list each axis from 0 to {rank - 1} once")
        return site.builder.transpose(inputs[0], self.perm)

    def run(self, image: np.ndarray) -> np.ndarray:
        return image.transpose(self.perm)


@dataclass(frozen=True, kw_only=True)
class Slice(Call):
    """Along each of `axes`, the pixels from its start up to, and without, its end."""

    axes: Sequence[int]
    starts: Sequence[Int32]
    ends: Sequence[Int32]

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        return site.builder.op("Slice", inputs[0], self.starts, self.ends, self.axes)

    def run(self, image: np.ndarray) -> np.ndarray:
        for axis, start, end in zip(self.axes, self.starts, self.ends, strict=True):
            image = image.take(range(image.shape[axis])[start:end], axis)
        return image


GLUE = (Cast, Transpose, Slice)
