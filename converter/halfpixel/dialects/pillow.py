"""Pillow's Image.resize, on the modes whose channels it treats alike."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from halfpixel.sampling import kernels
from halfpixel.sampling.arithmetic import Separable
from halfpixel.sampling.arrays import Array
from halfpixel.sampling.grids import Alignment, Axis, RatioGrid
from halfpixel.sampling.means import CoveredMean
from halfpixel.sampling.ops import ImageOp, LocatedOp
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Filtered, Nearest
from halfpixel.sampling.specs import ResizeSpec
from halfpixel.sampling.step_grids import SummedGrid

FRAMEWORK = "pillow"
DTYPES = ("float32", "uint8")
# In the order of their numbers.
Resample = Literal["NEAREST", "LANCZOS", "BILINEAR", "BICUBIC", "BOX", "HAMMING"]
Version = Literal["13", "12", "11"]
_KERNELS = {
    "BILINEAR": kernels.Triangle(),
    "HAMMING": kernels.Hamming(),
    "BICUBIC": kernels.Cubic(-0.5),
    "LANCZOS": kernels.Lanczos(3),
}


OPS = ("resize",)
SETTINGS = {"resample": Resample, "version": Version}


def dtypes(resample: str) -> tuple[str, ...]:
    return (*DTYPES, "int32") if resample == "NEAREST" else DTYPES


def resize_ops(resample: str, dtype: np.dtype, version: str = "13") -> list[ImageOp[ResizeSpec]]:
    """One op, or one for each range of sizes."""
    settings = {"resample": resample}
    if resample == "NEAREST":
        return [ImageOp(FRAMEWORK, "resize", settings, ResizeSpec.of(Nearest(SummedGrid(), Rounding.FLOOR)))]
    grid = RatioGrid(Alignment.CENTERS, dtype="float64")
    spec = ResizeSpec.of(
        CoveredMean(grid) if resample == "BOX" else Filtered(grid, _KERNELS[resample], antialias=True),
        arithmetic=Separable(stores_first_pass=dtype == np.uint8),
        rounding=Rounding.ADD_HALF,
    )
    reason = "Pillow sums in fixed point or in float64, and rounds between its two passes"
    op = ImageOp(FRAMEWORK, "resize", settings, spec, inexact_because=reason)
    # The order of the passes shows only where the first one is clipped.
    if not spec.passes:
        return [op]
    op = replace(op, settings={**settings, "version": version})
    if version == "11":
        return [op]
    rows_first = replace(op, spec=replace(spec, arithmetic=replace(spec.separable, vertical_first=True)))
    return rows_first.split(op, partial(_goes_rows_first, version))


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    for resample in get_args(Resample):
        if dtype.name in dtypes(resample):
            newest, older = (resize_ops(resample, dtype, version) for version in ("13", "12"))
            yield from newest if older == newest else (*newest, *older)


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[ResizeSpec]]:
    return resize_ops(dtype=np.dtype(at.input_dtype), **settings)


def _goes_rows_first(version: str, rows: Axis, columns: Axis) -> Array:
    dropped = rows.source - rows.target
    if version == "12":
        return (dropped > 0) & (rows.source > columns.source * 100)
    return (dropped > 0) & (dropped > (columns.source - columns.target) * 2)
