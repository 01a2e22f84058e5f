"""halfpixel.verify."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._files import check_output_path
from halfpixel._formats.options import Options
from halfpixel._formats.table import open_source
from halfpixel._runtime.child import RunnerDiedError
from halfpixel._runtime.input_files.assigning import read_feeds
from halfpixel._runtime.runner import Arrays, Runner
from halfpixel._runtime.tensors import as_tensor, by_name
from halfpixel._sampling.spec import Family
from halfpixel._verify.candidate import ModelUnderTest, OnnxCandidate, open_candidate
from halfpixel._verify.comparison import Comparison, Trial
from halfpixel._verify.isolation import OpChecker, repeatable_size
from halfpixel._verify.pairing import Pairing, PairingError
from halfpixel._verify.recordings import read_recording
from halfpixel._verify.results import OpCheck, OutputCheck, Verdict, Verification
from halfpixel._verify.samples import made_up_feeds
from halfpixel._verify.stand_in import StandInRunner
from halfpixel.errors import InvalidInputError, RunError

File = str | os.PathLike[str]
_MADE_UP_TRIALS = 2
# Where rounding decides outputs, more values steady the measure.
_ROUNDED_TRIALS = 3
_MOST_TRACED_SHAPES = 3
_UNREPEATABLE = "the source reads past an image's end, so its result is not repeatable"


def verify(
    source: object,
    model: object,
    data: File | Sequence[File] | Mapping[str, Any] | np.ndarray | bytes | None = None,
    *,
    exact: bool = False,
    report: File | None = None,
    seed: int = 0,
    value_range: tuple[float, float] | None = None,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    signature: str | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    as_armnn: bool = False,
) -> Verification:
    """Compare a model with its source: end to end, and each image op alone. The result is true if they match.

    Args:
        source: Whatever `convert` takes.
        model: An ONNX or TFLite model from any converter: a path, bytes, a ModelProto or a conversion result.
        data: What to run on: image, .npy and .npz files, recordings, or one run's arrays. Made up by default.
        exact: Ask for the source's very bits in every image op.
        report: Where to write the findings as an HTML page.
        seed: For the inputs that are made up.
        value_range: The values of black and white in an image input.
        shapes, signature, inputs, outputs, as_armnn: As they were given to `convert`.
    """
    if not isinstance(seed, int) or seed < 0:
        raise InvalidInputError(f"the seed must be a whole number from 0 up, not {seed!r}.")
    if report is not None:
        check_output_path(Path(report))
    opened = open_source(source)
    options = Options.checked(shapes, signature, inputs, outputs, as_armnn)
    request = _Request(data, exact, seed, value_range, illustrate=report is not None)
    with (
        open_candidate(model) as candidate,
        closing(opened.format.runner(opened, options, exact) or StandInRunner(opened, options)) as runner,
    ):
        try:
            result = _Verifier(runner, candidate, request).verify()
        except RunError as error:
            result = Verification(
                "its source", exact, obstacle=f"the source cannot be run: {error}".rstrip(".")
            )
    if report is not None:
        from halfpixel._verify.page import write_page

        title = os.fspath(model) if isinstance(model, str | os.PathLike) else "the converted model"
        write_page(Path(report), result, str(opened.path or opened), str(title))
    return result


@dataclass(frozen=True)
class _Request:
    data: Any
    exact: bool
    seed: int
    levels: tuple[float, float] | None
    illustrate: bool

    @property
    def files(self) -> list[File]:
        items = self.data if isinstance(self.data, list | tuple) else [self.data]
        return list(items) if all(isinstance(item, str | os.PathLike) for item in items) else []


class _Verifier:
    """One verification. A RunError that leaves it is the source's."""

    def __init__(self, runner: Runner, candidate: ModelUnderTest, request: _Request) -> None:
        self._runner, self._candidate, self._request = runner, candidate, request
        self._source = runner.describe()
        self._variant = self._source.variants[0]
        self._notes = list(self._source.notes)
        self._is_repeatable = True

    def verify(self) -> Verification:
        source, exact = self._source, self._request.exact
        try:
            pairs = Pairing(source.inputs, self._candidate.inputs)
        except PairingError as error:
            return Verification(self._variant, exact, source.is_live, failure=str(error))
        recorded = [] if source.is_live else self._recorded_trials()
        trials, words = (recorded, f"{len(recorded)} recorded input(s)") if recorded else self._trials(pairs)
        ops = self._check_ops(pairs, trials)
        comparison = Comparison(None if recorded else self._runner, source, self._variant, trials, exact)
        outputs, failure = [], None
        try:
            outputs = self._check_outputs(comparison, [self._model_outputs(pairs, trial) for trial in trials])
        except (PairingError, RunError) as error:
            failure = str(error)
        if recorded and ops:
            self._notes.append(
                f"Single ops are compared with {self._variant}, and outputs with the recording."
            )
        return Verification(
            "the recorded outputs" if recorded else self._variant,
            exact,
            source.is_live or bool(recorded),
            words,
            tuple(ops),
            tuple(outputs),
            failure,
            _UNREPEATABLE if not self._is_repeatable and any(op.node is None for op in ops) else None,
            tuple(dict.fromkeys([*pairs.notes, *self._notes])),
        )

    def _recorded_trials(self) -> list[Trial]:
        recordings = [read_recording(file, self._source) for file in self._request.files]
        if any(recordings) and not all(recordings):
            raise InvalidInputError(
                "some of the files are recordings and some are plain inputs. Give one kind."
            )
        return [trial for trials in recordings for trial in trials]

    def _trials(self, pairs: Pairing) -> tuple[list[Trial], str]:
        request, inputs = self._request, pairs.inputs
        if request.files:
            feeds = read_feeds(inputs, request.files, request.levels)
            runs, words = feeds.runs, "; ".join(feeds.origins.values())
        elif request.data is not None and not (isinstance(request.data, list | tuple) and not request.data):
            runs, words = [by_name(inputs, request.data)], "the values given"
        else:
            trials = list(self._made_up_trials(pairs))
            return trials, f"{len(trials)} made-up input{'s' * (len(trials) > 1)} (seed {request.seed})"
        return [self._trial([as_tensor(x, run[x.name]) for x in inputs]) for run in runs], words

    def _made_up_trials(self, pairs: Pairing) -> Iterator[Trial]:
        """Those of the made-up feeds that the source accepts."""
        is_rounded = any(lineage.rounded and not lineage.only_image_ops for lineage in self._source.lineages)
        wanted, refusals, count = _ROUNDED_TRIALS if is_rounded else _MADE_UP_TRIALS, [], 0
        for feed in made_up_feeds(pairs.inputs, self._source.roles, self._request.levels, self._request.seed):
            try:
                trial = self._trial(feed, may_fall_back=not count)
            except RunError as error:
                refusals.append(error)
                if isinstance(error, RunnerDiedError):
                    break
            else:
                yield trial
                if (count := count + 1) == wanted:
                    break
        if not count:
            raise refusals[0]

    def _trial(self, feed: Arrays, may_fall_back: bool = True) -> Trial:
        """Run the source, in its next kernel set if one cannot."""
        try:
            return Trial(feed, self._runner.run(feed, self._variant))
        except RunError as error:
            variants = self._source.variants
            for variant in variants[variants.index(self._variant) + 1 :] if may_fall_back else ():
                try:
                    expected = self._runner.run(feed, variant)
                except RunError:
                    continue
                self._notes.append(f"{error}. So the whole model is compared with {variant}.")
                self._variant = variant
                return Trial(feed, expected)
            raise

    def _model_outputs(self, pairs: Pairing, trial: Trial) -> list[np.ndarray]:
        names = [info.name for info in self._candidate.outputs]
        results = self._candidate.run(pairs.feed(trial.feed))
        return pairs.outputs(self._source.output_names, trial.expected, names, results)

    def _check_ops(self, pairs: Pairing, trials: Sequence[Trial]) -> list[OpCheck]:
        """Once for each shape of the inputs. An op keeps its first fault, or else its first match."""
        if not isinstance(self._candidate, OnnxCandidate):
            self._notes.append("A TFLite model is checked end to end, not op by op.")
            return []
        by_shape = {tuple(array.shape for array in trial.feed): trial for trial in reversed(trials)}
        feeds = [trial.feed for trial in trials if any(trial is each for each in by_shape.values())]
        has_operands = any(self._source.roles) or any(array.ndim < 3 for array in trials[0].feed)
        checker = OpChecker(
            self._runner, self._source.promised, self._request.exact, self._request.illustrate
        )
        found: dict[int, OpCheck] = {}
        for feed in ([trial.feed for trial in trials] if has_operands else feeds)[:_MOST_TRACED_SHAPES]:
            try:
                calls = self._runner.trace(feed, self._variant)
            except RunError as error:
                self._notes.append(f"The image ops could not be run alone: {error}.")
                break
            for call in calls:
                if call.family == Family.RESIZE:
                    size = tuple(call.operands[1].ravel().tolist())
                    self._is_repeatable &= repeatable_size(call, (1, *size)) == size
            sites = self._candidate.sites(pairs.feed(feed)) if calls else []
            for call, check in zip(calls, checker.check_all(calls, sites), strict=True):
                found[call.handle] = max(found.get(call.handle, check), check, key=_weight)
        return list(found.values())

    def _check_outputs(self, comparison: Comparison, actual: Sequence[Arrays]) -> list[OutputCheck]:
        checks = comparison.judge(actual)
        # An exact conversion follows another kernel set than the default.
        for variant in (
            each for each in self._source.promised[1:] if each != self._variant and _differ(checks)
        ):
            try:
                trials = [
                    Trial(each.feed, self._runner.run(each.feed, variant)) for each in comparison.trials
                ]
            except RunError:
                continue
            if not _differ(others := replace(comparison, runner=None, trials=trials).judge(actual)):
                self._notes.append(f"The model follows {variant}, which differ from {self._variant} here.")
                self._variant, checks = variant, others
        if self._is_repeatable:
            return checks
        unjudged = {"verdict": Verdict.UNVERIFIED, "finding": _UNREPEATABLE}
        return [
            replace(check, **unjudged) if _differ([check]) and np.isfinite(check.error or 0) else check  # type: ignore[arg-type]
            for check in checks
        ]


def _differ(checks: Sequence[OutputCheck]) -> bool:
    return any(check.verdict is Verdict.DIFFER for check in checks)


def _weight(check: OpCheck) -> int:
    return (Verdict.UNVERIFIED, Verdict.MATCH, Verdict.DIFFER).index(check.verdict)
