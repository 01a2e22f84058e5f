"""Runs a model on a user's files, for `halfpixel run`."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._formats.tflite.session import LiteRtSession, tflite_bytes
from halfpixel._runtime.input_files.arrays import write_arrays
from halfpixel._runtime.input_files.assigning import read_feeds
from halfpixel._runtime.session import Session, session
from halfpixel._shapes import shape_text
from halfpixel.errors import InvalidInputError

_MOST_VALUES_SHOWN = 16


@dataclass(frozen=True)
class RunResult:
    # What each input was made from, in words.
    inputs: dict[str, str]
    outputs: dict[str, np.ndarray]
    saved_to: Path | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "inputs": [{"name": name, "from": origin} for name, origin in self.inputs.items()],
            "outputs": [
                {"name": name, "shape": list(array.shape), "dtype": array.dtype.name, **_summary(array)}
                for name, array in self.outputs.items()
            ],
            "output": self.saved_to and str(self.saved_to),
        }

    def __str__(self) -> str:
        lines = [f"input {name!r}: {origin}" for name, origin in self.inputs.items()]
        for name, array in self.outputs.items():
            figures = "".join(f", {key} {_shown(value)}" for key, value in _summary(array).items())
            lines.append(f"output {name!r}: {array.dtype} {shape_text(array.shape)}{figures}")
        return "\n".join([*lines, *([f"Wrote {str(self.saved_to)!r}."] if self.saved_to else [])])


def run_files(
    model: str, files: Sequence[str], levels: tuple[float, float] | None, output: Path | None
) -> RunResult:
    with _opened(model) as loaded:
        feeds = read_feeds(loaded.inputs, files, levels)
        names = [info.name for info in loaded.outputs]
        runs = [dict(_tensors(names, loaded.run(feed))) for feed in feeds.runs]
    outputs = {name: _joined(name, [run.get(name) for run in runs]) for name in runs[0]}
    if output:
        write_arrays(output, outputs)
    return RunResult(feeds.origins, outputs, output)


def _opened(model: str) -> AbstractContextManager[Session | LiteRtSession]:
    data = tflite_bytes(model)
    return closing(LiteRtSession(data)) if data else nullcontext(session(model))


def _tensors(names: Sequence[str], values: Sequence[Any]) -> Iterator[tuple[str, np.ndarray]]:
    """A sequence output becomes NAME/0, NAME/1 and so on."""
    for name, value in zip(names, values, strict=True):
        if isinstance(value, list):
            yield from _tensors([f"{name}/{index}" for index in range(len(value))], value)
        else:
            yield name, np.asarray(value)


def _joined(name: str, parts: list[Any]) -> np.ndarray:
    """The outputs of several runs as one batch."""
    if len(parts) == 1:
        return np.asarray(parts[0])
    if len({np.shape(part) for part in parts}) > 1:
        raise InvalidInputError(f"output {name!r} has another shape for each file. Run them one at a time.")
    return np.concatenate(parts) if np.shape(parts[0])[:1] == (1,) else np.stack(parts)


def _summary(array: np.ndarray) -> dict[str, Any]:
    if array.size <= _MOST_VALUES_SHOWN:
        return {"values": array.ravel().tolist()}
    if array.dtype.kind not in "fiub":
        return {}
    with np.errstate(all="ignore"):
        return {"min": array.min().item(), "max": array.max().item(), "mean": array.mean(dtype=float).item()}


def _shown(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
