"""How preprocessing libraries choose an output size, and where they centre a window.

Lengths are whole float64 scalars, so that each rule rounds as Python's own arithmetic does.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from halfpixel._sampling.arrays import Array, known, where

Sides = tuple[Array, Array]


class SizeRule(ABC):
    """`str` says it in a few words."""

    @abstractmethod
    def __call__(self, height: Array, width: Array) -> Sides: ...


@dataclass(frozen=True)
class FixedSize(SizeRule):
    height: int
    width: int

    def __call__(self, height: Array, width: Array) -> Sides:
        return known(self.height, height.dtype), known(self.width, width.dtype)

    def __str__(self) -> str:
        return f"to {self.height}x{self.width}"


@dataclass(frozen=True)
class ShorterSide(SizeRule):
    """torchvision's. Without a `size`, the longer side becomes `max_size`."""

    size: int | None
    max_size: int | None = None

    def __call__(self, height: Array, width: Array) -> Sides:
        short, long = height.at_most(width), height.at_least(width)
        if self.size is not None:
            short, long = known(self.size, short.dtype), (long * self.size / short).floor()
        if self.max_size is not None:
            is_capped = known(True) if self.size is None else long > self.max_size
            short = where(is_capped, (short * self.max_size / long).floor(), short)
            long = where(is_capped, self.max_size, long)
        return _oriented(width <= height, short, long)

    def __str__(self) -> str:
        if self.size is None:
            return f"the longer side to {self.max_size}"
        return f"the shorter side to {self.size}" + f", the longer to {self.max_size} at most" * bool(
            self.max_size
        )


@dataclass(frozen=True)
class DetrSides(SizeRule):
    """Hugging Face's rule for two bounds. With a `multiple` it is YOLOS's."""

    shortest: int
    longest: int
    multiple: int | None = None

    def __call__(self, height: Array, width: Array) -> Sides:
        short, long = height.at_most(width), height.at_least(width)
        unrounded = where(
            long / short * self.shortest > self.longest, short * self.longest / long, self.shortest
        )
        size = unrounded.round_even()
        stays = size.equals(short)
        if self.multiple:
            stays = stays & (height <= width)
        sides = size, where(stays, long, (unrounded * long / short).floor())
        step = self.multiple
        return _oriented(width < height, *((side / step).floor() * step if step else side for side in sides))

    def __str__(self) -> str:
        rounded = f", each down to a multiple of {self.multiple}" * bool(self.multiple)
        return f"the shorter side to {self.shortest}, the longer to {self.longest} at most{rounded}"


@dataclass(frozen=True)
class Within(SizeRule):
    """As large as fits into a box. Hugging Face rounds down, SAM half up, and Ultralytics half to even."""

    height: int
    width: int
    rounding: str
    enlarges: bool = True

    def scale(self, height: Array, width: Array) -> Array:
        scale = (self.height / height).at_most(self.width / width)
        return scale if self.enlarges else scale.at_most(1)

    def __call__(self, height: Array, width: Array) -> Sides:
        scale = self.scale(height, width)
        rows, columns = (
            side.round_even() if self.rounding == "even" else (side + 0.5 * (self.rounding == "up")).floor()
            for side in (height * scale, width * scale)
        )
        return rows, columns

    def __str__(self) -> str:
        return f"to fit into {self.height}x{self.width}" + ", but not larger" * (not self.enlarges)


@dataclass(frozen=True)
class DptSides(SizeRule):
    """With `keeps_ratio`, both sides take the scale that is nearer to 1."""

    height: int
    width: int
    keeps_ratio: bool
    multiple: int

    def __call__(self, height: Array, width: Array) -> Sides:
        down, across = self.height / height, self.width / width
        if self.keeps_ratio:
            down = across = where(abs(1 - across) < abs(1 - down), across, down)
        elif self.height % self.multiple == self.width % self.multiple == 0:
            return FixedSize(self.height, self.width)(height, width)
        rows, columns = (
            (x / self.multiple).round_even() * self.multiple for x in (down * height, across * width)
        )
        return rows, columns

    def __str__(self) -> str:
        size = f"{self.height}x{self.width}"
        target = f"towards {size}, in proportion" if self.keeps_ratio else f"to {size}"
        return target + f", in multiples of {self.multiple}" * (self.multiple > 1)


@dataclass(frozen=True)
class TimmSides(SizeRule):
    """In proportion, so that the image covers a box if `longest` is 0, and fits into it if that is 1."""

    height: int
    width: int
    longest: float

    def __call__(self, height: Array, width: Array) -> Sides:
        down, across = height / self.height, width / self.width
        ratio = down.at_least(across) * self.longest + down.at_most(across) * (1 - self.longest)
        return (height / ratio).round_even(), (width / ratio).round_even()

    def __str__(self) -> str:
        return f"to {'fit into' if self.longest else 'cover'} {self.height}x{self.width}"


@dataclass(frozen=True)
class NextMultiple(SizeRule):
    """Each side grows until it is a whole number of steps away from its `goal`."""

    step: int
    goal: tuple[int, int] = (0, 0)

    def __call__(self, height: Array, width: Array) -> Sides:
        rows, columns = (
            ((side - goal) / self.step).ceil() * self.step + goal
            for side, goal in zip((height, width), self.goal, strict=True)
        )
        return rows, columns

    def __str__(self) -> str:
        return f"to a multiple of {self.step}"


class Anchor(StrEnum):
    """Where a window lies in an image. The libraries split an odd number of spare pixels in three ways."""

    CORNER = "at the top left"
    FLOOR = "centred, rounding down"
    TRUNCATED = "centred, rounding towards zero"
    EVEN = "centred, rounding to even"

    def start(self, length: Array, window: Array) -> Array:
        """Negative where the window is the larger."""
        if self is Anchor.CORNER:
            return known(0, length.dtype)
        half = (length - window) * 0.5
        if self is Anchor.FLOOR:
            return half.floor()
        return where(half < 0, half.ceil(), half.floor() if self is Anchor.TRUNCATED else half.round_even())


def _oriented(is_portrait: Array, *short_and_long: Array) -> Sides:
    short, long = short_and_long
    return where(is_portrait, long, short), where(is_portrait, short, long)


def scaled_length(
    length: Array, factor: float, rounded: Callable[[Array], Array] = Array.floor, dtype: str = "float64"
) -> Array:
    """An int64 length times a scale factor."""
    # A product of integers can be read back, which lets a doubling be a standard Resize at every size.
    return (
        length * int(factor) if factor % 1 == 0 else rounded(length.astype(dtype) * factor).astype(np.int64)
    )
