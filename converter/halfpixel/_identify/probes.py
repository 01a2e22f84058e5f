"""Makes the input that best tells a group of settings apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from halfpixel._identify.candidates import CandidateResize, KnownSize, candidates
from halfpixel._identify.pairs import Picture, pair_up
from halfpixel._limits import MAX_STORED_TABLE_DIM, check_limit
from halfpixel._runtime.input_files.images import default_levels
from halfpixel._sampling.distance import FLOAT_TOLERANCE
from halfpixel.errors import InvalidInputError

_NEARBY_SIZES = 12
# A camera's frame. Most networks shrink it by an uneven ratio, which shows antialiasing and ties.
_FIRST_SHAPE = (480, 640, 3)
_MOST_VALUES = 2**27


@dataclass(frozen=True)
class ProbeImage:
    array: np.ndarray
    # Into how many groups it parts the settings.
    groups: int
    keeps_size: bool


def first_probe(like: np.ndarray | None, shape: Sequence[int] | None) -> np.ndarray:
    """For a black box that has given no output yet. `like` is an input that it takes."""
    if like is not None:
        pair_up(like, like, None)
        return _noise_like(like, like.shape)
    dims = np.asarray(_FIRST_SHAPE if shape is None else shape, object)
    if dims.shape not in ((2,), (3,), (4,)) or not all(
        isinstance(dim, int | np.integer) and dim > 0 for dim in dims
    ):
        raise InvalidInputError("a probe's shape is two to four positive dimensions, as in 480,640,3.")
    lengths = [int(dim) for dim in dims]
    check_limit("a probe's longest dimension", max(lengths), MAX_STORED_TABLE_DIM)
    check_limit("the number of values in a probe", math.prod(lengths), _MOST_VALUES)
    return noise(lengths, np.dtype(np.uint8))


def make_probe(source: Picture, result: Picture, labels: set[str]) -> ProbeImage:
    """White noise, which shows every weight. It keeps the input's size, unless only another size helps."""
    dtype, (height, width) = source.array.dtype, source.size
    tolerance = FLOAT_TOLERANCE if result.array.dtype.kind == "f" else 1 / 255

    def groups_at(size: KnownSize) -> int:
        return _count_distinct(candidates(dtype, size, result.size, labels), size, tolerance)

    size, groups = source.size, groups_at(source.size)
    if groups == 1 and len(labels) > 1:
        # Ties fall differently at each size, and antialiasing shows only when shrinking.
        nearby = [(height + extra, width + extra) for extra in range(1, _NEARBY_SIZES + 1)]
        rows, columns = result.size
        others = [*nearby, (rows * 7 // 3, columns * 2 // 3 + 1), (rows * 7 // 3, columns * 8 // 3)]
        counts = {source.size: 1, **{each: groups_at(each) for each in others}}
        size = max(counts, key=lambda each: counts[each])
        groups = counts[size]
    shape = [dict(zip("HW", size, strict=True)).get(axis, source.length(axis)) for axis in source.layout]
    return ProbeImage(_noise_like(source.array, shape), groups, size == source.size)


def _noise_like(image: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    return noise(shape, image.dtype, 255 if image.max() > 1 else 1)


def noise(shape: Sequence[int], dtype: np.dtype, white: float = 1) -> np.ndarray:
    """Over the whole of a narrow integer type, or else from 0 to `white`."""
    rng = np.random.default_rng(0)
    if dtype.kind == "f":
        return rng.uniform(0, white, shape).astype(dtype)
    low, high = map(int, default_levels(dtype))
    return rng.integers(low, high, shape, endpoint=True).astype(dtype)


def _count_distinct(group: Sequence[CandidateResize], size: KnownSize, tolerance: float) -> int:
    """By what each makes of a few lines of noise along either axis."""
    rows, columns = (noise((4, length), np.dtype(np.float32)) for length in size)
    distinct: list[np.ndarray] = []
    for passes in {each.label: each.passes for each in reversed(group)}.values():
        seen = np.hstack([passes.rows.resample(rows), passes.columns.resample(columns)])
        if all(np.abs(seen - other).max() > tolerance for other in distinct):
            distinct.append(seen)
    return len(distinct)
