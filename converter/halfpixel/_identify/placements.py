"""Finds which part of an input an output shows, whatever the filter and the scale of the values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

# The output is compared at this many rows and columns, or blocks of them.
_LINES = 40
# The first search: centred boxes in fine steps, and any box in coarse ones. Each has its steps and blocks.
_CENTRED, _ANYWHERE = (64, 32), (24, 12)
_SMALLEST_SHARE = 0.2
_KEPT = 4
# The filter is not known yet, so the right placement may fit this many times worse than the best.
_SLACK = 2
# Chance stays below this correlation.
_LEAST_LIKENESS = 0.15

# Rows of a start and a step, in input pixels.
_Stretches = np.ndarray


@dataclass(frozen=True)
class Placement:
    """Along one axis: `length` pixels from `start` become `resized`, and `size` from `offset` stay."""

    start: int
    length: int
    resized: int
    offset: int
    size: int

    @classmethod
    def whole(cls, length: int, size: int) -> "Placement":
        return cls(0, length, size, 0, size)

    def stretches(self) -> list[tuple[float, float]]:
        """For half_pixel, for asymmetric when it blends and when it picks, and for align_corners."""
        step, corners = self.length / self.resized, (self.length - 1) / max(self.resized - 1, 1)
        shifted = (step, 0), (step, (1 - step) / 2), (step, -step / 2), (corners, (1 - corners) / 2)
        return [(self.start + self.offset * each + shift, each) for each, shift in shifted]


class Overlay:
    """One plane of the input, and the same plane of the output."""

    def __init__(self, source: np.ndarray, result: np.ndarray) -> None:
        self._lengths, self._sizes = source.shape, result.shape
        self._source, self._result = _integral(source), _integral(result)

    @cached_property
    def centred(self) -> tuple[float, _Stretches]:
        """Roughly, the likeliest box around the centre, and its correlation."""
        return self._best(list(map(_centred, self._lengths, self._sizes)), _CENTRED[1])

    def placements(self, anywhere: bool) -> list[tuple[Placement, Placement]]:
        """The likeliest for the rows and the columns."""
        starts = [self.centred[1]]
        if anywhere:
            starts.append(self._best(list(map(_anywhere, self._lengths, self._sizes)), _ANYWHERE[1])[1])
        boxes = [self._refined(box, is_sharp) for box in starts for is_sharp in (False, True)]
        found: dict[tuple[Placement, Placement], float] = {}
        for near in (_resized_first, _cropped_first):
            rows, columns = (
                list(
                    dict.fromkeys(
                        [Placement.whole(n, m), *(x for box in boxes for x in near(n, m, *box[at]))]
                    )
                )
                for at, (n, m) in enumerate(zip(self._lengths, self._sizes, strict=True))
            )
            down, across = (np.array([x.stretches() for x in each]) for each in (rows, columns))
            scores = np.max(
                [
                    self._likeness((down[:, grid], across[:, grid]), max(self._sizes), is_sharp)
                    for grid, is_sharp in product(range(down.shape[1]), (False, True))
                ],
                axis=0,
            )
            for index in np.argsort(-scores, axis=None, kind="stable")[:_KEPT]:
                found[rows[index // len(columns)], columns[index % len(columns)]] = scores.flat[index]
        least = max(_LEAST_LIKENESS, 1 - _SLACK * (1 - max(found.values())) - 1e-6)
        return [pair for pair, score in found.items() if score > least]

    def _refined(self, box: _Stretches, is_sharp: bool) -> _Stretches:
        """Each edge moves by less and less, while the blocks shrink to single pixels."""
        blocks, moves = _ANYWHERE[1], np.array(list(product((0, -1, 1, -2, 2), repeat=2))) / 3
        while blocks < 4 * max(self._lengths):
            for axis in (0, 1, 0, 1):
                (start, step), size, choices = box[axis], self._sizes[axis], list(box[:, None])
                first, last = (moves * step * size / blocks).T
                choices[axis] = np.stack([start + first, step + (last - first) / size], 1)
                _, box = self._best(choices, blocks, is_sharp)
            blocks *= 2
        return box

    def _best(
        self, choices: Sequence[_Stretches], blocks: int, is_sharp: bool = False
    ) -> tuple[float, _Stretches]:
        scores = self._likeness(choices, blocks, is_sharp and blocks >= min(self._sizes))
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        return float(scores.max()), np.array([choices[0][row], choices[1][column]])

    def _likeness(self, choices: Sequence[_Stretches], blocks: int, is_sharp: bool) -> np.ndarray:
        """[rows, columns]. A block meets the mean of what it covers, or if sharp its middle."""
        result, windows = self._result, []
        for axis, (stretches, size) in enumerate(zip(choices, self._sizes, strict=True)):
            block = max(size // blocks, 1)
            middles = np.linspace(0, size - block, min(size // block, _LINES)).round() + block / 2
            start, step = stretches.T[..., None]
            widths = np.maximum(block * step * (not is_sharp), 1) + 0 * middles
            windows.append(np.array([(start + middles * step).ravel(), widths.ravel()]))
            result = _means(result, np.array([middles, np.full_like(middles, block)]), axis)
        # Wide windows need only every few of the sums.
        stride = max(int(min(np.median(each[1]) for each in windows) // 8), 1)
        source = self._source[::stride, ::stride]
        for axis in sorted((0, 1), key=lambda at: len(choices[at])):
            source = _means(source, windows[axis] / stride, axis)
        shown = source.reshape(len(choices[0]), len(result), len(choices[1]), -1)
        result = result - result.mean()
        variance = np.einsum("aibj,aibj->ab", shown, shown) - shown.sum((1, 3)) ** 2 / result.size
        spread = np.sqrt(variance.clip(1e-9) * (result**2).sum()).clip(1e-30)
        return np.asarray(np.einsum("aibj,ij->ab", shown, result) / spread)


def _integral(plane: np.ndarray) -> np.ndarray:
    standard = (plane - plane.mean(dtype=np.float64)) / (plane.std(dtype=np.float64) or 1)
    return np.pad(standard.astype(np.float64).cumsum(0).cumsum(1), [(1, 0), (1, 0)])


def _means(integral: np.ndarray, windows: np.ndarray, axis: int) -> np.ndarray:
    """Over windows, given as middles and widths. Each keeps some of the image."""
    (middles, widths), lines = windows, np.moveaxis(integral, axis, 0)
    length = len(lines) - 1
    low, high = (middles - widths / 2).clip(0, length - 0.5), (middles + widths / 2).clip(0.5, length)

    def summed_up_to(edges: np.ndarray) -> np.ndarray:
        before = np.minimum(edges.astype(int), length - 1)
        first = lines[before]
        return np.asarray(first + (lines[before + 1] - first) * (edges - before)[:, None])

    means: np.ndarray = (summed_up_to(high) - summed_up_to(low)) / (high - low)[:, None]
    return np.moveaxis(means, 0, axis)


def _centred(length: int, size: int) -> _Stretches:
    shares = np.linspace(1, 0, _CENTRED[0] + 1)
    spans = np.append(shares[shares >= _SMALLEST_SHARE] * length, min(size, length))
    return np.stack([(length - spans) / 2, spans / size], 1)


def _anywhere(length: int, size: int) -> _Stretches:
    edges = np.linspace(0, length, _ANYWHERE[0] + 1)
    return np.array(
        [(a, (b - a) / size) for a, b in product(edges, edges) if b - a >= _SMALLEST_SHARE * length]
    )


def _resized_first(length: int, size: int, start: float, step: float) -> Iterator[Placement]:
    for resized in _around(min(length / step, 16 * size), 1):
        offsets = (*_around(start * resized / length, 1), *_around((resized - size) / 2, 1))
        yield from (Placement(0, length, resized, x, size) for x in offsets if 0 <= x <= resized - size)


def _cropped_first(length: int, size: int, start: float, step: float) -> Iterator[Placement]:
    for span in _around(step * size, 1):
        starts = (*_around(start, 1), *_around(start + (step - 1) / 2, 1), (length - span) // 2)
        yield from (Placement(x, span, size, 0, size) for x in starts if span > 0 and 0 <= x <= length - span)


def _around(number: float, reach: int) -> range:
    return range(round(number) - reach, round(number) + reach + 1)
