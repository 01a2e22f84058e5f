"""What a conversion did with each image op."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from enum import StrEnum
from typing import Any

from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel._sampling.spec import Family
from halfpixel._shapes import shape_text
from halfpixel._spelling import first_few

# What stands for one of our ops in a model that holds its body instead.
INLINED = "standard ops"
# The others restate the source's settings and halfpixel's limits.
_SHOWN_OF_A_DECODER = ("formats", "channels", "colors", "orientation")


class Level(StrEnum):
    EQUIVALENT = "equivalent"
    EXACT = "exact"


@dataclass(frozen=True)
class Hazard:
    kind: str
    message: str


# The kind of warning for an op that `convert` would rewrite, and for one whose source the file leaves open.
REPAIR, AMBIGUOUS = "repair", "ambiguous"


@dataclass(frozen=True, kw_only=True)
class OpReport(LocatedOp):
    """A source's op, with what was emitted for it and why, and the promise that it keeps."""

    level: Level
    attributes: dict[str, object]
    why_not_resize: str | None
    needs_library: bool
    notes: tuple[str, ...]
    # For an ONNX source: what was wrong with the node that this replaces.
    repaired: str | None = None
    # And what else the node may have meant, or why that is not known at all.
    ambiguous: str | None = None

    @classmethod
    def of(
        cls,
        at: LocatedOp,
        exact: bool,
        emitted: str,
        attributes: Mapping[str, object],
        why_not_resize: str | None,
        needs_library: bool = False,
        notes: Sequence[str] = (),
    ) -> "OpReport":
        cause = at.op.inexact_because
        is_exact = at.family == Family.DECODE or (exact and cause is None)
        return cls(
            **vars(replace(at, emitted=emitted)),
            level=Level.EXACT if is_exact else Level.EQUIVALENT,
            # The layout pass may yet change the axes.
            attributes={key: value for key, value in attributes.items() if key not in AXIS_ATTRIBUTES},
            why_not_resize=why_not_resize,
            needs_library=needs_library,
            notes=(*notes, f"It stays equivalent, not exact: {cause}.") if exact and cause else tuple(notes),
        )

    @property
    def source(self) -> ImageOp[Any]:
        return self.op

    @property
    def located(self) -> LocatedOp:
        """As it stands in the source."""
        located = LocatedOp(**{each.name: vars(self)[each.name] for each in fields(LocatedOp)})
        return replace(located, emitted=None)

    def inlined(self) -> "OpReport":
        """As it stands once our ops' bodies have taken their places."""
        has_body = "." in str(self.emitted) and not self.needs_library
        return replace(self, emitted=INLINED, attributes={}, level=Level.EQUIVALENT) if has_body else self

    def to_dict(self) -> dict[str, Any]:
        return {
            **located_dict(self),
            "emitted": self.emitted,
            "attributes": self.attributes,
            "why_not_resize": self.why_not_resize,
            "level": str(self.level),
            "evidence": str(self.source.evidence),
            "needs_library": self.needs_library,
            "notes": [*self.source.notes, *self.notes],
            "repaired": self.repaired,
            "ambiguous": self.ambiguous,
        }

    def __str__(self) -> str:
        source, shown = self.op, self.attributes
        if self.family == Family.DECODE:
            shown = {key: shown[key] for key in _SHOWN_OF_A_DECODER if key in shown}
        lines = [
            heading(self),
            *([f"repaired: {self.repaired}"] if self.repaired else []),
            *([f"ambiguous: {self.ambiguous}"] if self.ambiguous else []),
            f"emitted: {self.emitted}"
            + (f"({keywords_text(shown)})" if shown or "." in str(self.emitted) else ""),
            *([f"not Resize: {self.why_not_resize}"] if self.why_not_resize else []),
            f"level: {self.level}; evidence: {source.evidence}",
            *(f"note: {note}" for note in (*source.notes, *self.notes)),
        ]
        return "\n  ".join(lines)


