"""A whole resize: a sampler for each axis, and what happens to the values."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import numpy.typing as npt

from halfpixel.sampling.arrays import Array
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Nearest, Sampler, method_of

AXIS_NAMES = ("rows", "columns")


class Arithmetic(StrEnum):
    """The order in which taps are combined. It moves only the last bits. docs/ops.md has the formulas."""

    # For Linear:
    LERP = "lerp"
    BLEND = "blend"
    CORNERS = "corners"
    FUSED_CORNERS = "fused_corners"
    FIXED_POINT = "fixed_point"
    # For the samplers with more taps:
    VERTICAL_FIRST = "vertical"
    HORIZONTAL_FIRST = "horizontal"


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

    def real(self, stored: Array) -> Array:
        return (stored.astype(np.float32) - self.input_zero_point) * self.input_scale

    def stored(self, real: Array, rounding: Rounding, dtype: npt.DTypeLike) -> Array:
        limits = np.iinfo(np.dtype(dtype).name)
        # Rounded to float32, the top of a wide integer type lies just past it.
        top = np.float32(limits.max)
        top = np.nextafter(top, np.float32(0)) if int(top) > limits.max else top
        whole = rounding.apply(real / self.output_scale) + self.output_zero_point
        return whole.clip(limits.min, float(top)).astype(dtype)


@dataclass(frozen=True)
class ResizeSpec:
    """A resize of the two spatial axes of a rank-4 tensor. Both samplers are of one class."""

    rows: Sampler
    columns: Sampler
    arithmetic: Arithmetic = Arithmetic.LERP
    channels_first: bool = False
    # Interpolated results are float32, whatever the input, instead of the input's type.
    to_float32: bool = False
    # How an interpolated or requantized value gets back to an integer type, or to float16.
    rounding: Rounding = Rounding.HALF_EVEN
    requantization: Requantization = Requantization()
    # A stored value, before any dequantization.
    border_value: float = 0.0
    # The first of two passes is rounded and clipped to the image's integer type: see passes.py.
    stores_first_pass: bool = False

    @classmethod
    def of(cls, sampler: Sampler, **fields: Any) -> "ResizeSpec":
        return cls(sampler, sampler, **fields)

    @property
    def spatial_axes(self) -> tuple[int, int]:
        return (2, 3) if self.channels_first else (1, 2)

    @property
    def picks_pixels(self) -> bool:
        """Whether each output is one input pixel, or the border."""
        return isinstance(method_of(self.rows), Nearest)

    def output_dtype(self, input_dtype: npt.DTypeLike) -> np.dtype:
        return np.dtype(np.float32 if self.to_float32 else input_dtype)

    def describe(self) -> str:
        rows, columns = self.rows.describe(), self.columns.describe()
        return rows if rows == columns else f"rows: {rows}. Columns: {columns}"
