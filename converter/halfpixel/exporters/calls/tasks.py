"""States each kind of image op as a Task. A crop whose place comes at run time gets an example."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from halfpixel.dialects.onnx import Reading
from halfpixel.errors import UnsupportedError
from halfpixel.exporters.calls.task import Axes, Task, sample_axes
from halfpixel.report import shape_text
from halfpixel.sampling.arrays import Array, known, where
from halfpixel.sampling.crops import BoxCropSpec, WindowSpec
from halfpixel.sampling.grids import Alignment, Axis, Grid, RatioGrid
from halfpixel.sampling.located import LocatedOp, Shape
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Extrapolated, Nearest, Sampler, Taps, clamped, windows
from halfpixel.sampling.snapped_crops import SnappedCropSpec, SnappedResizeSpec, Span, snap
from halfpixel.sampling.specs import ResizeSpec
from halfpixel.sampling.window_means import WindowMeanSpec

# (top, left, bottom, right)
EXAMPLE_BOX = (0.125, 0.21, 0.77, 0.9375)
_PER_BOX = (
    f"The source takes its boxes at run time, and this call crops one image at one box, {list(EXAMPLE_BOX)}. "
    "Each box needs a call of its own."
)
_PER_WINDOW = (
    "The source takes each window's place at run time, and this call crops every image at its corner."
)
_FILLS = "The source's scale and offset come at run time. They are taken as output / input length, and 0."
_ONE_CHANNEL = "The source computes every output channel from input channel 0, which no other call does."
_COPY = Nearest(RatioGrid(Alignment.ORIGIN), Rounding.FLOOR)


def task_of(located: LocatedOp) -> Task:
    spec = located.op.spec
    if isinstance(spec, ResizeSpec):
        condition = _FILLS if any(_takes_scale(each.grid) for each in (spec.rows, spec.columns)) else None
        return _task(located, spec, condition=condition)
    if isinstance(spec, WindowMeanSpec):
        mean = _WindowMean(RatioGrid(Alignment.CENTERS), spec)
        means = replace(spec.enlarging, rows=mean, columns=mean, border_value=spec.border_value)
        return _task(located, means, obstacle=_ONE_CHANNEL)
    if isinstance(spec, WindowSpec):
        rows, columns = (
            Extrapolated.around(Nearest(_WindowGrid(spec, offset), Rounding.FLOOR))
            for offset in located.placement or (None, None)
        )
        return _task(located, ResizeSpec(rows, columns), condition=None if located.placement else _PER_WINDOW)
    box = located.placement or EXAMPLE_BOX
    task = _task(located, crop_as_resize(spec, box), condition=None if located.placement else _PER_BOX)
    if isinstance(spec, SnappedCropSpec):
        rules = [_span_length(box[axis], box[axis + 2]) for axis in (0, 1)]
        height, width = (n and rule(n) for n, rule in zip(located.input_sides, rules, strict=True))
        task = replace(
            task, size=(height, width), samples=sample_axes(located.input_sides, (None, None), rules)
        )
    return replace(task, shape=(1, *task.shape[1:]))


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


def _task(
    located: LocatedOp, spec: ResizeSpec, condition: str | None = None, obstacle: str | None = None
) -> Task:
    shape, notes = _as_images(located, spec)
    size = (None, None) if isinstance(located.op.spec, SnappedCropSpec) else located.output_sides
    rules = [None if factor is None else _scaled_length(factor) for factor in located.factors]
    samples: tuple[Axes, ...] = tuple(
        axes for axes in sample_axes(located.input_sides, size, rules) if located.op.applies(*axes)
    )
    if not samples:
        raise UnsupportedError("it runs at none of the sample sizes. Give the input's shape.")
    return Task(located, spec, shape, size, samples, condition, obstacle, notes)


def _as_images(located: LocatedOp, spec: ResizeSpec) -> tuple[Shape, tuple[str, ...]]:
    shape = located.input_shape or (None,) * 4
    if len(shape) == 4 and located.spatial_axes == spec.spatial_axes:
        return shape, ()
    others = [side for axis, side in enumerate(shape) if axis not in located.spatial_axes]
    images = (1, None if None in others else int(np.prod(np.array(others, int))), *located.input_sides)
    axes = [axis for axis in located.spatial_axes if axis is not None]
    return images, (
        f"The call takes the tensor with its axes {axes} moved last, reshaped to {shape_text(images)}.",
    )


def _takes_scale(grid: Grid) -> bool:
    stated = getattr(grid, "__dataclass_fields__", {})
    return any(
        getattr(grid, key, 0) is None and stated[key].default is not None
        for key in ("scale", "offset", "translation")
    )


def _scaled_length(factor: float) -> Callable[[int], int]:
    return lambda length: Reading.ONNXRUNTIME.scaled_length(length, factor)


def _span_length(start: float, end: float) -> Callable[[int], int]:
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
        return Taps(clamped(pixels, axis, margin=int(self.spec.edge.name == "BORDER")), weights)

    def method(self) -> str:
        return self.spec.describe()
