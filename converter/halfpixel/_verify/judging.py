"""Whether two results agree: at the promised level, or as closely as the source agrees with itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from halfpixel._runtime.flow import Effect, FlowStep, Lineage
from halfpixel._runtime.runner import Arrays
from halfpixel._sampling.distance import FLOAT_TOLERANCE, TRANSCENDENTAL_TOLERANCE
from halfpixel._shapes import shape_text

NETWORK_TOLERANCE = 1e-3
# onnxruntime's Sigmoid is accurate to 1e-7 only, however small its result.
ABSOLUTE_FLOOR = 1e-6
EIGHT_BIT_STEP = 1 / 255
# The promise for floats holds up to this dimension. Positions drift in step with longer ones.
_PROMISED_DIM = 2048
_SPREAD_FACTOR = 2
# The share of labels that near-ties may flip.
_FLIP_SHARE = 1e-3
# The largest of many errors varies more from run to run than their mean does.
_LARGEST_SPREAD_FACTOR = 3
# What noise of one step, as a root mean square, reaches in a large tensor.
_LARGEST_STEPS = 6
# For one layer on the source's own values. Kernels round in their own ways, each within a step.
_LAYER_STEPS = 2
# A float layer that rounds its input to 8 bits sums many such errors.
_ROUNDED_FLOAT_LAYER_STEPS = 8


@dataclass(frozen=True)
class Measure:
    error: float
    tolerance: float
    finding: str
    # One value that is off by more than this would fail. None if one value alone cannot.
    smallest_fault: float | None = None
    # In decibels, for a model of less precision than its source.
    signal_to_noise: float | None = None

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


def differences(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Absolute differences: 0 between two NaNs, and infinite between a NaN and a number."""
    if actual.dtype.kind in "iu" and actual.dtype == expected.dtype and actual.itemsize <= 2:
        # Most of a quantized network's values come this way.
        return np.asarray(np.abs(actual.astype(np.int32) - expected))
    unequal = np.asarray(actual != expected)
    if expected.dtype.kind in "OSU":
        return unequal.astype(np.float64)
    first, second = actual.astype(np.float64), expected.astype(np.float64)
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(np.abs(first - second), nan=np.inf, posinf=np.inf)
    return np.where(unequal & ~(np.isnan(first) & np.isnan(second)), gaps, 0)


def finite_values(array: np.ndarray) -> np.ndarray:
    values = np.zeros(0) if array.dtype.kind in "OSU" else array.astype(np.float64).ravel()
    return np.asarray(values[np.isfinite(values)])


def span(array: np.ndarray) -> float:
    """From its least finite value to its greatest."""
    low, high = _bounds(array)
    return high - low


def mismatch(actual: np.ndarray, expected: np.ndarray) -> str | None:
    """How the two differ in shape or type, if they do."""
    if actual.shape != expected.shape:
        return f"its shape is {shape_text(actual.shape)} where the source's is {shape_text(expected.shape)}"
    if actual.dtype != expected.dtype:
        return f"it is {actual.dtype} where the source's is {expected.dtype}"
    return None


def promised_tolerance(lineage: Lineage, images: Arrays, expected: np.ndarray, exact: bool) -> float:
    """For a result of image ops alone. `images` are what they were given."""
    # The result counts too: it may hold a border value, or come from an encoded file.
    scaled = [finite_values(image) * lineage.gain for image in images]
    values = [each for each in (*scaled, finite_values(expected)) if each.size]
    if not lineage.interpolations or not values:
        return 0
    low, high = min(each.min() for each in values), max(each.max() for each in values)
    largest = max(-low, high)
    # Float rounding goes by the values' size, which matters where they barely vary.
    extent = max(high - low, largest / 1000)
    if exact:
        return (
            lineage.interpolations
            * TRANSCENDENTAL_TOLERANCE
            * float(max(extent, largest / 10))
            * lineage.filtered
        )
    if expected.dtype.kind in "iu":
        return lineage.interpolations
    longest = max(max(array.shape, default=0) for array in (*images, expected))
    share = FLOAT_TOLERANCE * max(1, longest / _PROMISED_DIM)
    last_places = 2 * np.spacing(expected.dtype.type(largest))
    return lineage.interpolations * float(max(share * extent, last_places, lineage.unit or 0))


