"""Decides whether one of TFLite's two resizes keeps the promise for a source's, by comparing tap tables."""

from collections.abc import Sequence

import numpy as np

from halfpixel.dialects import tflite as dialect
from halfpixel.graph.equivalence import DRIFT_AT_UNKNOWN_SIZE
from halfpixel.sampling.distance import amplification, error_budget, weight_error
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.samplers import Linear, Nearest, Sampler
from halfpixel.sampling.specs import ResizeSpec

# What CAST makes float32 of, in every release of LiteRT.
_CASTABLE = ("float32", "uint8", "int8", "uint16", "int16", "int32", "int64")


def find_builtin(
    spec: ResizeSpec, axes: Sequence[Axis | None], dtype: np.dtype, exact: bool
) -> ImageOp[ResizeSpec] | str:
    """The builtin that will do whichever kernel set runs it, or why none will. An open axis is None."""
    picks = isinstance(spec.rows, Nearest)
    if exact and not picks:
        return "LiteRT's kernel sets each round in their own order"
    if dtype.name not in (dialect.DTYPES if picks else _CASTABLE):
        return f"TFLite has no such resize for {dtype.name}"
    op_type, stored = dialect.NEAREST if picks else dialect.BILINEAR, spec.output_dtype(dtype)
    budget, closest = error_budget(spec, dtype), np.inf
    candidates = [op for op in dialect.resizes(stored) if op.op_type == op_type]
    natural = spec.rows.grid.plain_alignment
    for candidate in sorted(candidates, key=lambda op: op.spec.rows.grid.plain_alignment is not natural):
        corners, centers = (
            bool(candidate.settings[flag]) for flag in ("align_corners", "half_pixel_centers")
        )
        kernel_sets = (
            dialect.resize_op(
                "", op_type, stored, align_corners=corners, half_pixel_centers=centers, exact=reference
            )
            for reference in (False, True)
        )
        error = max(_error(spec, op.spec.rows, axes) for op in kernel_sets)
        if error <= budget:
            return candidate
        closest = min(closest, error)
    if None in axes:
        return "its sizes are not known, and no builtin samples alike at every size"
    if picks:
        return "at these sizes the builtin takes another pixel somewhere, in one of LiteRT's kernel sets"
    return (
        f"the closest builtin can be off by {closest:.2g} of the input's range, where {budget:.2g} is allowed"
    )


def _error(spec: ResizeSpec, theirs: Sampler, axes: Sequence[Axis | None]) -> float:
    errors, gains = [], []
    for ours, axis in zip((spec.rows, spec.columns), axes, strict=True):
        if axis is None:
            errors.append(_error_at_any_size(ours, theirs))
            gains.append(1.0)
        else:
            taps = ours.taps(axis)
            errors.append(weight_error(taps, theirs.taps(axis), int(axis.source.numpy())))
            gains.append(max(amplification(taps), 1.0))
    # An error along one axis passes through the other's weights.
    return errors[0] * gains[1] + errors[1] * gains[0]


def _error_at_any_size(ours: Sampler, theirs: Sampler) -> float:
    if ours == theirs:
        return 0.0
    alike = isinstance(ours, Linear) and ours.grid.plain_alignment is theirs.grid.plain_alignment
    return DRIFT_AT_UNKNOWN_SIZE if alike else np.inf
