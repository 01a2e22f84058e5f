"""Pillow's Image.resize and Image.reduce, on channels that it treats alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, get_args

import numpy as np

from halfpixel._limits import MAX_DIM
from halfpixel._parameters import Between, Length
from halfpixel._sampling import kernels
from halfpixel._sampling.arithmetic import Separable
from halfpixel._sampling.arrays import Array, known, where
from halfpixel._sampling.byte_passes import (
    BytePasses,
    ByteRule,
    FixedPointMean,
    StoredPasses,
    in_fixed_point,
    predates_byte_ops,
)
from halfpixel._sampling.grids import AdjustedGrid, Alignment, Axis, Grid, RatioGrid, SummedGrid
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import (
    Blocks,
    Filtered,
    Method,
    Nearest,
    Sampler,
    Taps,
    antialiased_taps,
    mean_taps,
    windows,
)

FRAMEWORK = "pillow"
DTYPES = ("float32", "uint8")
# In the order of their numbers.
Resample = Literal["NEAREST", "LANCZOS", "BILINEAR", "BICUBIC", "BOX", "HAMMING", "MKS2013", "MKS2021"]
Version = Literal["13", "12", "11"]
_Edge = Annotated[float, Between(0, MAX_DIM)]
# Left, top, right and bottom.
Box = tuple[_Edge, _Edge, _Edge, _Edge]
NEW_IN_13 = ("MKS2013", "MKS2021")
KERNELS = {
    "BOX": kernels.HalfOpenBox(),
    "BILINEAR": kernels.Triangle(),
    "HAMMING": kernels.Hamming(),
    "BICUBIC": kernels.Cubic(-0.5),
    "LANCZOS": kernels.Lanczos(3, flat_within=0),
    "MKS2013": kernels.MagicSharp(2013, (6, -1)),
    "MKS2021": kernels.MagicSharp(2021, (204, -35, 6, -1)),
}
# 0.299, 0.587 and 0.114 in 16 bits.
GRAY_WEIGHTS = (19595, 38470, 7471)
_FLOAT_SUMS = "Pillow sums floats in float64"


OPS = ("resize", "reduce")
SETTINGS = {
    "resample": Resample,
    "version": Version,
    "box": Box,
    "run_time_box": bool,
    "factor": tuple[Length, Length],
}


@dataclass(frozen=True)
class RegionGrid(Grid):
    """Pixel centres spread over a stretch of the axis, whose ends are float32. By default, over all of it."""

    ends: tuple[float, float] | None = None
    at_run_time: bool = False

    def edges(self, axis: Axis) -> tuple[Array, Array]:
        if self.ends is None:
            return axis.region_ends
        return known(self.ends[0], np.float32), known(self.ends[1], np.float32)

    def centers(self, axis: Axis) -> Array:
        return self.edges(axis)[0].astype(np.float64) + (axis.outputs("float64") + 0.5) * self.step(axis)

    def positions(self, axis: Axis) -> Array:
        return self.centers(axis) - 0.5

    def step(self, axis: Axis) -> Array:
        start, end = self.edges(axis)
        return (end - start).astype(np.float64) / axis.target.astype(np.float64)

    def taps(self, kernel: kernels.Kernel, axis: Axis) -> Taps:
        """In float64. Pillow skips an axis that it need not change, even if the kernel would."""
        keeps = axis.target.equals(axis.source) & self.step(axis).equals(1)
        return antialiased_taps(kernel, self.centers(axis), self.step(axis), axis, keeps)

    def describe(self) -> str:
        if self.at_run_time:
            return f"{Alignment.CENTERS.words}, over a box that is given at run time"
        return Alignment.CENTERS.words + (", from {:.6g} to {:.6g}".format(*self.ends) if self.ends else "")

    @property
    def plain_alignment(self) -> Alignment | None:
        return None if self.ends or self.at_run_time else Alignment.CENTERS

    @property
    def takes_region(self) -> bool:
        return self.at_run_time


@dataclass(frozen=True)
class SummedRegionGrid(AdjustedGrid):
    """As SummedGrid, from the start of a box."""

    inner: RegionGrid

    def positions(self, axis: Axis) -> Array:
        return where(axis.outputs("float64") > 0, self.step(axis), self.inner.centers(axis)).running_sums()

    def describe(self) -> str:
        return f"{self.inner.describe()}, plus half an input pixel, by accumulating the step"


@dataclass(frozen=True)
class FactorGrid(Grid):
    """Steps by a whole factor. If none is stated, by the one with which the outputs span the region."""

    factor: int | None

    def positions(self, axis: Axis) -> Array:
        return (axis.outputs("float64") + 0.5) * self.step(axis) - 0.5

    def step(self, axis: Axis) -> Array:
        if self.factor is None:
            return RegionGrid().step(axis).round_even().at_least(1)
        return known(self.factor, np.float64)

    def describe(self) -> str:
        return f"{Alignment.CENTERS.words}, by " + (f"{self.factor}" if self.factor else "a run-time factor")

    @property
    def takes_region(self) -> bool:
        return self.factor is None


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


@dataclass(frozen=True)
class RegionFiltered(Filtered):
    """A filter over a box, or one that would change an axis that Pillow skips."""

    grid: RegionGrid

    def taps(self, axis: Axis) -> Taps:
        return self.grid.taps(self.kernel, axis).in_float32()


@dataclass(frozen=True)
class ResizeBytes(ByteRule):
    kernel: kernels.Kernel
    rows: RegionGrid
    columns: RegionGrid
    version: str

    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        taps = self.rows.taps(self.kernel, rows), self.columns.taps(self.kernel, columns)
        return StoredPasses(
            in_fixed_point(taps[0]), in_fixed_point(taps[1]), self.goes_vertical_first(rows, columns)
        )

    def goes_vertical_first(self, rows: Axis, columns: Axis) -> Array:
        if self.version == "11":
            return known(False)
        dropped = rows.source - rows.target
        if self.version == "12":
            return (dropped > 0) & (rows.source > columns.source * 100)
        return (dropped > 0) & (dropped > (columns.source - columns.target) * 2)


@dataclass(frozen=True)
class ReduceBytes(ByteRule):
    rows: Blocks
    columns: Blocks

    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        return FixedPointMean(self.rows.members(rows), self.columns.members(columns))


def dtypes(resample: str) -> tuple[str, ...]:
    return (*DTYPES, "int32") if resample == "NEAREST" else DTYPES


def resize_ops(
    resample: str, dtype: np.dtype, version: str = "13", box: Box | None = None, run_time_box: bool = False
) -> list[ImageOp[ResizeSpec]]:
    """One op. With `run_time_box` it takes its box as a region, after the size."""
    settings: dict[str, object] = {"resample": resample}
    if box or run_time_box:
        settings |= {"box": list(box)} if box else {"run_time_box": True}
    rows, columns = (RegionGrid(box and (box[start], box[start + 2]), run_time_box) for start in (1, 0))
    spec = ResizeSpec(_sampler(resample, rows), _sampler(resample, columns))
    if resample == "NEAREST":
        return [ImageOp(FRAMEWORK, "resize", settings, spec)]
    spec = replace(
        spec, arithmetic=Separable(stores_first_pass=dtype == np.uint8), rounding=Rounding.ADD_HALF
    )
    if dtype != np.uint8:
        return [ImageOp(FRAMEWORK, "resize", settings, spec, inexact_because=_FLOAT_SUMS)]
    # The order of the passes moves a result by more than a step only where the first one is clipped.
    if spec.clips_first_pass or version != "13":
        settings["version"] = version
    rule = ResizeBytes(KERNELS[resample], rows, columns, version)
    return [ImageOp(FRAMEWORK, "resize", settings, replace(spec, on_bytes=rule))]


def reduce_ops(dtype: np.dtype, factor: tuple[int, int] | None = None) -> list[ImageOp[ResizeSpec]]:
    """One op. Without a `factor` (x, y) it also takes the region that whole blocks would cover."""
    settings = {"factor": list(factor)} if factor else {}
    columns, rows = (Blocks(FactorGrid(each)) for each in factor or (None, None))
    spec = ResizeSpec(rows, columns, Separable(), rounding=Rounding.ADD_HALF)
    if dtype != np.uint8:
        return [ImageOp(FRAMEWORK, "reduce", settings, spec, inexact_because=_FLOAT_SUMS)]
    return [ImageOp(FRAMEWORK, "reduce", settings, replace(spec, on_bytes=ReduceBytes(rows, columns)))]


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    for resample in get_args(Resample):
        if dtype.name in dtypes(resample):
            (newest,) = resize_ops(resample, dtype)
            yield newest
            if newest.spec.clips_first_pass and resample not in NEW_IN_13:
                yield from resize_ops(resample, dtype, "12")


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[ResizeSpec]]:
    if at.op.op_type == "reduce":
        return reduce_ops(np.dtype(at.input_dtype), **settings)
    (op,) = resize_ops(dtype=np.dtype(at.input_dtype), **settings)
    if op.spec.on_bytes is None or not predates_byte_ops(at.emitted):
        return [op]
    plain = replace(op, spec=replace(op.spec, on_bytes=None))
    if not plain.spec.clips_first_pass or settings.get("version") == "11":
        return [plain]
    rows_first = replace(plain, spec=replace(plain.spec, arithmetic=Separable(True, stores_first_pass=True)))
    return rows_first.split(plain, op.spec.on_bytes.goes_vertical_first)


def _sampler(resample: str, grid: RegionGrid) -> Sampler:
    is_whole = grid.plain_alignment is not None
    if resample == "NEAREST":
        return Nearest(SummedGrid() if is_whole else SummedRegionGrid(grid), Rounding.FLOOR)
    if not is_whole or resample in NEW_IN_13:
        return RegionFiltered(grid, KERNELS[resample], antialias=True)
    whole = RatioGrid(Alignment.CENTERS, dtype="float64")
    return BoxSampler(whole) if resample == "BOX" else Filtered(whole, KERNELS[resample], antialias=True)
