"""Inputs with the outputs that a real device gave for them. docs/verify.md has the two formats."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._files import read_bytes
from halfpixel._runtime.input_files.arrays import fit_array, holds_arrays, read_arrays
from halfpixel._runtime.runner import SourceInfo
from halfpixel._runtime.tensors import as_tensor
from halfpixel._verify.comparison import Trial
from halfpixel.errors import InvalidInputError


def read_recording(file: str | os.PathLike[str], source: SourceInfo) -> list[Trial]:
    """The file's cases, or none if it is not a recording."""
    path = Path(file)
    if path.suffix.lower() == ".json":
        cases = _from_json(path)
    elif os.path.isfile(path) and holds_arrays(path) and isinstance(arrays := read_arrays(path), dict):  # noqa: PTH113
        inputs = _arrays_of(arrays, "input", [info.name for info in source.inputs])
        outputs = _arrays_of(arrays, "output", source.output_names)
        cases = [(inputs, outputs)] if outputs else []
    else:
        return []
    return [_checked(path, inputs, outputs, source) for inputs, outputs in cases]


def _arrays_of(arrays: Mapping[str, np.ndarray], word: str, names: Sequence[str]) -> dict[str, np.ndarray]:
    found = {}
    for name in names:
        keys = (f"{word}/{name}", name, *[word][: len(names) == 1])
        if key := next((key for key in keys if key in arrays), None):
            found[name] = arrays[key]
    return found


def _from_json(path: Path) -> list[tuple[dict[str, np.ndarray], dict[str, np.ndarray]]]:
    try:
        cases = [
            (_arrays(case["inputs"]), _arrays(case["outputs"]))
            for case in json.loads(read_bytes(path))["cases"]
        ]
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InvalidInputError(f"{str(path)!r} is not a recording (see docs/verify.md): {cause}.") from error
    if not cases:
        raise InvalidInputError(f"the recording {str(path)!r} holds no case.")
    return cases


def _arrays(entries: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {
        name: np.array(entry["data"], entry["dtype"]).reshape(entry["shape"])
        for name, entry in entries.items()
    }


def _checked(
    path: Path, inputs: Mapping[str, np.ndarray], outputs: Mapping[str, np.ndarray], source: SourceInfo
) -> Trial:
    missing = [f"input {info.name!r}" for info in source.inputs if info.name not in inputs]
    missing += [f"output {name!r}" for name in source.output_names if name not in outputs]
    if missing:
        raise InvalidInputError(f"the recording {str(path)!r} lacks {missing[0]}.")
    feed = [as_tensor(info, fit_array(inputs[info.name], info)[0]) for info in source.inputs]
    return Trial(feed, [outputs[name] for name in source.output_names])
