"""Grids that follow a stated factor, and grids that are another grid with one exception."""

from dataclasses import dataclass

from halfpixel.sampling.arrays import Array, known, where
from halfpixel.sampling.grids import Alignment, Axis, Grid, TranslatedGrid


@dataclass(frozen=True)
class QuotientGrid(Grid):
    """position = (k + before) / factor - after, whatever length the output was rounded to."""

    alignment: Alignment
    factor: float
    dtype: str = "float32"
    # Shares what that rounding cut off between both ends.
    symmetric: bool = False

    def positions(self, axis: Axis) -> Array:
        factor = known(self.factor, self.dtype)
        if not self.symmetric:
            return (axis.outputs(self.dtype) + self.alignment.before) / factor - self.alignment.after
        source, target = axis.source.astype(self.dtype), axis.target.astype(self.dtype)
        offset = (source / 2 * (1 - target / (factor * source))).astype("float64")
        spread = (axis.outputs("float64") + self.alignment.before) / factor.astype("float64")
        return (offset + spread - self.alignment.after).astype(self.dtype)

    def step(self, axis: Axis) -> Array:
        return 1 / known(self.factor, self.dtype)

    def describe(self) -> str:
        return f"{self.alignment.words}{'_symmetric' * self.symmetric}, scaled by {self.factor:.6g}"


@dataclass(frozen=True)
class AdjustedGrid(Grid):
    inner: Grid

    def positions(self, axis: Axis) -> Array:
        return self.inner.positions(axis)

    def step(self, axis: Axis) -> Array:
        return self.inner.step(axis)

    def describe(self) -> str:
        return self.inner.describe()

    @property
    def takes_operands(self) -> bool:
        return self.inner.takes_operands


@dataclass(frozen=True)
class SnappedToTies(AdjustedGrid):
    """A position within `tolerance` of halfway between two pixels is a tie."""

    tolerance: float

    def positions(self, axis: Axis) -> Array:
        positions = self.inner.positions(axis)
        below = positions.floor()
        return where(abs(positions - below - 0.5) <= self.tolerance, below + 0.5, positions)

    @property
    def plain_alignment(self) -> Alignment | None:
        return self.inner.plain_alignment


@dataclass(frozen=True)
class LoneOutputAtOrigin(AdjustedGrid):
    """An output of one pixel samples the first input pixel."""

    def positions(self, axis: Axis) -> Array:
        positions = self.inner.positions(axis)
        return positions * (axis.target > 1).astype(positions.dtype)

    def describe(self) -> str:
        return f"{self.inner.describe()}, but 0 for an output of length 1, as in pytorch_half_pixel"


@dataclass(frozen=True)
class CopiedAtEqualLengths(AdjustedGrid):
    """An axis that keeps its length is left as it is."""

    def positions(self, axis: Axis) -> Array:
        positions = self.inner.positions(axis)
        return where(axis.source.equals(axis.target), axis.outputs(str(positions.dtype)), positions)


@dataclass(frozen=True)
class SteppedLike(AdjustedGrid):
    """An antialiasing filter widens by another grid's step."""

    other: Grid

    def step(self, axis: Axis) -> Array:
        return self.other.step(axis)


@dataclass(frozen=True)
class FillingGrid(TranslatedGrid):
    """A scale that is the float32 ratio of the lengths, so that the input just fills the output."""

    scale: float | None = None
    translation: float | None = 0.0
    takes_operands = False

    def step(self, axis: Axis) -> Array:
        return 1 / (axis.target.astype("float32") / axis.source.astype("float32"))

    def describe(self) -> str:
        return Alignment.CENTERS.words
