"""torch.nn.functional.interpolate in one to three dimensions, as its CPU kernels compute it."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, get_args

import numpy as np

from halfpixel._parameters import Between, Factor
from halfpixel._sampling import kernels
from halfpixel._sampling.arithmetic import Bilinear, Separable
from halfpixel._sampling.arrays import Array, arange, known, stack, where
from halfpixel._sampling.byte_passes import (
    WEIGHT_BITS,
    BytePasses,
    ByteRule,
    StoredPasses,
    in_fixed_point,
    predates_byte_ops,
)
from halfpixel._sampling.grids import (
    AdjustedGrid,
    Alignment,
    Axis,
    Evaluation,
    Grid,
    InverseFactorGrid,
    RatioGrid,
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
    antialiased_taps,
    clamped,
    mean_taps,
    windows,
)
from halfpixel._sampling.volumes import VolumeSpec

FRAMEWORK = "pytorch"
DTYPES = ("float32", "uint8")
Mode = Literal["nearest", "nearest-exact", "bilinear", "bicubic", "area", "lanczos", "linear", "trilinear"]
# The modes that exist for one number of dimensions only.
_DIMENSIONS = {"linear": 1, "bilinear": 2, "bicubic": 2, "lanczos": 2, "trilinear": 3}
LINEAR_MODES = {1: "linear", 2: "bilinear", 3: "trilinear"}
UNFIXED_ROUNDINGS = "PyTorch's roundings depend on the processor and on the tensor's memory format"
_ANTIALIAS_KERNELS = {
    "bilinear": kernels.Triangle(),
    "bicubic": kernels.Cubic(-0.5),
    "lanczos": kernels.Lanczos(3),
}
# Up to this sum of the output's dimensions, nearest runs in another kernel, which rounds in its own way.
_SMALL_OUTPUT = 128
NARROW_FAULT = "PyTorch's antialias gives wrong pixels for an output one pixel wide and several high"
_AVX2_NOTE = (
    "It follows PyTorch on x86-64 with AVX2. Elsewhere PyTorch blends in floats, within one step of this."
)


OPS = ("interpolate",)
SETTINGS = {"mode": Mode, "align_corners": bool, "antialias": bool, "scale_factor": Sequence[Factor]}
SETTINGS |= {"dimensions": Annotated[int, Between(1, 3)], "channels_last": bool}


@dataclass(frozen=True)
class AdaptiveAvgPoolSampler(Sampler):
    """Every pixel that an output pixel touches counts in full. For 5 to 2: pixels 0 to 2, and 2 to 4."""

    def taps(self, axis: Axis) -> Taps:
        source, target = (length.astype(np.int64) for length in (axis.source, axis.target))
        start = arange(target).column() * source
        first, last = ((edge // target).astype(np.float32) for edge in (start, start + source - 1))
        pixels = windows(first, last, axis)
        return mean_taps(pixels, pixels <= last, axis)

    def method(self) -> Method:
        return Method("adaptive average pooling")


@dataclass(frozen=True)
class AntialiasAlignCornersGrid(Grid):
    """Half-pixel centres, but with the step of aligned corners. So the corners do not line up."""

    def positions(self, axis: Axis) -> Array:
        return (axis.outputs() + 0.5) * self.step(axis) - 0.5

    def step(self, axis: Axis) -> Array:
        source, target = ((length - 1).astype(np.float32) for length in (axis.source, axis.target))
        return where(target > 0, source / target.at_least(1), 0)

    def describe(self) -> str:
        return "half_pixel, with the step of align_corners"


@dataclass(frozen=True)
class NearestExactGrid(AdjustedGrid):
    """Another grid's positions, measured from the image's edge by a sum that itself rounds."""

    def positions(self, axis: Axis) -> Array:
        return self.inner.centers(axis)

    def describe(self) -> str:
        return f"{self.inner.describe()}, plus half an input pixel"

    @property
    def plain_alignment(self) -> Alignment | None:
        return Alignment.SHIFTED_ORIGIN if self.inner.plain_alignment is Alignment.CENTERS else None


@dataclass(frozen=True)
class InterpolateBytes(ByteRule):
    """Float64 weights, rounded to as many bits as let an axis's largest one fit an int16."""

    mode: str
    align_corners: bool
    antialias: bool
    row_factor: float | None
    column_factor: float | None

    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        down, across = self._taps(rows, self.row_factor), self._taps(columns, self.column_factor)
        return StoredPasses(down, across, self.goes_vertical_first(rows, columns))

    def _taps(self, axis: Axis, factor: float | None) -> Taps:
        source, target = (length.astype(np.float64) for length in (axis.source, axis.target))
        if self.align_corners:
            step = where(target > 1, (source - 1) / (target - 1).at_least(1), 0)
        else:
            step = source / target if factor is None else known(1 / factor, np.float64)
        copies, outputs = source.equals(target), axis.outputs("float64")
        step = where(copies, 1, step)
        if self.antialias:
            kernel = (
                kernels.Lanczos(3, flat_within=0) if self.mode == "lanczos" else _ANTIALIAS_KERNELS[self.mode]
            )
            taps = antialiased_taps(kernel, step * (outputs + 0.5), step, axis, copies)
            largest = taps.weights.largest()
        else:
            positions = step * outputs if self.align_corners else step * (outputs + 0.5) - 0.5
            taps, largest = self._clamped_taps(positions, axis)
        powers = known(2.0 ** np.arange(1, WEIGHT_BITS + 1))
        return in_fixed_point(taps, where(largest * powers + 0.5 < 1 << 15, powers, 1).largest())

    def _clamped_taps(self, positions: Array, axis: Axis) -> tuple[Taps, Array]:
        """Taps past an edge add their weights to its pixel. Sums on the way count towards the largest too."""
        kernel = kernels.Triangle() if self.mode == "bilinear" else kernels.Cubic(-0.75)
        positions = positions.at_least(0) if self.mode == "bilinear" else positions
        last = (axis.source - 1).astype(np.float64)
        # PyTorch rounds down a float32.
        below = positions.astype(np.float32).floor().astype(np.float64).at_most(last)
        fractions, offsets = (
            (positions - below).clip(0, 1),
            range(1 - int(kernel.radius), int(kernel.radius) + 1),
        )
        pixels = [clamped(below + offset, axis) for offset in offsets]
        sums = [kernel.weights(fractions - offset) for offset in offsets]
        kept = list(sums)
        for tap in range(1, len(sums)):
            repeats = pixels[tap].equals(pixels[tap - 1])
            kept[tap - 1] = where(repeats, 0, sums[tap - 1])
            kept[tap] = sums[tap] = where(repeats, sums[tap - 1] + sums[tap], sums[tap])
        return Taps(stack(pixels), stack(kept)), stack(sums).largest()


