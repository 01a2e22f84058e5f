"""Picks, among a target's calls, the first with the source's taps, or else the nearest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from halfpixel.exporters.calls.target import Doubt, Op, Target
from halfpixel.exporters.calls.task import Axes, Task, sample_axes
from halfpixel.sampling.crops import EXAMPLE_BOX
from halfpixel.sampling.deviation import Deviation, deviation
from halfpixel.sampling.distance import amplification, error_budget
from halfpixel.sampling.offset_grids import OffsetGrid
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Nearest, method_of
from halfpixel.sampling.spec import Family, Role
from halfpixel.sampling.specs import ResizeSpec

_FLOAT32 = np.dtype(np.float32)
_CLIPS = "The source clips to 8 bits between its two passes, which shows beside sharp edges."
_OTHER_BOXES = (
    f"The two place their samples in a box differently. The figures are for the box {list(EXAMPLE_BOX)}."
)


@dataclass(frozen=True)
class Match:
    op: ImageOp[Any]
    # What the op computes, and the element type that it is given.
    spec: ResizeSpec
    dtype: np.dtype
    deviation: Deviation
    doubt: Doubt | None = None
    # Why it is not equivalent, other than by its taps.
    obstacle: str | None = None
    takes_boxes: bool = False

    @property
    def agrees(self) -> bool:
        return self.deviation.pixels == 0 and self.obstacle is None


@dataclass(frozen=True)
class _Candidate:
    """One setting, with a rule for each range of sizes."""

    ops: tuple[Op, ...]
    dtype: np.dtype

    def spec_at(self, axes: Axes) -> ResizeSpec:
        return next((op for op in self.ops if op.applies(*axes)), self.ops[0]).spec


def find_match(task: Task, target: Target) -> Match:
    if (crop := _box_crop(task, target)) is not None:
        return crop
    doubted, tried = [], []
    for candidate in _candidates(task, target):
        first = _deviation(task, candidate, task.samples[0])
        tried.append((candidate, first))
        if not first.pixels and not any(
            _deviation(task, candidate, axes).pixels for axes in task.samples[1:]
        ):
            match = _match(task, target, candidate)
            if match.agrees and match.doubt is None:
                return match
            doubted.append(match)
    if doubted:
        return min(
            doubted, key=lambda match: (not match.agrees, match.doubt is not None and match.doubt.is_serious)
        )
    # Unless a later call gains much, a plainer one serves better.
    means = [first.worse(_worst(task, candidate, task.samples[1:3])).mean for candidate, first in tried]
    return _match(
        task, target, tried[next(i for i, mean in enumerate(means) if mean <= min(means) * 1.05)][0]
    )


def holds_at_other_sizes(task: Task, match: Match) -> bool:
    """Whether a match at the model's sizes also holds over the sample of sizes."""
    candidate = _Candidate((replace(match.op, spec=match.spec),), match.dtype)
    samples = (
        axes
        for axes in sample_axes((None, None), (None, None))
        if task.located.op.applies(*axes) and match.op.applies(*axes)
    )
    return all(_deviation(task, candidate, axes).pixels == 0 for axes in samples)


def _match(task: Task, target: Target, candidate: _Candidate) -> Match:
    spec, worst, obstacle = (
        candidate.spec_at(task.samples[0]),
        _worst(task, candidate, task.samples),
        task.obstacle,
    )
    op = next(op for op in candidate.ops if op.spec is spec)
    if task.spec.passes and not spec.passes:
        gain = max(
            amplification(each.taps(axis))
            for each, axis in zip((spec.rows, spec.columns), task.samples[0], strict=True)
        )
        if (overshoot := (gain - 1) / 2 * gain) > error_budget(task.spec, task.dtype):
            worst, obstacle = replace(worst, largest=worst.largest + overshoot, pixels=1.0), _CLIPS
    if task.spec.picks_pixels and candidate.dtype != task.dtype and not np.can_cast(task.dtype, _FLOAT32):
        obstacle = f"{target.title} needs float32 here, which does not hold every {task.dtype.name}."
    doubt = None if op.op_type == "Slice" else target.doubt(task, op)
    return Match(op, spec, candidate.dtype, worst, doubt, obstacle)


