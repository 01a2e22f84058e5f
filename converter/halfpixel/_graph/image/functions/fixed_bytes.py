"""The resizes of uint8 at fixed sizes, with their kernels' bits.

They compute in float32, which every runtime has, and split each sum so that no part needs more than 24 bits.
Values stay near the scale of pixels, so that a later conversion to float16 or int8 only rounds them.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from halfpixel._graph.image.functions.body import InlineBody
from halfpixel._graph.image.functions.constant_taps import Lines
from halfpixel._graph.image.functions.fixed_resizes import rows_and_columns
from halfpixel._graph.values import shape_of
from halfpixel._sampling.arrays import Array, known, where
from halfpixel._sampling.byte_passes import RECIPROCAL_BITS, TRUNCATED_BITS, WEIGHT_BITS

_LOW_BITS = 8
_PASS_ONE = 1 << WEIGHT_BITS // 2
# A longer float sum becomes a matrix product, whose order of addition is the runtime's.
_MOST_ORDERED_TAPS = 32


@dataclass(frozen=True)
class _Sum:
    """high + low * unit, where high is a multiple of unit. Their float32 sum would round."""

    high: Array
    low: Array
    unit: float

    def floor(self, offset: float = 0) -> Array:
        return (self.high + self.low.floor() * self.unit + offset).floor()

    def ceil(self, offset: float = 0) -> Array:
        return (self.high + self.low.ceil() * self.unit + offset).ceil()


def stored(body: InlineBody, image: Array, *tables: Array) -> Array:
    *taps, vertical_first = (table.numpy() for table in tables)
    passes = list(zip(rows_and_columns(body), taps[::2], taps[1::2], strict=True))
    for lines, indices, weights in passes[:: 1 if vertical_first else -1]:
        high, unit = np.rint(weights / 2**_LOW_BITS), 2.0 ** (_LOW_BITS - WEIGHT_BITS)
        low, sums = weights / 2**_LOW_BITS - high, lines.summed(image, indices, high * unit)
        rounded = (
            _Sum(sums, lines.summed(image, indices, low), unit).floor(0.5)
            if low.any()
            else (sums + 0.5).floor()
        )
        image = _clipped(lines, rounded)
    return image.astype(np.uint8)


def wide(body: InlineBody, image: Array, *tables: Array) -> Array:
    rows, columns = rows_and_columns(body)
    image, row_indices = rows.in_use(image, tables[0])
    indices, (weights, row_ties, *column_taps, column_ties) = (
        row_indices.numpy(),
        (x.numpy() for x in tables[1:]),
    )
    # In quarters of a step, which is also what a truncating pass rounds each product down to.
    quarters = columns.summed(image, column_taps[0], column_taps[1] * 4 / _PASS_ONE)
    if truncates := body.attributes["truncates"]:
        kept = _PASS_ONE // 4 >> TRUNCATED_BITS[0]
        quarters = (quarters * kept).floor() * (1 / kept)
    whole = quarters.floor()
    rest = quarters - whole

    def vertical(taps: slice, one: int) -> _Sum:
        high = rows.summed(whole, indices[:, taps], weights[:, taps] / one)
        return _Sum(high, rows.summed(rest, indices[:, taps], weights[:, taps]), 1 / one)

    if truncates:
        mean = (vertical(slice(1), _PASS_ONE).floor() + vertical(slice(1, 2), _PASS_ONE).floor()) * 0.25
        up, down = (mean + 0.5).floor(), (mean - 0.5).ceil()
    else:
        total = vertical(slice(None), 4 * _PASS_ONE)
        up, down = total.floor(0.5), total.ceil(-0.5)
    # The two differ only on a tie.
    to_even = (up - down) * (up - (up * 0.5).floor() * 2)
    flagged = ((rows, row_ties), (columns, column_ties))
    if steps := [to_even * lines.along(_floats(ties)) for lines, ties in flagged if ties.any()]:
        up = up - reduce(Array.at_least, steps)
    return _clipped(rows, up).astype(np.uint8)


def rounded(body: InlineBody, image: Array, *tables: Array) -> Array:
    """The tail's sums are float32 too, so one that is within a rounding of a tie may fall the other way."""
    (rows, columns), (*taps, tail) = rows_and_columns(body), (table.numpy() for table in tables)
    across = columns.summed(image, taps[2], taps[3], _MOST_ORDERED_TAPS)
    sums = rows.summed(across, taps[0], taps[1], _MOST_ORDERED_TAPS)
    result = sums.round_even()
    if tail:
        channels_last = columns.axis == 2
        channels = (shape_of(image.data) or ())[3 if channels_last else 1] or 1
        in_tail = (np.arange(len(taps[2]) * channels)[::-1] < tail).reshape(-1, channels)
        result = where(known(in_tail if channels_last else in_tail.T[:, None]), (sums + 0.5).floor(), result)
    return _clipped(rows, result).astype(np.uint8)


