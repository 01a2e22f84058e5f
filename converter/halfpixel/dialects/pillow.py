"""Pillow's Image.resize, on the modes whose channels it treats alike."""

from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np

from halfpixel.sampling import kernels
from halfpixel.sampling.grids import Alignment, RatioGrid
from halfpixel.sampling.means import CoveredMean
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Filtered, Nearest
from halfpixel.sampling.specs import Arithmetic, ResizeSpec
from halfpixel.sampling.step_grids import SummedGrid

FRAMEWORK = "pillow"
DTYPES = ("float32", "uint8")
# In the order of their numbers.
Resample = Literal["NEAREST", "LANCZOS", "BILINEAR", "BICUBIC", "BOX", "HAMMING"]
_KERNELS = {
    "BILINEAR": kernels.Triangle(),
    "HAMMING": kernels.Hamming(),
    "BICUBIC": kernels.Cubic(-0.5),
    "LANCZOS": kernels.Lanczos(3),
}


def dtypes(resample: str) -> tuple[str, ...]:
    return (*DTYPES, "int32") if resample == "NEAREST" else DTYPES


def resize_ops(resample: str, dtype: np.dtype) -> list[ImageOp[ResizeSpec]]:
    """One op, or one for each range of sizes."""
    settings = {"resample": resample}
    if resample == "NEAREST":
        return [ImageOp(FRAMEWORK, "resize", settings, ResizeSpec.of(Nearest(SummedGrid(), Rounding.FLOOR)))]
    grid = RatioGrid(Alignment.CENTERS, dtype="float64")
    spec = ResizeSpec.of(
        CoveredMean(grid) if resample == "BOX" else Filtered(grid, _KERNELS[resample], antialias=True),
        arithmetic=Arithmetic.HORIZONTAL_FIRST,
        rounding=Rounding.ADD_HALF,
        stores_first_pass=dtype == np.uint8,
    )
    reason = "Pillow sums in fixed point or in float64, and rounds between its two passes"
    return [ImageOp(FRAMEWORK, "resize", settings, spec, inexact_because=reason)]


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    for resample in get_args(Resample):
        if dtype.name in dtypes(resample):
            yield from resize_ops(resample, dtype)
