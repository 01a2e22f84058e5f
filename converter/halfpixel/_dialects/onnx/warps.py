"""ONNX's GridSample and RoiAlign, as onnxruntime computes them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from halfpixel._dialects.onnx import FRAMEWORK, UNFIXED_ARITHMETIC
from halfpixel._limits import MAX_STORED_TABLE_DIM
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.regions import RegionSpec
from halfpixel._sampling.warps import NormalizedCoordinates, WarpEdge, WarpMethod, WarpSpec
from halfpixel._shapes import Size

FIRST_OPSET_WITH_GRID_SAMPLE = FIRST_OPSET_WITH_ALIGNED_REGIONS = 16
# From here on GridSample takes any rank, and its modes lose their "bi".
FIRST_OPSET_WITH_VOLUMES = 20
NEAREST_TIES = "at a position right between two pixels, onnxruntime and PyTorch can each take another"
# For a dynamic side. It shows how ties are reflected, and not the rare ones that a rounding decides.
_PLAIN_LENGTH = 8
PaddingMode = Literal["zeros", "border", "reflection"]

OPS = ("GridSample",)
SETTINGS = {"mode": Literal["nearest", "linear", "cubic"], "padding_mode": PaddingMode, "align_corners": int}


def padding_edge(padding_mode: str, align_corners: bool) -> WarpEdge:
    """A reflection is about where the grid is -1 or 1."""
    mirror = WarpEdge.MIRROR if align_corners else WarpEdge.SYMMETRIC
    return {"zeros": WarpEdge.FILL, "border": WarpEdge.CLAMP, "reflection": mirror}[padding_mode]


def grid_sample_op(
    mode: str = "linear", padding_mode: str = "zeros", align_corners: int = 0
) -> ImageOp[WarpSpec]:
    """Nearest rounds a position before it reflects it."""
    method, corners = WarpMethod(mode if mode == "nearest" else f"bi{mode}"), bool(align_corners)
    spec = WarpSpec(
        method, NormalizedCoordinates(corners), edge=padding_edge(padding_mode, corners), channels_first=True
    )
    settings = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    unfixed = None if spec.picks_pixels else UNFIXED_ARITHMETIC
    return ImageOp(FRAMEWORK, "GridSample", settings, spec, inexact_because=unfixed)


def grid_sample_attributes(spec: WarpSpec, opset: int) -> dict[str, object] | None:
    """Of the GridSample that is the same warp but for ties, if there is one."""
    if not isinstance(spec.coordinates, NormalizedCoordinates) or spec.fill_value:
        return None
    corners, mode = spec.coordinates.align_corners, str(spec.method)
    padding = next(
        (x for x in ("zeros", "border", "reflection") if padding_edge(x, corners) is spec.edge), None
    )
    mode = mode.removeprefix("bi") if opset >= FIRST_OPSET_WITH_VOLUMES else mode
    return {"mode": mode, "padding_mode": padding, "align_corners": int(corners)} if padding else None


def find_grid_sample(spec: WarpSpec, opset: int, sides: Size) -> dict[str, object] | str:
    """The GridSample that keeps the promise on an image of these sides, or why none does."""
    if opset < FIRST_OPSET_WITH_GRID_SAMPLE:
        return f"there is no GridSample before opset {FIRST_OPSET_WITH_GRID_SAMPLE}"
    if (attributes := grid_sample_attributes(spec, opset)) is None:
        return "no GridSample has this grid and edge"
    is_proven = bool(attributes["align_corners"]) or None not in sides
    return NEAREST_TIES if spec.picks_pixels and (not is_proven or turns_ties(spec, sides)) else attributes


def turns_ties(spec: WarpSpec, sides: Size, grid: np.ndarray | None = None) -> bool:
    """Whether GridSample takes another pixel than a nearest warp: on this grid, or else beside any tie."""
    assert isinstance(spec.coordinates, NormalizedCoordinates)
    corners = spec.coordinates.align_corners
    other = replace(spec, coordinates=NormalizedCoordinates(corners))
    height, width = (min(side or _PLAIN_LENGTH, MAX_STORED_TABLE_DIM) for side in sides)
    if grid is None or (height, width) != sides:
        grid = np.repeat(np.concatenate([_near_ties(side, corners) for side in (height, width)]), 2).reshape(
            1, 1, -1, 2
        )
    ours, theirs = (
        np.array([axis[0][0].numpy() for axis in x.taps([grid], height, width)]) for x in (spec, other)
    )
    return bool((ours != theirs).any())


def _near_ties(length: int, align_corners: bool) -> np.ndarray:
    """The grid values at and beside each tie, out to the second reflection."""
    positions = np.arange(-2 * length - 1, 3 * length + 1) + 0.5
    exact = positions * 2 / max(length - 1, 1) - 1 if align_corners else (2 * positions + 1) / length - 1
    ties = exact.astype(np.float32)[:, None]
    steps = np.maximum(abs(np.spacing(ties)), abs(np.spacing(ties + 1)))
    return np.ravel(ties + steps * np.arange(-2, 3, dtype=np.float32))


def roi_align_op(attributes: Mapping[str, Any], opset: int) -> ImageOp[RegionSpec]:
    """Before opset 16 a node has no coordinate mode."""
    mode = attributes.get("coordinate_transformation_mode", "half_pixel")
    aligned = opset >= FIRST_OPSET_WITH_ALIGNED_REGIONS and mode == "half_pixel"
    spec = RegionSpec(
        aligned, attributes["spatial_scale"], attributes["sampling_ratio"], attributes["mode"] == "max"
    )
    return ImageOp(FRAMEWORK, "RoiAlign", attributes, spec)


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[WarpSpec]]:
    return [grid_sample_op(**settings)]
