"""How far apart two whole resizes can be at given sizes, judged from their tap tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from halfpixel.sampling.arrays import known
from halfpixel.sampling.distance import amplification, border_weights, effective_weights, output_errors
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.samplers import Sampler, Taps
from halfpixel.sampling.specs import ResizeSpec


@dataclass(frozen=True)
class Deviation:
    """Errors are shares of the input's range, for the input that brings out each."""

    largest: float = 0.0
    mean: float = 0.0
    # The share of the output pixels that can be off by more than the budget.
    pixels: float = 0.0

    def worse(self, other: "Deviation") -> "Deviation":
        return Deviation(
            max(self.largest, other.largest), max(self.mean, other.mean), max(self.pixels, other.pixels)
        )


def deviation(first: ResizeSpec, second: ResizeSpec, axes: Sequence[Axis], budget: float) -> Deviation:
    errors, gains = [], []
    for samplers, axis in zip(
        ((first.rows, second.rows), (first.columns, second.columns)), axes, strict=True
    ):
        length = int(axis.source.numpy())
        tables = [_table(sampler, axis) for sampler in samplers]
        error = output_errors(tables[0], tables[1], length)
        if first.border_value != second.border_value:
            error = np.maximum.reduce(
                [error, *(abs(border_weights(taps, length)).sum(axis=1) for taps in tables)]
            )
        errors.append(error)
        gains.append(max(1.0, *map(amplification, tables)))
    # An error along one axis passes through the other's weights.
    rows, columns = errors[0] * gains[1], np.sort(errors[1] * gains[0])
    within = np.searchsorted(columns, budget - rows, side="right").sum() / (len(rows) * len(columns))
    largest = min(rows.max() + columns.max(), gains[0] * gains[1])
    return Deviation(float(largest), float(rows.mean() + columns.mean()), float(1 - within))


# A search holds many candidates against one source.
@lru_cache(maxsize=8)
def _table(sampler: Sampler, axis: Axis) -> Taps:
    """An output without weights is 0, like one that reads a border of 0."""
    taps = sampler.taps(axis)
    weights, indices = effective_weights(taps), taps.indices.numpy().copy()
    blank = ~weights.any(axis=1)
    weights[blank, 0], indices[blank] = 1, -1
    return Taps(known(indices), known(weights))
