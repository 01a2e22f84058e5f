"""How far apart two samplers' results can be, judged from their tap tables alone."""

import numpy as np
import numpy.typing as npt

from halfpixel.sampling.samplers import Taps
from halfpixel.sampling.specs import ResizeSpec

# The equivalent level: interpolated floats agree to this share of the input's range.
FLOAT_TOLERANCE = 5e-4
# The exact level, for filters built on sin or exp, which no two libraries round alike.
TRANSCENDENTAL_TOLERANCE = 4e-6
# What is left of that, or of half an integer step, after the arithmetic's own rounding.
_FLOAT_BUDGET = 4.95e-4
_STEP_BUDGET = 0.45


def effective_weights(taps: Taps) -> np.ndarray:
    weights = taps.weights.numpy().astype(np.float64)
    with np.errstate(all="ignore"):
        return weights if taps.divisor is None else np.asarray(weights / taps.divisor.numpy())


def border_weights(taps: Taps, length: int) -> np.ndarray:
    """The weights of the taps that read the border, and 0 for the others."""
    return np.asarray((taps.indices.numpy() % (length + 1) == length) * taps.weights.numpy())


def output_errors(first: Taps, second: Taps, length: int) -> np.ndarray:
    """For each output pixel, the most that the two can differ on an input between 0 and 1."""
    indices = np.concatenate([first.indices.numpy(), second.indices.numpy()], axis=1).astype(np.int64)
    signed = np.concatenate([effective_weights(first), -effective_weights(second)], axis=1)
    count, slots = len(indices), length + 1
    # Both sides of the image hold the same border value.
    keys = np.arange(count)[:, None] * slots + indices % slots
    pixels, inverse = np.unique(keys.ravel(), return_inverse=True)
    differences = np.bincount(inverse, signed.ravel())
    owners = pixels // slots
    gained = np.bincount(owners, np.maximum(differences, 0), count)
    lost = np.bincount(owners, np.maximum(-differences, 0), count)
    return np.asarray(np.nan_to_num(np.maximum(gained, lost), nan=np.inf))


def weight_error(first: Taps, second: Taps, length: int) -> float:
    return float(output_errors(first, second, length).max())


def amplification(taps: Taps) -> float:
    """How much an error along the other axis can grow in this one: above 1 with negative lobes."""
    return float(np.abs(effective_weights(taps)).sum(axis=1).max())


def error_budget(spec: ResizeSpec, input_dtype: npt.DTypeLike) -> float:
    """The weight error, summed over both axes, that still keeps a result equivalent."""
    if spec.picks_pixels:
        return 0.0
    dtype = spec.output_dtype(input_dtype)
    if dtype.kind not in "iu":
        return _FLOAT_BUDGET
    scales = spec.requantization
    steps = 256.0**dtype.itemsize * scales.input_scale / scales.output_scale
    return float(_STEP_BUDGET / steps)
