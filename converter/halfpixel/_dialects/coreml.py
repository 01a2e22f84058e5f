"""Core ML's image ops, as Apple's documents and tests state them. None of this was run on an Apple device.

A MIL op and a NeuralNetwork layer each keep their own name and settings, and share the rules.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from halfpixel._dialects import size_rules
from halfpixel._dialects.pytorch.warps import grid_sample_op
from halfpixel._parameters import AnyFloat
from halfpixel._sampling.arrays import Array, where
from halfpixel._sampling.crops import BoxCropSpec, MarginCropSpec
from halfpixel._sampling.grids import AdjustedGrid, Alignment, Axis, Evaluation, Grid, RatioGrid
from halfpixel._sampling.ops import Evidence, ImageOp, LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Linear, Nearest
from halfpixel._sampling.spec import Spec
from halfpixel._sampling.warps import (
    Coordinates,
    MatrixWarp,
    NormalizedCoordinates,
    WarpEdge,
    WarpMethod,
    WarpSpec,
)
from halfpixel.errors import InvalidModelError, UnsupportedError

FRAMEWORK = "coreml"
SamplingMode = Literal[
    "DEFAULT", "UNALIGN_CORNERS", "STRICT_ALIGN_CORNERS", "ALIGN_CORNERS", "OFFSET_CORNERS"
]
BoxMode = Literal[
    "CORNERS_HEIGHT_FIRST", "CORNERS_WIDTH_FIRST", "CENTER_SIZE_HEIGHT_FIRST", "CENTER_SIZE_WIDTH_FIRST"
]
PaddingMode = Literal["constant", "border", "reflection", "symmetric"]
CoordinatesMode = Literal["unnormalized", "normalized_minus_one_to_one", "normalized_zero_to_one"]
Settings = Mapping[str, Any]

SETTINGS = {
    **dict.fromkeys(
        ("sampling_mode", "interpolation_mode", "samplingMethod", "mode", "linearUpsampleMode"), str
    ),
    **dict.fromkeys(("align_corners", "half_pixel_centers", "normalized_coordinates"), bool),
    **dict.fromkeys(("scale_factor_height", "scale_factor_width", "spatial_scale"), float),
    **dict.fromkeys(("pad_value", "padding_value"), AnyFloat),
    **dict.fromkeys(("crop_height", "crop_width"), Sequence[int]),
    "box_coordinate_mode": BoxMode,
    "padding_mode": PaddingMode,
    "coordinates_mode": CoordinatesMode,
}
EDGES = dict(zip(get_args(PaddingMode), WarpEdge, strict=True))
# The layers' names for MIL's sampling modes.
_LAYER_MODES = {
    "UPSAMPLE_MODE": "DEFAULT",
    "STRICT_ALIGN_ENDPOINTS_MODE": "STRICT_ALIGN_CORNERS",
    "ALIGN_ENDPOINTS_MODE": "ALIGN_CORNERS",
    "ROI_ALIGN_MODE": "OFFSET_CORNERS",
    "ALIGN_CORNERS_TRUE": "STRICT_ALIGN_CORNERS",
    "ALIGN_CORNERS_FALSE": "UNALIGN_CORNERS",
}
_DOCUMENTED, _TESTED = "a formula in Apple's documents", "Apple's tests"
_BOTH = f"{_DOCUMENTED}, and {_TESTED}"
_OPEN_TIES = "At a position right between two pixels, a device may take the other one."


@dataclass(frozen=True)
class MiddleGrid(AdjustedGrid):
    """A single output lies in the middle of the input."""

    def positions(self, axis: Axis) -> Array:
        middle = (axis.source - 1).astype(np.float32) * 0.5
        return self.inner.positions(axis) + where(axis.target > 1, 0, middle)

    def describe(self) -> str:
        return f"{self.inner.describe()}, with a single output in the middle"


@dataclass(frozen=True)
class OffsetCornersGrid(Grid):
    """The centres of m cells between the corner pixels. For 2 to 5 pixels: 0.1, 0.3, 0.5, 0.7, 0.9."""

    def positions(self, axis: Axis) -> Array:
        return (axis.outputs() + 0.5) * self.step(axis)

    def step(self, axis: Axis) -> Array:
        return (axis.source - 1).at_least(1).astype(np.float32) / axis.target.astype(np.float32)

    def describe(self) -> str:
        return "cell centres between the corner pixels"


@dataclass(frozen=True)
class PixelCoordinates(Coordinates):
    def positions(self, values: Array, length: Array) -> Array:
        return values

    def describe(self) -> str:
        return "the grid is in pixels"


@dataclass(frozen=True)
class UnitCoordinates(Coordinates):
    """0 and 1 stand for the -1 and 1 of other coordinates."""

    inner: Coordinates

    def positions(self, values: Array, length: Array) -> Array:
        return self.inner.positions(values * 2 - 1, length)

    def describe(self) -> str:
        return self.inner.describe().replace("-1 to 1", "0 to 1")


@dataclass(frozen=True)
class NormalizedAffineWarp(MatrixWarp):
    """Six numbers lead from an output's (x, y) to the input's. In both, -1 and 1 are the corner pixels."""

    def describe_positions(self) -> str:
        return "an affine transform, in which -1 to 1 spans the corner pixels"

    def mapped(
        self, entry: Callable[[int], Array], y: Array, x: Array, height: Array, width: Array
    ) -> tuple[Array, ...]:
        y, x = (each * 2 / each.largest().at_least(1) - 1 for each in (y, x))
        return tuple(
            NormalizedCoordinates(True).positions(entry(at) * x + entry(at + 1) * y + entry(at + 2), length)
            for at, length in ((3, height), (0, width))
        )


_GRIDS: dict[str, Grid] = {
    "DEFAULT": RatioGrid(Alignment.ORIGIN),
    "UNALIGN_CORNERS": RatioGrid(Alignment.CENTERS),
    "STRICT_ALIGN_CORNERS": RatioGrid(Alignment.CORNERS),
    "ALIGN_CORNERS": RatioGrid(Alignment.CORNERS),
    "OFFSET_CORNERS": OffsetCornersGrid(),
}


def image_ops(name: str, op_type: str, settings: Settings) -> list[ImageOp[Any]]:
    """The op's rule. Or two, each with the sizes at which it holds."""
    rules, evidence = _RULES[op_type](name, settings)
    first, *others = (
        ImageOp(
            FRAMEWORK,
            op_type,
            settings,
            spec,
            Evidence.DOCUMENTS,
            (f"No Apple device was used: this follows {evidence}.", *_caveats(spec)),
            inexact_because=None if isinstance(spec, MarginCropSpec) else "Core ML's arithmetic is not known",
        )
        for spec in rules
    )
    return first.split(others[0], _has_corners) if others else [first]


