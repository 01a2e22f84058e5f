"""How a resize combines its taps and stores the sum. It moves only the last bits: see docs/ops.md."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import numpy.typing as npt

from halfpixel._sampling.arrays import Array, fused_multiply_add
from halfpixel._sampling.rounding import Rounding


class Bilinear(StrEnum):
    """One float32 formula over the four corners."""

    LERP = "lerp"
    BLEND = "blend"
    CORNERS = "corners"
    FUSED_CORNERS = "fused_corners"

    def blend(self, a00: Array, a01: Array, a10: Array, a11: Array, fy: Array, fx: Array) -> Array:
        match self:
            case Bilinear.LERP:
                top, bottom = a00 + (a01 - a00) * fx, a10 + (a11 - a10) * fx
                return top + (bottom - top) * fy
            case Bilinear.BLEND:
                top, bottom = fx * a01 + (1 - fx) * a00, fx * a11 + (1 - fx) * a10
                return fy * bottom + (1 - fy) * top
            case Bilinear.CORNERS:
                return a00 * (1 - fy) * (1 - fx) + a10 * fy * (1 - fx) + a01 * (1 - fy) * fx + a11 * fy * fx
        total = a01 * (fx * (1 - fy))
        for corner, weight in ((a00, (1 - fx) * (1 - fy)), (a10, (1 - fx) * fy), (a11, fx * fy)):
            total = fused_multiply_add(corner, weight, total)
        return total


@dataclass(frozen=True)
class FixedPoint:
    """Integer weights with `bits` fractional bits, whose products are summed without rounding."""

    bits: int

    def blend(self, *corners_and_fractions: Array) -> Array:
        # 16 bits of value and twice 10 of weight fit float64, so this sum is the integer one.
        return Bilinear.CORNERS.blend(*(part.astype(np.float64) for part in corners_and_fractions))


@dataclass(frozen=True)
class Separable:
    """A float32 pass along each axis in turn."""

    vertical_first: bool = False
    # The first pass is rounded and clipped to the image's integer type.
    stores_first_pass: bool = False

    @property
    def order(self) -> tuple[int, int]:
        """0 is the pass that changes the number of rows, and 1 that of columns."""
        return (0, 1) if self.vertical_first else (1, 0)


Arithmetic = Bilinear | FixedPoint | Separable


@dataclass(frozen=True)
class Requantization:
    """Integers stand for (q - zero_point) * scale, on the way in and on the way out."""

    input_scale: float = 1.0
    input_zero_point: int = 0
    output_scale: float = 1.0
    output_zero_point: int = 0

    @property
    def changes_values(self) -> bool:
        return (self.input_scale, self.input_zero_point) != (self.output_scale, self.output_zero_point)

    def dequantize(self, quantized: Array) -> Array:
        return (quantized.astype(np.float32) - self.input_zero_point) * self.input_scale

    def quantize(self, real: Array, rounding: Rounding, dtype: npt.DTypeLike) -> Array:
        limits = np.iinfo(np.dtype(dtype).name)
        # Rounded to float32, the top of a wide integer type lies just past it.
        top = np.float32(limits.max)
        top = np.nextafter(top, np.float32(0)) if int(top) > limits.max else top
        whole = rounding.apply(real / self.output_scale) + self.output_zero_point
        return whole.clip(limits.min, float(top)).astype(dtype)
