"""Runs a model on a user's files, for `halfpixel run`."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._formats.tflite.session import LiteRtSession, tflite_bytes
from halfpixel._runtime.input_files.arrays import write_arrays
from halfpixel._runtime.input_files.assigning import Feed, Feeds, read_feeds
from halfpixel._runtime.session import Session, session
from halfpixel._shapes import shape_text
from halfpixel._spelling import first_few
from halfpixel.errors import InvalidInputError, RunError

_MOST_VALUES_SHOWN = 16


@dataclass(frozen=True)
class RunResult:
    # What each input was made from, in words.
    inputs: dict[str, str]
    # In the order of the outputs' first axis.
    files: Mapping[str, Sequence[Path]]
    outputs: dict[str, np.ndarray]
    saved_to: Path | None
    # Each output's key in that file.
    keys: Mapping[str, str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "inputs": [
                {"name": name, "from": origin, "files": list(map(str, self.files[name]))}
                for name, origin in self.inputs.items()
            ],
            "outputs": [
                {
                    "name": name,
                    "shape": list(array.shape),
                    "dtype": array.dtype.name,
                    "key": self.keys.get(name),
                    **_summary(array),
                }
                for name, array in self.outputs.items()
            ],
            "output": self.saved_to and str(self.saved_to),
        }

    def __str__(self) -> str:
        lines = [f"input {name!r}: {origin}" for name, origin in self.inputs.items()]
        for name, array in self.outputs.items():
            figures = "".join(f", {key} {_shown(value)}" for key, value in _summary(array).items())
            if self.keys.get(name, name) != name:
                figures += f", saved as {self.keys[name]!r}"
            lines.append(f"output {name!r}: {array.dtype} {shape_text(array.shape)}{figures}")
        if self.saved_to:
            kind = "" if self.saved_to.suffix == ".npz" else ", which is an .npz file whatever its name"
            lines.append(f"Wrote {str(self.saved_to)!r}{kind}.")
        return "\n".join(lines)


def run_files(
    model: str,
    files: Sequence[str],
    levels: tuple[float, float] | None,
    output: Path | None,
    on_progress: Callable[[int, int], None],
) -> RunResult:
    """`on_progress` is told how many runs are done, and how many there are."""
    with _opened(model) as loaded:
        feeds = read_feeds(loaded.inputs, files, levels)
        names, outputs = [info.name for info in loaded.outputs], _Outputs(feeds)
        for run, feed in enumerate(feeds.runs()):
            try:
                outputs.add(run, dict(_tensors(names, loaded.run(feed))))
            except RunError as error:
                raise RunError(f"on {_culprit(loaded, feeds, run, feed)}: {error}") from error
            on_progress(run + 1, feeds.count)
    keys = write_arrays(output, outputs.arrays) if output else {}
    return RunResult(feeds.origins, feeds.files, outputs.arrays, output, keys)


class _Outputs:
    """Those of several runs as one batch each, filled in place."""

    def __init__(self, feeds: Feeds) -> None:
        self._count, self._sizes = feeds.count, feeds.batch_sizes or [1] * feeds.count
        self._starts = [0, *accumulate(self._sizes)]
        self.arrays: dict[str, np.ndarray] = {}
        self._has_batch_axis: dict[str, bool] = {}

    def add(self, run: int, results: Mapping[str, np.ndarray]) -> None:
        if self._count == 1:
            self.arrays = dict(results)
            return
        for name, first in () if run else results.items():
            has_axis = self._has_batch_axis[name] = first.shape[:1] == (self._sizes[0],)
            shape = (self._starts[-1], *first.shape[1:]) if has_axis else (self._count, *first.shape)
            self.arrays[name] = np.empty(shape, object if first.dtype.kind in "SU" else first.dtype)
        for name, whole in self.arrays.items():
            part = (
                whole[self._starts[run] : self._starts[run + 1]]
                if self._has_batch_axis[name]
                else whole[run, ...]
            )
            if name not in results or results[name].shape != part.shape:
                raise InvalidInputError(
                    f"output {name!r} has another shape for each file. Run them one at a time."
                )
            part[...] = results[name]


def _culprit(loaded: Session | LiteRtSession, feeds: Feeds, run: int, feed: Feed) -> str:
    """The files of a run that failed. In a batch of encoded ones, the one that fails alone."""
    paths = feeds.paths_of(run)
    if len(paths) > 1 and feeds.batch_sizes and len(feed) == 1:
        ((name, batch),) = feed.items()
        failing = []
        for index, path in enumerate(paths):
            try:
                loaded.run({name: batch[index : index + 1]})
            except RunError:
                failing.append(path)
        paths = failing or paths
    return first_few([str(path) for path in paths]) or "no input"


def _opened(model: str) -> AbstractContextManager[Session | LiteRtSession]:
    if os.path.isdir(model) or model.lower().endswith(".mlmodel"):  # noqa: PTH112 - for a long name
        raise InvalidInputError(f"`run` takes an .onnx or .tflite file, and not {model!r}. Convert it first.")
    data = tflite_bytes(model)
    return closing(LiteRtSession(data)) if data else nullcontext(session(model))


def _tensors(names: Sequence[str], values: Sequence[Any]) -> Iterator[tuple[str, np.ndarray]]:
    """A sequence output becomes NAME/0, NAME/1 and so on."""
    for name, value in zip(names, values, strict=True):
        if isinstance(value, list):
            yield from _tensors([f"{name}/{index}" for index in range(len(value))], value)
        else:
            yield name, np.asarray(value)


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
