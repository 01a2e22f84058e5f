"""Judges a model's outputs by its source's, on the same inputs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.noise import nudged
from halfpixel._runtime.runner import Arrays, Runner, SourceInfo
from halfpixel._verify import judging
from halfpixel._verify.detections import aligned
from halfpixel._verify.judging import Measure
from halfpixel._verify.results import OutputCheck, Verdict
from halfpixel.errors import RunError

# What an input's own float rounding, or a faithful resize, may move it by, as a share of its range.
_FLOAT_NUDGE = 1e-5
_NUDGES = 6
# The outputs for each trial.
Run = Sequence[Arrays]


@dataclass(frozen=True)
class Trial:
    feed: Arrays
    expected: Arrays


def neighbours(
    source: SourceInfo, variant: str, feeds: Sequence[Arrays]
) -> Iterator[tuple[str, Sequence[Arrays]]]:
    """The runs that make up a source's spread: its other kernel sets, and inputs one rounding step away."""
    share = judging.EIGHT_BIT_STEP if any(each.rounded for each in source.lineages) else _FLOAT_NUDGE
    # The quick ones first: the last kernel set is the slow reference.
    others = [(other, feeds) for other in source.variants if other != variant]
    yield from others[:1]
    for seed in range(_NUDGES):
        yield variant, [[nudged(array, share, seed) for array in feed] for feed in feeds]
    yield from others[1:]


def in_order_of(lineages: Sequence[Lineage], actual: Arrays, expected: Arrays) -> list[np.ndarray]:
    """`actual`, with its detections in the order of those in `expected`."""
    listed = [index for index, lineage in enumerate(lineages) if lineage.unordered]
    moved = dict(
        zip(listed, aligned([actual[i] for i in listed], [expected[i] for i in listed]), strict=True)
    )
    return [moved.get(index, array) for index, array in enumerate(actual)]


@dataclass
class Comparison:
    """`trials` hold what `variant` gave. With no runner they are recordings, and have no spread."""

    runner: Runner | None
    source: SourceInfo
    variant: str
    trials: Sequence[Trial]
    _runs: list[Run] = field(init=False)
    # The outputs that are judged by the source's spread, since the model missed their strict bound.
    lenient: set[int] = field(init=False)

    def __post_init__(self) -> None:
        self._runs, self.lenient = [[trial.expected for trial in self.trials]], set()
        self._others = self._other_runs()

    def judge(self, actual: Run, exact: bool = False) -> list[OutputCheck]:
        actual = self._ordered(actual)
        return [
            OutputCheck(
                name,
                Verdict.MATCH if measure.passed else Verdict.DIFFER,
                measure.finding,
                measure.error,
                measure.tolerance,
                (self.trials[0].expected[index], actual[0][index]),
                smallest_fault=measure.smallest_fault,
                signal_to_noise=measure.signal_to_noise,
            )
            for index, (name, measure) in enumerate(
                zip(self.source.output_names, self.measures(actual, exact), strict=True)
            )
        ]

    def measures(self, actual: Run, exact: bool) -> list[Measure]:
        """The source runs again only if it must."""
        measures = [self.strictly(index, actual, exact) for index in range(len(self.source.lineages))]
        failing = [
            index
            for index, lineage in enumerate(self.source.lineages)
            if not (measures[index].passed or lineage.only_image_ops) and self._alike(index, actual)
        ]
        self.lenient.update(failing)
        while failing:
            for index in failing:
                measure, lineage = self._leniently(index, actual), self.source.lineages[index]
                if measure.passed or lineage.rounded or lineage.labels:
                    measures[index] = measure
            failing = [index for index in failing if not measures[index].passed]
            if not failing or (other := next(self._others, None)) is None:
                break
            self._runs.append(other)
        return measures

    def passes(self, actual: Run) -> bool:
        """By the bounds that the model has been held to."""
        actual = self._ordered(actual)
        return all(
            self.strictly(index, actual, False).passed
            or (
                index in self.lenient and self._alike(index, actual) and self._leniently(index, actual).passed
            )
            for index in range(len(self.source.lineages))
        )

    def tells_trials_apart(self, actual: Run) -> bool:
        """Whether the first trial's outputs would fail for another, by their values and not their shapes."""
        shapes = [array.shape for array in actual[0]]
        alike = [[array.shape for array in outputs] == shapes for outputs in actual]
        return not self.passes(
            [actual[0] if is_alike else own for is_alike, own in zip(alike, actual, strict=True)]
        )

    def _ordered(self, run: Run) -> Run:
        return [
            in_order_of(self.source.lineages, outputs, trial.expected)
            for outputs, trial in zip(run, self.trials, strict=True)
        ]

    def strictly(self, index: int, actual: Run, exact: bool) -> Measure:
        """The worst trial, value by value."""
        lineage, measures = self.source.lineages[index], []
        for trial, ours in zip(self.trials, actual, strict=True):
            expected = trial.expected[index]
            if fault := judging.mismatch(ours[index], expected):
                return Measure(np.inf, 0, fault)
            if lineage.only_image_ops:
                images = [array for array in trial.feed if array.ndim > 2]
                tolerance = judging.promised_tolerance(lineage, images, expected, exact)
            else:
                tolerance = judging.network_tolerance(lineage, expected)
            measures.append(judging.largest_error(ours[index], expected, tolerance))
        return max(measures, key=lambda measure: (not measure.passed, measure.error))

    def _leniently(self, index: int, actual: Run) -> Measure:
        ours, *theirs = (
            [outputs[index] for outputs in run] for run in (actual, *self._runs) if self._alike(index, run)
        )
        return judging.within_spread(self.source.lineages[index], ours, theirs)

    def _alike(self, index: int, run: Run) -> bool:
        return not any(
            judging.mismatch(outputs[index], trial.expected[index])
            for outputs, trial in zip(run, self.trials, strict=True)
        )

    def _other_runs(self) -> Iterator[Run]:
        for variant, feeds in neighbours(self.source, self.variant, [trial.feed for trial in self.trials]):
            with suppress(RunError):
                if self.runner:
                    yield self._ordered([self.runner.run(feed, variant) for feed in feeds])
