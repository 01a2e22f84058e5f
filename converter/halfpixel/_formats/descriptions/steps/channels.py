"""Steps that move axes, or pick and mix channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from halfpixel._formats.descriptions.call import CallSite, Step
from halfpixel._formats.descriptions.layouts import spatial_axes
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._runtime.input_files.images import ImageLayout, default_levels
from halfpixel._sampling.arrays import Array, known


@dataclass(frozen=True)
class Arranging(Step):
    """An axis that only one of the two layouts has is of length one."""

    layout: str
    target: str

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,), builder = inputs, site.builder
        spatial_axes(site, image, self.layout)
        if dropped := [at for at, axis in enumerate(self.layout) if axis not in self.target]:
            if any(site.shape(image)[at] not in (1, None) for at in dropped):
                raise site.invalid(f"an image of the shape {list(site.shape(image))} cannot be {self.target}")
            image = builder.op("Squeeze", image, dropped)
        kept = [axis for axis in self.layout if axis in self.target]
        image = builder.transpose(image, [kept.index(axis) for axis in self.target if axis in kept])
        added = [at for at, axis in enumerate(self.target) if axis not in kept]
        return builder.op("Unsqueeze", image, added) if added else image

    def run(self, image: np.ndarray) -> np.ndarray:
        return ImageLayout(self.target).arranged(ImageLayout(self.layout).as_nhwc(image))

    def layout_after(self, layout: str) -> str:
        return self.target

    def __str__(self) -> str:
        return f"{self.layout} to {self.target}"


@dataclass(frozen=True)
class Picking(Step):
    """Takes these entries along an axis. None is an opaque alpha channel."""

    picks: Sequence[int | None]
    layout: str
    # How many entries the library takes.
    takes: Sequence[int]
    axis: str = "C"

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,), builder = inputs, site.builder
        axis, shape = _checked_axis(site, image, self.layout, self.axis, self.takes), list(site.shape(image))
        image = _picked(builder, image, [pick for pick in self.picks if pick is not None], axis)
        if None in self.picks:
            pads = [int(at == len(shape) + axis) for at in range(2 * len(shape))]
            image = builder.op("Pad", image, pads, _opaque(dtype_of(image)))
        shape[axis] = len(self.picks)
        return declare_shape(image, shape)

    def run(self, image: np.ndarray) -> np.ndarray:
        axis = self.layout.index(self.axis)
        alpha = np.full_like(image.take(0, axis), _opaque(image.dtype))
        return np.stack([alpha if pick is None else image.take(pick, axis) for pick in self.picks], axis)

    def __str__(self) -> str:
        if self.axis == "N":
            return f"repeat the image to a batch of {len(self.picks)}"
        return f"take the channels {', '.join('opaque' if x is None else str(x) for x in self.picks)}"


@dataclass(frozen=True)
class Graying(Step):
    """One uint8 channel from fixed-point weights, which sum to a power of two."""

    weights: Sequence[int]
    layout: str

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,), tracer = inputs, OnnxTracer(site.builder)
        site.check_dtype("image", image, ["uint8"])
        axis = _checked_axis(site, image, self.layout, "C", (3, 4))
        planes = [tracer.array(site.builder.op("Gather", image, [at], axis=axis)) for at in range(3)]
        return tracer.value(self._mixed(planes))

    def run(self, image: np.ndarray) -> np.ndarray:
        return self._mixed([known(image.take([at], self.layout.index("C"))) for at in range(3)]).numpy()

    def _mixed(self, planes: Sequence[Array]) -> Array:
        first, second, third = (
            x.astype(np.int32) * weight for x, weight in zip(planes, self.weights, strict=True)
        )
        return ((first + second + third + sum(self.weights) // 2) // sum(self.weights)).astype(np.uint8)

    def __str__(self) -> str:
        return "to gray"


def _picked(builder: Builder, image: ir.Value, picks: list[int], axis: int) -> ir.Value:
    """By way of planes, since onnxruntime gathers along the last axis a value at a time."""
    rank = len(shape_of(image) or ())
    if axis != rank - 1:
        return builder.op("Gather", image, picks, axis=axis)
    first = max(rank - 3, 0)
    order = [*range(first), axis, *range(first, axis)]
    planes = builder.op("Gather", builder.transpose(image, order), picks, axis=first)
    return builder.transpose(planes, np.argsort(order).tolist())


def _checked_axis(site: CallSite, image: ir.Value, layout: str, name: str, lengths: Sequence[int]) -> int:
    spatial_axes(site, image, layout)
    length = site.shape(image)[layout.index(name)] if name in layout else 1
    if name not in layout or length not in (None, *lengths):
        due = " or ".join(map(str, lengths))
        raise site.invalid(f"its image has {length} {'channels' if name == 'C' else 'entries'}, not {due}")
    return layout.index(name)


def _opaque(dtype: np.dtype) -> np.ndarray:
    return np.array(default_levels(dtype)[1], dtype)
