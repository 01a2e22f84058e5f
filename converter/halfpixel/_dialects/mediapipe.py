"""MediaPipe's warp by a matrix, as its CPU kernel computes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfpixel._sampling.arrays import Array, where
from halfpixel._sampling.ops import Evidence, ImageOp, LocatedOp
from halfpixel._sampling.warps import MatrixWarp, WarpMethod

WARP = "TransformTensorBilinear"
OPS = (WARP,)
SETTINGS: Mapping[str, Any] = {}


@dataclass(frozen=True)
class AffineWarp(MatrixWarp):
    """The first two rows of a 4x4 matrix lead from a pixel's centre to a position among pixel centres."""

    def describe_positions(self) -> str:
        return "an affine transform between pixel centres, with nothing blended past the outermost"

    def mapped(
        self, entry: Callable[[int], Array], y: Array, x: Array, height: Array, width: Array
    ) -> tuple[Array, ...]:
        places = []
        for first, length in ((4, height), (0, width)):
            along_x, along_y, _, shift = (entry(first + index) for index in range(4))
            # MediaPipe sums these in doubles.
            wide = np.float64 if shift.has_float64 else np.float32
            halves = (along_x.astype(wide) + along_y.astype(wide)) * 0.5 - 0.5
            place = along_x * x + along_y * y + (shift.astype(wide) + halves).astype(np.float32)
            places.append(where((place < 0) | (place > length - 1), -2.0, place))
        return tuple(places)


def warp_op() -> ImageOp[AffineWarp]:
    return ImageOp("tflite", WARP, {}, AffineWarp(WarpMethod.BILINEAR), Evidence.RECORDED)


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[AffineWarp]]:
    return [warp_op()]
