"""grid_sample, affine_grid and torchvision's roi_align, as PyTorch's CPU kernels compute them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from halfpixel._dialects.onnx import warps
from halfpixel._dialects.pytorch import FRAMEWORK, UNFIXED_ROUNDINGS
from halfpixel._sampling.arrays import Array, arange, fused_multiply_add, where
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.regions import RegionSpec
from halfpixel._sampling.warps import NormalizedCoordinates, WarpMethod, WarpSpec

OPS = ("grid_sample",)
SETTINGS = {
    "mode": Literal["bilinear", "nearest", "bicubic"],
    "padding_mode": warps.PaddingMode,
    "align_corners": bool,
}
_FUSED_NOTE = (
    "Within one float32 rounding of a tie, it follows PyTorch on processors with a fused multiply-add."
)


@dataclass(frozen=True)
class ReflectedCoordinates(NormalizedCoordinates):
    """A position is reflected into the image before it is rounded, which turns a tie around."""

    def positions(self, values: Array, length: Array) -> Array:
        margin = 0 if self.align_corners else 0.5
        period = ((length - 1 + 2 * margin) * 2).at_least(1)
        distance = abs(super().positions(values, length) + margin)
        rest = distance - (distance / period).floor() * period
        return (rest.at_most(period - rest) - margin).clip(0, length - 1)


def grid_sample_op(mode: str, padding_mode: str, align_corners: bool) -> ImageOp[WarpSpec]:
    picks = mode == "nearest"
    # Only nearest can tell these orders of arithmetic from the plain one.
    kind = ReflectedCoordinates if picks and padding_mode == "reflection" else NormalizedCoordinates
    coordinates = kind(align_corners, fused=picks and not align_corners)
    spec = WarpSpec(
        WarpMethod(mode),
        coordinates,
        edge=warps.padding_edge(padding_mode, align_corners),
        channels_first=True,
    )
    settings = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    notes, unfixed = (_FUSED_NOTE,) * coordinates.fused, None if picks else UNFIXED_ROUNDINGS
    return ImageOp(FRAMEWORK, "grid_sample", settings, spec, notes=notes, inexact_because=unfixed)


def roi_align_op(spatial_scale: float, sampling_ratio: int, aligned: bool) -> ImageOp[RegionSpec]:
    settings = {"spatial_scale": spatial_scale, "sampling_ratio": sampling_ratio, "aligned": aligned}
    return ImageOp(
        FRAMEWORK, "roi_align", settings, RegionSpec(aligned, spatial_scale, max(sampling_ratio, 0))
    )


def base_grid(length: Array, align_corners: bool) -> Array:
    """What affine_grid transforms along one axis: torch.linspace, which counts from the nearer end."""
    outputs, count = arange(length).astype(np.float32), length.astype(np.float32)
    step = 2 / (count - 1).at_least(1)
    rising, falling = fused_multiply_add(step, outputs, -1), fused_multiply_add(-step, count - 1 - outputs, 1)
    spread = where(count > 1, where(outputs < (count * 0.5).floor(), rising, falling), 0 * outputs)
    return spread if align_corners else spread * (count - 1) / count


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[WarpSpec]]:
    return [grid_sample_op(**settings)]