def network_tolerance(lineage: Lineage, expected: np.ndarray) -> float:
    if lineage.labels or expected.dtype.kind in "iubOSU":
        return lineage.unit or 0
    return max(
        NETWORK_TOLERANCE * _largest(expected), ABSOLUTE_FLOOR, (lineage.unit or 0) * (1 + NETWORK_TOLERANCE)
    )


def step_tolerance(step: FlowStep, expected: np.ndarray) -> float:
    """For the result of one op that read the source's own values."""
    rounds = step.unit is not None or step.effect is Effect.ROUNDS
    if step.effect is Effect.LABELS or (expected.dtype.kind != "f" and not rounds):
        return 0
    coarsest = EIGHT_BIT_STEP * span(expected)
    if step.unit is not None or expected.dtype.kind != "f":
        return _LAYER_STEPS * max(step.unit or 1, coarsest) * (1 + NETWORK_TOLERANCE)
    return max(_ROUNDED_FLOAT_LAYER_STEPS * coarsest * rounds, NETWORK_TOLERANCE * _largest(expected))


def largest_error(actual: np.ndarray, expected: np.ndarray, tolerance: float) -> Measure:
    error = float(differences(actual, expected).max(initial=0))
    if not error:
        return Measure(0, tolerance, "the same values", tolerance)
    if error == np.inf:
        return Measure(error, tolerance, "one has a NaN or an infinity where the other does not")
    return Measure(error, tolerance, f"off by up to {error:.3g}, where {tolerance:.3g} is allowed", tolerance)


def within_spread(lineage: Lineage, actual: Arrays, runs: Sequence[Arrays]) -> Measure:
    """Judge by how far the source's own runs lie apart. Each run has one array for each feed."""
    ours, *theirs = (np.concatenate([array.ravel() for array in arrays]) for arrays in (actual, *runs))
    tolerance = network_tolerance(lineage, theirs[0])
    flips = float(np.mean(differences(ours, theirs[0]) > tolerance))
    if lineage.labels or (lineage.jumps and flips <= _FLIP_SHARE):
        error, spread = _gaps(ours, theirs, lambda errors: np.mean(errors > tolerance))
        finding = f"{error:.2%} of the values differ, and {spread:.2%} between the source's own runs"
        return Measure(error, max(_SPREAD_FACTOR * spread, _FLIP_SHARE), finding)
    step = (lineage.unit or EIGHT_BIT_STEP * _largest(theirs[0])) * lineage.rounded
    error, spread = _gaps(ours, theirs, lambda errors: np.sqrt(np.mean(np.square(errors, dtype=float))))
    finding = f"off by {error:.3g} (root mean square), where the source's own runs differ by {spread:.3g}"
    typical = Measure(error, max(_SPREAD_FACTOR * spread, step), finding)
    # Past a jump, one rounding may move a value anywhere.
    if not typical.passed or (lineage.jumps and lineage.rounded):
        return typical
    error, spread = _gaps(ours, theirs, np.max)
    bound = max(_LARGEST_SPREAD_FACTOR * spread, _LARGEST_STEPS * step, tolerance)
    if error <= bound:
        return replace(typical, finding=f"{finding}; at most by {error:.3g}", smallest_fault=bound)
    finding = f"off by up to {error:.3g}, where the source's own runs differ by up to {spread:.3g}"
    return Measure(error, bound, finding)


def _gaps(ours: np.ndarray, theirs: Arrays, size: Callable[[np.ndarray], Any]) -> tuple[float, float]:
    """From the model to the nearest of the source's runs, and between the two furthest of those."""
    with np.errstate(over="ignore"):
        error = min(float(size(differences(ours, run))) for run in theirs)
        spreads = [float(size(differences(*two))) for two in combinations(theirs, 2)]
    return error, max(filter(np.isfinite, spreads), default=0)


def _bounds(array: np.ndarray) -> tuple[float, float]:
    is_plain = array.size and array.dtype.kind in "fiub" and np.isfinite([array.min(), array.max()]).all()
    values = array if is_plain else finite_values(array)
    return (float(values.min()), float(values.max())) if values.size else (0, 0)


def _largest(array: np.ndarray) -> float:
    return max(map(abs, _bounds(array)))
