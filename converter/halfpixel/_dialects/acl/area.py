"""Whole-number means over overlapping windows, in which every covered pixel has the same weight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from halfpixel._sampling.arrays import Array, fused_multiply_add, known, stack, where
from halfpixel._sampling.grids import Alignment, Axis, RatioGrid
from halfpixel._sampling.resize import AXIS_ATTRIBUTES, ResizeLike, ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Edge, Method, Sampler, Taps, clamped, windows
from halfpixel._sampling.spec import KernelCall, OpInputs

# How far before the first pixel a window can start. The border is one pixel wide.
OVERREACH = 2


@dataclass(frozen=True)
class NEScaleAreaSpec(ResizeLike):
    """A resize of uint8 NCHW images, in which every output channel is computed from input channel 0.

    Each plane lies in memory inside its border, and a window that starts before the border reads what is
    stored there: the end of the row above, or the last row of the image before.
    """

    spatial_axes = (2, 3)
    why_not_resize = "no Resize takes truncated means of overlapping windows"
    beyond_taps = "The source computes every output channel from input channel 0, which no other call does."

    # Gives the step alone. Windows are always placed as for half-pixel centres.
    alignment: Alignment
    edge: Edge
    border_value: int
    # Takes over, on every channel, when neither side shrinks.
    enlarging: ResizeSpec
    # Whether this release averages this type. Where it does not, a larger input is an error.
    can_shrink: bool = True

    def windows(self, axis: Axis) -> Array:
        """The first and last pixel of each window, int32 [m, 2]. For 8 to 4: -1..1, 1..3, 3..5, 5..7."""
        step, outputs = RatioGrid(self.alignment).step(axis), axis.outputs()
        length = axis.source.astype(np.float32)
        centers, starts, ends = (fused_multiply_add(outputs + shift, step, -0.5) for shift in (0.5, 0, 1))
        before, after = (starts - centers).floor(), (ends - centers).ceil()
        centers = centers.clip(-1, length)
        before = where(centers + before < -1, -1, before)
        after = where(centers + after > length, Rounding.TOWARD_ZERO.apply(length - centers), after)
        return stack([centers.floor() + before, centers.floor() + after]).astype(np.int32)

    def describe(self) -> str:
        return f"truncated mean of overlapping windows of channel 0, {self.edge.value}"

    def as_resize(self, placement: Sequence[float] | None) -> ResizeSpec:
        """Its windows alone: the result takes each channel from itself."""
        mean = _WindowMean(RatioGrid(Alignment.CENTERS), self)
        return replace(self.enlarging, rows=mean, columns=mean, border_value=self.border_value)

    def margin(self, axes: Sequence[Axis]) -> int:
        """How many rows and columns must lie before the image in the plane that the kernel is given."""
        tables = [self.windows(axis) for axis in axes]
        return 1 if all(x.is_known and x.numpy().min() > -OVERREACH for x in tables) else OVERREACH

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        if not self.can_shrink:
            return self.enlarging.kernel_call(inputs)
        margin = self.margin(inputs.axes)
        tables = tuple(self.windows(axis) + margin for axis in inputs.axes)
        return KernelCall("ResizeWindowMean", tables, dict(zip(AXIS_ATTRIBUTES, (2, 3), strict=True)))

    def reference(self, image: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        (count, channels, height, width), (size,) = image.shape, operands
        rows, columns = Axis.of(height, size[0]), Axis.of(width, size[1])
        if not shrinks(rows, columns).numpy():
            return self.enlarging.reference(image, size)
        if not self.can_shrink:
            raise ValueError(f"this resize cannot shrink {height}x{width} to {size[0]}x{size[1]}")
        border = [(0, 0), (0, 0), (1, 1), (1, 1)]
        if self.edge is Edge.CLAMP:
            bordered = np.pad(image, border, "edge")
        else:
            bordered = np.pad(image, border, constant_values=self.border_value)
        lead = width + 3
        memory = np.pad(bordered.ravel(), (lead, 0), constant_values=self.border_value)
        images, ys, xs = np.ix_(range(count), range(-OVERREACH, height + 1), range(-OVERREACH, width + 1))
        sums = memory[lead + (images * channels * (height + 2) + ys + 1) * (width + 2) + xs + 1].astype(
            np.int64
        )
        areas = []
        for index, axis in ((1, rows), (2, columns)):
            first, last = self.windows(axis).numpy().T + OVERREACH
            running = np.insert(sums.cumsum(index), 0, 0, index)
            sums = running.take(last + 1, index) - running.take(first, index)
            areas.append((last + 1 - first).astype(np.int64))
        return np.repeat((sums // np.outer(*areas))[:, None], channels, axis=1).astype(image.dtype)


@dataclass(frozen=True)
class _WindowMean(Sampler):
    spec: NEScaleAreaSpec

    def taps(self, axis: Axis) -> Taps:
        first, last = (known(end[:, None], np.float32) for end in self.spec.windows(axis).numpy().T)
        pixels = windows(first, last, axis)
        weights = (pixels <= last).astype(np.float32) / (last - first + 1)
        return Taps(clamped(pixels, axis, margin=int(self.spec.edge is Edge.BORDER)), weights)

    def method(self) -> Method:
        return Method(self.spec.describe())


def shrinks(rows: Axis, columns: Axis) -> Array:
    return (rows.source > rows.target) | (columns.source > columns.target)
