"""Resizes of uint8 that follow every rounding: one class for each order of arithmetic in docs/ops.md."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import numpy.typing as npt

from halfpixel._sampling.arrays import Array, known
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Sampler, Taps

# The fractional bits of a fixed-point sum. Where one sum holds both passes, each has half.
WEIGHT_BITS = 22
# What a truncating vertical pass drops: of each horizontal sum, and of each product.
TRUNCATED_BITS = (4, 16)
RECIPROCAL_BITS = 24


@dataclass(frozen=True)
class BytePasses(ABC):
    """The inputs of one of our ops. Weights are int32, unless a subclass says otherwise."""

    op_type: ClassVar[str]

    rows: Taps
    columns: Taps

    @property
    def operands(self) -> tuple[Array, ...]:
        return self.rows.indices, self.rows.weights, self.columns.indices, self.columns.weights

    @property
    def attributes(self) -> dict[str, object]:
        return {}

    def resized(self, pixels: np.ndarray) -> np.ndarray:
        """The op in NumPy, on images with their channels last."""
        return self._unclipped(pixels).clip(0, 255).astype(np.uint8)

    @abstractmethod
    def _unclipped(self, pixels: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class StoredPasses(BytePasses):
    """Each pass is rounded to uint8."""

    op_type = "ResizeFixedPoint"

    vertical_first: Array

    @property
    def operands(self) -> tuple[Array, ...]:
        return (*super().operands, self.vertical_first.astype(np.int32))

    def _unclipped(self, pixels: np.ndarray) -> np.ndarray:
        for taps, axis in [(self.rows, 1), (self.columns, 2)][:: 1 if self.vertical_first.numpy() else -1]:
            pixels = _shifted(_summed(pixels, taps, axis, np.int32), WEIGHT_BITS).clip(0, 255)
        return pixels


@dataclass(frozen=True)
class WidePasses(BytePasses):
    """The horizontal sums are kept, and rounded only after the vertical pass."""

    op_type = "ResizeFixedPointWide"

    # For each row and for each column, whether a tie there goes to even instead of up.
    even_ties: tuple[Array, Array]
    truncates: bool = False

    @property
    def operands(self) -> tuple[Array, ...]:
        tables, (rows, columns) = super().operands, (each.astype(np.int32) for each in self.even_ties)
        return (*tables[:2], rows, *tables[2:], columns)

    @property
    def attributes(self) -> dict[str, object]:
        return {"truncates": int(self.truncates)}

    def _unclipped(self, pixels: np.ndarray) -> np.ndarray:
        of_sums, of_products = TRUNCATED_BITS if self.truncates else (0, 0)
        across = _summed(pixels, self.columns, 2, np.int32) >> of_sums
        even = np.logical_or.outer(*(each.numpy() for each in self.even_ties))[..., None]
        sums = _summed(across, self.rows, 1, np.int32, of_products)
        return _shifted(sums, WEIGHT_BITS - of_sums - of_products, even)


@dataclass(frozen=True)
class FloatPasses(BytePasses):
    """Float32 weights and sums, horizontal first, and rounded with ties to even."""

    op_type = "ResizeSeparableRounded"

    # This many values at the end of each row have their vertical sum in float64, with ties rounded up.
    tail: Array

    @property
    def operands(self) -> tuple[Array, ...]:
        return (*super().operands, self.tail)

    def _unclipped(self, pixels: np.ndarray) -> np.ndarray:
        across = _summed(pixels, self.columns, 2, np.float32)
        across = across.reshape(*across.shape[:2], across.shape[2] * across.shape[3])
        result = np.rint(_summed(across, self.rows, 1, np.float32))
        tail = np.s_[..., max(across.shape[2] - int(self.tail.numpy()), 0) :]
        result[tail] = np.floor(_summed(across[tail], self.rows, 1, np.float64) + 0.5)
        return np.asarray(
            result.reshape(*result.shape[:2], len(self.columns.indices.numpy()), pixels.shape[3])
        )


@dataclass(frozen=True)
class FixedPointMean(BytePasses):
    """The sum, times a truncated reciprocal of the total weight."""

    op_type = "ResizeMeanFixedPoint"

    def _unclipped(self, pixels: np.ndarray) -> np.ndarray:
        sums, counts = _sums_and_counts(self, pixels)
        reciprocals = (np.float32(1 << RECIPROCAL_BITS) / counts.astype(np.float32)).astype(np.uint32)
        return np.asarray((sums + counts // 2) * reciprocals >> RECIPROCAL_BITS)


@dataclass(frozen=True)
class FloatMean(BytePasses):
    """The sum over the total weight, in float32. Where that total is `area`, the sum times `gain`."""

    op_type = "ResizeMeanRounded"

    area: Array
    gain: Array

    @property
    def operands(self) -> tuple[Array, ...]:
        return (*super().operands, self.area, self.gain)

    def _unclipped(self, pixels: np.ndarray) -> np.ndarray:
        sums, counts = _sums_and_counts(self, pixels)
        totals = sums.astype(np.float32)
        means = totals * self.gain.numpy(), totals / counts.astype(np.float32)
        return np.asarray(np.rint(np.where(counts == self.area.numpy(), *means)))


BYTE_OPS = frozenset(each.op_type for each in BytePasses.__subclasses__())


class ByteRule(ABC):
    """How a library resizes uint8, to the last bit. A subclass is a frozen dataclass."""

    @abstractmethod
    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses: ...

    def goes_vertical_first(self, rows: Axis, columns: Axis) -> Array:
        return known(False)


@dataclass(frozen=True)
class RoundedWeights(ByteRule):
    """Two samplers' float32 weights, in stored passes."""

    rows: Sampler
    columns: Sampler

    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        down, across = in_fixed_point(self.rows.taps(rows)), in_fixed_point(self.columns.taps(columns))
        return StoredPasses(down, across, self.goes_vertical_first(rows, columns))


