"""The calls that every framework has under some name, and that a resize may need around it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from halfpixel._formats.descriptions.call import Call, CallSite, Composite, Context, Step, listed
from halfpixel._formats.descriptions.layouts import Layout, axis_lengths
from halfpixel._formats.descriptions.steps.values import Pointwise
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._parameters import ElementType, Int32
from halfpixel._sampling.arrays import arange


@dataclass(frozen=True, kw_only=True)
class Cast(Composite):
    """`image * scale + offset` in float32, as `dtype`. An integer is rounded to even, and saturates."""

    dtype: ElementType
    scale: float | Sequence[float] = 1
    offset: float | Sequence[float] = 0
    layout: Layout | None = None

    def steps(self, context: Context) -> Mapping[str, Step]:
        operations = [("multiply by", listed(self.scale)), ("add", listed(self.offset))]
        return {"cast": Pointwise(operations, self.layout or context.layout, self.dtype)}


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

    def layout_after(self, layout: str) -> str:
        """Whichever of the two spatial axes comes first is the height to the next call."""
        if sorted(self.perm) != list(range(len(layout))):
            return ""
        spatial = iter("HW")
        return "".join(next(spatial) if layout[axis] in "HW" else layout[axis] for axis in self.perm)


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


@dataclass(frozen=True, kw_only=True)
class Flip(Call):
    """Reverses each of `axes`."""

    axes: Sequence[int]

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,), tracer = inputs, OnnxTracer(site.builder)
        shape = site.shape(image)
        if len(set(self.axes) & set(range(len(shape)))) != len(self.axes):
            raise site.invalid(f"'axes' must list different axes from 0 to {len(shape) - 1}")
        for axis, length in zip(self.axes, axis_lengths(site, image, self.axes), strict=True):
            image = site.builder.op("Gather", image, tracer.value(length - 1 - arange(length)), axis=axis)
        return declare_shape(image, shape)

    def run(self, image: np.ndarray) -> np.ndarray:
        return np.flip(image, tuple(self.axes))


GLUE = (Cast, Transpose, Slice, Flip)
