"""Puts two lists of detections in one order, since near-ties between their scores may fall either way."""

import numpy as np

from halfpixel._runtime.runner import Arrays

# Past this, pairing every row with every other costs too much.
_MOST_ROWS = 2000


def aligned(actual: Arrays, expected: Arrays) -> list[np.ndarray]:
    """`actual`, which holds such outputs as boxes, classes and scores, in the order of `expected`.

    The parts of a detection move together. A list that the source sorts, as it does the scores, stays put.
    """
    results = list(actual)
    for lead in {_lead(array) for array in expected} - {None}:
        assert lead is not None
        members = [
            index
            for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True))
            if _lead(theirs) == lead and ours.shape == theirs.shape
        ]
        if not members:
            continue
        ours, theirs = (
            [arrays[index].reshape(*lead, -1) for index in members] for arrays in (actual, expected)
        )
        order = [
            _nearest_rows([x[image] for x in ours], [x[image] for x in theirs]) for image in range(lead[0])
        ]
        for index, own, other in zip(members, ours, theirs, strict=True):
            if not _is_ranking(other):
                results[index] = np.take_along_axis(own, np.stack(order)[..., None], 1).reshape(
                    actual[index].shape
                )
    return results


def _lead(array: np.ndarray) -> tuple[int, int] | None:
    """The number of images, and of detections in each. Rows of four are one image's boxes."""
    if not array.ndim or not array.size or array.dtype.kind in "OSU":
        return None
    is_one_list = array.ndim == 1 or (array.ndim == 2 and array.shape[1] == 4 and len(array) > 1)
    lead = (1, len(array)) if is_one_list else (array.shape[0], array.shape[1])
    return lead if lead[1] <= _MOST_ROWS else None


def _is_ranking(lists: np.ndarray) -> bool:
    is_fractional = lists.dtype.kind == "f" and not np.array_equal(lists, np.rint(lists))
    return is_fractional and lists.shape[2] == 1 and bool((np.diff(lists, axis=1) <= 0).all())


def _nearest_rows(ours: Arrays, theirs: Arrays) -> np.ndarray:
    """For each of their rows, one of ours. The closest pairs are made first."""
    count = len(theirs[0])
    distances = np.zeros((count, count))
    for own, other in zip(ours, theirs, strict=True):
        # A few values tell a detection from the others, however large its mask.
        own, other = (np.nan_to_num(x[:, :: 1 + x.shape[1] // 8].astype(np.float32)) for x in (own, other))
        with np.errstate(all="ignore"):
            distances += np.abs(other[:, None] - own[None]).max(-1) / (np.abs(other).max() or 1)
    order, is_free = np.full(count, -1), np.ones(count, bool)
    for flat in np.argsort(distances, axis=None, kind="stable").tolist():
        row, candidate = divmod(flat, count)
        if order[row] < 0 and is_free[candidate]:
            order[row], is_free[candidate] = candidate, False
            if not is_free.any():
                break
    return order
