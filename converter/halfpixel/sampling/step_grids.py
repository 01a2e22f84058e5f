"""Grids of the image libraries, which work out a step first and then walk along it."""

from dataclasses import dataclass

import numpy as np

from halfpixel.sampling.adjusted_grids import AdjustedGrid
from halfpixel.sampling.arrays import Array, fused_multiply_add, known, where
from halfpixel.sampling.grids import Alignment, Axis, FixedPointGrid, Grid


@dataclass(frozen=True)
class InverseFactorGrid(Grid):
    """The step is 1 / factor, in float64. Without a stated factor, it is m / n."""

    alignment: Alignment
    factor: float | None
    dtype: str = "float64"
    # The product is unrounded. For float32 only.
    fused: bool = False
    # An axis that grows by just one of these whole factors takes that one, whatever was stated.
    overriding: tuple[int, ...] = ()

    def positions(self, axis: Axis) -> Array:
        outputs = axis.outputs(self.dtype) + self.alignment.before
        if self.fused:
            return fused_multiply_add(outputs, self.step(axis), -self.alignment.after)
        return outputs * self.step(axis) - self.alignment.after

    def step(self, axis: Axis) -> Array:
        step = 1 / self.growth(axis)
        for whole in self.overriding:
            step = where(axis.target.equals(axis.source * whole), 1 / whole, step)
        return step.astype(self.dtype)

    def growth(self, axis: Axis) -> Array:
        if self.factor is None:
            return axis.target.astype(np.float64) / axis.source.astype(np.float64)
        return known(self.factor, np.float64)

    def describe(self) -> str:
        return self.alignment.words + ("" if self.factor is None else f", scaled by {self.factor:.6g}")

    @property
    def plain_alignment(self) -> Alignment | None:
        return self.alignment if self.factor is None else None


@dataclass(frozen=True)
class OverlapGrid(InverseFactorGrid):
    """On the pixel in which an output pixel starts, moved on by its share that lies in the next one.

    With Linear, that is an area average when enlarging.
    """

    def positions(self, axis: Axis) -> Array:
        outputs = axis.outputs(self.dtype)
        first = (outputs * self.step(axis)).floor()
        share = (outputs + 1 - (first + 1) * self.growth(axis)).astype(np.float32).at_least(0)
        return first + (share - share.floor()).astype(self.dtype)

    def describe(self) -> str:
        return "asymmetric, weighted by the overlap with two pixels"

    @property
    def plain_alignment(self) -> None:
        return None


@dataclass(frozen=True)
class SummedGrid(Grid):
    """Pixel centres, measured from the image's edge, by adding up n / m in float64. Errors add up too."""

    def positions(self, axis: Axis) -> Array:
        strides = where(axis.outputs("float64") > 0, self.step(axis), self.step(axis) * 0.5)
        return strides.running_sums()

    def step(self, axis: Axis) -> Array:
        return axis.source.astype(np.float64) / axis.target.astype(np.float64)

    def describe(self) -> str:
        return f"{Alignment.SHIFTED_ORIGIN.words}, by accumulating the step"

    @property
    def plain_alignment(self) -> Alignment:
        return Alignment.SHIFTED_ORIGIN


@dataclass(frozen=True)
class ParityGrid(FixedPointGrid):
    """A fixed-point grid that starts one unit earlier on an input of odd length."""

    def positions(self, axis: Axis) -> Array:
        parity = axis.source - axis.source // 2 * 2
        return super().positions(axis) - parity.astype(np.float64) / (1 << self.bits)


@dataclass(frozen=True)
class CornerStepGrid(Grid):
    """Half-pixel centres, but with the step of aligned corners. So the corners do not line up."""

    def positions(self, axis: Axis) -> Array:
        return (axis.outputs() + 0.5) * self.step(axis) - 0.5

    def step(self, axis: Axis) -> Array:
        source, target = ((length - 1).astype(np.float32) for length in (axis.source, axis.target))
        return where(target > 0, source / target.at_least(1), 0)

    def describe(self) -> str:
        return "half_pixel, with the step of align_corners"


@dataclass(frozen=True)
class EdgeGrid(AdjustedGrid):
    """Another grid's positions, measured from the image's edge by a sum that itself rounds."""

    def positions(self, axis: Axis) -> Array:
        return self.inner.centers(axis)

    def describe(self) -> str:
        return f"{self.inner.describe()}, plus half an input pixel"

    @property
    def plain_alignment(self) -> Alignment | None:
        return Alignment.SHIFTED_ORIGIN if self.inner.plain_alignment is Alignment.CENTERS else None


@dataclass(frozen=True)
class SnappedGrid(AdjustedGrid):
    """Another grid's positions, each moved to the nearest of `places` between two pixels."""

    places: int

    def positions(self, axis: Axis) -> Array:
        return (self.inner.positions(axis) * self.places).round_even() / self.places

    def describe(self) -> str:
        return f"{self.inner.describe()}, rounded to 1/{self.places} of a pixel"
