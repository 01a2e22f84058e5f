"""One verification: each image op alone, the outputs, the controls, and the layers if need be."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from halfpixel._runtime.build import ABSENT_CODEC
from halfpixel._runtime.runner import REFERENCE, Arrays, InnerTensors, Runner
from halfpixel._sampling.spec import Family
from halfpixel._spelling import first_few
from halfpixel._verify import judging
from halfpixel._verify.candidate import ModelUnderTest, OnnxCandidate, OtherRuntimeCandidate
from halfpixel._verify.comparison import Comparison, Run, Trial, in_order_of, neighbours
from halfpixel._verify.controls import CONTROLS, Control
from halfpixel._verify.isolation import IN_FLOATS, OpChecker, as_written, repeatable_size
from halfpixel._verify.layers import LayerCheck
from halfpixel._verify.loss import LossComparison
from halfpixel._verify.pairing import Pairing, PairingError
from halfpixel._verify.precision import HALVED, Precision
from halfpixel._verify.results import OpCheck, OutputCheck, Verdict, Verification
from halfpixel._verify.stages import StageCheck
from halfpixel._verify.trials import Request, Trials
from halfpixel._verify.twins import TwinRunner
from halfpixel.errors import MissingDependencyError, RunError

_MOST_TRACED_SHAPES = 3
_UNREPEATABLE = "the source reads past an image's end, so its result is not repeatable"
_UNCALIBRATED = "A quantized model may lose far more on made-up inputs than on real ones, so give it some."
_INEXACT = "The very bits are not promised for {}, so the model as a whole is equivalent, not exact."
_HALF_WEIGHTS = "The Core ML model has float16 weights, so its outputs are judged as a rounded network's."


class Verifier:
    """A RunError that leaves it is the source's."""

    def __init__(
        self, runner: Runner, candidate: ModelUnderTest, request: Request, precision: Precision | None
    ) -> None:
        self._precision = precision
        self._runner, self._candidate, self._request = runner, candidate, request
        # Only an ONNX model can be taken apart.
        self._onnx = candidate if isinstance(candidate, OnnxCandidate) else None
        self._source = runner.describe()
        self._notes = [*self._source.notes, *candidate.notes]
        self._is_repeatable = True
        self._outputs: list[OutputCheck] = []
        self._failure: str | None = None
        # Whether each control would have been caught.
        self._caught: dict[Control, bool] = {}
        self._is_lenient = self._is_half = False
        self._asks_bits = request.exact
        self._layers = 0

    def verify(self) -> Verification:
        source, exact = self._source, self._request.exact
        try:
            self._pairs = Pairing(
                source.inputs, self._candidate.inputs, self._request.levels, self._precision is HALVED
            )
        except PairingError as error:
            return Verification(
                source.variants[0], exact, REFERENCE not in source.variants[0], failure=str(error)
            )
        if stated := [info._coreml for info in self._candidate.inputs if info._coreml]:
            self._is_half = any(each.float16 for each in stated)
            self._runner = TwinRunner(
                self._runner, self._pairs.inputs, self._pairs.source_feed, self._is_half
            )
            source = self._runner.describe()
        # With a twin, the levels are the twin's, and the image has its own.
        request = replace(self._request, levels=None) if self._pairs.has_image_twin else self._request
        trials = self._trials = Trials(self._runner, source, self._pairs.inputs, request)
        source = self._source = trials.source
        self._variant = trials.variant
        if self._precision and self._is_the_source_s(self._precision):
            self._precision = None
        if self._precision and self._precision.words != HALVED.words and self._request.data is None:
            self._notes.append(_UNCALIBRATED)
        ops = self._check_ops(trials.all)
        self._check_whole(may_stop=_differ(ops))
        if self._blindness() and not (_differ(ops) or self._is_faulty) and trials.add_more():
            self._check_whole()
        if not _differ(ops):
            self._failure = self._step_fault() or self._fused_fault() or self._failure
        if self._is_faulty and not _differ(ops) and (departure := self._runtime_departure()):
            faults = (f"output {x.name!r}: {x.finding}" for x in self._outputs if x.verdict is Verdict.DIFFER)
            self._failure = f"{departure}: {self._failure or next(faults)}"
        layer = (
            None if self._failure or _differ(ops) or not _differ(self._outputs) else self._first_wrong_layer()
        )
        against = "the recorded outputs" if trials.are_recorded else self._variant
        if ops and source.promised == (REFERENCE,) and against != REFERENCE:
            self._notes.append(f"Single ops are compared with {REFERENCE}, and outputs with {against}.")
        self._notes += [_HALF_WEIGHTS] * (self._is_half and self._is_lenient)
        is_unjudged = not self._is_repeatable and any(op.node is None for op in ops)
        named = [*source.inexact_ops, *(op.name for op in ops if op.source.inexact_because)]
        inexact = tuple(dict.fromkeys(named)) if exact else ()
        self._notes += [_INEXACT.format(first_few(inexact, 3))] * bool(inexact)
        return Verification(
            against,
            exact,
            is_real=REFERENCE not in against,
            inputs=str(trials),
            ops=tuple(ops),
            outputs=tuple(self._outputs),
            failure=self._failure,
            obstacle=_UNREPEATABLE if is_unjudged else self._unshown_bits(ops) or self._blindness(),
            notes=tuple(dict.fromkeys([*self._pairs.notes, *self._notes, *trials.notes])),
            controls={control.fault: caught for control, caught in self._caught.items()},
            inner_tensors=self._layers,
            runtimes=self._candidate.runtimes,
            diverging_layer=layer,
            precision=self._precision.words if self._precision else None,
            inexact_ops=inexact,
        )

    def _is_the_source_s(self, precision: Precision) -> bool:
        first = self._trials.all[0]
        if precision is HALVED and any(x.dtype == np.float16 for x in (*first.feed, *first.expected)):
            return True
        return not precision.is_stated and any(each.rounded for each in self._source.lineages)

    @property
    def _is_faulty(self) -> bool:
        return bool(self._failure) or _differ(self._outputs)

    def _unshown_bits(self, ops: Sequence[OpCheck]) -> str | None:
        """Behind a network, only an op that runs alone can show that it has them."""
        is_inlined = self._onnx and self._onnx.is_inlined
        is_hidden = not all(each.only_image_ops for each in self._source.lineages)
        if self._request.exact and is_inlined and is_hidden and any(op.node is None for op in ops):
            return "its image ops are inlined, so nothing shows that they have the very bits"
        return None

    def _blindness(self) -> str | None:
        """Why the check shows nothing. Under strict bounds, a control that passes changes no output."""
        if self._caught and not any(self._caught.values()) and not self._precision:
            return "its outputs are the same for every input tried, and no inner tensor shows more"
        missed = [each.fault for each, caught in self._caught.items() if each.is_required and not caught]
        if missed and self._is_lenient:
            return f"the check would also pass {missed[0]}, on every input tried. Give it real photographs"
        return None

    def _step_fault(self) -> str | None:
        if not self._onnx or self._trials.are_recorded or self._precision:
            return None
        # Where all is a pipeline, outputs that agree leave nothing to find.
        if not self._is_faulty and all(each.only_image_ops for each in self._source.lineages):
            return None
        exact = self._asks_bits and self._source.can_be_exact
        for trial in self._trials.all[:_MOST_TRACED_SHAPES]:
            with suppress(RunError):
                if not (stages := self._runner.stages(trial.feed)):
                    return None
                check = StageCheck(stages, trial.feed, exact)
                if fault := check.first_fault(
                    self._onnx.stepper, self._pairs.feed(trial.feed), self._is_faulty
                ):
                    return fault
        return None

    def _fused_fault(self) -> str | None:
        if not self._onnx or self._precision:
            return None
        return self._onnx.fused_fault(self._traced_feeds())

    def _traced_feeds(self) -> Iterator[dict[str, Any]]:
        return (self._pairs.feed(trial.feed) for trial in self._trials.all[:_MOST_TRACED_SHAPES])

    def _runtime_departure(self) -> str | None:
        if not isinstance(candidate := self._candidate, OtherRuntimeCandidate):
            return None
        return next(filter(None, map(candidate.departure, self._traced_feeds())), None)

    def _first_wrong_layer(self) -> str | None:
        if self._onnx and not (self._trials.are_recorded or self._precision):
            with suppress(RunError):
                for trial in self._trials.all[:_MOST_TRACED_SHAPES]:
                    inner = self._runner.tap(trial.feed, self._variant)
                    stepper, feed = self._onnx.stepper, self._pairs.feed(trial.feed)
                    if inner and (name := LayerCheck(inner, stepper, feed).departure()):
                        return name
        return None

    def _check_whole(self, may_stop: bool = False) -> None:
        trials = self._trials
        runner = None if trials.are_recorded or self._precision else self._runner
        compared = runner, self._source, self._variant, trials.all
        comparison = LossComparison(*compared, self._precision) if self._precision else Comparison(*compared)
        try:
            actual = [self._model_outputs(trial.feed, trial) for trial in trials.all]
            comparison = self._check_outputs(comparison, actual)
        except (PairingError, RunError) as error:
            if ABSENT_CODEC in str(error):
                raise MissingDependencyError(str(error)) from error
            self._failure = str(error)
        if self._is_faulty or may_stop or not self._is_repeatable:
            return
        self._is_lenient = bool(comparison.lenient)
        self._caught = {
            control: self._caught.get(control) or self._outputs_catch(control, comparison, actual)
            for control in CONTROLS
            if any(control.applies(self._pairs.inputs, trial.feed) for trial in trials.all)
        }
        if runner and (self._is_lenient or not all(self._caught.values())):
            # The outputs have passed, so a model or a source that cannot be taken apart is no fault.
            with suppress(RunError):
                self._check_layers(max(comparison.trials, key=_richness))

    def _model_outputs(self, feed: Arrays, like: Trial, native: bool = True) -> list[np.ndarray]:
        return self._paired(self._candidate.run(self._pairs.feed(feed), native), like.expected)

    def _paired(self, results: Arrays, expected: Arrays) -> list[np.ndarray]:
        names = [info.name for info in self._candidate.outputs]
        return self._pairs.outputs(self._source.output_names, expected, names, results)

    def _check_ops(self, trials: Sequence[Trial]) -> list[OpCheck]:
        """Once for each shape of the inputs. An op keeps its first fault, or else its first match."""
        if not self._onnx:
            self._notes.append("A TFLite model is checked end to end, not op by op.")
            return []
        by_shape = {tuple(array.shape for array in trial.feed): trial for trial in reversed(trials)}
        feeds = [trial.feed for trial in trials if any(trial is each for each in by_shape.values())]
        has_operands = any(self._source.roles) or any(array.ndim < 3 for array in trials[0].feed)
        checker = OpChecker(
            self._runner,
            self._source.promised,
            self._request.exact,
            self._request.illustrate,
            self._precision,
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
            sites = self._onnx.sites(self._pairs.feed(feed)) if calls else []
            calls = [part for call in calls for part in as_written(call, sites)]
            if self._request.exact and any(call.op.inexact_because == IN_FLOATS for call in calls):
                self._notes.append(f"The very bits are not asked for: {IN_FLOATS}. Convert the model again.")
                self._asks_bits = False
            for call, check in zip(calls, checker.check_all(calls, sites), strict=True):
                found[call.handle] = max(found.get(call.handle, check), check, key=_weight)
        return list(found.values())

    def _check_outputs(self, comparison: Comparison, actual: Run) -> Comparison:
        """Returns the comparison with the kernel set that the model follows."""
        source = self._source
        exact = self._asks_bits and (source.can_be_exact or self._variant == REFERENCE)
        checks = comparison.judge(actual, exact)
        # An exact conversion follows another kernel set than the default.
        for variant in (each for each in source.promised[1:] if each != self._variant and _differ(checks)):
            with suppress(RunError):
                trials = [
                    Trial(each.feed, self._runner.run(each.feed, variant)) for each in comparison.trials
                ]
                other = Comparison(None, source, variant, trials)
                if not _differ(others := other.judge(actual, exact)):
                    self._notes.append(
                        f"The model follows {variant}, which differ from {self._variant} here."
                    )
                    self._variant, checks, comparison = variant, others, other
        self._outputs = checks = self._where_repeatable(checks)
        if len(self._candidate.runtimes) > 1 and not _differ(checks):
            # Only the library promises the very bits.
            stock = [self._model_outputs(trial.feed, trial, native=False) for trial in comparison.trials]
            self._outputs = [
                replace(other, finding=f"without our library, {other.finding}") if _differ([other]) else check
                for check, other in zip(checks, self._where_repeatable(comparison.judge(stock)), strict=True)
            ]
        return comparison

    def _where_repeatable(self, checks: list[OutputCheck]) -> list[OutputCheck]:
        return [
            replace(check, verdict=Verdict.UNVERIFIED, finding=_UNREPEATABLE, smallest_fault=None)
            if not self._is_repeatable and _differ([check]) and np.isfinite(check.error or 0)
            else check
            for check in checks
        ]

    def _outputs_catch(self, control: Control, comparison: Comparison, actual: Run) -> bool:
        """The fault goes into one trial after another, until it shows."""
        disturbed = list(actual)
        if control is CONTROLS[0] and comparison.tells_trials_apart(actual):
            return True
        for index, trial in enumerate(comparison.trials):
            try:
                disturbed[index] = self._model_outputs(control.applied(self._pairs.inputs, trial.feed), trial)
            except RunError:
                return True
            if not comparison.passes(disturbed):
                return True
        return False

    def _check_layers(self, trial: Trial) -> None:
        """A finding is dropped if the model follows another kernel set as far, without it."""
        # The layers run in onnxruntime, which says nothing of another runtime.
        if not self._onnx or isinstance(self._onnx, OtherRuntimeCandidate):
            return
        findings, furthest = [], 0
        for variant in dict.fromkeys((self._variant, *self._source.promised)):
            with suppress(RunError):
                if not (inner := self._runner.tap(trial.feed, variant)):
                    return
                check = LayerCheck(inner, self._onnx.stepper, self._pairs.feed(trial.feed))
                if len(check.agreeing) < furthest:
                    continue
                furthest = len(check.agreeing)
                failure = check.first_fault(self._other_taps(trial, variant))
                outputs = self._tightened(check, inner)
                if not failure and not _differ(outputs):
                    self._outputs = outputs
                    if any(self._caught.values()) or check.reaches_outputs():
                        self._credit_layers(check, trial)
                    return
                findings.append((failure, outputs))
        if findings:
            self._failure, self._outputs = findings[0]

    def _other_taps(self, trial: Trial, variant: str) -> Iterator[InnerTensors]:
        for other, (feed,) in neighbours(self._source, variant, [trial.feed]):
            with suppress(RunError):
                yield from filter(None, [self._runner.tap(feed, other)])

    def _tightened(self, check: LayerCheck, inner: InnerTensors) -> list[OutputCheck]:
        """The outputs' checks, with what their last layers make of the source's own values."""
        expected = [inner.arrays[tensor] for tensor in inner.outputs]
        actual = in_order_of(self._source.lineages, self._paired(check.outputs, expected), expected)
        results = []
        for loose, ours, theirs, tolerance in zip(
            self._outputs, actual, expected, check.output_tolerances(), strict=True
        ):
            if tolerance is None or judging.mismatch(ours, theirs):
                results.append(loose)
                continue
            tolerance = tolerance and max(tolerance, judging.ABSOLUTE_FLOOR)
            if (measure := judging.largest_error(ours, theirs, tolerance)).passed:
                least = min(tolerance, np.inf if loose.smallest_fault is None else loose.smallest_fault)
                results.append(replace(loose, smallest_fault=least))
            else:
                finding = f"its last layer, on the source's own values, is {measure.finding}"
                results.append(
                    OutputCheck(loose.name, Verdict.DIFFER, finding, measure.error, tolerance, (theirs, ours))
                )
        return results

    def _credit_layers(self, check: LayerCheck, trial: Trial) -> None:
        self._layers = len(check.agreeing)
        for control, is_caught in self._caught.items():
            disturbed = self._pairs.feed(control.applied(self._pairs.inputs, trial.feed))
            self._caught[control] = is_caught or check.catches(disturbed)


def _richness(trial: Trial) -> tuple[int, ...]:
    """How many distinct values each output holds, the poorest first. A flat one hides most faults."""
    samples = (array.ravel()[:: 1 + array.size // 10_000] for array in trial.expected)
    return tuple(sorted(min(len(np.unique(sample)), 64) for sample in samples))


def _differ(checks: Sequence[OutputCheck]) -> bool:
    return any(check.verdict is Verdict.DIFFER for check in checks)


def _weight(check: OpCheck) -> int:
    return (Verdict.UNVERIFIED, Verdict.MATCH, Verdict.DIFFER).index(check.verdict)
