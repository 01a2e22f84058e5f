"""Runs a source and a model on the same inputs, and judges each output."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.runner import Arrays, Runner, SourceInfo
from halfpixel._verify import judging
from halfpixel._verify.judging import Measure
from halfpixel._verify.results import OutputCheck, Verdict
from halfpixel._verify.samples import nudged
from halfpixel.errors import RunError

# What an input's own float rounding, or a faithful resize, may move it by, as a share of its range.
_FLOAT_NUDGE = 1e-5
_NUDGES = 3


@dataclass(frozen=True)
class Trial:
    feed: Arrays
    expected: Arrays


@dataclass(frozen=True)
class Comparison:
    """`trials` hold what `variant` gave. With no runner they are recordings, and have no spread."""

    runner: Runner | None
    source: SourceInfo
    variant: str
    trials: Sequence[Trial]
    exact: bool

    def judge(self, actual: Sequence[Arrays]) -> list[OutputCheck]:
        """`actual` has the model's outputs for each trial. The source runs again only if it must."""
        runs: list[Sequence[Arrays]] = [[trial.expected for trial in self.trials]]
        measures = [self._strictly(index, actual, runs[0]) for index in range(len(self.source.lineages))]
        failing = [
            i for i, measure in enumerate(measures) if not measure.passed and _alike(i, actual, runs[0])
        ]
        others = self._other_runs([self.source.lineages[index] for index in failing])
        while failing:
            for index in failing:
                measures[index] = self._leniently(index, actual, runs) or measures[index]
            failing = [index for index in failing if not measures[index].passed]
            if not failing or (other := next(others, None)) is None:
                break
            runs.append(other)
        return [
            OutputCheck(
                name,
                Verdict.MATCH if measure.passed else Verdict.DIFFER,
                measure.finding,
                measure.error,
                measure.tolerance,
                (self.trials[0].expected[index], actual[0][index]),
            )
            for index, (name, measure) in enumerate(zip(self.source.output_names, measures, strict=True))
        ]

    def _strictly(self, index: int, actual: Sequence[Arrays], run: Sequence[Arrays]) -> Measure:
        """The worst trial, value by value."""
        lineage, measures = self.source.lineages[index], []
        for trial, ours, theirs in zip(self.trials, actual, run, strict=True):
            if fault := judging.mismatch(ours[index], theirs[index]):
                return Measure(np.inf, 0, fault)
            if lineage.only_image_ops:
                images = [array for array in trial.feed if array.ndim > 2]
                tolerance = judging.promised_tolerance(lineage, images, theirs[index], self.exact)
            else:
                tolerance = judging.network_tolerance(lineage, theirs[index])
            measures.append(judging.largest_error(ours[index], theirs[index], tolerance))
        return max(measures, key=lambda measure: (not measure.passed, measure.error))

    def _leniently(
        self, index: int, actual: Sequence[Arrays], runs: Sequence[Sequence[Arrays]]
    ) -> Measure | None:
        lineage = self.source.lineages[index]
        if lineage.only_image_ops:
            return None
        alike = [[outputs[index] for outputs in run] for run in runs if _alike(index, actual, run)]
        measure = judging.within_spread(lineage, [outputs[index] for outputs in actual], alike)
        return measure if measure.passed or lineage.rounded or lineage.labels else None

    def _other_runs(self, lineages: Sequence[Lineage]) -> Iterator[list[Arrays]]:
        """Other runs of the source: in its other kernel sets, and on inputs moved by one rounding step."""
        networks = [lineage for lineage in lineages if not lineage.only_image_ops]
        if self.runner is None or not networks:
            return
        share = judging.EIGHT_BIT_STEP if any(lineage.rounded for lineage in networks) else _FLOAT_NUDGE
        plans = [(variant, 0.0) for variant in self.source.variants if variant != self.variant]
        for seed, (variant, amount) in enumerate([*plans, *[(self.variant, share)] * _NUDGES]):
            with suppress(RunError):
                yield [
                    self.runner.run([nudged(x, amount, seed) if amount else x for x in trial.feed], variant)
                    for trial in self.trials
                ]


def _alike(index: int, actual: Sequence[Arrays], run: Sequence[Arrays]) -> bool:
    return not any(
        judging.mismatch(ours[index], theirs[index]) for ours, theirs in zip(actual, run, strict=True)
    )