def scaled_length(length: Array, factor: float) -> Array:
    """A factor only gives the size. Converters write (m + 0.0001) / n, which needs a float32 product."""
    return size_rules.scaled_length(length, factor, dtype="float32")


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    if dtype == np.float32:
        for mode in get_args(SamplingMode):
            yield from image_ops("", "resize_bilinear", {"sampling_mode": mode})
        for op_type in ("resize_nearest_neighbor", "upsample_nearest_neighbor"):
            yield from image_ops("", op_type, {})


def restore(at: LocatedOp, settings: Settings) -> list[ImageOp[Spec]]:
    return image_ops(at.name, at.op.op_type, settings)


_Rules = tuple[Sequence[Spec], str]


def _has_corners(rows: Axis, columns: Axis) -> Array:
    return (rows.target > 1) & (columns.target > 1)


def _caveats(spec: Spec) -> list[str]:
    return [_OPEN_TIES] if isinstance(spec, WarpSpec) and spec.picks_pixels else []


def _bilinear(name: str, mode: str) -> _Rules:
    if (mode := _LAYER_MODES.get(mode, mode)) not in _GRIDS:
        raise _no_rule(name, f"the sampling mode {mode!r}", f"Use one of {', '.join(_GRIDS)}")
    grids = [_GRIDS[mode], *[MiddleGrid(_GRIDS[mode])] * (mode == "ALIGN_CORNERS")]
    evidence = f"{_DOCUMENTED}, which its own test fails" if mode == "OFFSET_CORNERS" else _BOTH
    return [ResizeSpec.of(Linear(grid)) for grid in grids], evidence


def _nearest(alignment: Alignment) -> _Rules:
    grid = RatioGrid(alignment, Evaluation.ONE_DIVISION, "float64")
    return [ResizeSpec.of(Nearest(grid, Rounding.FLOOR))], f"{_TESTED}, as no document has a formula"


