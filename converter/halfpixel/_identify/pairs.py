"""An input and an output of a black box, as planes of pixels."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from halfpixel._limits import MAX_STORED_TABLE_DIM, check_limit
from halfpixel._runtime.input_files.images import ImageLayout
from halfpixel._shapes import shape_text
from halfpixel.errors import InvalidInputError

LAYOUTS = ("HW", "HWC", "CHW", "NHWC", "NCHW")
MOST_COLOURS = 4
# Far enough below float32's end that no sum overflows.
_LARGEST_VALUE = 1e30


@dataclass(frozen=True)
class Picture:
    array: np.ndarray
    layout: str

    def length(self, axis: str) -> int:
        return int(self.array.shape[self.layout.index(axis)]) if axis in self.layout else 1

    @property
    def size(self) -> tuple[int, int]:
        return self.length("H"), self.length("W")

    def nhwc(self) -> np.ndarray:
        return ImageLayout(self.layout).as_nhwc(self.array)

    def planes(self) -> np.ndarray:
        """float32 [images * channels, height, width]."""
        order = [self.layout.index(axis) for axis in "NCHW" if axis in self.layout]
        return np.ascontiguousarray(self.array.transpose(order), np.float32).reshape(-1, *self.size)

    def to_dict(self) -> dict[str, object]:
        return {"shape": list(self.array.shape), "dtype": self.array.dtype.name, "layout": self.layout}

    def __str__(self) -> str:
        return f"{self.array.dtype.name} {shape_text(self.array.shape)} ({self.layout})"


def pair_up(source: np.ndarray, result: np.ndarray, layout: str | None) -> tuple[Picture, Picture]:
    """The layouts in which both hold as many images and channels. They need not be the same layout."""
    if layout is not None and str(layout).upper() not in LAYOUTS:
        raise InvalidInputError(f"the layout {layout!r} is not one of {', '.join(LAYOUTS)}.")
    readings = [_readings("input", source, layout), _readings("output", result, layout)]
    pairs = _alike(readings) or _alike([list(map(_without_opaque_alpha, each)) for each in readings])
    if not pairs:
        raise InvalidInputError(
            f"an input of {shape_text(source.shape)} and an output of {shape_text(result.shape)} do not hold "
            "the same number of images and channels, so one is no resize of the other."
        )
    pair = min(pairs, key=lambda pair: (pair[0].length("C") > MOST_COLOURS, pair[0].layout != pair[1].layout))
    check_limit("an image's longer dimension", max(*pair[0].size, *pair[1].size), MAX_STORED_TABLE_DIM)
    return pair


def _alike(readings: list[list[Picture]]) -> list[tuple[Picture, Picture]]:
    return [
        (first, second)
        for first, second in itertools.product(*readings)
        if all(first.length(axis) == second.length(axis) for axis in "NC")
    ]


def _without_opaque_alpha(image: Picture) -> Picture:
    """Phones hold and save RGB as RGBA."""
    is_rgba = image.layout.endswith("C") and image.length("C") == MOST_COLOURS
    if is_rgba and image.array.dtype == np.uint8 and image.array[..., 3].min() == 255:
        return Picture(image.array[..., :3], image.layout)
    return image


def _readings(role: str, array: np.ndarray, layout: str | None) -> list[Picture]:
    if array.dtype.kind not in "fiu" or array.size == 0:
        raise InvalidInputError(f"the {role} must hold numbers, not {array.size} values of {array.dtype}.")
    extremes = (float(array.min()), float(array.max()))
    if not all(math.isfinite(each) and abs(each) < _LARGEST_VALUE for each in extremes):
        raise InvalidInputError(
            f"the {role} holds NaN, infinite or huge values, which no rule can be held to."
        )
    layouts = [each for each in LAYOUTS if len(each) == array.ndim]
    if not layouts:
        raise InvalidInputError(f"the {role} has rank {array.ndim}. Give one of {', '.join(LAYOUTS)}.")
    stated = [each for each in layouts if each == str(layout).upper()]
    return [Picture(array, each) for each in stated or layouts]