def fixed_point_mean(body: InlineBody, image: Array, *tables: Array) -> Array:
    """A truncated reciprocal gives the quotient, or one less where the remainder is too small to make up."""
    sums, counts, scale = _sums_and_counts(body, image, [table.numpy() for table in tables])
    one = 1 << RECIPROCAL_BITS
    reciprocals = np.floor(np.float32(one) / counts.astype(np.float32)).astype(np.float64)
    biased = sums + _floats(counts // 2 * scale)
    quotient = _quotient(biased, counts, scale)
    made_up = (biased - quotient * _floats(counts * scale)) * _floats(reciprocals / one / scale)
    is_short = made_up < quotient * _floats(1 - reciprocals * counts / one)
    return (quotient - is_short.astype(np.float32)).astype(np.uint8)


def rounded_mean(body: InlineBody, image: Array, *tables: Array) -> Array:
    *taps, area, gain = (table.numpy() for table in tables)
    sums, counts, scale = _sums_and_counts(body, image, taps)
    means = sums * _floats(gain / scale)
    if (counts != area).any():
        means = where(known(counts == area), means, sums / _floats(counts * scale))
    return _clipped(rows_and_columns(body)[0], means.round_even()).astype(np.uint8)


def window_means(body: InlineBody, image: Array, *windows: Array) -> Array:
    taps = []
    for first, last in (each.numpy().T[..., None] for each in windows):
        pixels = first + np.arange((last - first).max() + 1, dtype=np.int32)
        taps += [np.minimum(pixels, last), (pixels <= last).astype(np.int32)]
    return _quotient(*_sums_and_counts(body, image, taps)).astype(np.uint8)


def _sums_and_counts(
    body: InlineBody, image: Array, taps: list[np.ndarray]
) -> tuple[Array, np.ndarray, float]:
    """The sums are multiplied by the last result, a power of two. The counts broadcast against them."""
    counts, scale = np.ones((), np.int64), 1.0
    for lines, indices, weights in zip(rows_and_columns(body), taps[::2], taps[1::2], strict=True):
        totals = weights.sum(axis=1)
        share = 0.5 ** int(totals.max()).bit_length()
        image, scale = lines.summed(image, indices, weights * share), scale * share
        counts = counts * (lines.along(known(totals)).numpy() if np.ptp(totals) else totals[0])
    return image, np.maximum(counts, 1), scale


def _quotient(sums: Array, counts: np.ndarray, scale: float) -> Array:
    """Rounded down. Half a unit keeps a whole quotient from falling short."""
    return ((sums + 0.5 * scale) * _floats(1 / (counts * scale))).floor()


def _floats(values: np.ndarray) -> Array:
    return known(values, np.float32)


def _clipped(lines: Lines, whole: Array) -> Array:
    return lines.node("Clip", whole, *(known(end, np.float32) for end in (0, 255)))
