"""Crops at a known place, and window means, restated as resizes so that tap tables can compare them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from halfpixel.sampling.arrays import Array, known, where
from halfpixel.sampling.crops import BoxCropSpec, WindowSpec
from halfpixel.sampling.grids import Alignment, Axis, Grid, RatioGrid
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Edge, Extrapolated, Nearest, Sampler, Taps, clamped, windows
from halfpixel.sampling.snapped_crops import SnappedCropSpec, SnappedResizeSpec, Span, snap
from halfpixel.sampling.specs import ResizeSpec
from halfpixel.sampling.window_means import WindowMeanSpec

_COPY = Nearest(RatioGrid(Alignment.ORIGIN), Rounding.FLOOR)


def crop_as_resize(spec: object, box: tuple[float, ...]) -> ResizeSpec:
    if isinstance(spec, BoxCropSpec):
        return spec.as_resize(np.array(box, np.float32))
    assert isinstance(spec, SnappedCropSpec | SnappedResizeSpec)
    inner = spec.resize.rows if isinstance(spec, SnappedResizeSpec) else _COPY
    grids = (_SpanGrid(box[axis], box[axis + 2]) for axis in (0, 1))
    rows, columns = (
        Extrapolated.around(Nearest(replace(grid, whole=True), Rounding.FLOOR))
        if isinstance(inner, Nearest)
        else _WithinSpan(grid, inner)
        for grid in grids
    )
    return ResizeSpec(rows, columns, to_float32=True, border_value=spec.extrapolation_value)


def window_as_resize(spec: WindowSpec, offsets: Sequence[float | None]) -> ResizeSpec:
    """An offset of None puts the window at the image's corner."""
    rows, columns = (
        Extrapolated.around(Nearest(_WindowGrid(spec, offset), Rounding.FLOOR)) for offset in offsets
    )
    return ResizeSpec(rows, columns)


def window_mean_as_resize(spec: WindowMeanSpec) -> ResizeSpec:
    """Its windows alone: the result takes each channel from itself."""
    mean = _WindowMean(RatioGrid(Alignment.CENTERS), spec)
    return replace(spec.enlarging, rows=mean, columns=mean, border_value=spec.border_value)


def span_length(start: float, end: float) -> Callable[[int], int]:
    """A snapped crop's length along one axis, as a function of the image's."""
    return lambda length: int(_SpanGrid(start, end).span(Axis.of(length, 1)).length.numpy())


@dataclass(frozen=True)
class _WindowGrid(Grid):
    spec: WindowSpec
    # None puts the window at the image's corner.
    place: float | None

    def positions(self, axis: Axis) -> Array:
        if self.place is None:
            return axis.outputs()
        corner = self.spec.corners(known(self.place, np.float32), axis.source, axis.target)
        return axis.outputs() + corner.astype(np.float32)

    def step(self, axis: Axis) -> Array:
        return known(1, np.float32)

    def describe(self) -> str:
        return self.spec.describe()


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

    def method(self) -> str:
        return self.inner.method()


@dataclass(frozen=True)
class _WindowMean(Sampler):
    spec: WindowMeanSpec

    def taps(self, axis: Axis) -> Taps:
        first, last = (known(end[:, None], np.float32) for end in self.spec.windows(axis).numpy().T)
        pixels = windows(first, last, axis)
        weights = (pixels <= last).astype(np.float32) / (last - first + 1)
        return Taps(clamped(pixels, axis, margin=int(self.spec.edge is Edge.BORDER)), weights)

    def method(self) -> str:
        return self.spec.describe()
