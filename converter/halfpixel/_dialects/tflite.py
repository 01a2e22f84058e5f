"""TFLite's RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR.

LiteRT has three kernel sets, and they disagree. The equivalent level follows its default run: XNNPACK where
that takes the op, and the optimized kernels elsewhere. The exact level follows the reference kernels.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from halfpixel._limits import MAX_DIM, MAX_STORED_TABLE_DIM
from halfpixel._sampling.arithmetic import Bilinear, FixedPoint
from halfpixel._sampling.grids import Alignment, Axis, Evaluation, FixedPointGrid, Grid, RatioGrid
from halfpixel._sampling.ops import ImageOp, LocatedOp, check_flags
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Linear, Nearest
from halfpixel.errors import UnsupportedError

FRAMEWORK = "tflite"
BILINEAR = "RESIZE_BILINEAR"
NEAREST = "RESIZE_NEAREST_NEIGHBOR"
# The TensorFlow op of which its converter makes each builtin.
TENSORFLOW_OPS = {BILINEAR: "ResizeBilinear", NEAREST: "ResizeNearestNeighbor"}
DTYPES = ("float32", "uint8", "int8", "int16")

Dims = Sequence[int | None]

_READS_PAST_THE_END = (
    "LiteRT's fixed-point positions {verb} past the last pixel, where it reads other memory and its "
    "result is not repeatable. halfpixel clamps to the last pixel."
)


# The arguments that lead to each kernel set.
_KERNEL_SETS = {"xnnpack": {}, "optimized": {"constant_size": False}, "reference": {"exact": True}}
OPS = (BILINEAR, NEAREST)
SETTINGS = {"align_corners": bool, "half_pixel_centers": bool}


def resize_op(
    name: str,
    op_type: str,
    dtype: np.dtype,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    exact: bool = False,
    constant_size: bool = True,
    input_size: Dims = (None, None),
    output_size: Dims = (None, None),
) -> ImageOp[ResizeSpec]:
    """`constant_size` says that the file stores the size tensor: XNNPACK takes the op only then.

    Quantization plays no part: the kernels interpolate the stored integers.
    """
    if dtype.name not in DTYPES:
        raise UnsupportedError.at(
            name, f"TFLite has no {op_type} for {dtype.name}", f"Resize one of {', '.join(DTYPES)}"
        )
    settings = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
    alignment = Alignment.from_flags(align_corners, half_pixel_centers)
    in_xnnpack = op_type == BILINEAR and constant_size and not exact and dtype != np.int16
    kernels = "xnnpack" if in_xnnpack else "reference" if exact else "optimized"
    if op_type == NEAREST:
        return ImageOp(
            FRAMEWORK, op_type, settings, ResizeSpec.of(_nearest(alignment, dtype, exact)), kernels=kernels
        )
    check_flags(name, "LiteRT", align_corners, half_pixel_centers)
    if dtype.kind == "i" and not in_xnnpack:
        grid = FixedPointGrid(alignment, bits=10)
        spec = ResizeSpec.of(Linear(grid), arithmetic=FixedPoint(grid.bits), rounding=Rounding.HALF_AWAY)
        notes = _overrun_notes(grid, input_size, output_size)
        return ImageOp(FRAMEWORK, op_type, settings, spec, notes=notes, kernels=kernels)
    evaluation = Evaluation.FOLDED if in_xnnpack else Evaluation.PRODUCT
    sampler = Linear(RatioGrid(alignment, evaluation), fraction_from_first_pixel=True)
    rounding = Rounding.ADD_HALF if dtype == np.uint8 else Rounding.HALF_AWAY
    spec = ResizeSpec.of(sampler, arithmetic=Bilinear.CORNERS, rounding=rounding)
    return ImageOp(FRAMEWORK, op_type, settings, spec, kernels=kernels)


def _nearest(alignment: Alignment, dtype: np.dtype, exact: bool) -> Nearest:
    if alignment is not Alignment.ORIGIN:
        return Nearest(RatioGrid(alignment), Rounding.HALF_UP)
    if dtype.itemsize == 1 and not exact:
        return Nearest(FixedPointGrid(alignment, bits=16, oversteps=True), Rounding.FLOOR)
    return Nearest(RatioGrid(alignment), Rounding.FLOOR)


def _overrun_notes(grid: Grid, input_size: Dims, output_size: Dims) -> tuple[str, ...]:
    may_overrun = False
    for source, target in zip(input_size, output_size, strict=True):
        if not source or not target or not 0 < target <= MAX_STORED_TABLE_DIM or not 0 < source <= MAX_DIM:
            may_overrun = True
        elif grid.positions(Axis.of(source, target)).numpy()[-1] >= source:
            return (_READS_PAST_THE_END.format(verb="run"),)
    return (_READS_PAST_THE_END.format(verb="can, in a large enlargement, run"),) if may_overrun else ()


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    """As LiteRT's default run computes them, for a constant size."""
    for op_type in (BILINEAR, NEAREST) if dtype.name in DTYPES else ():
        for corners, centers in ((False, True), (False, False), (True, False), (True, True)):
            if op_type == NEAREST or not (corners and centers):
                yield resize_op(op_type, op_type, dtype, align_corners=corners, half_pixel_centers=centers)


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[ResizeSpec]]:
    kernels: dict[str, Any] = _KERNEL_SETS[str(at.op.kernels)]
    facts: dict[str, Any] = {"input_size": at.input_sides, "output_size": at.output_sides, **settings}
    return [resize_op(at.name, at.op.op_type, np.dtype(at.input_dtype), **kernels, **facts)]
