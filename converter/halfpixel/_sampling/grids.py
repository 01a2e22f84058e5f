"""Where each output pixel samples the input, along one axis.

Throughout, n is the input's length, m the output's and k an output index. Input pixel i lies at position i.
The order of the float operations is part of a rule: it decides which way a tie falls.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, StrEnum

import numpy as np

from halfpixel._sampling.arrays import Array, arange, fused_multiply_add, known, where


@dataclass(frozen=True)
class Axis:
    """The int32 lengths of one axis, and the float32 scale and offset that some ops take as inputs."""

    source: Array
    target: Array
    scale: Array | None = None
    offset: Array | None = None
    # The float32 start and end of the stretch that is resized, for an op that takes them as an input.
    region: tuple[Array, Array] | None = None

    @classmethod
    def of(cls, source: int, target: int) -> "Axis":
        return cls(known(source, np.int32), known(target, np.int32))

    @property
    def is_known(self) -> bool:
        parts = (self.source, self.target, self.scale, self.offset, *(self.region or ()))
        return all(part is None or part.is_known for part in parts)

    @property
    def region_ends(self) -> tuple[Array, Array]:
        return self.region or (known(0, np.float32), self.source.astype(np.float32))

    def outputs(self, dtype: str = "float32") -> Array:
        return arange(self.target).astype(dtype)


class Alignment(Enum):
    """position = (k + before) * step - after. For 2 to 4 pixels, the positions are as noted."""

    ORIGIN = ("asymmetric", 0.0, 0.0, False)  # 0, 0.5, 1, 1.5
    CENTERS = ("half_pixel", 0.5, 0.5, False)  # -0.25, 0.25, 0.75, 1.25
    CORNERS = ("align_corners", 0.0, 0.0, True)  # 0, 1/3, 2/3, 1
    SHIFTED_ORIGIN = ("tf_half_pixel_for_nn", 0.5, 0.0, False)
    SHIFTED_CORNERS = ("align_corners with half_pixel_centers", 0.5, 0.0, True)

    def __init__(self, words: str, before: float, after: float, spans_corners: bool) -> None:
        self.words = words
        self.before = before
        self.after = after
        self.spans_corners = spans_corners

    @classmethod
    def from_flags(cls, align_corners: bool, half_pixel_centers: bool) -> "Alignment":
        if align_corners:
            return cls.SHIFTED_CORNERS if half_pixel_centers else cls.CORNERS
        return cls.CENTERS if half_pixel_centers else cls.ORIGIN

    def lengths(self, axis: Axis) -> tuple[Array, Array]:
        """The input and output lengths whose ratio is the step. A single output pixel has no corners."""
        if not self.spans_corners:
            return axis.source, axis.target
        ends = (axis.target > 1).astype(np.int32)
        return axis.source - ends, axis.target - ends


class Grid(ABC):
    @abstractmethod
    def positions(self, axis: Axis) -> Array:
        """The m positions, as floats."""

    @abstractmethod
    def step(self, axis: Axis) -> Array:
        """Input pixels per output pixel, in the dtype of the positions."""

    def describe(self) -> str:
        """The rule in a few words, under ONNX's name for it. For people: no code reads it."""
        assert self.plain_alignment is not None
        return self.plain_alignment.words

    def centers(self, axis: Axis) -> Array:
        """The positions measured from the image's edge, where pixel i covers i to i + 1."""
        return self.positions(axis) + 0.5

    def gap(self, other: "Grid", axis: Axis) -> float:
        """The most that the two grids' positions lie apart, in input pixels."""
        return float(np.abs(self.positions(axis).numpy() - other.positions(axis).numpy()).max())

    @property
    def plain_alignment(self) -> Alignment | None:
        """The textbook rule that this grid follows at every size, but for float rounding."""
        return None

    @property
    def takes_operands(self) -> bool:
        """Whether its scale or offset comes at run time, with the axis."""
        return False

    @property
    def takes_region(self) -> bool:
        return False


class Evaluation(StrEnum):
    PRODUCT = "product"  # (k + before) * (n / m) - after
    FUSED = "fused"  # the same, with the product unrounded
    FOLDED = "folded"  # k * (n / m) + (before * (n / m) - after)
    QUOTIENT = "quotient"  # (k + before) / (m / n) - after
    ONE_DIVISION = "one_division"  # (k + before) * n / m - after: in float64, ties are exact


