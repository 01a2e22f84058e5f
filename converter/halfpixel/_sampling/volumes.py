"""A resize of three axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from halfpixel._sampling.arrays import known
from halfpixel._sampling.distance import Distance, distance
from halfpixel._sampling.grids import Alignment, Axis, RatioGrid
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Nearest, Sampler
from halfpixel._sampling.spec import Family, KernelCall, OpInputs, Spec

_COPY = Nearest(RatioGrid(Alignment.ORIGIN), Rounding.FLOOR)


@dataclass(frozen=True)
class VolumeSpec(Spec):
    """Resizes each slice of a tensor [N, C, D, H, W], and then its depth. All samplers are of one class."""

    family, spatial_axes, sampled_axes = Family.VOLUME, (3, 4), (2, 3, 4)

    depth: Sampler
    slices: ResizeSpec

    @property
    def samplers(self) -> tuple[Sampler, ...]:
        return (self.depth, *self.slices.samplers)

    @property
    def picks_pixels(self) -> bool:
        return self.depth.picks_pixels

    def describe(self) -> str:
        depth, slices = self.depth.describe(), self.slices.describe()
        return f"{slices}; along three axes" if depth == slices else f"depth: {depth}. Slices: {slices}"

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        pairs = list(zip(self.samplers, inputs.axes, strict=True))
        if isinstance(self.depth, Nearest):
            indices = tuple(sampler.indices(axis) for sampler, axis in pairs if isinstance(sampler, Nearest))
            return KernelCall("ResizeVolumeNearest", indices)
        taps = (sampler.taps(axis) for sampler, axis in pairs)
        tables = tuple(table for each in taps for table in (each.indices, each.weights))
        return KernelCall("ResizeVolume", tables, {}, lambda real: self.slices.from_real(real, inputs.dtype))

    def reference(self, image: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        result = image if self.picks_pixels else image.astype(np.float32)
        for axis, sampler, length in list(zip(self.sampled_axes, self.samplers, operands[0], strict=True))[
            ::-1
        ]:
            taps = sampler.taps(Axis.of(image.shape[axis], length))
            picked = taps.indices.numpy()[:, 0]
            result = result.take(picked, axis) if self.picks_pixels else taps.summed(result, axis)
        return result if self.picks_pixels else self.slices.from_real(known(result), image.dtype).numpy()


def resize_distance(
    first: ResizeSpec | VolumeSpec, second: ResizeSpec | VolumeSpec, axes: Sequence[Axis], budget: float
) -> Distance:
    """As `distance`, for two axes or three. The errors of a volume's two passes add up."""
    if isinstance(first, ResizeSpec) and isinstance(second, ResizeSpec):
        return distance(first, second, axes, budget)
    assert isinstance(first, VolumeSpec) and isinstance(second, VolumeSpec)
    across = distance(first.slices, second.slices, axes[1:], budget)
    ours, theirs = (replace(each.slices, rows=each.depth, columns=_COPY) for each in (first, second))
    along = distance(ours, theirs, (axes[0], Axis.of(1, 1)), max(budget - across.largest, 0))
    pixels = 1 - (1 - across.pixels) * (1 - along.pixels)
    return Distance(across.largest + along.largest, across.mean + along.mean, pixels)