def _box_crop(task: Task, target: Target) -> Match | None:
    source = task.located.op.spec
    if task.condition is None or source is None or not {Role.BOXES, Role.SIZE} <= set(source.roles):
        return None
    for dtype in (task.dtype, _FLOAT32):
        if (op := target.box_crop(task, dtype)) is not None:
            spec = op.spec.as_resize(EXAMPLE_BOX)
            worst = _worst(task, _Candidate((replace(op, spec=spec),), dtype), task.samples)
            return Match(
                op, spec, dtype, worst, None, None if op.spec == source else _OTHER_BOXES, takes_boxes=True
            )
    return None


def _candidates(task: Task, target: Target) -> Iterator[_Candidate]:
    """Plainest first: a slice, flags, then fitted numbers. But only factors can follow an open size."""
    yield from (_Candidate((op,), task.dtype) for op in _slices(task, target))
    kinds = [target.flags, target.forms]
    if None in task.size and None not in task.located.factors:
        kinds.reverse()
    for kind in kinds:
        found = [
            candidate
            for dtype in dict.fromkeys((task.dtype, _FLOAT32))
            for candidate in _grouped(kind(task, dtype), dtype)
            if _keeps_values(task, target, candidate.ops[0].spec, dtype)
            and (kind == target.flags or candidate.ops[0].spec.picks_pixels == task.spec.picks_pixels)
        ]
        yield from sorted(found, key=lambda candidate: _unlikeness(task.spec, candidate.ops[0].spec))


def _grouped(ops: Iterable[Op], dtype: np.dtype) -> Iterator[_Candidate]:
    groups: dict[str, list[Op]] = {}
    for op in ops:
        groups.setdefault(repr((op.op_type, op.settings)), []).append(op)
    return (_Candidate(tuple(group), dtype) for group in groups.values())


def _keeps_values(task: Task, target: Target, spec: ResizeSpec, dtype: np.dtype) -> bool:
    """Whether the op rounds to nothing coarser than the source's result, and no more often."""
    if spec.picks_pixels:
        return True
    result = spec.output_dtype(dtype)
    return result == _FLOAT32 or (
        target.interpolates_any_type
        and result == task.output_dtype
        and spec.requantization == task.spec.requantization
        and (task.spec.stores_first_pass or not spec.stores_first_pass)
        and (bool(task.spec.passes) or not spec.passes)
    )


def _unlikeness(source: ResizeSpec, other: ResizeSpec) -> tuple[bool, ...]:
    ours, theirs = method_of(source.rows), method_of(other.rows)
    return (
        type(ours) is not type(theirs),
        ours.grid.describe() != theirs.grid.describe(),
        ours.method() != theirs.method(),
    )


def _slices(task: Task, target: Target) -> Iterator[Op]:
    rows, columns, _ = next(task.fits())
    starts = [int(np.floor(line.start + 0.5)) for line in (rows, columns)]
    ends = [start + line.target for start, line in zip(starts, (rows, columns), strict=True)]
    is_inside = min(starts) >= 0 and ends[0] <= rows.source and ends[1] <= columns.source
    is_crop = task.located.family != Family.RESIZE or any(starts)
    if is_inside and is_crop and None not in task.size:
        spec = ResizeSpec(*(Nearest(OffsetGrid(1, -start), Rounding.FLOOR) for start in starts))  # type: ignore[arg-type]
        yield ImageOp(
            target.name, "Slice", {"axes": list(task.spec.spatial_axes), "starts": starts, "ends": ends}, spec
        )


def _deviation(task: Task, candidate: _Candidate, axes: Axes) -> Deviation:
    return deviation(task.spec, candidate.spec_at(axes), axes, error_budget(task.spec, task.dtype))


def _worst(task: Task, candidate: _Candidate, samples: Iterable[Axes]) -> Deviation:
    worst = Deviation()
    for axes in samples:
        worst = worst.worse(_deviation(task, candidate, axes))
    return worst
