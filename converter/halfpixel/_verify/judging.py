"""Whether two results agree: at the promised level, or as closely as the source agrees with itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from halfpixel._runtime.flow import Lineage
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


@dataclass(frozen=True)
class Measure:
    error: float
    tolerance: float
    finding: str

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


def differences(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Absolute differences: 0 between two NaNs, and infinite between a NaN and a number."""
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
    values = [found for array in (*images, expected) if (found := finite_values(array)).size]
    if not lineage.interpolations or not values:
        return 0
    low, high = min(each.min() for each in values), max(each.max() for each in values)
    largest = max(-low, high)
    # Float rounding goes by the values' size, which matters where they barely vary.
    span = max(high - low, largest / 1000)
    if exact:
        return (
            lineage.interpolations
            * TRANSCENDENTAL_TOLERANCE
            * float(max(span, largest / 10))
            * lineage.filtered
        )
    if expected.dtype.kind in "iu":
        return lineage.interpolations
    longest = max(max(array.shape, default=0) for array in (*images, expected))
    share = FLOAT_TOLERANCE * max(1, longest / _PROMISED_DIM)
    last_places = 2 * np.spacing(expected.dtype.type(largest))
    return lineage.interpolations * float(max(share * span, last_places, lineage.unit or 0))


def network_tolerance(lineage: Lineage, expected: np.ndarray) -> float:
    if lineage.labels or expected.dtype.kind in "iubOSU":
        return lineage.unit or 0
    largest = np.abs(finite_values(expected)).max(initial=0)
    return max(
        NETWORK_TOLERANCE * float(largest), ABSOLUTE_FLOOR, (lineage.unit or 0) * (1 + NETWORK_TOLERANCE)
    )


def largest_error(actual: np.ndarray, expected: np.ndarray, tolerance: float) -> Measure:
    error = float(differences(actual, expected).max(initial=0))
    if not error:
        return Measure(0, tolerance, "the same values")
    if error == np.inf:
        return Measure(error, tolerance, "one has a NaN or an infinity where the other does not")
    return Measure(error, tolerance, f"off by up to {error:.3g}, where {tolerance:.3g} is allowed")


def within_spread(lineage: Lineage, actual: Arrays, runs: Sequence[Arrays]) -> Measure:
    """Judge by how far the source's own runs lie apart. Each run has one array for each feed."""
    ours, *theirs = (_pooled(lineage, arrays) for arrays in (actual, *runs))
    tolerance = network_tolerance(lineage, theirs[0])
    flips = float(np.mean(differences(ours, theirs[0]) > tolerance))
    if lineage.labels or (lineage.jumps and flips <= _FLIP_SHARE):
        error = min(float(np.mean(differences(ours, run) > tolerance)) for run in theirs)
        spread = max(
            (float(np.mean(differences(*two) > tolerance)) for two in combinations(theirs, 2)), default=0
        )
        finding = f"{error:.2%} of the values differ, and {spread:.2%} between the source's own runs"
        return Measure(error, max(_SPREAD_FACTOR * spread, _FLIP_SHARE), finding)
    error = min(_root_mean_square(ours, run) for run in theirs)
    spreads = (_root_mean_square(*two) for two in combinations(theirs, 2))
    spread = max(filter(np.isfinite, spreads), default=0)
    step = lineage.unit or EIGHT_BIT_STEP * float(np.abs(finite_values(theirs[0])).max(initial=0))
    finding = f"off by {error:.3g} (root mean square), where the source's own runs differ by {spread:.3g}"
    return Measure(error, max(_SPREAD_FACTOR * spread, step if lineage.rounded else 0), finding)


def _pooled(lineage: Lineage, arrays: Arrays) -> np.ndarray:
    if lineage.unordered:
        # Detections lie along the first axis that is not the batch's.
        arrays = [np.sort(x, axis=int(x.ndim > 1 and len(x) == 1)) if x.ndim else x for x in arrays]
    return np.concatenate([array.ravel() for array in arrays])


def _root_mean_square(first: np.ndarray, second: np.ndarray) -> float:
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(differences(first, second) ** 2)))
