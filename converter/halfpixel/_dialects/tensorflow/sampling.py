"""The grids and samplers that only TensorFlow's kernels have."""

from dataclasses import dataclass

import numpy as np

from halfpixel._sampling.arrays import Array, known, where
from halfpixel._sampling.grids import Alignment, Axis, Grid, stated_or_given
from halfpixel._sampling.kernels import Cubic
from halfpixel._sampling.samplers import Edge, Method, Sampler, Taps, clamped, normalized, windows


@dataclass(frozen=True)
class ScaleAndTranslateGrid(Grid):
    """The input's edge lands at `translation`, and each of its pixels covers `scale` output pixels.

    A field that is None comes from the axis, at run time.
    """

    scale: float | None
    translation: float | None

    def centers(self, axis: Axis) -> Array:
        step = self.step(axis)
        return (axis.outputs() + 0.5) * step + -step * stated_or_given(self.translation, axis.offset)

    def positions(self, axis: Axis) -> Array:
        return self.centers(axis) - 0.5

    def step(self, axis: Axis) -> Array:
        return 1 / stated_or_given(self.scale, axis.scale)

    @property
    def takes_operands(self) -> bool:
        return self.scale is None or self.translation is None

    def describe(self) -> str:
        if self.takes_operands:
            return "half_pixel, scaled and translated at run time"
        return f"half_pixel, scaled by {self.scale:.6g} and translated by {self.translation:.6g}"


@dataclass(frozen=True)
class ImageResizeGrid(ScaleAndTranslateGrid):
    """A scale that is the float32 ratio of the lengths, so that the input just fills the output."""

    scale: float | None = None
    translation: float | None = 0.0
    takes_operands = False

    def step(self, axis: Axis) -> Array:
        return 1 / (axis.target.astype("float32") / axis.source.astype("float32"))

    def describe(self) -> str:
        return Alignment.CENTERS.words


@dataclass(frozen=True)
class ResizeBicubicSampler(Sampler):
    """Four cubic taps, with the position snapped to one of `steps` places between two pixels."""

    kernel: Cubic
    edge: Edge
    steps: int

    def taps(self, axis: Axis) -> Taps:
        positions = self.grid.positions(axis)
        below = positions.floor()
        places = ((positions - below) * self.steps).round_even().column()
        offsets = known([-1, 0, 1, 2], positions.dtype)
        # Looked up, since the weights are worked out in float64, which not every tracer has.
        table = self.kernel.weights(known(np.arange(2 * self.steps + 1) / self.steps)).astype(np.float32)
        weights = table.take(abs(offsets * self.steps - places).astype(np.int32))
        pixels = below.column() + offsets
        if self.edge is Edge.EXCLUDE:
            inside = (pixels >= 0) & (pixels < axis.source.astype(pixels.dtype))
            weights = normalized(where(inside, weights, 0))
        return Taps(clamped(pixels, axis), weights)

    def method(self) -> Method:
        return Method(self.kernel.name, self.edge, cubic_a=self.kernel.a, table_steps=self.steps)


@dataclass(frozen=True)
class ResizeAreaSampler(Sampler):
    """The mean of the input from k * step to (k + 1) * step, with each pixel weighted by its overlap."""

    def taps(self, axis: Axis) -> Taps:
        step = self.grid.step(axis)
        outputs = axis.outputs(str(step.dtype)).column()
        start, end = outputs * step, (outputs + 1) * step
        last = end.ceil() - 1
        pixels = windows(start.floor(), last, axis)
        cut_short = pixels + 1 > end
        covered = where(
            pixels < start, where(cut_short, step, pixels + 1 - start), where(cut_short, end - pixels, 1)
        )
        weights = where(pixels <= last, covered, 0).astype(np.float32)
        return Taps(clamped(pixels.at_most(last), axis), weights, step.astype(np.float32))

    def method(self) -> Method:
        return Method("area")
