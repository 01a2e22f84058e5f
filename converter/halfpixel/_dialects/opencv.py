"""cv2.resize."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from halfpixel._dialects import opencv_bytes
from halfpixel._parameters import Factor
from halfpixel._sampling import kernels
from halfpixel._sampling.arithmetic import Arithmetic, Bilinear, Separable
from halfpixel._sampling.arrays import Array, where
from halfpixel._sampling.byte_passes import ByteRule, predates_byte_ops
from halfpixel._sampling.grids import (
    AdjustedGrid,
    Alignment,
    Axis,
    FixedPointGrid,
    InverseFactorGrid,
    SummedGrid,
)
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import (
    Edge,
    Filtered,
    Linear,
    Method,
    Nearest,
    Sampler,
    Taps,
    clamped,
    windows,
)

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
_IPP_NOTE = (
    "It follows OpenCV's own cubic. IPP's, which the x86-64 wheels run unless cv2.ipp.setUseIPP(False) is "
    "called, differs by one step on a few values in a hundred."
)


OPS = ("resize",)
SETTINGS = {"interpolation": Interpolation, "version": Version, "fx": Factor, "fy": Factor}


@dataclass(frozen=True)
class InterAreaSampler(Sampler):
    """An area average that ends with the image, and drops a pixel of which only a sliver is covered."""

    sliver: float

    def taps(self, axis: Axis) -> Taps:
        step = self.grid.step(axis)
        start, length = axis.outputs(str(step.dtype)).column() * step, axis.source.astype(step.dtype)
        end = (start + step).at_most(length)
        pixels = windows(start.floor(), end.ceil() - 1, axis)
        covered = (pixels + 1).at_most(end) - pixels.at_least(start)
        weights = where(covered > self.sliver, covered / step.at_most(length - start), 0)
        return Taps(clamped(pixels, axis), weights.astype(np.float32))

    def method(self) -> Method:
        return Method("area")


@dataclass(frozen=True)
class InterAreaGrid(InverseFactorGrid):
    """On the pixel in which an output pixel starts, moved on by its share that lies in the next one.

    With Linear, that is an area average when enlarging.
    """

    plain_alignment = None

    def positions(self, axis: Axis) -> Array:
        outputs = axis.outputs(self.dtype)
        first = (outputs * self.step(axis)).floor()
        share = (outputs + 1 - (first + 1) * self.growth(axis)).astype(np.float32).at_least(0)
        return first + (share - share.floor()).astype(self.dtype)

    def describe(self) -> str:
        return "asymmetric, weighted by the overlap with two pixels"


@dataclass(frozen=True)
class InterNearestExactGrid(FixedPointGrid):
    """A fixed-point grid that starts one unit earlier on an input of odd length."""

    def positions(self, axis: Axis) -> Array:
        parity = axis.source - axis.source // 2 * 2
        return super().positions(axis) - parity.astype(np.float64) / (1 << self.bits)


@dataclass(frozen=True)
class InterLinearExactGrid(AdjustedGrid):
    """Another grid's positions, each moved to the nearest of `places` between two pixels."""

    places: int

    def positions(self, axis: Axis) -> Array:
        return (self.inner.positions(axis) * self.places).round_even() / self.places

    def describe(self) -> str:
        return f"{self.inner.describe()}, rounded to 1/{self.places} of a pixel"


def dtypes(interpolation: str) -> tuple[str, ...]:
    return NEAREST_DTYPES if interpolation.startswith("NEAREST") else DTYPES


def resize_ops(
    interpolation: str, dtype: np.dtype, factors: tuple[float, float] | None = None, version: str = "5"
) -> list[ImageOp[ResizeSpec]]:
    """One op, or one for each range of sizes. `factors` is (fy, fx), given in place of a size."""
    ops = _float_ops(interpolation, dtype, factors, version)
    if dtype != np.uint8 or interpolation.startswith("NEAREST"):
        return ops
    return [each for op in ops for each in _on_bytes(interpolation, op)]


def _float_ops(
    interpolation: str, dtype: np.dtype, factors: tuple[float, float] | None, version: str
) -> list[ImageOp[ResizeSpec]]:
    settings: dict[str, object] = {"interpolation": interpolation}
    if factors:
        settings |= {"fx": factors[1], "fy": factors[0]}

    if interpolation == "NEAREST_EXACT":
        settings["version"] = version
        grid = (
            SummedGrid() if version == "5" else InterNearestExactGrid(Alignment.SHIFTED_ORIGIN, _EXACT_BITS)
        )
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
    ops = _float_ops if predates_byte_ops(at.emitted) else resize_ops
    return ops(settings["interpolation"], np.dtype(at.input_dtype), factors, settings.get("version", "5"))


def _on_bytes(interpolation: str, op: ImageOp[ResizeSpec]) -> list[ImageOp[ResizeSpec]]:
    rows, columns = op.spec.rows, op.spec.columns

    def following(rule: ByteRule, *notes: str) -> ImageOp[ResizeSpec]:
        return replace(op, spec=replace(op.spec, on_bytes=rule), notes=notes, inexact_because=None)

    if isinstance(rows, InterAreaSampler):
        whole = opencv_bytes.WholeAreaBytes(rows.grid, columns.grid)
        return following(whole).split(
            following(opencv_bytes.FractionalAreaBytes(rows, columns)), whole.applies
        )
    match interpolation:
        case "CUBIC":
            return [following(opencv_bytes.CubicBytes(rows.grid, columns.grid), _IPP_NOTE)]
        case "LANCZOS4":
            return [following(opencv_bytes.Lanczos4Bytes(rows.grid, columns.grid))]
        case "LINEAR_EXACT":
            return [following(opencv_bytes.LinearExactBytes(rows.grid, columns.grid))]
    return [following(opencv_bytes.LinearBytes(rows.grid, columns.grid, is_area=interpolation == "AREA"))]


def _sampler(interpolation: str, dtype: np.dtype, factor: float | None, shrinks: bool) -> Sampler:
    centers = InverseFactorGrid(Alignment.CENTERS, factor)
    match interpolation:
        case "NEAREST":
            return Nearest(InverseFactorGrid(Alignment.ORIGIN, factor), Rounding.FLOOR)
        case "AREA" if shrinks:
            return InterAreaSampler(centers, _AREA_SLIVER)
        case "AREA":
            return Linear(InterAreaGrid(Alignment.ORIGIN, factor))
        case "LINEAR_EXACT" if dtype == np.uint8:
            return Linear(InterLinearExactGrid(centers, _EXACT_PLACES))
        case "LINEAR" | "LINEAR_EXACT":
            return Linear(centers)
    return Filtered(centers, _KERNELS[interpolation], antialias=False, edge=Edge.CLAMP)


def _neither_grows(rows: Axis, columns: Axis) -> Array:
    return (rows.target <= rows.source) & (columns.target <= columns.source)


def _keeps_size(rows: Axis, columns: Axis) -> Array:
    return rows.target.equals(rows.source) & columns.target.equals(columns.source)
