"""Picks, among a target's calls, the first with the source's taps, or else the nearest."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from halfpixel._sampling.crops import EXAMPLE_BOX
from halfpixel._sampling.distance import Distance, error_budget, gain
from halfpixel._sampling.grids import OffsetGrid
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Nearest, method_of
from halfpixel._sampling.spec import Family, Role
from halfpixel._translate.source_resize import Axes, SourceResize, sample_axes
from halfpixel._translate.writer import CallWriter, Caveat, Op

_FLOAT32 = np.dtype(np.float32)
_ANY_SIZES = sample_axes((None, None), (None, None))
_CLIPS = "The source clips to 8 bits between its two passes, which shows beside sharp edges."
_OTHER_BOXES = (
    f"The two place their samples in a box differently. The figures are for the box {list(EXAMPLE_BOX)}."
)


@dataclass(frozen=True)
class ChosenCall:
    op: ImageOp[Any]
    # What the op computes, and the element type that it is given.
    spec: ResizeSpec
    dtype: np.dtype
    distance: Distance
    caveat: Caveat | None = None
    # Why it is not equivalent, other than by its taps.
    mismatch: str | None = None
    takes_boxes: bool = False

    @property
    def agrees(self) -> bool:
        return self.distance.pixels == 0 and self.mismatch is None

    @property
    def is_conditional(self) -> bool:
        return self.caveat is not None and self.caveat.is_condition


@dataclass(frozen=True)
class _CallSetting:
    """One setting, with a rule for each range of sizes."""

    ops: tuple[Op, ...]
    dtype: np.dtype

    def spec_at(self, axes: Axes) -> ResizeSpec:
        return next((op for op in self.ops if op.applies(*axes)), self.ops[0]).spec


def find_match(task: SourceResize, target: CallWriter) -> ChosenCall:
    if (crop := _box_crop(task, target)) is not None:
        return crop
    agreeing, tried = [], []
    for candidate in _candidates(task, target):
        distances = _distances(task, candidate, task.samples)
        tried.append((candidate, first := next(distances)))
        if not first.pixels and not any(each.pixels for each in distances):
            match = _match(task, target, candidate)
            if match.agrees and match.caveat is None:
                return match
            agreeing.append(match)
    if agreeing:
        return min(agreeing, key=lambda match: (not match.agrees, match.is_conditional))
    # Unless a later call gains much, a plainer one serves better.
    means = [_worst([first, *_distances(task, each, task.samples[1:3])]).mean for each, first in tried]
    return _match(
        task,
        target,
        tried[next(i for i, mean in enumerate(means) if mean <= min(means) * 1.05)][0],
    )


def holds_at_other_sizes(task: SourceResize, match: ChosenCall) -> bool:
    """Whether a match at the model's sizes also holds over the sample of sizes."""
    return not any(
        task.distance_to(match.spec, axes).pixels
        for axes in _ANY_SIZES
        if task.located.op.applies(*axes) and match.op.applies(*axes)
    )


def _match(task: SourceResize, target: CallWriter, candidate: _CallSetting) -> ChosenCall:
    spec, mismatch = candidate.spec_at(task.samples[0]), task.mismatch
    worst = _worst(_distances(task, candidate, task.samples))
    op = next(op for op in candidate.ops if op.spec is spec)
    if task.spec.clips_first_pass and not spec.clips_first_pass:
        lobes = max(map(gain, (spec.rows, spec.columns), task.samples[0]))
        if (overshoot := (lobes - 1) / 2 * lobes) > error_budget(task.spec, task.dtype):
            worst, mismatch = replace(worst, largest=worst.largest + overshoot, pixels=1.0), _CLIPS
    if task.spec.picks_pixels and candidate.dtype != task.dtype and not np.can_cast(task.dtype, _FLOAT32):
        mismatch = f"{target.title} needs float32 here, which does not hold every {task.dtype.name}."
    caveat = None if op.op_type == "Slice" else target.caveat(task, op)
    return ChosenCall(op, spec, candidate.dtype, worst, caveat, mismatch)


