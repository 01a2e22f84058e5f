"""Resizes that keep 8 bits between their two passes.

Rounding the first pass moves a result by under one step, so it need not be followed. Clipping it must be.
"""

from dataclasses import replace

from halfpixel.sampling.grids import Alignment, RatioGrid
from halfpixel.sampling.samplers import Filtered
from halfpixel.sampling.specs import Arithmetic, ResizeSpec


def clips_first_pass(spec: ResizeSpec) -> bool:
    """Whether the first pass can overshoot and is then clipped, which no single Resize does."""
    return spec.stores_first_pass and isinstance(spec.rows, Filtered) and spec.rows.kernel.radius > 1


def one_pass(spec: ResizeSpec, axis: int) -> ResizeSpec:
    """The float32 pass along the rows (0) or the columns (1). The other axis must keep its length."""
    kept = replace(spec.rows, grid=RatioGrid(Alignment.CENTERS))
    rows, columns = (spec.rows, kept) if axis == 0 else (kept, spec.columns)
    return replace(spec, rows=rows, columns=columns, to_float32=True, stores_first_pass=False)


def both_passes(first: ResizeSpec, second: ResizeSpec) -> ResizeSpec:
    """The resize that `one_pass` took apart."""
    rows, columns = (second, first) if first.arithmetic is Arithmetic.HORIZONTAL_FIRST else (first, second)
    return replace(first, rows=rows.rows, columns=columns.columns, to_float32=False, stores_first_pass=True)
