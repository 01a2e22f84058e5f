"""The settings that could have made an output, each with its tap tables."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from halfpixel._dialects import catalog, opencv, pytorch
from halfpixel._identify.predictions import PaddedTaps, Passes
from halfpixel._report import keywords_text
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.samplers import Sampler

KnownSize = tuple[int, int]
_FLOAT32 = np.dtype(np.float32)
# The libraries that take a factor in place of a size, and how each gets to the size.
_BY_FACTOR: tuple[tuple[Callable[..., Iterator[ImageOp[ResizeSpec]]], Callable[[float], int]], ...] = (
    (pytorch.resizes, math.floor),
    (opencv.resizes, round),
)
# These say how a tensor is held, not how it is sampled.
_STORAGE_KEYS = ("layout", "quantization")


@dataclass(frozen=True)
class CandidateResize:
    op: ImageOp[ResizeSpec]
    # The element type that the op is given.
    dtype: np.dtype
    label: str
    passes: Passes


def candidates(
    dtype: np.dtype, source: KnownSize, target: KnownSize, labels: set[str] | None = None
) -> list[CandidateResize]:
    """Each framework's settings for `dtype`, then for the same values as float32. `labels` narrows them."""
    rows, columns = map(Axis.of, source, target)

    @cache
    def table(sampler: Sampler, axis: int) -> PaddedTaps:
        return PaddedTaps.of(sampler, (rows, columns)[axis])

    found = []
    for given in dict.fromkeys((np.dtype(dtype.name), _FLOAT32)):
        for op in (*listed_ops(given), *_by_factor(given, source, target)):
            label = f"{op.framework} {op.op_type}({keywords_text(sampling_settings(op))})"
            if (labels is None or label in labels) and op.applies(rows, columns):
                passes = Passes(table(op.spec.rows, 0), table(op.spec.columns, 1))
                if op.spec.stores_first_pass:
                    columns_first = not op.spec.in_order(rows, columns).separable.vertical_first
                    passes = replace(passes, columns_first=columns_first, between=given)
                found.append(CandidateResize(op, given, label, passes))
    return found


def sampling_settings(op: ImageOp[ResizeSpec]) -> dict[str, object]:
    return {key: value for key, value in op.settings.items() if key not in _STORAGE_KEYS}


@cache
def listed_ops(dtype: np.dtype) -> tuple[ImageOp[ResizeSpec], ...]:
    return tuple(op for framework in catalog.DIALECTS for op in catalog.resizes(framework, dtype))


def _by_factor(dtype: np.dtype, source: KnownSize, target: KnownSize) -> Iterator[ImageOp[ResizeSpec]]:
    """With the roundest factor that gives the size, unless it is just the ratio of the lengths."""
    longer = int(np.argmax(source))
    ratio = target[longer] / source[longer]
    guesses = [round(ratio + nudge * 0.1**digits, digits) for digits in (1, 2) for nudge in (0, 1, -1)]
    for resizes, rounded in _BY_FACTOR:
        factor = next((each for each in guesses if tuple(rounded(n * each) for n in source) == target), None)
        if factor is not None and not np.allclose(np.multiply(source, factor), target, rtol=1e-12):
            plain = {op.spec for op in resizes(dtype)}
            yield from (op for op in resizes(dtype, factor) if op.spec not in plain)
