"""cv2.resize on uint8, to the last bit, as OpenCV's own code computes it. IPP's cubic is another rule."""

import math
from dataclasses import dataclass

import numpy as np

from halfpixel._sampling.arrays import Array, known, stack, where
from halfpixel._sampling.byte_passes import (
    WEIGHT_BITS,
    BytePasses,
    ByteRule,
    FloatMean,
    FloatPasses,
    WidePasses,
)
from halfpixel._sampling.grids import Axis, Grid
from halfpixel._sampling.samplers import Blocks, Sampler, Taps, clamped

_ONE = 1 << WEIGHT_BITS // 2
_CUBIC_A = -0.75
# The vertical cubic pass takes this many values at once in float32, and what is left of a row in integers.
_CUBIC_LANES = 8
# A quarter, and just enough more to round ties up.
_QUARTER_UP = 0.25 + 2.0**-20


@dataclass(frozen=True)
class _OnGrids(ByteRule):
    rows: Grid
    columns: Grid

    def _halves(self, rows: Axis, columns: Axis) -> Array:
        return self.rows.step(rows).equals(2) & self.columns.step(columns).equals(2)

    def _even_ties(self, rows: Axis, columns: Axis, averages: Array, channels: Array) -> tuple[Array, Array]:
        """Where it `averages` 2x2 blocks instead, only whole ones of 1, 3 or 4 channels round ties up."""
        everywhere = channels.equals(2) | (channels > 4)
        down, across = (
            averages & (everywhere | (axis.outputs("int32") * 2 + 1 >= axis.source))
            for axis in (rows, columns)
        )
        return down, across


@dataclass(frozen=True)
class LinearBytes(_OnGrids):
    """LINEAR, and AREA where it enlarges."""

    # LINEAR rounds its positions to float32, and hands a halving over to AREA.
    is_area: bool = False

    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        averages = known(False) if self.is_area else self._halves(rows, columns)
        ties = self._even_ties(rows, columns, averages, channels)
        return WidePasses(self._taps(self.rows, rows), self._taps(self.columns, columns, True), ties, True)

    def _taps(self, grid: Grid, axis: Axis, is_horizontal: bool = False) -> Taps:
        positions = grid.positions(axis)
        below, fractions = _split(positions if self.is_area else positions.astype(np.float32))
        if is_horizontal:
            fractions = where((below < 0) | (below >= (axis.source - 1).astype(below.dtype)), 0, fractions)
        return _rounded(_around(below, 2, axis), stack([1 - fractions, fractions]))


@dataclass(frozen=True)
class LinearExactBytes(_OnGrids):
    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        averages = self._halves(rows, columns) & ((channels < 2) | (channels > 2))
        ties = self._even_ties(rows, columns, averages, channels)
        return WidePasses(self._taps(self.rows, rows), self._taps(self.columns, columns), ties)

    def _taps(self, grid: Grid, axis: Axis) -> Taps:
        below, fractions = _split(grid.positions(axis))
        return _rounded(_around(below, 2, axis), stack([1 - fractions, fractions]))


@dataclass(frozen=True)
class CubicBytes(_OnGrids):
    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        # Float32 holds the horizontal sums exactly. The vertical one starts from its last row.
        down, across = self._taps(self.rows, rows, -1), self._taps(self.columns, columns, 1)
        length = columns.target * channels
        tail = length - length // _CUBIC_LANES * _CUBIC_LANES
        return FloatPasses(Taps(down.indices, down.weights / (_ONE * _ONE)), across, tail)

    def _taps(self, grid: Grid, axis: Axis, direction: int) -> Taps:
        below, x = _split(grid.positions(axis).astype(np.float32))
        a, far = _CUBIC_A, x + 1
        first = ((far * a - 5 * a) * far + 8 * a) * far - 4 * a
        second, third = ((near * (a + 2) - (a + 3)) * near * near + 1 for near in (x, 1 - x))
        weights = stack([first, second, third, 1 - first - second - third][::direction])
        return Taps(_around(below, 4, axis, direction), (weights * _ONE).round_even())


@dataclass(frozen=True)
class Lanczos4Bytes(_OnGrids):
    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        ties = rows.outputs() < 0, columns.outputs() < 0
        return WidePasses(self._taps(self.rows, rows), self._taps(self.columns, columns), ties)

    def _taps(self, grid: Grid, axis: Axis) -> Taps:
        below, fractions = _split(grid.positions(axis).astype(np.float32))
        places = np.arange(8)
        distances = fractions.column() + 3 - known(places, np.float32)
        angles = distances.astype(np.float64) * (-math.pi / 4)
        # Of the two sines only the window's differs between taps, but for its sign. The other cancels out.
        raw = (angles.sin() * known((-1.0) ** places) / (angles * angles)).astype(np.float32)
        weights = where(abs(distances) < 1e-6, 1e30, raw)
        return _rounded(_around(below, 8, axis), weights * (1 / weights.row_sums()))


@dataclass(frozen=True)
class WholeAreaBytes(_OnGrids):
    """AREA by whole factors. A block that the image cuts short is divided by its own size."""

    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        area = self.rows.step(rows).round_even() * self.columns.step(columns).round_even()
        area = area.at_most(np.iinfo(np.int32).max).astype(np.int32)
        rounds_up = self._halves(rows, columns) & (channels <= 4) & ((channels < 2) | (channels > 2))
        gain = where(rounds_up, _QUARTER_UP, 1 / area.astype(np.float32))
        return FloatMean(Blocks(self.rows).members(rows), Blocks(self.columns).members(columns), area, gain)

    def applies(self, rows: Axis, columns: Axis) -> Array:
        """By OpenCV's own test, which a factor such as 49 fails: 1 / (1 / 49) is not 49."""
        down, across = (
            (step >= 1) & step.equals(step.round_even())
            for step in (self.rows.step(rows), self.columns.step(columns))
        )
        return down & across


@dataclass(frozen=True)
class FractionalAreaBytes(ByteRule):
    rows: Sampler
    columns: Sampler

    def passes(self, rows: Axis, columns: Axis, channels: Array) -> BytePasses:
        return FloatPasses(self.rows.taps(rows), self.columns.taps(columns), known(0, np.int32))


def _split(positions: Array) -> tuple[Array, Array]:
    below = positions.floor()
    return below, (positions - below).astype(np.float32)


def _around(below: Array, count: int, axis: Axis, direction: int = 1) -> Array:
    """The `count` pixels nearest to each position."""
    offsets = (np.arange(count) - count // 2 + 1)[::direction].copy()
    return clamped(below.column() + known(offsets, below.dtype), axis)


def _rounded(indices: Array, weights: Array) -> Taps:
    """Each weight by itself, so that they need not sum to one."""
    return Taps(indices, (weights * _ONE).round_even().astype(np.int32))
