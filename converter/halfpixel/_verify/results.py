"""What `verify` found, as objects, as data for JSON and as text."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from halfpixel._dialects.onnx.runtimes import OTHER_RUNTIMES
from halfpixel._report import Level, keywords_text
from halfpixel._runtime.tapping import NodeSummary
from halfpixel._sampling.ops import ImageOp
from halfpixel._shapes import shape_text
from halfpixel._spelling import first_few


class Verdict(StrEnum):
    MATCH = "match"
    DIFFER = "differ"
    UNVERIFIED = "unverified"


@dataclass(frozen=True)
class Strip:
    """Where a run of output pixels samples one axis of the input."""

    axis: str
    outputs: range
    # Each output's centre of weight, in input pixels.
    source: np.ndarray
    model: np.ndarray
    # The source's weights, as [output, pixel], from the input pixel `first_pixel` on.
    first_pixel: int
    weights: np.ndarray


@dataclass(frozen=True)
class OutputCheck:
    name: str
    verdict: Verdict
    # What was measured, and against what, in words.
    finding: str
    error: float | None = None
    tolerance: float | None = None
    # The source's result and the model's, for pictures.
    arrays: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False, compare=False)
    # One value that is off by more than this would have been caught. None if one value alone would not.
    smallest_fault: float | None = None
    # In decibels, where the model has less precision than its source.
    signal_to_noise: float | None = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "verdict": str(self.verdict),
            "finding": self.finding,
            "error": _number(self.error),
            "tolerance": _number(self.tolerance),
            "smallest_fault": _number(self.smallest_fault),
            "signal_to_noise": _number(self.signal_to_noise),
        }

    def __str__(self) -> str:
        return f"output {self.name!r}: {self.verdict}: {self.finding}"


@dataclass(frozen=True, kw_only=True)
class OpCheck(OutputCheck):
    """One image op, run alone."""

    source: ImageOp[Any]
    input_shape: tuple[int, ...]
    input_dtype: str
    node: NodeSummary | None = None
    cause: str | None = None
    strips: tuple[Strip, ...] = field(default=(), repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            **super().to_dict(),
            "cause": self.cause,
            "framework": self.source.framework,
            "op": self.source.op_type,
            "settings": dict(self.source.settings),
            "input": {"shape": list(self.input_shape), "dtype": self.input_dtype},
            "node": self.node and vars(self.node),
        }

    def __str__(self) -> str:
        lines = [f"op {self.name!r}: {self.verdict}: {self.finding}"]
        if self.verdict is Verdict.DIFFER and self.node:
            given = f"{self.input_dtype} {shape_text(self.input_shape)}"
            lines += [
                f"source: {self.source.op_type}({keywords_text(self.source.settings)}) on {given}",
                f"model:  {self.node}, node {self.node.name!r}",
                f"cause:  {self.cause}",
            ]
        return "\n  ".join(lines)


@dataclass(frozen=True)
class Verification:
    """The result of `verify`. It is true if the model passed."""

    # What the model was compared with, in words.
    against: str
    exact: bool = False
    # False where no real framework, live or recorded, took part.
    is_real: bool = True
    inputs: str = ""
    ops: tuple[OpCheck, ...] = ()
    outputs: tuple[OutputCheck, ...] = ()
    # Why the model as a whole cannot be right: it does not run, or has other inputs or outputs.
    failure: str | None = None
    # Why no comparison could be made.
    obstacle: str | None = None
    notes: tuple[str, ...] = ()
    # Faults that were put into the model's input on purpose, and whether the check caught each.
    controls: dict[str, bool] = field(default_factory=dict, hash=False)
    # How many of the source's inner tensors were found in the model. 0 where the outputs told enough.
    inner_tensors: int = 0
    # Where the model was run.
    runtimes: tuple[str, ...] = ()
    # Where outputs differ though no image op does: the source's first layer that the model does not follow.
    diverging_layer: str | None = None
    # The command that gives a model which matches.
    remedy: str | None = None
    # "float16" or "8-bit", where the model has less precision than its source. It is then judged by its loss.
    precision: str | None = None
    # With `exact`: the image ops that cannot be exact, and were held to the equivalent level.
    inexact_ops: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        if self.cause:
            return Verdict.DIFFER
        return Verdict.UNVERIFIED if self.obstacle else Verdict.MATCH

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.MATCH

    @property
    def first_divergence(self) -> OpCheck | None:
        return next((op for op in self.ops if op.verdict is Verdict.DIFFER), None)

    @property
    def cause(self) -> str | None:
        """Why the models differ, if they do."""
        if op := self.first_divergence:
            return f"the first op that diverges is {op.name!r}: {op.cause}"
        faults = (
            f"output {each.name!r}: {each.finding}" for each in self.outputs if each.verdict is Verdict.DIFFER
        )
        if (fault := next(faults, None)) and self.diverging_layer:
            fault += f"; the first layer that diverges is {self.diverging_layer!r}"
        return self.failure or fault

    @property
    def headline(self) -> str:
        if self.cause:
            return f"The models differ: {self.cause}."
        if self.obstacle:
            return f"The model is unverified: {self.obstacle}."
        matches = f"matches {self.against} at the {self._level} level"
        if self.precision:
            matches = f"matches {self.against} but for the loss of its {self.precision} numbers"
        matches += "".join(f", in {each.words}" for each in OTHER_RUNTIMES if each.words in self.runtimes)
        if self.is_real:
            return f"Verified: the model {matches}."
        return f"The model {matches}, but is unverified against the real framework, which was not run."

    @property
    def smallest_fault(self) -> str | None:
        """What a check that has passed would have caught, and what it would not."""
        if not self.passed or not self.controls:
            return None
        caught = [fault for fault, is_caught in self.controls.items() if is_caught]
        bounds = [
            (each.smallest_fault, each.name) for each in self.outputs if each.smallest_fault is not None
        ]
        missed = [fault for fault in self.controls if fault not in caught]
        missed += [
            f"one wrong value in {each.name!r}" for each in self.outputs if each.smallest_fault is None
        ]
        if bounds:
            bound, name = max(bounds)
            where = f" (in {name!r}; no other output's bound is larger)" if len(bounds) > 1 else ""
            caught.append(
                f"one output value off by more than {bound:.3g}{where}" if bound else "one wrong output value"
            )
        limits = f" It would have missed {_either(missed)}." if missed else ""
        return f"The check would have caught {_either(caught or ['only a gross fault'])}.{limits}"

    @property
    def brief(self) -> str:
        """The headline, and whatever limits it."""
        return self._brief([str(op) for op in self.ops if op.verdict is Verdict.UNVERIFIED])

    @property
    def _summary(self) -> str:
        """As `brief`, with one line for the ops that could not be checked alone."""
        names = [op.name for op in self.ops if op.verdict is Verdict.UNVERIFIED]
        return self._brief([f"Image ops that were checked only end to end: {first_few(names)}"] * bool(names))

    def _brief(self, left_out: list[str]) -> str:
        outputs = (str(x) for x in self.outputs if self.precision or x.verdict is Verdict.UNVERIFIED)
        return "\n".join([*left_out, *outputs, *self._ending])

    @property
    def _level(self) -> Level:
        return Level.EXACT if self.exact and not self.inexact_ops else Level.EQUIVALENT

    @property
    def _ending(self) -> list[str]:
        return [
            *(f"note: {note}" for note in self.notes),
            *filter(None, [self.smallest_fault, self.remedy and f"To repair it: {self.remedy}"]),
            self.headline,
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": str(self.verdict),
            "passed": self.passed,
            "summary": self.headline,
            "cause": self.cause,
            "first_divergence": self.first_divergence and self.first_divergence.name,
            "against": self.against,
            "real_framework": self.is_real and not self.obstacle,
            "level": str(self._level),
            "inexact_ops": list(self.inexact_ops),
            "inputs": self.inputs,
            "ops": [op.to_dict() for op in self.ops],
            "outputs": [output.to_dict() for output in self.outputs],
            "failure": self.failure,
            "notes": list(self.notes),
            "runtimes": list(self.runtimes),
            "controls": dict(self.controls),
            "inner_tensors": self.inner_tensors,
            "smallest_fault": self.smallest_fault,
            "diverging_layer": self.diverging_layer,
            "remedy": self.remedy,
            "precision": self.precision,
        }

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        lines = [f"Compared with {self.against}, on {self.inputs}."] if self.inputs else []
        lines += map(str, (*self.ops, *self.outputs))
        if self.failure and self.first_divergence:
            lines.append(f"Also, {self.failure}.")
        if self.inner_tensors:
            lines.append(
                f"{self.inner_tensors} inner tensors agree, each computed from the source's own values."
            )
        return "\n".join([*lines, *self._ending])


def _either(words: list[str]) -> str:
    return f"{', '.join(words[:-1])}, or {words[-1]}" if len(words) > 1 else words[0]


def _number(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
