"""Pillow's Image.resize, on the modes whose channels it treats alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from halfpixel._sampling import kernels
from halfpixel._sampling.arithmetic import Separable
from halfpixel._sampling.arrays import Array
from halfpixel._sampling.grids import Alignment, Axis, RatioGrid, SummedGrid
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Filtered, Method, Nearest, Sampler, Taps, mean_taps, windows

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


@dataclass(frozen=True)
class BoxSampler(Sampler):
    """The pixels whose centres an output pixel covers count in full. For 5 to 2: 0 to 2, and 3 to 4."""

    def taps(self, axis: Axis) -> Taps:
        step = self.grid.step(axis)
        centers, width = (axis.outputs(str(step.dtype)).column() + 0.5) * step, step.at_least(1)
        first = (centers - width * 0.5 + 0.5).floor().at_least(0)
        last = (centers + width * 0.5 + 0.5).floor().at_most(axis.source.astype(step.dtype)) - 1
        pixels = windows(first, last, axis)
        # Both tests say the same, but either may round a pixel on the boundary out.
        distances = (pixels - centers + 0.5) * (1 / width)
        return mean_taps(pixels, (pixels <= last) & (distances > -0.5) & (distances <= 0.5), axis)

    def method(self) -> Method:
        return Method("box average")


def dtypes(resample: str) -> tuple[str, ...]:
    return (*DTYPES, "int32") if resample == "NEAREST" else DTYPES


def resize_ops(resample: str, dtype: np.dtype, version: str = "13") -> list[ImageOp[ResizeSpec]]:
    """One op, or one for each range of sizes."""
    settings = {"resample": resample}
    if resample == "NEAREST":
        return [ImageOp(FRAMEWORK, "resize", settings, ResizeSpec.of(Nearest(SummedGrid(), Rounding.FLOOR)))]
    grid = RatioGrid(Alignment.CENTERS, dtype="float64")
    spec = ResizeSpec.of(
        BoxSampler(grid) if resample == "BOX" else Filtered(grid, _KERNELS[resample], antialias=True),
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
