"""Grids that are stated by a scale factor, not by the ratio of two lengths."""

from dataclasses import dataclass

import numpy as np

from halfpixel.sampling.arrays import Array
from halfpixel.sampling.grids import Alignment, Axis, Grid, stated_or_given


@dataclass(frozen=True)
class OffsetGrid(Grid):
    """Input pixel i lands at i * scale + offset, so position = (k - offset) * (1 / scale), in float32.

    A field that is None comes from the axis, at run time.
    """

    scale: float | None
    offset: float | None

    def positions(self, axis: Axis) -> Array:
        return (axis.outputs() - stated_or_given(self.offset, axis.offset)) * self.step(axis)

    def step(self, axis: Axis) -> Array:
        return 1 / stated_or_given(self.scale, axis.scale)

    @property
    def takes_operands(self) -> bool:
        return self.scale is None or self.offset is None

    def describe(self) -> str:
        if self.takes_operands:
            return "asymmetric, scaled and offset at run time"
        return f"asymmetric, scaled by {self.scale:.6g} and offset by {self.offset:.6g}"


@dataclass(frozen=True)
class DerivedOffsetGrid(Grid):
    """An OffsetGrid whose scale and offset follow from the two lengths."""

    alignment: Alignment

    def positions(self, axis: Axis) -> Array:
        offset = self._scale(axis) * self.alignment.after - self.alignment.before
        return (axis.outputs() - offset) * self.step(axis)

    def step(self, axis: Axis) -> Array:
        spans = self.alignment.lengths(axis)[0] > 0
        return 1 / self._scale(axis) * spans.astype(np.float32)

    def describe(self) -> str:
        return self.alignment.words

    @property
    def plain_alignment(self) -> Alignment:
        return self.alignment

    def _scale(self, axis: Axis) -> Array:
        source, target = (length.astype(np.float32) for length in self.alignment.lengths(axis))
        # A lone input pixel has no span between its corners. Its step is 0.
        return target / source.at_least(1)
