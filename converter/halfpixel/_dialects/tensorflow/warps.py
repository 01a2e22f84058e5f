"""TensorFlow's projective transform, as its CPU kernel computes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfpixel._dialects.tensorflow import FRAMEWORK
from halfpixel._sampling.arrays import Array, where
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.warps import MatrixWarp, WarpMethod
from halfpixel.errors import InvalidModelError, UnsupportedError

PROJECTIVE_OPS = ("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
_FILL_MODES = ("CONSTANT", "NEAREST", "REFLECT", "WRAP")


@dataclass(frozen=True)
class ProjectiveWarp(MatrixWarp):
    """The position itself is brought into the image, so no tap is reflected or wrapped."""

    fill_mode: str

    def describe_positions(self) -> str:
        return f"a projective transform, with the fill mode {self.fill_mode.lower()}"

    def mapped(
        self, entry: Callable[[int], Array], y: Array, x: Array, height: Array, width: Array
    ) -> tuple[Array, ...]:
        divisor = entry(6) * x + entry(7) * y + 1
        places = []
        for first, length in ((3, height), (0, width)):
            place = self._inside(
                (entry(first) * x + entry(first + 1) * y + entry(first + 2)) / divisor, length
            )
            place = Rounding.HALF_AWAY.apply(place) if self.picks_pixels else place
            places.append(where(divisor.equals(0), -2.0, place))
        return tuple(places)

    def _inside(self, place: Array, length: Array) -> Array:
        if self.fill_mode == "CONSTANT":
            return place
        if self.fill_mode == "REFLECT":
            period = length * 2
            rest = abs(place) - period * (abs(place) / period).floor()
            before = where(rest > length, period - rest, rest - 1)
            place = where(place < 0, before, where(rest < length, rest, period - rest - 1))
        elif self.fill_mode == "WRAP":
            # The turns are counted in one pixel less than they take.
            turns = (abs(place) / (length - 1).at_least(1)).floor()
            beyond = where(place > length - 1, place - length * turns, place)
            place = where(place < 0, place + length * (turns + 1), beyond)
        return place.clip(0, length - 1)


def projective_op(
    name: str, op_type: str, attributes: Mapping[str, Any], fill: Any
) -> ImageOp[ProjectiveWarp]:
    """`fill` is the third version's last input, or None if that is not known."""
    method, mode = attributes.get("interpolation"), attributes.get("fill_mode", "CONSTANT")
    if method not in ("NEAREST", "BILINEAR") or mode not in _FILL_MODES:
        raise InvalidModelError.at(
            name, f"TensorFlow has no interpolation {method!r} with the fill mode {mode!r}"
        )
    dtype = np.dtype(attributes.get("dtype", "float32"))
    if method == "NEAREST" and dtype == np.float64:
        raise UnsupportedError.at(
            name, f"{op_type} picks float64 pixels, and our warp float32", "Cast the image to float32"
        )
    if (fill := attributes.get("fill_value", fill)) is None:
        raise UnsupportedError.at(name, f"{op_type} computes its fill value at run time", "Use a constant")
    with np.errstate(all="ignore"):
        value = float(np.ravel(fill).astype(np.float32).astype(dtype)[0])
    settings = {"interpolation": method, "fill_mode": mode, "fill_value": value}
    return ImageOp(
        FRAMEWORK, op_type, settings, ProjectiveWarp(WarpMethod(method.lower()), mode, fill_value=value)
    )