@dataclass(frozen=True)
class RatioGrid(Grid):
    """Positions from the two lengths, in floating point."""

    alignment: Alignment
    evaluation: Evaluation = Evaluation.PRODUCT
    dtype: str = "float32"
    # Whether aligned corners also hold for a single input pixel, which some kernels stretch by n / m.
    aligns_single_pixel: bool = True

    def positions(self, axis: Axis) -> Array:
        before, after = self.alignment.before, self.alignment.after
        source, target = self._lengths(axis)
        outputs = axis.outputs(self.dtype)
        match self.evaluation:
            case Evaluation.PRODUCT:
                return (outputs + before) * self.step(axis) - after
            case Evaluation.FUSED:
                return fused_multiply_add(outputs + before, self.step(axis), -after)
            case Evaluation.FOLDED:
                step = self.step(axis)
                return outputs * step + (step * before - after)
            case Evaluation.QUOTIENT:
                return (outputs + before) / (target / source) - after
            case Evaluation.ONE_DIVISION:
                return (outputs + before) * source / target - after

    def step(self, axis: Axis) -> Array:
        source, target = self._lengths(axis)
        return 1 / (target / source) if self.evaluation is Evaluation.QUOTIENT else source / target

    @property
    def plain_alignment(self) -> Alignment:
        return self.alignment

    def _lengths(self, axis: Axis) -> tuple[Array, Array]:
        source, target = self.alignment.lengths(axis)
        if not self.aligns_single_pixel:
            source, target = source.at_least(1), where(axis.source > 1, target, axis.target)
        return source.astype(self.dtype), target.astype(self.dtype)


@dataclass(frozen=True)
class FixedPointGrid(Grid):
    """Positions from a step with few fractional bits, so that they drift along the axis.

    With 10 bits, 33 to 513 steps by 66/1024 where 65.87/1024 is due, and ends at 33.0, past the last pixel.
    """

    alignment: Alignment
    bits: int
    # One unit above the truncated step, instead of the nearest one.
    oversteps: bool = False

    def positions(self, axis: Axis) -> Array:
        step, one = self._units(axis), 1 << self.bits
        units = arange(axis.target).astype(np.int64) * step
        if self.alignment.before:
            units = units + (step // 2 - int(self.alignment.after * one))
        return units.astype(np.float64) / one

    def step(self, axis: Axis) -> Array:
        return self._units(axis).astype(np.float64) / (1 << self.bits)

    def describe(self) -> str:
        return f"{self.alignment.words}, in {self.bits}-bit fixed point"

    def _units(self, axis: Axis) -> Array:
        source, target = (length.astype(np.int64) for length in self.alignment.lengths(axis))
        scaled = source * (1 << self.bits)
        return scaled // target + 1 if self.oversteps else (scaled + target // 2) // target


def stated_or_given(stated: float | None, given: Array | None) -> Array:
    """A grid's own constant, or else the op's run-time input."""
    if stated is not None:
        return known(stated, np.float32)
    assert given is not None, "this grid takes a run-time input"
    return given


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
class OffsetGrid(Grid):
    """Input pixel i lands at i * scale + offset, so position = (k - offset) * (1 / scale), in float32.

    A field that is None comes from the axis, at run time.
    """

    scale: float | None
    offset: float | None

    def positions(self, axis: Axis) -> Array:
        return (axis.outputs() - stated_or_given(self.offset, axis.offset)) * self.step(axis)

    def step(self, axis: Axis) -> Array:
        return 1 / stated_or_given(self.scale, axis.scale)

    @property
    def takes_operands(self) -> bool:
        return self.scale is None or self.offset is None

    def describe(self) -> str:
        if self.takes_operands:
            return "asymmetric, scaled and offset at run time"
        return f"asymmetric, scaled by {self.scale:.6g} and offset by {self.offset:.6g}"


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
class SummedGrid(Grid):
    """Pixel centres, measured from the image's edge, by adding up n / m in float64. Errors add up too."""

    plain_alignment = Alignment.SHIFTED_ORIGIN

    def positions(self, axis: Axis) -> Array:
        strides = where(axis.outputs("float64") > 0, self.step(axis), self.step(axis) * 0.5)
        return strides.running_sums()

    def step(self, axis: Axis) -> Array:
        return axis.source.astype(np.float64) / axis.target.astype(np.float64)

    def describe(self) -> str:
        return f"{Alignment.SHIFTED_ORIGIN.words}, by accumulating the step"
