"""MPSGraph's resizes, as Apple's headers state them. None of this was run on an Apple device."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from halfpixel._sampling.arrays import Array
from halfpixel._sampling.grids import Alignment, Axis, Grid, OffsetGrid, RatioGrid
from halfpixel._sampling.ops import Evidence, ImageOp, LocatedOp
from halfpixel._sampling.resize import AXIS_NAMES, ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Linear, Nearest, Sampler, clamped
from halfpixel._spelling import first_few

FRAMEWORK = "mpsgraph"
# Wider integers do not fit float32, and how a device would interpolate them is not known.
BILINEAR_DTYPES = ("float32", "float16", "uint8", "int8")
NEAREST_DTYPES = (*BILINEAR_DTYPES, "uint16", "int16", "uint32", "int32", "int64", "bool")
# In the order of their numbers.
RoundingMode = Literal["roundPreferCeil", "roundPreferFloor", "ceil", "floor", "roundToEven", "roundToOdd"]
_ROUNDINGS = {"roundPreferCeil": Rounding.HALF_UP, "roundPreferFloor": Rounding.HALF_DOWN}
_ROUNDINGS |= {"ceil": Rounding.CEIL, "floor": Rounding.FLOOR}
_ROUNDINGS |= {"roundToEven": Rounding.HALF_EVEN, "roundToOdd": Rounding.HALF_ODD}
_NO_DEVICE = "No Apple device was used: this follows Apple's headers and one reported device result."
# A few float32 units: how far another order of evaluation can move a position.
_TIE_WIDTH = 2.0**-22
_LISTED_TIES = 16


OPS = ("resizeNearest", "resizeBilinear")
SETTINGS = {
    "nearestRoundingMode": RoundingMode,
    "centerResult": bool,
    "alignCorners": bool,
    "scaleOffset": Sequence[float | None],
}


@dataclass(frozen=True)
class ResizeNearestGrid(Grid):
    """An OffsetGrid whose scale and offset follow from the two lengths."""

    alignment: Alignment

    def positions(self, axis: Axis) -> Array:
        offset = self._scale(axis) * self.alignment.after - self.alignment.before
        return (axis.outputs() - offset) * self.step(axis)

    def step(self, axis: Axis) -> Array:
        spans = self.alignment.lengths(axis)[0] > 0
        return 1 / self._scale(axis) * spans.astype(np.float32)

    @property
    def plain_alignment(self) -> Alignment:
        return self.alignment

    def _scale(self, axis: Axis) -> Array:
        source, target = (length.astype(np.float32) for length in self.alignment.lengths(axis))
        # A lone input pixel has no span between its corners. Its step is 0.
        return target / source.at_least(1)


def resize_op(
    rounding_mode: str | None, *, center_result: bool = False, align_corners: bool = False
) -> ImageOp[ResizeSpec]:
    """resizeNearest, or without a rounding mode resizeBilinear."""
    alignment = Alignment.from_flags(align_corners, center_result and not align_corners)
    # The one device result is of nearest, and fits only the derived scale and offset. Bilinear has no such
    # evidence, and stays closest to the formula.
    grid = RatioGrid(alignment) if rounding_mode is None else ResizeNearestGrid(alignment)
    return _op(rounding_mode, [grid, grid], {"centerResult": center_result, "alignCorners": align_corners})


def offset_op(
    rounding_mode: str | None, scales: Sequence[float | None], offsets: Sequence[float | None]
) -> ImageOp[ResizeSpec]:
    """The scale-and-offset forms. Both are (rows, columns), with None for what comes at run time."""
    grids = [OffsetGrid(scale, offset) for scale, offset in zip(scales, offsets, strict=True)]
    return _op(rounding_mode, grids, {"scaleOffset": [*scales, *offsets]})


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    flags = ((False, False), (True, False), (False, True))
    for mode, (centers, corners) in itertools.product((None, *_ROUNDINGS), flags):
        if dtype.name in (NEAREST_DTYPES if mode else BILINEAR_DTYPES):
            yield resize_op(mode, center_result=centers, align_corners=corners)


def with_caveats(op: ImageOp[ResizeSpec], axes: Sequence[Axis | None]) -> ImageOp[ResizeSpec]:
    """With notes on the outputs that a device may give otherwise. None is an axis of unknown lengths."""
    notes = []
    for name, sampler, axis in zip(AXIS_NAMES, (op.spec.rows, op.spec.columns), axes, strict=True):
        if axis is None:
            if isinstance(sampler, Nearest):
                notes.append(
                    f"Ties among the output {name} show only at run time. There a device may differ."
                )
            continue
        if op.settings.get("alignCorners") and 1 in (axis.source.numpy(), axis.target.numpy()):
            notes.append(
                f"alignCorners with a length of 1 ({name}: {axis.source.numpy()} to {axis.target.numpy()}) "
                "divides by zero, and a device gave NaN for that. The model takes the first pixel."
            )
        if ties := _ties(sampler, axis):
            listed = first_few(ties, _LISTED_TIES)
            notes.append(f"On a tie, where a device may take the neighbouring pixel: output {name} {listed}.")
    if op.settings.get("alignCorners") and None in axes:
        notes.append(
            "With alignCorners, a dimension of 1 may give NaN on a device. The model takes the first pixel."
        )
    return replace(op, notes=(*op.notes, *notes))


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[ResizeSpec]]:
    mode = settings["nearestRoundingMode"] if at.op.op_type == "resizeNearest" else None
    if numbers := settings.get("scaleOffset"):
        return [offset_op(mode, numbers[:2], numbers[2:])]
    return [resize_op(mode, center_result=settings["centerResult"], align_corners=settings["alignCorners"])]


def _op(rounding_mode: str | None, grids: Sequence[Grid], settings: dict[str, object]) -> ImageOp[ResizeSpec]:
    rows, columns = (
        Linear(grid) if rounding_mode is None else Nearest(grid, _ROUNDINGS[rounding_mode]) for grid in grids
    )
    return ImageOp(
        FRAMEWORK,
        "resizeBilinear" if rounding_mode is None else "resizeNearest",
        settings if rounding_mode is None else {"nearestRoundingMode": rounding_mode, **settings},
        ResizeSpec(rows, columns),
        Evidence.DOCUMENTS,
        (_NO_DEVICE,),
        inexact_because="Apple does not publish MPSGraph's arithmetic",
    )


def _ties(sampler: Sampler, axis: Axis) -> list[int]:
    if not isinstance(sampler, Nearest):
        return []
    positions = sampler.grid.positions(axis).astype(np.float64)
    # With a step of 1 nothing is rounded, and neither is a position of 0.
    width = abs(positions) * (0 if sampler.grid.step(axis).numpy() == 1 else _TIE_WIDTH)
    below, above = (
        clamped(sampler.rounding.apply(each), axis) for each in (positions - width, positions + width)
    )
    return np.flatnonzero(below.numpy() != above.numpy()).tolist()
