"""halfpixel.inspect."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from halfpixel._formats.options import Options
from halfpixel._formats.table import open_source
from halfpixel._inspect.hazards import hazards_of
from halfpixel._report import REPAIR, Hazard, StepReport, heading, located_dict, one_line
from halfpixel._sampling.ops import LocatedOp


@dataclass(frozen=True)
class OpInspection:
    source: LocatedOp
    # In plain words. None for an op that halfpixel cannot describe: its notes say why.
    rule: str | None
    warnings: tuple[Hazard, ...]
    # What stands for the op, in a model that halfpixel converted.
    emitted: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            **located_dict(self.source),
            "rule": self.rule,
            "emitted": self.emitted,
            "warnings": [asdict(warning) for warning in self.warnings],
            "notes": list(self.source.op.notes),
        }

    def __str__(self) -> str:
        lines = [
            heading(self.source),
            *([f"rule: {self.rule}"] if self.rule else []),
            *([f"converted to: {self.emitted}"] if self.emitted else []),
            *(f"warning ({warning.kind}): {warning.message}" for warning in self.warnings),
            *(f"note: {note}" for note in self.source.op.notes),
        ]
        return "\n  ".join(map(one_line, lines))


@dataclass(frozen=True)
class Inspection:
    """`str` gives it as text, and `to_dict` as data for JSON."""

    format: str
    ops: tuple[OpInspection, ...]
    notes: tuple[str, ...] = ()
    steps: tuple[StepReport, ...] = ()

    @property
    def needs_repair(self) -> bool:
        """Whether `convert` would rewrite an op of this ONNX model."""
        return any(warning.kind == REPAIR for op in self.ops for warning in op.warnings)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "ops": [op.to_dict() for op in self.ops],
            "notes": list(self.notes),
            "steps": [asdict(step) for step in self.steps],
            "needs_repair": self.needs_repair,
        }

    def __str__(self) -> str:
        counts = ((len(self.ops), "image op"), (sum(len(op.warnings) for op in self.ops), "warning"))
        summary = ", ".join(f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts)
        return "\n".join(
            [
                *(one_line(str(step)) for step in self.steps),
                *map(str, self.ops),
                *(one_line(f"note: {note}") for note in self.notes),
                f"{self.format}: {summary}.",
            ]
        )


def inspect(
    model: object,
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    signature: str | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    decode: bool = False,
    backend: str | None = None,
    like: str | None = None,
) -> Inspection:
    """Each image op's sizes and sampling rule, with warnings for known hazards. A file needs no runtime.

    Args:
        model: What `convert` takes.
        shapes: Input shapes by name. Most hazards show only at known sizes.
        signature, inputs, outputs, decode, backend, like: As for `convert`.
    """
    source = open_source(model)
    options = Options.checked(shapes, signature, inputs, outputs, decode=decode, backend=backend, like=like)
    listing = source.format.list_ops(source, options, use_framework=False)
    warnings, notes = source.format.judge_ops(source, options, listing.ops)
    ops = (
        OpInspection(at, at.op.spec.describe() if at.op.spec else None, (*own, *hazards_of(at)), at.emitted)
        for at, own in zip(listing.ops, warnings, strict=True)
    )
    return Inspection(source.format.name, tuple(ops), (*listing.notes, *notes), listing.steps)
