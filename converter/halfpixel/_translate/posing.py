"""States each kind of image op as a SourceResize. A crop whose place comes at run time gets an example."""

from collections.abc import Callable

import numpy as np

from halfpixel._dialects.onnx import Reading
from halfpixel._report import shape_text
from halfpixel._sampling.crops import EXAMPLE_BOX
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.resize import ResizeLike, ResizeSpec
from halfpixel._sampling.spec import Role, Shape
from halfpixel._translate.source_resize import SourceResize, sample_axes
from halfpixel.errors import UnsupportedError

_PER_BOX = (
    f"The source takes its boxes at run time, and this call crops one image at one box, {list(EXAMPLE_BOX)}. "
    "Each box needs a call of its own."
)
_PER_WINDOW = (
    "The source takes each window's place at run time, and this call crops every image at its corner."
)
_FILLS = "The source's scale and offset come at run time. They are taken as output / input length, and 0."
_CONDITIONS = {Role.BOXES: _PER_BOX, Role.OFFSETS: _PER_WINDOW, Role.SCALE: _FILLS}


def task_of(located: LocatedOp, source: ResizeLike) -> SourceResize:
    spec, placement = source.as_resize(located.placement), located.placement
    shape, notes = _as_images(located, spec)
    rules = [
        source.length_rule(placement, axis) if factor is None else _scaled_length(factor)
        for axis, factor in enumerate(located.factors)
    ]
    size = located.output_sides if Role.SIZE in source.roles else (None, None)
    samples = tuple(
        axes for axes in sample_axes(located.input_sides, size, rules) if located.op.applies(*axes)
    )
    if not samples:
        raise UnsupportedError("it runs at none of the sample sizes. Give the input's shape.")
    if Role.SIZE not in source.roles:
        height, width = (n and rule and rule(n) for n, rule in zip(located.input_sides, rules, strict=True))
        size = (height, width)
    condition = None if placement else next(filter(None, map(_CONDITIONS.get, source.roles)), None)
    shape = (1, *shape[1:]) if Role.BOXES in source.roles else shape
    return SourceResize(located, spec, shape, size, samples, condition, source.beyond_taps, notes)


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


def _scaled_length(factor: float) -> Callable[[int], int]:
    return lambda length: Reading.ONNXRUNTIME.scaled_length(length, factor)
