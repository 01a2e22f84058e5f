"""halfpixel.translate."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from halfpixel._formats.descriptions.frameworks import FRAMEWORKS
from halfpixel._formats.options import Options
from halfpixel._formats.table import open_source
from halfpixel._report import heading, located_dict, one_line
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.resize import ResizeLike
from halfpixel._sampling.spec import Family
from halfpixel._spelling import folded
from halfpixel._translate.restating import restate
from halfpixel._translate.search import ChosenCall, find_match, holds_at_other_sizes
from halfpixel._translate.source_resize import SourceResize, as_source_resize, lengths
from halfpixel._translate.steps import Program, write
from halfpixel._translate.targets import TARGETS
from halfpixel._translate.writer import CallWriter
from halfpixel.errors import InvalidInputError, LimitError, UnsupportedError


class Equivalence(StrEnum):
    EQUIVALENT = "equivalent"
    CONDITIONAL = "equivalent only on a condition"
    NONE = "no equivalent"


@dataclass(frozen=True)
class OpTranslation:
    """One op in the target's words. Without an equivalent, the code and description are the nearest's."""

    source: LocatedOp
    verdict: Equivalence
    notes: tuple[str, ...]
    language: str
    code: str | None = None
    description: dict[str, Any] | None = None
    # The most by which a pixel can be off, as a share of the input's range.
    max_error: float | None = None
    # The share of the output pixels that can be off by more than the equivalent level allows.
    differing_pixels: float | None = None

    @property
    def equivalent(self) -> bool:
        return self.verdict is Equivalence.EQUIVALENT

    def to_dict(self) -> dict[str, Any]:
        return {
            **located_dict(self.source),
            "equivalent": self.equivalent,
            "verdict": str(self.verdict),
            "max_error": self.max_error,
            "differing_pixels": self.differing_pixels,
            "notes": list(self.notes),
            "language": self.language,
            "code": self.code,
            "description": self.description,
        }

    def __str__(self) -> str:
        verdict = str(self.verdict)
        if self.verdict is Equivalence.NONE and None not in (self.max_error, self.differing_pixels):
            verdict += (
                f". The nearest call, below, can be off by {self.max_error:.2g} of the input's range, "
                f"and differs in up to {self.differing_pixels:.1%} of the pixels"
            )
        lines = [heading(self.source), f"  {verdict}", *(f"  note: {note}" for note in self.notes)]
        lines = [one_line(line) for line in lines]
        if self.code is not None:
            lines += [f"  {self.language}:", textwrap.indent(self.code, "    ")]
        if self.description is not None:
            lines += ["  call description:", f"    {json.dumps(self.description)}"]
        return "\n".join(lines)


@dataclass(frozen=True)
class Translation:
    """`str` gives it as text, and `to_dict` as data for JSON."""

    target: str
    ops: tuple[OpTranslation, ...]
    notes: tuple[str, ...] = ()

    @property
    def equivalent(self) -> bool:
        return all(op.equivalent for op in self.ops)

    def to_dict(self) -> dict[str, Any]:
        ops = [op.to_dict() for op in self.ops]
        return {"target": self.target, "equivalent": self.equivalent, "ops": ops, "notes": list(self.notes)}

    def __str__(self) -> str:
        parts = [str(op) for op in self.ops] or ["The source holds no resize or crop op."]
        return "\n\n".join([*parts, *(one_line(f"note: {note}") for note in self.notes)])


def translate(
    source: object,
    target: str,
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    signature: str | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
) -> Translation:
    """Each resize and crop of a source as another framework's call, judged by tap tables at its sizes.

    Args:
        source: What `convert` takes, or an ONNX model.
        target: onnx, tensorflow, tflite, armnn, acl, mpsgraph, coreml, pytorch, opencv or pillow.
        shapes: Input shapes by name. Dynamic dimensions are judged over a sample of sizes.
        signature, inputs, outputs: As for `convert`.
    """
    chosen = _target(target)
    opened = open_source(source)
    listing = opened.format.list_ops(opened, Options.checked(shapes, signature, inputs, outputs))
    ops = [at for at in listing.ops if at.family != Family.DECODE]
    decodes = ("Decode ops are not translated.",) if len(ops) < len(listing.ops) else ()
    translations = tuple(_translated(op, chosen, number) for number, op in enumerate(ops, 1))
    return Translation(chosen.name, translations, (*listing.notes, *decodes))


def _target(name: object) -> CallWriter:
    for target in TARGETS.values():
        if isinstance(name, str) and folded(name) in map(folded, (target.name, *FRAMEWORKS[target.name])):
            return target
    raise InvalidInputError(f"cannot translate to {name!r}. Give one of {', '.join(TARGETS)}.")


def _translated(located: LocatedOp, target: CallWriter, number: int) -> OpTranslation:
    try:
        if located.family in (Family.VOLUME, Family.WARP, Family.REGIONS):
            return _restated(located, target)
        return _matched(located, target, number)
    except (LimitError, UnsupportedError) as error:
        return OpTranslation(located, Equivalence.NONE, (f"It cannot be judged: {error}",), target.language)


def _matched(located: LocatedOp, target: CallWriter, number: int) -> OpTranslation:
    op = located.op
    if not isinstance(op.spec, ResizeLike):
        cause = ("It is no resize, and so has no tap tables to compare.",) if op.spec else op.notes
        return OpTranslation(located, Equivalence.NONE, cause, target.language)
    task = as_source_resize(located, op.spec)
    match = find_match(task, target)
    program = write(task, target, match, number)
    condition = None if match.takes_boxes else task.condition
    if op.framework == target.name and located.family != Family.RESIZE and (condition or not match.agrees):
        return OpTranslation(
            located, Equivalence.EQUIVALENT, (f"It is an op of {target.title} already.",), target.language
        )
    verdict = _verdict(match.agrees, bool(condition) or match.is_conditional)
    notes = (
        match.mismatch,
        condition,
        match.caveat.text if match.caveat and match.agrees else None,
        *_size_notes(task, match, program),
        *task.notes,
        *match.op.notes,
        target.remedy if verdict is not Equivalence.EQUIVALENT and op.framework != target.name else None,
    )
    found, stated = (match.distance.largest, match.distance.pixels), tuple(filter(None, notes))
    return OpTranslation(located, verdict, stated, target.language, program.code, program.description, *found)


def _restated(located: LocatedOp, target: CallWriter) -> OpTranslation:
    found = restate(located, target)
    verdict = _verdict(found.agrees, found.is_conditional)
    errors = (None, None) if found.distance is None else (found.distance.largest, found.distance.pixels)
    return OpTranslation(
        located, verdict, found.notes, target.language, found.code, found.description, *errors
    )


def _verdict(agrees: bool, is_conditional: bool) -> Equivalence:
    if not agrees:
        return Equivalence.NONE
    return Equivalence.CONDITIONAL if is_conditional else Equivalence.EQUIVALENT


def _size_notes(task: SourceResize, match: ChosenCall, program: Program) -> list[str]:
    if task.sizes_are_known:
        if match.agrees and not match.takes_boxes and not holds_at_other_sizes(task, match):
            return ["The call is equivalent at these sizes only. At others it gives different pixels."]
        return []
    sizes = ["{0}x{2} to {1}x{3}".format(*lengths(rows), *lengths(columns)) for rows, columns in task.samples]
    notes = [
        f"Its size is dynamic, so it was judged at {', '.join(sizes)}. Give --shape to judge it at yours."
    ]
    if program.is_example:
        notes.append(f"In the code, height and width are the output's. The description is for {sizes[0]}.")
    return notes