def _box_crop(task: SourceResize, target: CallWriter) -> ChosenCall | None:
    source = task.located.op.spec
    if task.condition is None or source is None or not {Role.BOXES, Role.SIZE} <= set(source.roles):
        return None
    for dtype in (task.dtype, _FLOAT32):
        if (op := target.box_crop(task, dtype)) is not None:
            spec = op.spec.as_resize(EXAMPLE_BOX)
            worst = _worst(task.distance_to(spec, axes) for axes in task.samples)
            return ChosenCall(
                op, spec, dtype, worst, None, None if op.spec == source else _OTHER_BOXES, takes_boxes=True
            )
    return None


def _candidates(task: SourceResize, target: CallWriter) -> Iterator[_CallSetting]:
    """Plainest first: a slice, flags, then fitted numbers. But only factors can follow a dynamic size."""
    yield from (_CallSetting((op,), task.dtype) for op in _slices(task, target))
    kinds = [target.plain_ops, target.fitted_ops]
    if None in task.size and None not in task.located.factors:
        kinds.reverse()
    for kind in kinds:
        found = [
            candidate
            for dtype in dict.fromkeys((task.dtype, _FLOAT32))
            for candidate in _grouped(kind(task, dtype), dtype)
            if _keeps_values(task, target, candidate.ops[0].spec, dtype)
            and (kind == target.plain_ops or candidate.ops[0].spec.picks_pixels == task.spec.picks_pixels)
        ]
        yield from sorted(found, key=lambda candidate: _unlikeness(task.spec, candidate.ops[0].spec))


def _grouped(ops: Iterable[Op], dtype: np.dtype) -> Iterator[_CallSetting]:
    groups: dict[str, list[Op]] = {}
    for op in ops:
        groups.setdefault(repr((op.op_type, op.settings)), []).append(op)
    return (_CallSetting(tuple(group), dtype) for group in groups.values())


def _keeps_values(task: SourceResize, target: CallWriter, spec: ResizeSpec, dtype: np.dtype) -> bool:
    """Whether the op rounds to nothing coarser than the source's result, and no more often."""
    if spec.picks_pixels:
        return True
    result = spec.output_dtype(dtype)
    return result == _FLOAT32 or (
        target.interpolates_any_type
        and result == task.output_dtype
        and spec.requantization == task.spec.requantization
        and (task.spec.stores_first_pass or not spec.stores_first_pass)
        and (task.spec.clips_first_pass or not spec.clips_first_pass)
    )


def _unlikeness(source: ResizeSpec, other: ResizeSpec) -> tuple[bool, ...]:
    ours, theirs = method_of(source.rows), method_of(other.rows)
    is_shifted = ours.grid.gap(theirs.grid, _ANY_SIZES[0][0]) > 1e-3
    return type(ours) is not type(theirs), is_shifted, ours.method() != theirs.method()


def _slices(task: SourceResize, target: CallWriter) -> Iterator[Op]:
    rows, columns, _ = next(task.fitted_lines())
    starts = [int(np.floor(line.start + 0.5)) for line in (rows, columns)]
    ends = [start + line.target for start, line in zip(starts, (rows, columns), strict=True)]
    is_inside = min(starts) >= 0 and ends[0] <= rows.source and ends[1] <= columns.source
    is_crop = task.located.family != Family.RESIZE or any(starts)
    if is_inside and is_crop and None not in task.size:
        spec = ResizeSpec(*(Nearest(OffsetGrid(1, -start), Rounding.FLOOR) for start in starts))  # type: ignore[arg-type]
        yield ImageOp(
            target.name, "Slice", {"axes": list(task.spec.spatial_axes), "starts": starts, "ends": ends}, spec
        )


def _distances(task: SourceResize, candidate: _CallSetting, samples: Iterable[Axes]) -> Iterator[Distance]:
    return (task.distance_to(candidate.spec_at(axes), axes) for axes in samples)


def _worst(distances: Iterable[Distance]) -> Distance:
    return Distance(*map(max, zip(*map(astuple, distances), strict=True)))
