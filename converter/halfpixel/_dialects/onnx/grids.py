"""Where ONNX's Resize samples, in the modes and exceptions that no other framework has."""

from dataclasses import dataclass

from halfpixel._sampling.arrays import Array, known, where
from halfpixel._sampling.grids import AdjustedGrid, Alignment, Axis, Evaluation, Grid


@dataclass(frozen=True)
class TfCropAndResizeGrid(Grid):
    """Corner pixels aligned to `start` and `end`, where 0 is the first pixel and 1 the last."""

    start: float
    end: float
    dtype: str = "float32"

    def positions(self, axis: Axis) -> Array:
        start, end = known(self.start, self.dtype), known(self.end, self.dtype)
        last, gaps = (axis.source - 1).astype(self.dtype), (axis.target - 1).astype(self.dtype)
        outputs = axis.outputs(self.dtype)
        spread = start * last + outputs * (end - start) * last / gaps.at_least(1)
        return where(gaps > 0, spread, outputs + (start + end) * 0.5 * last)

    def step(self, axis: Axis) -> Array:
        return axis.source.astype(self.dtype) / axis.target.astype(self.dtype)

    def describe(self) -> str:
        return f"tf_crop_and_resize, roi {self.start:.6g} to {self.end:.6g}"


@dataclass(frozen=True)
class ScalesGrid(Grid):
    """position = (k + before) / factor - after, whatever length the output was rounded to."""

    alignment: Alignment
    factor: float
    dtype: str = "float32"
    # Shares what that rounding cut off between both ends.
    symmetric: bool = False
    evaluation: Evaluation = Evaluation.QUOTIENT

    def positions(self, axis: Axis) -> Array:
        factor = known(self.factor, self.dtype)
        if not self.symmetric:
            shifted, multiplies = (
                axis.outputs(self.dtype) + self.alignment.before,
                self.evaluation is Evaluation.PRODUCT,
            )
            return (shifted * self.step(axis) if multiplies else shifted / factor) - self.alignment.after
        source, target = axis.source.astype(self.dtype), axis.target.astype(self.dtype)
        offset = (source / 2 * (1 - target / (factor * source))).astype("float64")
        spread = (axis.outputs("float64") + self.alignment.before) / factor.astype("float64")
        return (offset + spread - self.alignment.after).astype(self.dtype)

    def step(self, axis: Axis) -> Array:
        return 1 / known(self.factor, self.dtype)

    def describe(self) -> str:
        return f"{self.alignment.words}{'_symmetric' * self.symmetric}, scaled by {self.factor:.6g}"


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
class PytorchHalfPixelGrid(AdjustedGrid):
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
