"""Decides whether a standard Resize keeps the promise for a source's resize, by comparing tap tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from halfpixel.dialects.onnx import COORDINATE_MODES, NEAREST_MODES, REGION_MODE, Reading, ResizeAttributes
from halfpixel.sampling.distance import amplification, border_weights, error_budget, weight_error
from halfpixel.sampling.grids import Alignment, Axis
from halfpixel.sampling.samplers import Edge, Linear, Nearest, Sampler, Taps
from halfpixel.sampling.specs import ResizeSpec

# Two float32 units at a position of 2048: how far two orders of evaluation put a linear sample apart.
DRIFT_AT_UNKNOWN_SIZE = 2.0**-12
# With a power-of-two factor no position is rounded, so one length stands for all.
_PROBE_LENGTH = 5


def find_resize(
    spec: ResizeSpec, axes: Sequence[Axis], dtype: np.dtype, factors: Sequence[int | None] = (None, None)
) -> ResizeAttributes | str:
    """The Resize to emit, or why none will do.

    `factors` gives, for an axis of open length, the whole factor by which it is known to grow.
    """
    sides = [
        _Side(index, sampler, axis, factor)
        for index, (sampler, axis, factor) in enumerate(
            zip((spec.rows, spec.columns), axes, factors, strict=True)
        )
    ]
    budget = error_budget(spec, dtype)
    # An error along one axis passes through the other's weights.
    gains = [1.0 if side.taps is None else max(amplification(side.taps), 1.0) for side in reversed(sides)]
    closest = np.inf
    for candidate in _candidates(spec, sides):
        error = 0.0
        for reading in Reading:
            error = max(
                error,
                sum(gain * side.error(candidate, reading) for gain, side in zip(gains, sides, strict=True)),
            )
            if error > budget:
                break
        if error <= budget:
            return candidate
        closest = min(closest, error)
    if any(side.taps is None for side in sides):
        return "its sizes are not known, and no Resize samples alike at every size"
    if spec.picks_pixels:
        return (
            "at these sizes every Resize takes another pixel somewhere, in onnxruntime or by ONNX's formula"
        )
    return (
        f"the closest Resize can be off by {closest:.2g} of the input's range, where {budget:.2g} is allowed"
    )


class _Side:
    """The source's taps along one axis, to hold candidates against."""

    def __init__(self, index: int, sampler: Sampler, axis: Axis, factor: int | None) -> None:
        alignment = sampler.grid.plain_alignment
        periodic = alignment is not None and not alignment.spans_corners and isinstance(sampler, Nearest)
        self.is_probe = not axis.is_known and periodic and factor is not None and factor.bit_count() == 1
        self.index, self.sampler = index, sampler
        self.axis = Axis.of(_PROBE_LENGTH, _PROBE_LENGTH * factor) if self.is_probe and factor else axis
        self.taps: Taps | None = sampler.taps(self.axis) if self.axis.is_known else None

    def error(self, candidate: ResizeAttributes, reading: Reading) -> float:
        theirs = candidate.sampler(self.index, reading)
        if self.taps is None:
            alike = (
                isinstance(self.sampler, Linear)
                and isinstance(theirs, Linear)
                and self.sampler.edge is Edge.CLAMP
                and self.sampler.grid.plain_alignment is theirs.grid.plain_alignment
            )
            return DRIFT_AT_UNKNOWN_SIZE if alike else np.inf
        if self.is_probe and theirs.grid.plain_alignment not in (Alignment.ORIGIN, Alignment.CENTERS):
            return np.inf
        length = int(self.axis.source.numpy())
        error = weight_error(self.taps, theirs.taps(self.axis), length)
        # The border value may lie anywhere, so no share of the input's range bounds its misplaced weight.
        return np.inf if error > 0 and self._border_differs(theirs) else error

    def region(self) -> tuple[float, float] | None:
        """The `roi` whose first and last samples are the source's."""
        if self.taps is None or self.is_probe:
            return None
        ends = self.sampler.grid.positions(self.axis).numpy()[[0, -1]].astype(np.float64)
        start, end = (ends / max(int(self.axis.source.numpy()) - 1, 1)).astype(np.float32).tolist()
        return (start, end) if np.isfinite([start, end]).all() else None

    def _border_differs(self, theirs: Sampler) -> bool:
        assert self.taps is not None
        length = int(self.axis.source.numpy())
        ours, other = [
            border_weights(taps, length).sum(axis=1) for taps in (self.taps, theirs.taps(self.axis))
        ]
        return not np.allclose(ours, other, rtol=0, atol=1e-6)


def _candidates(spec: ResizeSpec, sides: Sequence[_Side]) -> Iterator[ResizeAttributes]:
    """The plainest first, and among equals the one that reads like the source."""
    natural = spec.rows.grid.plain_alignment
    modes = sorted(COORDINATE_MODES, key=lambda mode: COORDINATE_MODES[mode] is not natural)
    methods = _methods(spec)
    for method in methods:
        for mode in ["half_pixel"] if method.antialias else modes:
            yield replace(method, coordinate_transformation_mode=mode)
    rows, columns = (side.region() for side in sides)
    # A grid that follows from the lengths alone gains nothing from a region but a less portable node.
    if natural is None and rows is not None and columns is not None:
        fill = (spec.border_value - spec.requantization.input_zero_point) * spec.requantization.input_scale
        for method in methods:
            if not method.antialias:
                yield replace(
                    method,
                    coordinate_transformation_mode=REGION_MODE,
                    region=(rows, columns),
                    extrapolation_value=fill,
                )


def _methods(spec: ResizeSpec) -> list[ResizeAttributes]:
    source = spec.rows
    rounding = getattr(source, "rounding", None)
    nearest = [
        ResizeAttributes("nearest", "", nearest_mode=mode)
        for mode in sorted(NEAREST_MODES, key=lambda mode: NEAREST_MODES[mode] is not rounding)
    ]
    if spec.picks_pixels:
        return nearest
    linear = ResizeAttributes("linear", "")
    if isinstance(source, Linear):
        return [linear]
    cubics = [
        ResizeAttributes("cubic", "", cubic_coeff_a=a, exclude_outside=exclude)
        for a, exclude in ((-0.5, 1), (-0.75, 0), (-0.5, 0), (-0.75, 1))
    ]
    antialiased = [replace(method, antialias=1) for method in (replace(linear, exclude_outside=1), *cubics)]
    return [linear, *cubics, *antialiased, *nearest[:1]]