@dataclass(frozen=True)
class Interpolate:
    mode: str
    dtype: np.dtype
    align_corners: bool = False
    antialias: bool = False
    # The scale_factor, where the kernel gets to see it.
    factors: tuple[float, ...] | None = None
    # One dimension is described as a single row.
    dimensions: int = 2
    # The tensor's memory is channels last, with over three channels.
    channels_last: bool = False

    @property
    def rounds_bytes(self) -> bool:
        return self.dtype == np.uint8 and not self.mode.startswith("nearest")

    def fault(self) -> str | None:
        """Why PyTorch refuses these arguments."""
        if (due := _DIMENSIONS.get(self.mode, self.dimensions)) != self.dimensions:
            return f"PyTorch takes {self.mode} only for a tensor of rank {due + 2}"
        if self.mode not in _DIMENSIONS and self.align_corners:
            return f"PyTorch takes align_corners only with {', '.join(_DIMENSIONS)}"
        if self.mode not in _ANTIALIAS_KERNELS and self.antialias:
            return f"PyTorch takes antialias only with {', '.join(_ANTIALIAS_KERNELS)}"
        if self.mode == "lanczos" and (self.align_corners or not self.antialias):
            return "PyTorch takes lanczos only with antialias, and without align_corners"
        if self.mode in ("area", "linear", "trilinear") and self.dtype == np.uint8:
            return f"PyTorch has no {self.mode} for uint8"
        return None

    def checked_size(
        self, size: Sequence[Array], require: Callable[[Array, Array, str], Array]
    ) -> list[Array]:
        """`require` takes what must hold, the value to hand on, and the fault."""
        if not self.antialias or self.dtype == np.uint8:
            return list(size)
        height, width = size
        return [height, require((width > 1) | (height < 2), width, NARROW_FAULT)]

    def ops(self) -> list[ImageOp[Any]]:
        """One op, or one for each range of sizes."""
        # For a whole factor, the ratio of the lengths is the same number.
        factors = [None if each.is_integer() else each for each in (1.0, 1.0, 1.0, *(self.factors or ()))]
        factors = factors[-max(self.dimensions, 2) :]
        if self.mode.startswith("nearest"):
            small, large = (
                self._op([self._nearest(each, is_small) for each in factors])
                for is_small in (self.dimensions == 2 or self.channels_last, self.channels_last)
            )
            return small.split(large, lambda rows, columns: rows.target + columns.target <= _SMALL_OUTPUT)
        samplers = list(map(self._interpolating, factors))
        is_float, is_linear = self.dtype != np.uint8, isinstance(samplers[0], Linear)
        arithmetic = Bilinear.BLEND if is_float and is_linear else Separable(stores_first_pass=not is_float)
        op = self._op(samplers, arithmetic=arithmetic, rounding=Rounding.ADD_HALF)
        if is_float:
            return [replace(op, inexact_because=UNFIXED_ROUNDINGS)]
        rule = InterpolateBytes(self.mode, self.align_corners, self.antialias, *factors)
        return [replace(op, spec=replace(op.spec, on_bytes=rule), notes=(_AVX2_NOTE,) * is_linear)]

    def _op(self, samplers: Sequence[Sampler], **rest: Any) -> ImageOp[Any]:
        settings: dict[str, object] = {"mode": self.mode}
        if self.mode in _DIMENSIONS:
            settings["align_corners"] = self.align_corners
        if self.mode in _ANTIALIAS_KERNELS:
            settings["antialias"] = self.antialias
        if self.factors:
            settings["scale_factor"] = list(self.factors)
        if self.dimensions != 2:
            settings["dimensions"] = self.dimensions
        if self.channels_last and self.mode.startswith("nearest"):
            settings["channels_last"] = True
        slices = ResizeSpec(samplers[-2], samplers[-1], channels_first=True, **rest)
        spec = VolumeSpec(samplers[0], slices) if self.dimensions == 3 else slices
        return ImageOp(FRAMEWORK, "interpolate", settings, spec)

    def _nearest(self, factor: float | None, is_small: bool) -> Sampler:
        if self.mode == "nearest":
            grid = _grid(Alignment.ORIGIN, factor, overriding=(1, 2) if is_small else ())
        elif is_small:
            grid = _grid(Alignment.SHIFTED_ORIGIN, factor)
        else:
            grid = NearestExactGrid(_grid(Alignment.CENTERS, factor))
        return Nearest(grid, Rounding.FLOOR)

    def _interpolating(self, factor: float | None) -> Sampler:
        if self.mode == "area":
            return AdaptiveAvgPoolSampler(RatioGrid(Alignment.CENTERS))
        if self.align_corners:
            grid: Grid = AntialiasAlignCornersGrid() if self.antialias else RatioGrid(Alignment.CORNERS)
        else:
            # All kernels but one copy an axis that keeps its length.
            copies = self.antialias or self.mode in LINEAR_MODES.values() or self.dtype == np.uint8
            grid = _grid(Alignment.CENTERS, factor, overriding=(1,) if copies else ())
        if self.antialias:
            return Filtered(grid, _ANTIALIAS_KERNELS[self.mode], antialias=True)
        if self.mode in LINEAR_MODES.values():
            return Linear(grid)
        return Filtered(grid, kernels.Cubic(-0.75), antialias=False, edge=Edge.CLAMP)


