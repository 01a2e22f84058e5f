"""Crops and pads: a window on the image, which may reach past its edges."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.size_rules import Anchor, FixedSize, SizeRule
from halfpixel._formats.descriptions.call import CallSite, Step
from halfpixel._formats.descriptions.layouts import required, spatial_axes
from halfpixel._formats.descriptions.steps.sides import check_size, sides_in_graph, sides_of, whole
from halfpixel._graph.nn.dims import Dim, declare_shape
from halfpixel._graph.nn.padding import pad
from halfpixel._graph.nn.slicing import slice_axes
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import dtype_of
from halfpixel._sampling.arrays import Array, arange, known

# A window's start and length along one axis.
Span = tuple[Array, Array]


class Beyond(StrEnum):
    """What lies past the edge, under np.pad's names."""

    CONSTANT = "constant"
    EDGE = "edge"
    REFLECT = "reflect"
    SYMMETRIC = "symmetric"
    WRAP = "wrap"

    def pixels(self, length: Array, start: Array, count: Array) -> Array:
        places = arange(count) + start
        if self in (Beyond.CONSTANT, Beyond.EDGE):
            return places.clip(0, length - 1).astype(np.int64)
        turn = length * 2 - (2 if self is Beyond.REFLECT else 0)
        period = length if self is Beyond.WRAP else turn.at_least(1)
        places = places - (places / period).floor() * period
        if self is not Beyond.WRAP:
            places = places.at_most(period - places - int(self is Beyond.SYMMETRIC))
        return places.astype(np.int64)


@dataclass(frozen=True, kw_only=True)
class Window(Step):
    layout: str
    # One value, or at least one for each channel.
    fill: tuple[float, ...] = (0,)
    beyond: Beyond = Beyond.CONSTANT
    # The library refuses an image that the window does not hold whole.
    only_pads: bool = False

    @abstractmethod
    def spans(self, height: Array, width: Array) -> Sequence[Span]: ...

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,), builder = inputs, site.builder
        axes, sides = spatial_axes(site, image, self.layout), sides_in_graph(site, image, self.layout)
        check_size(site, image, self.layout, lambda *x: [count for _, count in self.spans(*x)])
        cuts, shape = {}, list(site.shape(image))
        amounts: list[tuple[Dim, Dim]] = [(0, 0)] * len(shape)
        for axis, side, (start, count) in zip(axes, sides, self.spans(*sides), strict=True):
            shape[axis] = int(count.numpy()) if count.is_known else None
            count = required(site, count > 0, count, "its window is empty")
            if self.only_pads:
                count = required(site, count >= side, count, "the image is larger than the size to pad it to")
            if self.beyond is not Beyond.CONSTANT:
                pixels = OnnxTracer(builder).value(self.beyond.pixels(side, start, count))
                image = builder.op("Gather", image, pixels, axis=axis)
                continue
            if not self.only_pads:
                first, last = start.clip(0, side), (start + count).clip(0, side)
                cuts[axis], side = slice(whole(first), whole(last)), last - first
            before = (-start).clip(0, count)
            amounts[axis] = whole(before), whole(count - before - side)
        image = slice_axes(builder, image, cuts)
        axis, dtype = self.layout.find("C"), dtype_of(image)
        fills = self._fills(shape, dtype)
        if dtype.kind in "iu" and fills.tolist() != list(self.fill[: len(fills)]):
            raise site.invalid(f"{dtype.name} cannot hold the value to pad with")
        if len(set(fills)) == 1:
            return declare_shape(pad(builder, image, amounts, builder.constant(fills[0])), shape)
        if shape[axis] != len(fills):
            raise site.invalid(
                "it has a value to pad with for each channel, and its image has other channels"
            )
        planes = (slice_axes(builder, image, {axis: slice(at, at + 1)}) for at in range(len(fills)))
        padded = (
            pad(builder, x, amounts, builder.constant(fill)) for x, fill in zip(planes, fills, strict=True)
        )
        return declare_shape(builder.op("Concat", *padded, axis=axis), shape)

    def run(self, image: np.ndarray) -> np.ndarray:
        sides = sides_of(image, self.layout)
        fills = self._fills(image.shape, image.dtype).reshape(
            [-1 if axis == "C" else 1 for axis in self.layout]
        )
        for axis, side, (start, count) in zip("HW", sides, self.spans(*sides), strict=True):
            if self.only_pads and (count < side).numpy():
                raise ValueError("the image is larger than the size to pad it to")
            pixels = self.beyond.pixels(side, start, count).numpy()
            image = image.take(pixels, self.layout.index(axis))
            if self.beyond is Beyond.CONSTANT:
                is_inside = pixels == (arange(count) + start).numpy()
                image = np.where(
                    is_inside.reshape([-1 if x == axis else 1 for x in self.layout]), image, fills
                )
        return image

    def _fills(self, shape: Sequence[int | None], dtype: np.dtype) -> np.ndarray:
        channels = shape[self.layout.index("C")] if "C" in self.layout else 1
        with np.errstate(all="ignore"):
            return np.array(self.fill[:channels], np.float64).astype(dtype)

    def _padding(self) -> str:
        values = ", ".join(f"{each:g}" for each in self.fill[:4])
        return f"with {values}" if self.beyond is Beyond.CONSTANT else f"in the mode {self.beyond}"


@dataclass(frozen=True)
class Framing(Window):
    """A window whose size follows from the image's."""

    rule: SizeRule
    anchor: Anchor

    def spans(self, height: Array, width: Array) -> Sequence[Span]:
        sizes = zip((height, width), self.rule(height, width), strict=True)
        return [(self.anchor.start(side, count), count) for side, count in sizes]

    def __str__(self) -> str:
        if self.only_pads:
            return f"pad {self.rule} {self._padding()}, {self.anchor}"
        return f"crop {self.rule}, {self.anchor}"


@dataclass(frozen=True)
class Boxing(Window):
    left: int
    top: int
    size: FixedSize

    def spans(self, height: Array, width: Array) -> Sequence[Span]:
        starts = (known(start, height.dtype) for start in (self.top, self.left))
        return list(zip(starts, self.size(height, width), strict=True))

    def __str__(self) -> str:
        return f"crop {self.size}, from row {self.top} and column {self.left}"


@dataclass(frozen=True)
class Bordering(Window):
    """A negative amount crops."""

    left: int
    top: int
    right: int
    bottom: int

    def spans(self, height: Array, width: Array) -> Sequence[Span]:
        ends = ((height, self.top, self.bottom), (width, self.left, self.right))
        return [(known(-before, side.dtype), side + (before + after)) for side, before, after in ends]

    def __str__(self) -> str:
        amounts = f"{self.left} left, {self.top} top, {self.right} right and {self.bottom} bottom"
        return f"pad {amounts}, {self._padding()}"
