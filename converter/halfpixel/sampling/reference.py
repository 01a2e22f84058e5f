"""A resize in NumPy, with the roundings of each arithmetic: what our ops compute, readably."""

from collections.abc import Callable

import numpy as np

from halfpixel.sampling.arrays import Array, fused_multiply_add, known
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Linear, Nearest, Taps
from halfpixel.sampling.specs import Arithmetic, ResizeSpec


def resize(image: np.ndarray, spec: ResizeSpec, size: tuple[int, int]) -> np.ndarray:
    """Resize a rank-4 image, in the spec's layout, to `size` (height, width)."""
    pixels = image.transpose(0, 2, 3, 1) if spec.channels_first else image
    rows, columns = Axis.of(pixels.shape[1], size[0]), Axis.of(pixels.shape[2], size[1])
    with np.errstate(all="ignore"):
        result = _resize_channels_last(pixels, spec, rows, columns)
    return np.ascontiguousarray(result.transpose(0, 3, 1, 2) if spec.channels_first else result)


def _resize_channels_last(pixels: np.ndarray, spec: ResizeSpec, rows: Axis, columns: Axis) -> np.ndarray:
    dtype, scales = spec.output_dtype(pixels.dtype), spec.requantization
    if isinstance(spec.rows, Nearest) and isinstance(spec.columns, Nearest):
        picked = pixels[:, spec.rows.indices(rows).numpy()][:, :, spec.columns.indices(columns).numpy()]
        return (
            _stored(scales.real(known(picked)), spec, dtype)
            if scales.changes_values
            else picked.astype(dtype)
        )
    # With one more row and column at the end, the indices -1 and n both read the border.
    padded = np.pad(
        pixels.astype(np.float32), [(0, 0), (0, 1), (0, 1), (0, 0)], constant_values=spec.border_value
    )
    real = scales.real(known(padded)).numpy()
    if isinstance(spec.rows, Linear) and isinstance(spec.columns, Linear):
        result = _bilinear(real, spec.rows.pairs(rows), spec.columns.pairs(columns), spec.arithmetic)
    else:
        result = _separable(real, spec.rows.taps(rows), spec.columns.taps(columns), spec.arithmetic)
    return _stored(result, spec, dtype)


def _bilinear(
    real: np.ndarray, rows: tuple[Array, Array], columns: tuple[Array, Array], arithmetic: Arithmetic
) -> Array:
    corners = [known(real[:, y][:, :, x]) for y in rows[0].numpy().T for x in columns[0].numpy().T]
    return _BILINEAR[arithmetic](*corners, rows[1].column().column(), columns[1].column())


def _lerp(a00: Array, a01: Array, a10: Array, a11: Array, fy: Array, fx: Array) -> Array:
    top, bottom = a00 + (a01 - a00) * fx, a10 + (a11 - a10) * fx
    return top + (bottom - top) * fy


def _blend(a00: Array, a01: Array, a10: Array, a11: Array, fy: Array, fx: Array) -> Array:
    top, bottom = fx * a01 + (1 - fx) * a00, fx * a11 + (1 - fx) * a10
    return fy * bottom + (1 - fy) * top


def _corners(a00: Array, a01: Array, a10: Array, a11: Array, fy: Array, fx: Array) -> Array:
    return a00 * (1 - fy) * (1 - fx) + a10 * fy * (1 - fx) + a01 * (1 - fy) * fx + a11 * fy * fx


def _fused_corners(a00: Array, a01: Array, a10: Array, a11: Array, fy: Array, fx: Array) -> Array:
    total = a01 * (fx * (1 - fy))
    for corner, weight in ((a00, (1 - fx) * (1 - fy)), (a10, (1 - fx) * fy), (a11, fx * fy)):
        total = fused_multiply_add(corner, weight, total)
    return total


def _fixed_point(*corners_and_fractions: Array) -> Array:
    # 16 bits of value and twice 10 of weight fit float64, so this sum is the integer one.
    return _corners(*(part.astype(np.float64) for part in corners_and_fractions))


_BILINEAR: dict[Arithmetic, Callable[..., Array]] = {
    Arithmetic.LERP: _lerp,
    Arithmetic.BLEND: _blend,
    Arithmetic.CORNERS: _corners,
    Arithmetic.FUSED_CORNERS: _fused_corners,
    Arithmetic.FIXED_POINT: _fixed_point,
}


def _separable(real: np.ndarray, rows: Taps, columns: Taps, arithmetic: Arithmetic) -> Array:
    passes = [(rows, 1), (columns, 2)]
    for taps, axis in passes[::-1] if arithmetic is Arithmetic.HORIZONTAL_FIRST else passes:
        lines = np.moveaxis(real, axis, -1)
        total = np.zeros((*lines.shape[:-1], len(taps.indices.numpy())), np.float32)
        for indices, weights in zip(taps.indices.numpy().T, taps.weights.numpy().T, strict=True):
            total += np.where(weights != 0, lines[..., indices] * weights, np.float32(0))
        real = np.moveaxis(total, -1, axis)
    return known(real) * rows.gain_with(columns)


def _stored(real: Array, spec: ResizeSpec, dtype: np.dtype) -> np.ndarray:
    if dtype.kind in "iu":
        return spec.requantization.stored(real, spec.rounding, dtype).numpy()
    values = real.numpy()
    if dtype == np.float16 and spec.rounding is Rounding.HALF_AWAY:
        # Far less than a float32 unit, so that only a tie moves.
        values = values.astype(np.float64) * (1 + 2.0**-40)
    return values.astype(dtype)
