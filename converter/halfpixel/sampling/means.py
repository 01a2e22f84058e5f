"""Averages over a window of pixels. They differ in which pixels count, and for how much."""

from dataclasses import dataclass

import numpy as np

from halfpixel.sampling.arrays import Array, arange, where
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.samplers import Method, Sampler, Taps, clamped, windows


@dataclass(frozen=True)
class TouchedMean(Sampler):
    """Every pixel that an output pixel touches counts in full. For 5 to 2: pixels 0 to 2, and 2 to 4."""

    def taps(self, axis: Axis) -> Taps:
        source, target = (length.astype(np.int64) for length in (axis.source, axis.target))
        start = arange(target).column() * source
        first, last = ((edge // target).astype(np.float32) for edge in (start, start + source - 1))
        pixels = windows(first, last, axis)
        return _mean(pixels, pixels <= last, axis)

    def method(self) -> Method:
        return Method("adaptive average pooling")


@dataclass(frozen=True)
class CoveredMean(Sampler):
    """The pixels whose centres an output pixel covers count in full. For 5 to 2: 0 to 2, and 3 to 4."""

    def taps(self, axis: Axis) -> Taps:
        step = self.grid.step(axis)
        centers, width = (axis.outputs(str(step.dtype)).column() + 0.5) * step, step.at_least(1)
        first = (centers - width * 0.5 + 0.5).floor().at_least(0)
        last = (centers + width * 0.5 + 0.5).floor().at_most(axis.source.astype(step.dtype)) - 1
        pixels = windows(first, last, axis)
        # Both tests say the same, but either may round a pixel on the boundary out.
        distances = (pixels - centers + 0.5) * (1 / width)
        return _mean(pixels, (pixels <= last) & (distances > -0.5) & (distances <= 0.5), axis)

    def method(self) -> Method:
        return Method("box average")


@dataclass(frozen=True)
class TrimmedArea(Sampler):
    """An area average that ends with the image, and drops a pixel of which only a sliver is covered."""

    sliver: float

    def taps(self, axis: Axis) -> Taps:
        step = self.grid.step(axis)
        start = axis.outputs(str(step.dtype)).column() * step
        end = (start + step).at_most(axis.source.astype(step.dtype))
        pixels = windows(start.floor(), end.ceil() - 1, axis)
        covered = (pixels + 1).at_most(end) - pixels.at_least(start)
        weights = where(covered > self.sliver, covered / (end - start), 0)
        return Taps(clamped(pixels, axis), weights.astype(np.float32))

    def method(self) -> Method:
        return Method("area")


def _mean(pixels: Array, counted: Array, axis: Axis) -> Taps:
    weights = counted.astype(np.float32)
    return Taps(clamped(pixels, axis), weights / weights.row_sums().at_least(1))