def in_fixed_point(taps: Taps, one: Array | None = None) -> Taps:
    """Weights as int32 with WEIGHT_BITS fractional bits. A smaller power of two as `one` rounds coarser."""
    full = 1 << WEIGHT_BITS
    whole = Rounding.HALF_AWAY.apply(taps.weights * (full if one is None else one))
    return Taps(taps.indices, (whole if one is None else whole * (full / one)).astype(np.int32))


def predates_byte_ops(emitted: str | None) -> bool:
    """Whether a record's op was written as a float resize, as the first release wrote those of uint8 too."""
    return emitted is not None and emitted.rpartition(".")[2] not in BYTE_OPS


def _summed(values: np.ndarray, taps: Taps, axis: int, dtype: npt.DTypeLike, dropped: int = 0) -> np.ndarray:
    """Tap by tap. Each product loses its lowest `dropped` bits."""
    indices, weights = taps.indices.numpy(), taps.weights.numpy().astype(dtype)
    total = np.zeros([len(indices) if each == axis else n for each, n in enumerate(values.shape)], dtype)
    for index, weight in zip(indices.T, weights.T, strict=True):
        product = values.take(index, axis) * weight.reshape(-1, *[1] * (values.ndim - 1 - axis))
        total += product >> dropped if dropped else product
    return total


def _shifted(sums: np.ndarray, bits: int, even: np.ndarray | None = None) -> np.ndarray:
    biased = sums + (1 << bits - 1)
    return np.asarray((biased if even is None else biased - (even & ~(sums >> bits))) >> bits)


def _sums_and_counts(passes: BytePasses, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums = _summed(_summed(pixels, passes.columns, 2, np.uint32), passes.rows, 1, np.uint32)
    totals = (taps.weights.numpy().sum(axis=1).astype(np.uint32) for taps in (passes.rows, passes.columns))
    return sums, np.maximum(np.outer(*totals), 1)[..., None]
