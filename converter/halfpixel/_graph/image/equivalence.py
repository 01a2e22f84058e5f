"""Decides whether a standard Resize keeps the promise for a source's resize, by comparing tap tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from halfpixel._dialects import onnx
from halfpixel._dialects.onnx import COORDINATE_MODES, STANDARD_READINGS, ResizeAttributes
from halfpixel._dialects.onnx.runtimes import Runtime
from halfpixel._limits import MAX_STORED_TABLE_DIM
from halfpixel._sampling.distance import error_budget, first_within
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.samplers import Linear, Nearest, Sampler
from halfpixel._sampling.volumes import VolumeSpec

# With a power-of-two factor no position is rounded, so one length stands for all.
_ANY_LENGTH = 5


def find_resize(
    spec: ResizeSpec,
    axes: Sequence[Axis],
    dtype: np.dtype,
    factors: Sequence[int | None] = (None, None),
    runtimes: Sequence[Runtime] = (),
) -> ResizeAttributes | str:
    """The Resize to emit, or why none will do.

    `factors` gives, for an axis of dynamic length, the whole factor by which it is known to grow. The
    Resize must be right in `runtimes` too.
    """

    def readings(choice: ResizeAttributes) -> Iterator[ResizeSpec]:
        for reading in (*STANDARD_READINGS, *(each.reading for each in runtimes)):
            yield replace(spec, rows=choice.sampler(0, reading), columns=choice.sampler(1, reading))

    compared = list(map(_compared_axis, (spec.rows, spec.columns), axes, factors))
    budget = error_budget(spec, dtype)
    choices = (
        x for x in _choices(spec, axes) if not any(each.fault("Resize", x.stated()) for each in runtimes)
    )
    found = first_within(spec, choices, readings, compared, budget)
    if isinstance(found, ResizeAttributes):
        return found
    if not all(axis.is_known for axis in compared):
        return "its sizes are not known, and no Resize samples alike at every size"
    others = "".join(f", in {each.words}" for each in runtimes)
    if spec.picks_pixels:
        places = f"in onnxruntime{others} or by ONNX's formula"
        return f"at these sizes every Resize takes another pixel somewhere, {places}"
    where = f" in {' or '.join(each.words for each in runtimes)}" * bool(runtimes)
    error = f"{found:.2g} of the input's range{where}"
    return f"the closest Resize can be off by {error}, where {budget:.2g} is allowed"


def find_volume_resize(
    spec: VolumeSpec, axes: Sequence[Axis], dtype: np.dtype, runtimes: Sequence[Runtime] = ()
) -> ResizeAttributes | str:
    """One Resize must serve the slices and the depth. onnxruntime's has no filter for three axes."""
    if any(axis.source.is_known and axis.source.numpy() > MAX_STORED_TABLE_DIM for axis in axes):
        return "its dimensions are too long to compare tap by tap"
    if flat := [each.words for each in runtimes if not each.resizes_any_axes]:
        return f"{flat[0]} has no Resize of three axes"
    across = find_resize(spec.slices, axes[1:], dtype, runtimes=runtimes)
    along = find_resize(
        replace(spec.slices, rows=spec.depth, columns=spec.depth), [axes[0]] * 2, dtype, runtimes=runtimes
    )
    if isinstance(across, str) or isinstance(along, str):
        return across if isinstance(across, str) else along
    is_plain = across.mode != "cubic" and not across.antialias and across.region is None
    return across if across == along and is_plain else "no one Resize samples all three axes alike"


def _compared_axis(sampler: Sampler, axis: Axis, factor: int | None) -> Axis:
    alignment = sampler.grid.plain_alignment
    is_periodic = isinstance(sampler, Nearest) and alignment is not None and not alignment.spans_corners
    if axis.is_known or not is_periodic or factor is None or factor.bit_count() != 1:
        return axis
    return Axis.of(_ANY_LENGTH, length) if (length := _ANY_LENGTH * factor) <= MAX_STORED_TABLE_DIM else axis


def _choices(spec: ResizeSpec, axes: Sequence[Axis]) -> Iterator[ResizeAttributes]:
    """The plainest first, and among equals the one that reads like the source."""
    natural, is_static = spec.rows.grid.plain_alignment, all(axis.is_known for axis in axes)
    modes = sorted(COORDINATE_MODES, key=lambda mode: COORDINATE_MODES[mode] is not natural)
    if spec.picks_pixels and not is_static:
        # With aligned corners, no length stands for another.
        modes.remove("align_corners")
    methods = _methods(spec.rows)
    for method in methods:
        for mode in ["half_pixel"] if method.antialias else modes:
            yield replace(method, coordinate_transformation_mode=mode)
    # A grid that follows from the lengths alone gains nothing from a region but a less portable node.
    if natural is None and is_static:
        region = _region(spec.rows, axes[0]), _region(spec.columns, axes[1])
        fill = (spec.border_value - spec.requantization.input_zero_point) * spec.requantization.input_scale
        for method in methods if np.isfinite(region).all() else ():
            if not method.antialias:
                yield replace(
                    method,
                    coordinate_transformation_mode=onnx.REGION_MODE,
                    region=region,
                    extrapolation_value=fill,
                )


def _methods(source: Sampler) -> list[ResizeAttributes]:
    listed = [
        each for each in onnx.attribute_choices() if each.coordinate_transformation_mode == "half_pixel"
    ]
    nearest = [each for each in listed if each.mode == "nearest"]
    if isinstance(source, Nearest):
        nearest.sort(key=lambda each: onnx.NEAREST_MODES[str(each.nearest_mode)] is not source.rounding)
    if source.picks_pixels:
        return nearest
    # Antialiased linear is written only with exclude_outside, as the frameworks have it.
    others = [each for each in listed if each.mode == "linear" and each.exclude_outside != 0]
    cubics = [each for each in listed if each.mode == "cubic"]
    others += sorted(cubics, key=lambda each: (each.cubic_coeff_a, each.exclude_outside) != (-0.5, 1))
    others.sort(key=lambda each: bool(each.antialias))
    return others[:1] if isinstance(source, Linear) else [*others, nearest[0]]


def _region(sampler: Sampler, axis: Axis) -> onnx.Region:
    """The `roi` whose first and last samples are the source's."""
    ends = sampler.grid.positions(axis).numpy()[[0, -1]].astype(np.float64)
    start, end = (ends / max(int(axis.source.numpy()) - 1, 1)).astype(np.float32).tolist()
    return start, end
