"""What tap tables make of an image, by matrix products: many times faster than tap by tap."""

from dataclasses import dataclass, field

import numpy as np

from halfpixel._sampling.grids import Axis
from halfpixel._sampling.samplers import Sampler

# Outputs for each product. Their taps lie close together, so the matrix is narrow.
_BLOCK = 16
# Past this many multiplications OpenBLAS starts threads, which on a busy machine cost ten times the product.
_LARGEST_PRODUCT = 1 << 18


@dataclass(frozen=True)
class PaddedTaps:
    """One axis's taps. Tables of the same content are equal."""

    # Into the axis with a 0 added at each end, which is every listed setting's constant border.
    indices: np.ndarray = field(compare=False)
    weights: np.ndarray = field(compare=False)
    content: bytes

    @classmethod
    def of(cls, sampler: Sampler, axis: Axis) -> "PaddedTaps":
        taps = sampler.taps(axis)
        indices, weights = taps.indices.numpy() + 1, taps.divided_weights().astype(np.float32)
        return cls(indices, weights, indices.tobytes() + weights.tobytes())

    def at(self, outputs: np.ndarray) -> "PaddedTaps":
        return PaddedTaps(self.indices[outputs], self.weights[outputs], self.content + outputs.tobytes())

    def resample(self, lines: np.ndarray) -> np.ndarray:
        """[count, n] to [count, m]."""
        return np.asarray(_resampled(np.pad(lines, [(0, 0), (1, 1)])[None], self, 2)[0])


@dataclass(frozen=True)
class Passes:
    """All that a prediction depends on, so that settings which compute alike share one."""

    rows: PaddedTaps
    columns: PaddedTaps
    columns_first: bool = False
    # The integer type to which the first pass is rounded and clipped.
    between: np.dtype | None = None

    def predict(self, bordered: np.ndarray) -> np.ndarray:
        """From float32 [planes, height + 2, width + 2]. The result is not rounded."""
        first, second = [(self.rows, 1), (self.columns, 2)][:: -1 if self.columns_first else 1]
        halfway = _resampled(bordered, *first)
        if self.between is not None:
            limits = np.iinfo(self.between)
            halfway = np.floor(halfway + 0.5).clip(limits.min, limits.max)
        return _resampled(halfway, *second)


def with_border(planes: np.ndarray) -> np.ndarray:
    return np.pad(planes, [(0, 0), (1, 1), (1, 1)])


def _resampled(planes: np.ndarray, table: PaddedTaps, axis: int) -> np.ndarray:
    count, taps = table.indices.shape
    if taps == 1 and (table.weights == 1).all():
        return planes.take(table.indices[:, 0], axis)
    result = np.empty([count if each == axis else dim for each, dim in enumerate(planes.shape)], np.float32)
    for start in range(0, count, _BLOCK):
        block = slice(start, start + _BLOCK)
        indices = table.indices[block]
        low, span = indices.min(), np.ptp(indices) + 1
        cells = np.arange(len(indices))[:, None] * span + (indices - low)
        matrix = np.bincount(cells.ravel(), table.weights[block].ravel(), len(indices) * span)
        matrix = matrix.reshape(-1, span).astype(np.float32)
        width = max(_LARGEST_PRODUCT // matrix.size, 1)
        for first in range(0, planes.shape[3 - axis], width):
            part = slice(first, first + width)
            if axis == 1:
                result[:, block, part] = matrix @ planes[:, low : low + span, part]
            else:
                result[:, part, block] = planes[:, part, low : low + span] @ matrix.T
    return result