def _upsample_bilinear(name: str, settings: Settings) -> _Rules:
    corners = settings["align_corners"]
    centers = settings.get("half_pixel_centers", not corners)
    if corners and centers:
        raise InvalidModelError.at(name, "it sets both align_corners and half_pixel_centers")
    return _bilinear(name, "STRICT_ALIGN_CORNERS" if corners else "UNALIGN_CORNERS" if centers else "DEFAULT")


def _upsample_layer(name: str, settings: Settings) -> _Rules:
    if settings["mode"] != "NN":
        return _bilinear(name, settings["linearUpsampleMode"])
    if settings["scale_factor_height"] % 1 or settings["scale_factor_width"] % 1:
        raise _no_rule(name, "a nearest Upsample layer with a fractional factor", "Save an ML Program")
    return _nearest(Alignment.ORIGIN)


def _resize(name: str, settings: Settings) -> _Rules:
    mode = settings["sampling_mode"]
    if settings["interpolation_mode"] == "LINEAR":
        return _bilinear(name, mode)
    if mode != "DEFAULT":
        raise _no_rule(name, f"a nearest resize in the sampling mode {mode!r}", "Use the mode DEFAULT")
    return _nearest(Alignment.SHIFTED_ORIGIN)


def _crop_resize(name: str, settings: Settings) -> _Rules:
    mode = settings["sampling_mode"]
    if _LAYER_MODES.get(mode, mode) != "ALIGN_CORNERS":
        raise _no_rule(name, f"boxes in the sampling mode {mode!r}", "Crop with ALIGN_CORNERS")
    outside = (
        "" if "pad_value" in settings else ". What lies outside the image is not specified, and is 0 here"
    )
    return [BoxCropSpec(False, settings.get("pad_value", 0.0))], _TESTED + outside


def _resample(name: str, settings: Settings) -> _Rules:
    method, padding, corners = (settings[key] for key in ("sampling_mode", "padding_mode", "align_corners"))
    coordinates: Coordinates = NormalizedCoordinates(corners)
    if method == "nearest" and padding == ("reflection" if corners else "symmetric"):
        # Apple's one vector with a tie fits PyTorch, which reflects a position before it rounds it.
        coordinates = grid_sample_op(method, "reflection", corners).spec.coordinates
    scaled = {"unnormalized": PixelCoordinates(), "normalized_zero_to_one": UnitCoordinates(coordinates)}
    spec = WarpSpec(
        WarpMethod(method),
        scaled.get(settings["coordinates_mode"], coordinates),
        edge=EDGES[padding],
        fill_value=settings["padding_value"] if padding == "constant" else 0.0,
        channels_first=True,
    )
    return [spec], _BOTH


AFFINE_SETTINGS = {
    "sampling_mode": "bilinear",
    "padding_mode": "constant",
    "padding_value": 0.0,
    "coordinates_mode": "normalized_minus_one_to_one",
    "align_corners": True,
}


def _affine(name: str, settings: Settings) -> _Rules:
    for key, only in AFFINE_SETTINGS.items():
        if settings[key] != only:
            raise _no_rule(name, f"affine with {key}={settings[key]!r}", f"Use {only!r}")
    return [NormalizedAffineWarp(WarpMethod.BILINEAR, channels_first=True)], _BOTH


def _crop(name: str, settings: Settings) -> _Rules:
    (top, bottom), (left, right) = settings["crop_height"], settings["crop_width"]
    return [MarginCropSpec((top, bottom), (left, right))], _BOTH


def _no_rule(name: str, what: str, remedy: str) -> UnsupportedError:
    cause = f"Apple states no rule for {what}"
    return UnsupportedError.at(name, cause, f"{remedy}, or convert the model that this one was made from")


_RULES: dict[str, Callable[[str, Settings], _Rules]] = {
    "resize_bilinear": lambda name, settings: _bilinear(name, settings["sampling_mode"]),
    "ResizeBilinear": lambda name, settings: _bilinear(name, settings["samplingMethod"]),
    "resize_nearest_neighbor": lambda *_: _nearest(Alignment.SHIFTED_ORIGIN),
    "upsample_nearest_neighbor": lambda *_: _nearest(Alignment.ORIGIN),
    "upsample_bilinear": _upsample_bilinear,
    "Upsample": _upsample_layer,
    "resize": _resize,
    **dict.fromkeys(("crop_resize", "CropResize"), _crop_resize),
    **dict.fromkeys(("crop", "Crop"), _crop),
    "resample": _resample,
    "affine": _affine,
}
OPS = tuple(_RULES)
