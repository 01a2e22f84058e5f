"""States each kind of image op as a Task. A crop whose place comes at run time gets an example."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from halfpixel.dialects.onnx import Reading
from halfpixel.errors import UnsupportedError
from halfpixel.exporters.calls.task import Axes, Task, sample_axes
from halfpixel.report import shape_text
from halfpixel.sampling.as_resizes import crop_as_resize, span_length, window_as_resize, window_mean_as_resize
from halfpixel.sampling.crops import WindowSpec
from halfpixel.sampling.grids import Grid
from halfpixel.sampling.located import LocatedOp, Shape
from halfpixel.sampling.snapped_crops import SnappedCropSpec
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


def task_of(located: LocatedOp) -> Task:
    spec = located.op.spec
    if isinstance(spec, ResizeSpec):
        condition = _FILLS if any(_takes_scale(each.grid) for each in (spec.rows, spec.columns)) else None
        return _task(located, spec, condition=condition)
    if isinstance(spec, WindowMeanSpec):
        return _task(located, window_mean_as_resize(spec), obstacle=_ONE_CHANNEL)
    if isinstance(spec, WindowSpec):
        window = window_as_resize(spec, located.placement or (None, None))
        return _task(located, window, condition=None if located.placement else _PER_WINDOW)
    box = located.placement or EXAMPLE_BOX
    task = _task(located, crop_as_resize(spec, box), condition=None if located.placement else _PER_BOX)
    if isinstance(spec, SnappedCropSpec):
        rules = [span_length(box[axis], box[axis + 2]) for axis in (0, 1)]
        height, width = (n and rule(n) for n, rule in zip(located.input_sides, rules, strict=True))
        task = replace(
            task, size=(height, width), samples=sample_axes(located.input_sides, (None, None), rules)
        )
    return replace(task, shape=(1, *task.shape[1:]))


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