def resizes(dtype: np.dtype, factor: float | None = None) -> Iterator[ImageOp[ResizeSpec]]:
    """`factor` is a scale_factor, given in place of a size."""
    for antialias, corners, mode in itertools.product((False, True), (False, True), get_args(Mode)):
        call = Interpolate(mode, dtype, corners, antialias, None if factor is None else (factor, factor))
        if dtype.name in DTYPES and call.fault() is None:
            yield from call.ops()


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[Any]]:
    corners, antialias, last = (
        settings.get(key, False) for key in ("align_corners", "antialias", "channels_last")
    )
    factors, dimensions = tuple(settings.get("scale_factor", ())), settings.get("dimensions", 2)
    if len(factors) not in (0, dimensions):
        raise ValueError
    ops = Interpolate(
        settings["mode"], np.dtype(at.input_dtype), corners, antialias, factors or None, dimensions, last
    ).ops()
    if dimensions == 2 and predates_byte_ops(at.emitted):
        return [replace(op, spec=replace(op.spec, on_bytes=None), notes=()) for op in ops]
    return ops


def _grid(alignment: Alignment, factor: float | None, overriding: tuple[int, ...] = ()) -> Grid:
    fused = alignment is Alignment.CENTERS
    if factor is None:
        return RatioGrid(alignment, Evaluation.FUSED if fused else Evaluation.PRODUCT)
    return InverseFactorGrid(alignment, factor, "float32", fused, overriding)
