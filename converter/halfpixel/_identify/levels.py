"""Finds the order of an output's channels, and the scale and offset of its values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from halfpixel._identify.predictions import Passes, with_border
from halfpixel._identify.ranking import sampled_lines

# Of a step. Float16 holds a normalised level this well.
_OFF_LEVEL = 0.25
# Below this correlation, no scale and offset make a rule fit.
_LEAST_LIKENESS = 0.9


@dataclass(frozen=True)
class Levels:
    """An output is `pixels * scale + offset`, with a number for each channel."""

    scale: np.ndarray
    offset: np.ndarray
    # NHWC, and of the input's type if each lies on a whole level.
    pixels: np.ndarray


def closest(choices: Sequence[Passes], source: np.ndarray, result: np.ndarray) -> tuple[float, Passes]:
    """Of two planes: the rule whose sampled result correlates best, and how well."""
    rows, columns = map(sampled_lines, result.shape)
    bordered, observed = with_border(source[None].astype(np.float32)), result[rows][:, columns]

    def score(passes: Passes) -> float:
        sampled = replace(passes, rows=passes.rows.at(rows), columns=passes.columns.at(columns))
        return likeness(sampled.predict(bordered), observed)

    return max(((score(passes), passes) for passes in dict.fromkeys(choices)), key=lambda each: each[0])


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    a, b = (
        each.ravel() - each.mean(dtype=np.float64) for each in (first.astype(float), second.astype(float))
    )
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) or 1))


def find_levels(predicted: np.ndarray, result: np.ndarray, dtype: np.dtype) -> Levels | None:
    """From two NHWC arrays. `dtype` is the input's."""
    if any(likeness(predicted[..., at], result[..., at]) < _LEAST_LIKENESS for at in range(result.shape[3])):
        return None
    if dtype.kind != "f":
        limits = np.iinfo(dtype.name)
        near = _fitted(predicted.clip(limits.min, limits.max), result).pixels
        # A library that truncates lies half a step below the prediction.
        phase = np.angle(np.exp(2j * np.pi * (near - 0.25)).mean((0, 1, 2))) / (2 * np.pi) + 0.25
        whole = np.rint(near - phase).clip(limits.min, limits.max)
        if np.ptp(whole, axis=(0, 1, 2)).all():
            levels = _fitted(whole, result)
            if np.abs(levels.pixels - whole).max() < _OFF_LEVEL:
                return replace(levels, pixels=whole.astype(dtype))
    levels = _fitted(predicted, result)
    return replace(levels, pixels=levels.pixels.astype(np.float32))


def _fitted(pixels: np.ndarray, result: np.ndarray) -> Levels:
    x, y = (each.reshape(-1, each.shape[3]).astype(np.float64) for each in (pixels, result))
    scale = ((x - x.mean(0)) * y).sum(0) / ((x - x.mean(0)) ** 2).sum(0)
    offset = y.mean(0) - scale * x.mean(0)
    return Levels(scale, offset, (result - offset) / scale)
