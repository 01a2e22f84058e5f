"""How far apart the results of two resizes can be, judged from their tap tables alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np
import numpy.typing as npt

from halfpixel._sampling.arithmetic import Requantization
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.samplers import Linear, Sampler
from halfpixel._sampling.spec import Spec

# The equivalent level: interpolated floats agree to this share of the input's range.
FLOAT_TOLERANCE = 5e-4
# The exact level, for filters built on sin or exp, which no two libraries round alike.
TRANSCENDENTAL_TOLERANCE = 4e-6
# What is left of that, or of half an integer step, after the arithmetic's own rounding.
_FLOAT_BUDGET = 4.95e-4
_STEP_BUDGET = 0.45
# Two float32 units at a position of 2048: how far two orders of evaluation put a linear sample apart.
_DYNAMIC_DRIFT = 2.0**-12

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Distance:
    """Errors are shares of the range of the input and the border values, for the input that is worst."""

    largest: float = 0.0
    mean: float = 0.0
    # The share of the output pixels that can be off by more than the budget.
    pixels: float = 0.0
    # Some output weighs the border differently, so the range of the input alone bounds nothing.
    moves_border: bool = False


def distance(first: ResizeSpec, second: ResizeSpec, axes: Sequence[Axis], budget: float) -> Distance:
    """Bounds the difference of two resizes on every input, before their arithmetic rounds.

    An output pixel weighs the input by the outer product of its row's weights r and its column's weights c,
    in which each border value counts as one more input pixel. For two resizes,

        r c - r' c' = (r - r') c + r' (c - c').

    On values from 0 to 1, a difference of weights d gives at most e(d), the larger of the sums of its
    positive and its negative entries. The other axis multiplies that by at most its gain g, the largest sum
    of absolute weights in either resize, which negative lobes put above 1. So that pixel is off by at most

        e(r - r') * g(columns) + e(c - c') * g(rows),

    and never by more than g(rows) * g(columns). Weights sum to 1, so only the range of the values counts.

    Along a dynamic dimension, e is 0 for one and the same nearest or linear rule, and
    _DYNAMIC_DRIFT for linear rules of one alignment, which presumes at most 2048 input pixels.
    """
    shares_border = first.border_value == second.border_value
    (rows, row_gain, row_moves), (columns, column_gain, column_moves) = (
        _errors(ours, theirs, axis, shares_border) if axis.is_known else _dynamic_errors(ours, theirs)
        for ours, theirs, axis in zip(
            (first.rows, first.columns), (second.rows, second.columns), axes, strict=True
        )
    )
    rows, columns = rows * column_gain, np.sort(columns * row_gain)
    within = np.searchsorted(columns, budget - rows, side="right").sum() / (len(rows) * len(columns))
    largest = min(
        rows.max() + columns[-1], row_gain * column_gain if all(x.is_known for x in axes) else np.inf
    )
    return Distance(
        float(largest), float(rows.mean() + columns.mean()), float(1 - within), row_moves or column_moves
    )


def first_within(
    spec: ResizeSpec,
    choices: Iterable[Choice],
    readings: Callable[[Choice], Iterable[ResizeSpec]],
    axes: Sequence[Axis],
    budget: float,
) -> Choice | float:
    """The first choice within the budget however a runtime reads it, or else how close the best came."""
    closest = np.inf
    for choice in choices:
        distances = (distance(spec, reading, axes, budget) for reading in readings(choice))
        beyond = next((each for each in distances if each.pixels or each.moves_border), None)
        if beyond is None:
            return choice
        closest = min(closest, np.inf if beyond.moves_border else beyond.largest)
    return closest


def error_budget(spec: Spec, input_dtype: npt.DTypeLike) -> float:
    """The largest distance that still keeps a result equivalent."""
    if spec.picks_pixels:
        return 0.0
    dtype = spec.output_dtype(input_dtype)
    if dtype.kind not in "iu":
        return _FLOAT_BUDGET
    scales = spec.requantization if isinstance(spec, ResizeSpec) else Requantization()
    steps = 256.0**dtype.itemsize * scales.input_scale / scales.output_scale
    return float(_STEP_BUDGET / steps)


def gain(sampler: Sampler, axis: Axis) -> float:
    return max(1.0, float(np.abs(_table(sampler, axis)[1]).sum(axis=1).max()))


def _errors(
    ours: Sampler, theirs: Sampler, axis: Axis, shares_border: bool
) -> tuple[np.ndarray, float, bool]:
    """e for each output, g, and whether any weight moves to or from the border."""
    (pixels, weights, border), (others, other_weights, other_border) = (
        _table(ours, axis),
        _table(theirs, axis),
    )
    count, length = len(pixels), int(axis.source.numpy())
    others = others if shares_border else others + (others == length)
    keys = np.arange(count)[:, None] * (length + 2) + np.hstack([pixels, others])
    cells, inverse = np.unique(keys.ravel(), return_inverse=True)
    differences = np.bincount(inverse, np.hstack([weights, -other_weights]).ravel())
    gained, lost = (
        np.bincount(cells // (length + 2), np.maximum(sign * differences, 0), count) for sign in (1, -1)
    )
    moved = abs(border - other_border) if shares_border else abs(border) + abs(other_border)
    errors = np.nan_to_num(np.maximum(gained, lost), nan=np.inf)
    return errors, max(gain(ours, axis), gain(theirs, axis)), bool(moved.max() > 1e-6)


def _dynamic_errors(ours: Sampler, theirs: Sampler) -> tuple[np.ndarray, float, bool]:
    alignment = ours.grid.plain_alignment
    plain = Linear(ours.grid).method()
    is_linear = isinstance(ours, Linear) and ours.method() == theirs.method() == plain
    if ours == theirs and (is_linear or ours.picks_pixels):
        return np.zeros(1), 1.0, False
    drifts = is_linear and alignment is not None and alignment is theirs.grid.plain_alignment
    return np.full(1, _DYNAMIC_DRIFT if drifts else np.inf), 1.0, False


# A search holds many choices against one source, along both axes.
@lru_cache(maxsize=4)
def _table(sampler: Sampler, axis: Axis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixels, of which n is the border on either side, their weights, and each output's border weight."""
    taps, length = sampler.taps(axis), int(axis.source.numpy())
    pixels, weights = taps.indices.numpy().astype(np.int64) % (length + 1), taps.divided_weights()
    border = (weights * (pixels == length)).sum(axis=1)
    # An output without weights is 0, as is the border of every resize that has such outputs.
    blank = ~weights.any(axis=1)
    weights[blank, 0], pixels[blank] = 1, length
    return pixels, weights, border
