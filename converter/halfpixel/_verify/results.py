"""What `verify` found, as objects, as data for JSON and as text."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from halfpixel._report import keywords_text
from halfpixel._sampling.ops import ImageOp
from halfpixel._shapes import shape_text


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

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "verdict": str(self.verdict),
            "finding": self.finding,
            "error": _number(self.error),
            "tolerance": _number(self.tolerance),
        }

    def __str__(self) -> str:
        return f"output {self.name!r}: {self.verdict}: {self.finding}"


@dataclass(frozen=True)
class NodeSummary:
    """The part of the model that does one image op."""

    name: str
    op_type: str
    attributes: dict[str, object]

    def __str__(self) -> str:
        return f"{self.op_type}({keywords_text(self.attributes)})"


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
        return self.failure or next(faults, None)

    @property
    def headline(self) -> str:
        if self.cause:
            return f"The models differ: {self.cause}."
        if self.obstacle:
            return f"The model is unverified: {self.obstacle}."
        matches = f"matches {self.against} at the {'exact' if self.exact else 'equivalent'} level"
        if self.is_real:
            return f"Verified: the model {matches}."
        return f"The model {matches}, but is unverified against the real framework, which cannot be run here."

    @property
    def brief(self) -> str:
        """The headline, and whatever limits it."""
        left_out = [str(check) for check in (*self.ops, *self.outputs) if check.verdict is Verdict.UNVERIFIED]
        return "\n".join([*left_out, *(f"note: {note}" for note in self.notes), self.headline])

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": str(self.verdict),
            "passed": self.passed,
            "summary": self.headline,
            "cause": self.cause,
            "first_divergence": self.first_divergence and self.first_divergence.name,
            "against": self.against,
            "real_framework": self.is_real and not self.obstacle,
            "level": "exact" if self.exact else "equivalent",
            "inputs": self.inputs,
            "ops": [op.to_dict() for op in self.ops],
            "outputs": [output.to_dict() for output in self.outputs],
            "failure": self.failure,
            "notes": list(self.notes),
        }

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        lines = [f"Compared with {self.against}, on {self.inputs}."] if self.inputs else []
        lines += map(str, (*self.ops, *self.outputs))
        if self.failure and self.first_divergence:
            lines.append(f"Also, {self.failure}.")
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes), self.headline])


def _number(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
