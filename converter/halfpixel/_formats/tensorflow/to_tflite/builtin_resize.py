"""Decides whether one of TFLite's two resizes keeps the promise for a source's, by comparing tap tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from halfpixel._dialects import tflite as dialect
from halfpixel._sampling.distance import error_budget, first_within
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.resize import ResizeSpec

# What CAST makes float32 of, in every release of LiteRT.
_CASTABLE = ("float32", "uint8", "int8", "uint16", "int16", "int32", "int64")


def find_builtin(
    spec: ResizeSpec, axes: Sequence[Axis], dtype: np.dtype, exact: bool
) -> ImageOp[ResizeSpec] | str:
    """The builtin that will do whichever kernel set runs it, or why none will."""
    picks = spec.picks_pixels
    if exact and not picks:
        return "LiteRT's kernel sets each round in their own order"
    if dtype.name not in (dialect.DTYPES if picks else _CASTABLE):
        return f"TFLite has no such resize for {dtype.name}"
    op_type, stored = dialect.NEAREST if picks else dialect.BILINEAR, spec.output_dtype(dtype)

    def kernel_sets(builtin: ImageOp[ResizeSpec]) -> list[ResizeSpec]:
        flags: dict[str, Any] = dict(builtin.settings)
        return [builtin.spec, dialect.resize_op("", op_type, stored, exact=True, **flags).spec]

    builtins = [op for op in dialect.resizes(stored) if op.op_type == op_type]
    builtins.sort(key=lambda op: op.spec.rows.grid.plain_alignment is not spec.rows.grid.plain_alignment)
    budget = error_budget(spec, dtype)
    found = first_within(spec, builtins, kernel_sets, axes, budget)
    if isinstance(found, ImageOp):
        return found
    if not all(axis.is_known for axis in axes):
        return "its sizes are not known, and no builtin samples alike at every size"
    if picks:
        return "at these sizes the builtin takes another pixel somewhere, in one of LiteRT's kernel sets"
    return (
        f"the closest builtin can be off by {found:.2g} of the input's range, where {budget:.2g} is allowed"
    )
