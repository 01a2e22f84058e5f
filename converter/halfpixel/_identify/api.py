"""halfpixel.identify."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from halfpixel._identify.candidates import candidates, sampling_settings
from halfpixel._identify.describing import Describer, Reproduction
from halfpixel._identify.pairs import Picture, pair_up
from halfpixel._identify.pixel_files import exif_orientation, read_pixels, write_pixels
from halfpixel._identify.placements import Placement
from halfpixel._identify.probes import first_probe, make_probe
from halfpixel._identify.ranking import Ranking, Score
from halfpixel._identify.search import Finding, search
from halfpixel._shapes import shape_text
from halfpixel.errors import InvalidInputError

Pixels = npt.ArrayLike | str | os.PathLike[str]
_SHOWN_GROUPS = 4
_NEXT_STEP = "Put it through the black box, save the result losslessly, and identify that pair."
_NO_MATCH = (
    "No known rule gives this output, alone or with a turn, a crop, a letterbox, swapped channels or scaled "
    "values. Check that nothing else lies between the two, such as a second resize or lossy compression."
)


@dataclass(frozen=True)
class RankedSetting:
    """One framework's setting, and how far its result is from the output, in the output's units."""

    framework: str
    op: str
    settings: dict[str, object]
    # "rounded" or "truncated", where the op gives floats and the output holds whole numbers.
    then: str | None
    max_error: float
    mean_error: float
    # The errors are those of a sample of the pixels, which was enough to rule the setting out.
    sampled: bool
    rule: str
    label: str = field(repr=False)

    @classmethod
    def of(cls, score: Score) -> "RankedSetting":
        candidate, op = score.candidate, score.candidate.op
        errors = (score.largest, score.mean, score.sampled)
        rule = op.spec.describe() + ("; rounded between its two passes" if op.spec.stores_first_pass else "")
        return cls(
            op.framework, op.op_type, sampling_settings(op), score.then, *errors, rule, candidate.label
        )

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "label"}

    def __str__(self) -> str:
        return self.label + (f", then {self.then}" if self.then else "")


@dataclass(frozen=True)
class Identification:
    """Every known setting, in groups that this pair cannot tell apart, the closest first."""

    # Whether the first group gives the output.
    matched: bool
    groups: tuple[tuple[RankedSetting, ...], ...] = field(repr=False)
    # None, with no groups, if only a probe was asked for.
    _pair: tuple[Picture, Picture] | None = field(repr=False)
    # What the probe is good for, if one was written.
    probe: str | None = None
    _describer: Describer | None = field(default=None, repr=False)

    @property
    def steps(self) -> tuple[str, ...]:
        """What the black box did beside the resize, in words."""
        return tuple(self._describer.words()) if self._describer else ()

    @property
    def description(self) -> dict[str, Any] | None:
        """The call description that gives the output, for `halfpixel.convert`. It has been run."""
        return self._reproduction.description if self._reproduction else None

    @cached_property
    def _reproduction(self) -> Reproduction | None:
        return self._describer.reproduction() if self._describer else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "matched": self.matched,
            "input": self._pair[0].to_dict() if self._pair else None,
            "output": self._pair[1].to_dict() if self._pair else None,
            "groups": [[match.to_dict() for match in group] for group in self.groups],
            "probe": self.probe,
            "steps": list(self.steps),
            "description": self.description,
            "description_max_error": self._reproduction.max_error if self._reproduction else None,
        }

    def __str__(self) -> str:
        if self._pair is None:
            return self.probe or ""
        first = self.groups[0]
        verdict = _NO_MATCH
        if self.matched:
            verdict = "One setting gives this output."
            if len(first) > 1:
                verdict = f"{len(first)} settings give this output. This input cannot tell them apart."
        lines = [f"{self._pair[0]} to {self._pair[1]}", verdict]
        lines += [*(f"It also {step}." for step in self.steps), "", f"{'max error':>11}{'mean error':>12}"]
        for number, group in enumerate(self.groups[:_SHOWN_GROUPS], 1):
            wins = self.matched and number == 1
            lines.append(f"{number}. {'match' if wins else 'no match'}: {group[0].rule}")
            shown = group if wins else group[:1]
            lines += [f"{each.max_error:11.3g}{each.mean_error:12.3g}  {each}" for each in shown]
            if len(group) > len(shown):
                lines[-1] += f" and {len(group) - 1} more"
        if found := self._reproduction:
            closeness = f"within {found.max_error:.3g}" if found.max_error else "exactly"
            lines += ["", f"This description gives the output {closeness}:", _json_text(found.description)]
        return "\n".join([*lines, *(["", self.probe] if self.probe else [])])


def identify(
    input: Pixels | None = None,
    output: Pixels | None = None,
    *,
    layout: str | None = None,
    probe: str | os.PathLike[str] | None = None,
    shape: Sequence[int] | None = None,
) -> Identification:
    """Rank the frameworks' resize settings by how well they turn `input` into `output`.

    If none does so alone, look for a turn, a crop, a letterbox, swapped channels and a normalisation too.

    Args:
        input: What a black box was given: an array, or the path of an image, a .npy or a .npz file.
        output: What it gave back.
        layout: HW, HWC, CHW, NHWC or NCHW, where the shapes leave a doubt.
        probe: Where to write the input that best tells the first group's settings apart. Without an
            output, a first input for the black box: like `input`, or else uint8 of `shape`.
        shape: That first probe's. The default is 480, 640, 3.
    """
    if shape is not None and input is not None:
        raise InvalidInputError(
            "a probe takes its shape from the input. Give the input or a shape, not both."
        )
    if output is None and probe is not None:
        like = None if input is None else _pixels(input, "input")
        return Identification(False, (), None, _first_probe(Path(probe), like, shape))
    if input is None or output is None:
        raise InvalidInputError(
            "identify needs an input and the output that was made from it. For an input to start with, ask "
            "for a probe alone: halfpixel identify --probe probe.png"
        )
    pair = pair_up(_pixels(input, "input"), _pixels(output, "output"), layout)
    ranking = Ranking(*pair)
    scores = ranking.rank(candidates(pair[0].array.dtype, pair[0].size, pair[1].size))
    file = Path(input) if isinstance(input, str | os.PathLike) else None
    tag = exif_orientation(file) if file else 1
    is_plain = ranking.matches(scores[0][0])
    rows, columns = map(Placement.whole, pair[0].size, pair[1].size)
    finding = Finding(tag, rows, columns, scores=scores) if is_plain else search(*pair, tag)
    groups = tuple(tuple(map(RankedSetting.of, group)) for group in (finding.scores if finding else scores))
    remaining = {match.label for group in (groups[:1] if finding else groups) for match in group}
    said = None
    if probe is not None and (is_plain or not finding):
        said = _probe(Path(probe), pair, remaining)
    elif probe is not None:
        said = _first_probe(Path(probe), pair[0].array, None)
    describer = Describer(finding, *pair, file if tag != 1 else None, tag) if finding else None
    return Identification(finding is not None, groups, pair, said, describer)


def _first_probe(path: Path, like: np.ndarray | None, shape: Sequence[int] | None) -> str:
    array = first_probe(like, shape)
    write_pixels(path, array)
    return f"Wrote the probe {str(path)!r}, {array.dtype.name} {shape_text(array.shape)}. {_NEXT_STEP}"


def _json_text(description: dict[str, Any]) -> str:
    """A line for each call."""
    head = json.dumps({key: value for key, value in description.items() if key != "calls"})[:-1]
    calls = ",\n  ".join(map(json.dumps, description["calls"]))
    return f'{head}, "calls": [\n  {calls}]}}'


def _pixels(given: Pixels, role: str) -> np.ndarray:
    if isinstance(given, str | os.PathLike):
        return read_pixels(Path(given), role)
    try:
        return np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidInputError(f"the {role} is neither an array nor a path: {error}") from error


def _probe(path: Path, pair: tuple[Picture, Picture], labels: set[str]) -> str:
    probe = make_probe(*pair, labels)
    write_pixels(path, probe.array)
    written = f"Wrote the probe {str(path)!r}, {Picture(probe.array, pair[0].layout)}."
    if probe.groups < 2:
        alike = " These settings sample alike at every size tried." if len(labels) > 1 else ""
        return f"{written}{alike} It can only confirm the answer."
    why = "" if probe.keeps_size else " At the input's own size they all sample alike."
    return (
        f"{written} It parts the {len(labels)} settings into {probe.groups} groups.{why} "
        "Resize it to the same output size, and identify that pair."
    )