@dataclass(frozen=True)
class StepReport:
    """One step of a preprocessing pipeline."""

    name: str
    action: str

    def __str__(self) -> str:
        return f"step {self.name!r}: {self.action}"


LOAD_LINE = "options.register_custom_ops_library(halfpixel_ops.get_library_path())"
DELEGATE_LINE = "Interpreter(path, experimental_delegates=[load_delegate(halfpixel_ops.get_delegate_path())])"


@dataclass(frozen=True)
class Report:
    """The report on a whole conversion. `str` gives it as text, and `to_dict` as data for JSON."""

    ops: tuple[OpReport, ...]
    # Reading a file's header needs the library too, though it is no image op.
    reads_files: bool = False
    load_line: str = LOAD_LINE
    # The source's op types whose conversion has not been compared with the framework.
    unchecked_ops: tuple[str, ...] = ()
    steps: tuple[StepReport, ...] = ()
    notes: tuple[str, ...] = ()
    # For an ONNX source: whose pixels its image ops were taken to mean.
    like: str | None = None

    @property
    def needs_library(self) -> bool:
        return self.reads_files or any(op.needs_library for op in self.ops)

    def followed_by(self, other: "Report") -> "Report":
        """For one model made of two."""
        return replace(
            other,
            ops=(*self.ops, *other.ops),
            reads_files=self.reads_files or other.reads_files,
            steps=(*self.steps, *other.steps),
            notes=(*self.notes, *other.notes),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "ops": [op.to_dict() for op in self.ops],
            "needs_library": self.needs_library,
            "load_library_with": self.load_line if self.needs_library else None,
            "unchecked_ops": list(self.unchecked_ops),
            "steps": [asdict(step) for step in self.steps],
            "notes": list(self.notes),
            "like": self.like,
        }

    def __str__(self) -> str:
        return self._text([str(op) for op in self.ops] or ["The model holds no resize, crop or decode op."])

    def _summary(self) -> str:
        """With one line for the ops that fared alike, and each of their notes once."""
        groups: dict[str, list[str]] = {}
        for op in self.ops:
            marks = [op.level, *["repaired"] * bool(op.repaired), *["ambiguous"] * bool(op.ambiguous)]
            kind = f"{op.op.framework} {op.op.op_type} as {op.emitted}: {', '.join(marks)}"
            groups.setdefault(kind, []).append(op.name)
        notes = dict.fromkeys(note for op in self.ops for note in (*op.op.notes, *op.notes))
        lines = (f"  {len(names)} x {kind} ({first_few(names)})" for kind, names in groups.items())
        return self._text([f"{len(self.ops)} image ops:", *lines, *(f"note: {note}" for note in notes)])

    def _text(self, parts: list[str]) -> str:
        parts = [*map(str, self.steps), *parts, *(f"note: {note}" for note in self.notes)]
        if self.unchecked_ops:
            listed = ", ".join(self.unchecked_ops)
            parts.append(f"Unchecked ops, which may differ from the source's on some inputs: {listed}")
        if self.needs_library:
            parts.append(f"This model needs halfpixel's native library: {self.load_line}")
        return "\n".join(parts)


def heading(located: LocatedOp) -> str:
    op = located.op
    return (
        f"{located.name!r}: {op.framework} {op.op_type}({keywords_text(op.settings)}), "
        f"{located.input_dtype} {shape_text(located.input_shape)} to {shape_text(located.output_shape)}"
    )


def located_dict(located: LocatedOp) -> dict[str, Any]:
    return {
        "name": located.name,
        "framework": located.op.framework,
        "op": located.op.op_type,
        "settings": dict(located.op.settings),
        "input": {"shape": _listed(located.input_shape), "dtype": located.input_dtype},
        "output": {"shape": _listed(located.output_shape), "dtype": located.output_dtype},
    }


def printable(text: str) -> str:
    """With each character that a terminal would act on, line ends aside, spelled as an escape."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _listed(shape: tuple[int | None, ...] | None) -> list[int | None] | None:
    return None if shape is None else list(shape)


def keywords_text(values: Any) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())
