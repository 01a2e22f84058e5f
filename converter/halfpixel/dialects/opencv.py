"""cv2.resize."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args

import numpy as np

from halfpixel.parameters import Factor
from halfpixel.sampling import kernels
from halfpixel.sampling.arithmetic import Arithmetic, Bilinear, Separable
from halfpixel.sampling.arrays import Array
from halfpixel.sampling.grids import Alignment, Axis
from halfpixel.sampling.means import TrimmedArea
from halfpixel.sampling.ops import ImageOp, LocatedOp
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Edge, Filtered, Linear, Nearest, Sampler
from halfpixel.sampling.specs import ResizeSpec
from halfpixel.sampling.step_grids import InverseFactorGrid, OverlapGrid, ParityGrid, SnappedGrid, SummedGrid

FRAMEWORK = "opencv"
DTYPES = ("float32", "uint8")
NEAREST_DTYPES = (*DTYPES, "int8", "uint16", "int16", "int32", "float64")
# In the order of their numbers.
Interpolation = Literal["NEAREST", "LINEAR", "CUBIC", "AREA", "LANCZOS4", "LINEAR_EXACT", "NEAREST_EXACT"]
Version = Literal["5", "4"]
_KERNELS = {"CUBIC": kernels.Cubic(-0.75), "LANCZOS4": kernels.Lanczos(4)}
_AREA_SLIVER = 1e-3
_EXACT_PLACES = 256
_EXACT_BITS = 16


OPS = ("resize",)
SETTINGS = {"interpolation": Interpolation, "version": Version, "fx": Factor, "fy": Factor}


def dtypes(interpolation: str) -> tuple[str, ...]:
    return NEAREST_DTYPES if interpolation.startswith("NEAREST") else DTYPES


def resize_ops(
    interpolation: str, dtype: np.dtype, factors: tuple[float, float] | None = None, version: str = "5"
) -> list[ImageOp[ResizeSpec]]:
    """One op, or one for each range of sizes. `factors` is (fy, fx), given in place of a size."""
    settings: dict[str, object] = {"interpolation": interpolation}
    if factors:
        settings |= {"fx": factors[1], "fy": factors[0]}

    if interpolation == "NEAREST_EXACT":
        settings["version"] = version
        grid = SummedGrid() if version == "5" else ParityGrid(Alignment.SHIFTED_ORIGIN, _EXACT_BITS)
        return [ImageOp(FRAMEWORK, "resize", settings, ResizeSpec.of(Nearest(grid, Rounding.FLOOR)))]

    def op(factors: tuple[float, float] | None, shrinks: bool) -> ImageOp[ResizeSpec]:
        rows, columns = (_sampler(interpolation, dtype, each, shrinks) for each in factors or (None, None))
        arithmetic: Arithmetic = Bilinear.BLEND if isinstance(rows, Linear) else Separable()
        spec = ResizeSpec(rows, columns, arithmetic, rounding=Rounding.ADD_HALF)
        reason = None if isinstance(rows, Nearest) else "OpenCV's roundings depend on its build"
        return ImageOp(FRAMEWORK, "resize", settings, spec, inexact_because=reason)

    if factors is None:
        return op(None, shrinks=True).split(op(None, shrinks=False), _neither_grows)
    scaled = op(factors, shrinks=max(factors) <= 1)
    # Past these bounds even a single pixel changes the size.
    if not all(0.5 < each < 1.5 for each in factors):
        return [scaled]
    # An image that keeps its size is copied, whatever the factors.
    return op(None, shrinks=False).split(scaled, _keeps_size)


def resizes(dtype: np.dtype, factor: float | None = None) -> Iterator[ImageOp[ResizeSpec]]:
    """`factor` is fx and fy, given in place of a size."""
    factors = None if factor is None else (factor, factor)
    for interpolation, version in [
        *((each, "5") for each in get_args(Interpolation)),
        ("NEAREST_EXACT", "4"),
    ]:
        if dtype.name in dtypes(interpolation):
            yield from resize_ops(interpolation, dtype, factors, version)


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[ResizeSpec]]:
    factors = (settings["fy"], settings["fx"]) if "fx" in settings else None
    return resize_ops(
        settings["interpolation"], np.dtype(at.input_dtype), factors, settings.get("version", "5")
    )


def _sampler(interpolation: str, dtype: np.dtype, factor: float | None, shrinks: bool) -> Sampler:
    centers = InverseFactorGrid(Alignment.CENTERS, factor)
    match interpolation:
        case "NEAREST":
            return Nearest(InverseFactorGrid(Alignment.ORIGIN, factor), Rounding.FLOOR)
        case "AREA" if shrinks:
            return TrimmedArea(centers, _AREA_SLIVER)
        case "AREA":
            return Linear(OverlapGrid(Alignment.ORIGIN, factor))
        case "LINEAR_EXACT" if dtype == np.uint8:
            return Linear(SnappedGrid(centers, _EXACT_PLACES))
        case "LINEAR" | "LINEAR_EXACT":
            return Linear(centers)
    return Filtered(centers, _KERNELS[interpolation], antialias=False, edge=Edge.CLAMP)


def _neither_grows(rows: Axis, columns: Axis) -> Array:
    return (rows.target <= rows.source) & (columns.target <= columns.source)


def _keeps_size(rows: Axis, columns: Axis) -> Array:
    return rows.target.equals(rows.source) & columns.target.equals(columns.source)
