"""Crops whose corners snap to whole pixels, and are then resized as images of their own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from halfpixel._limits import MAX_DIM, MAX_TENSOR_BYTES
from halfpixel._sampling.arithmetic import Bilinear
from halfpixel._sampling.arrays import Array, arange, fused_multiply_add, known, where
from halfpixel._sampling.crops import EXAMPLE_BOX, BoxSpec
from halfpixel._sampling.grids import Alignment, Axis, Grid, RatioGrid
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Edge, Extrapolated, Linear, Method, Nearest, Sampler, Taps
from halfpixel._sampling.spec import KernelCall, OpInputs, Role
from halfpixel._shapes import Shape

MAX_CROP_ELEMENTS = MAX_TENSOR_BYTES // 4
_GRID = RatioGrid(Alignment.ORIGIN)


@dataclass(frozen=True)
class NECropResizeSpec(BoxSpec):
    """Every box, resized to one size."""

    why_not_resize = "its boxes come at run time, and snap to pixels"

    interpolates: bool
    # What lies outside the image, and also past the end of each crop.
    extrapolation_value: float

    @property
    def picks_pixels(self) -> bool:
        return not self.interpolates

    @property
    def resize(self) -> ResizeSpec:
        """What happens to each crop."""
        if not self.interpolates:
            return ResizeSpec.of(Nearest(_GRID, Rounding.FLOOR))
        linear = Linear(_GRID, Edge.BORDER)
        return ResizeSpec.of(linear, arithmetic=Bilinear.FUSED_CORNERS, border_value=self.extrapolation_value)

    def describe(self) -> str:
        return f"crops with their corners snapped to pixels, then {self.resize.describe()}"

    def as_resize(self, placement: Sequence[float] | None) -> ResizeSpec:
        rows, columns = (
            _WithinSpan(grid, self.resize.rows)
            if self.interpolates
            else Extrapolated.around(Nearest(replace(grid, whole=True), Rounding.FLOOR))
            for grid in _span_grids(placement)
        )
        return ResizeSpec(rows, columns, to_float32=True, border_value=self.extrapolation_value)

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        op_type = "SnappedCropBilinear" if self.interpolates else "SnappedCropNearest"
        return self.call(op_type, inputs, extrapolation_value=float(self.extrapolation_value))

    def reference(self, image: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        boxes, indices, size = operands
        result = np.empty((len(boxes), *size, image.shape[3]), np.float32)
        for box in range(len(boxes)):
            cropped = NECropKernelSpec(box, self.extrapolation_value).reference(image, boxes, indices)
            result[box] = self.resize.reference(cropped[None], size)[0]
        return result


@dataclass(frozen=True)
class NECropKernelSpec(BoxSpec):
    """One box, as HWC. Its size follows from the box."""

    roles = (Role.BOXES, Role.BOX_INDICES)
    why_not_resize = NECropResizeSpec.why_not_resize

    box: int
    # What lies outside the image.
    extrapolation_value: float
    picks_pixels = True

    def describe(self) -> str:
        return "a crop with its corners snapped to pixels"

    def output_shape(self, shape: Shape, size: Shape, boxes: int | None) -> Shape:
        return (None, None, shape[3])

    def as_resize(self, placement: Sequence[float] | None) -> ResizeSpec:
        return NECropResizeSpec(False, self.extrapolation_value).as_resize(placement)

    def length_rule(self, placement: Sequence[float] | None, axis: int) -> Callable[[int], int]:
        return lambda length: int(_span_grids(placement)[axis].span(Axis.of(length, 1)).length.numpy())

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        return self.call(
            "SnappedCrop", inputs, box=self.box, extrapolation_value=float(self.extrapolation_value)
        )

    def reference(self, image: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        """Raises ValueError where our ops fail."""
        boxes, indices = operands
        if not 0 <= self.box < len(boxes) or len(boxes) != len(indices):
            raise ValueError(f"there is no box {self.box} with an index")
        if not 0 <= indices[self.box] < len(image):
            raise ValueError(f"the index of box {self.box} is out of range")
        ends = snap(known(boxes[self.box].reshape(2, 2)), known(image.shape[1:3], np.int32))
        if not is_usable(ends).numpy().all():
            raise ValueError(f"box {self.box} is huge or not finite")
        grids = _span_grids(boxes[self.box].tolist())
        spans = [grid.span(Axis.of(n, 1)) for grid, n in zip(grids, image.shape[1:3], strict=True)]
        if int(spans[0].length.numpy()) * int(spans[1].length.numpy()) * image.shape[3] > MAX_CROP_ELEMENTS:
            raise ValueError(f"box {self.box} is huge")
        rows, columns = (span.pixels(arange(span.length)).numpy() for span in spans)
        pixels = image[indices[self.box]].astype(np.float32)
        padded = np.pad(pixels, [(0, 1), (0, 1), (0, 0)], constant_values=self.extrapolation_value)
        return np.asarray(padded[np.ix_(rows, columns)])


@dataclass(frozen=True)
class Span:
    """The pixels of boxes along one axis: `first` to `last` inclusive, maybe backwards. All are int32."""

    first: Array
    last: Array
    image_length: Array

    @cached_property
    def length(self) -> Array:
        return abs(self.last - self.first) + 1

    def pixels(self, offsets: Array) -> Array:
        """The image's pixel at each offset into the crop, or -1 outside the crop or the image."""
        pixels = where(self.last < self.first, self.first - offsets, self.first + offsets)
        return where((offsets < self.length) & (pixels >= 0) & (pixels < self.image_length), pixels, -1)

    def positions(self, count: Array) -> Array:
        """Where `count` output pixels sample the crop."""
        return _GRID.positions(Axis(self.length, count))


def snap(corners: Array, image_length: Array) -> Array:
    """Whole float32 pixels, from corners at which 0 is the first pixel and 1 the last."""
    return fused_multiply_add(corners, (image_length - 1).astype(np.float32), 0.5).floor()


def is_usable(snapped: Array) -> Array:
    """False for a corner that is huge or not finite."""
    return abs(snapped) <= MAX_DIM


@dataclass(frozen=True)
class _SpanGrid(Grid):
    """A snapped crop's samples, as positions in the whole image."""

    start: float
    end: float
    # Each is first rounded down, within the crop.
    whole: bool = False

    def span(self, axis: Axis) -> Span:
        first, last = (
            snap(known(end, np.float32), axis.source).astype(np.int32) for end in (self.start, self.end)
        )
        return Span(first, last, axis.source)

    def positions(self, axis: Axis) -> Array:
        span = self.span(axis)
        offsets = span.positions(axis.target)
        offsets = offsets.floor() if self.whole else offsets
        return span.first.astype(np.float32) + where(span.last < span.first, -offsets, offsets)

    def step(self, axis: Axis) -> Array:
        return self.span(axis).length.astype(np.float32) / axis.target.astype(np.float32)

    def describe(self) -> str:
        return "corners snapped to pixels"


@dataclass(frozen=True)
class _WithinSpan(Sampler):
    grid: _SpanGrid
    inner: Sampler

    def taps(self, axis: Axis) -> Taps:
        span = self.grid.span(axis)
        taps = self.inner.taps(Axis(span.length, axis.target))
        return Taps(span.pixels(taps.indices), taps.weights)

    def method(self) -> Method:
        return self.inner.method()


def _span_grids(box: Sequence[float] | None) -> tuple[_SpanGrid, _SpanGrid]:
    top, left, bottom, right = box or EXAMPLE_BOX
    return _SpanGrid(top, bottom), _SpanGrid(left, right)
