"""Decides which of a user's files goes to which input, and in how many runs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._files import read_bytes
from halfpixel._runtime.input_files.arrays import fit_array, holds_arrays, read_arrays
from halfpixel._runtime.input_files.images import fit_images
from halfpixel._runtime.tensors import ValueInfo, as_tensor
from halfpixel._spelling import first_few
from halfpixel.errors import InvalidInputError

Feed = dict[str, Any]
# An image file, or an array and the file that it came from.
_Item = tuple[Path, np.ndarray | None]


@dataclass(frozen=True)
class Feeds:
    """The values for each run, and what each input was made from."""

    runs: list[Feed]
    origins: dict[str, str]


def read_feeds(
    inputs: Sequence[ValueInfo], files: Sequence[str | os.PathLike[str]], levels: tuple[float, float] | None
) -> Feeds:
    """Each of `files` is a path, or NAME=PATH. `levels` are the values of black and white."""
    items = _assigned(inputs, files)
    values, origins = {}, {}
    for info in inputs:
        if not items[info.name]:
            raise InvalidInputError(f"no file for input {info.name!r}. The model takes: {_listed(inputs)}.")
        made, origins[info.name] = _values(info, items[info.name], levels)
        values[info.name] = [as_tensor(info, value) for value in made]
    count = max(map(len, values.values()), default=1)
    if any(len(each) not in (1, count) for each in values.values()):
        raise InvalidInputError("the inputs have different numbers of files. Give each one, or all as many.")
    return Feeds(
        [{name: each[run % len(each)] for name, each in values.items()} for run in range(count)], origins
    )


def _assigned(inputs: Sequence[ValueInfo], files: Sequence[str | os.PathLike[str]]) -> dict[str, list[_Item]]:
    items: dict[str, list[_Item]] = {info.name: [] for info in inputs}
    unnamed: list[_Item] = []
    for file in files:
        name, path = _split(os.fspath(file), inputs)
        content = read_arrays(path) if holds_arrays(path) else None
        if isinstance(content, dict):
            matched = [key for key in content if key in items and name in (None, key)]
            for key in matched:
                items[key].append((path, content[key]))
            if matched:
                continue
            content = _only_array(path, content, inputs)
        (unnamed if name is None else items[name]).append((path, content))
    free = [name for name, given in items.items() if not given] or list(items)[: len(items) == 1]
    if len(free) == 1:
        items[free[0]] += unnamed
    elif len(unnamed) > len(free):
        raise InvalidInputError(
            f"too many files: write each as NAME=PATH. The model takes: {_listed(inputs)}."
        )
    else:
        items.update({name: [item] for name, item in zip(free, unnamed, strict=False)})
    return items


def _split(text: str, inputs: Sequence[ValueInfo]) -> tuple[str | None, Path]:
    """Both a name and a path may hold "="."""
    if "=" not in text or os.path.exists(text):  # noqa: PTH110 - Path.exists raises on a name that is too long
        return None, Path(text)
    names = [info.name for info in inputs if text.startswith(f"{info.name}=")]
    if not names:
        raise InvalidInputError(
            f"{text!r} is no file, and names no input. The model takes: {_listed(inputs)}."
        )
    name = max(names, key=len)
    # A shell leaves "~" alone after NAME=.
    return name, Path(os.path.expanduser(text[len(name) + 1 :]))  # noqa: PTH111


def _only_array(path: Path, arrays: dict[str, np.ndarray], inputs: Sequence[ValueInfo]) -> np.ndarray:
    if len(arrays) == 1 or "input" in arrays:
        return arrays.get("input", next(iter(arrays.values())))
    raise InvalidInputError(f"{str(path)!r} holds {list(arrays)}, but the model takes: {_listed(inputs)}.")


def _values(info: ValueInfo, items: list[_Item], levels: tuple[float, float] | None) -> tuple[list[Any], str]:
    paths = [path for path, _ in items]
    origin = first_few([str(path) for path in paths])
    arrays = [fit_array(array, info) for _, array in items if array is not None]
    if arrays and len(arrays) < len(items):
        raise InvalidInputError(f"input {info.name!r} was given both images and arrays. Give one kind.")
    if arrays:
        return [array for array, _ in arrays], ", ".join([origin, *arrays[0][1]])
    if info.encoded_image:
        contents = [read_bytes(path) for path in paths]
        is_batch = info.dtype == np.object_ and info.shape != () and (info.shape or [None])[0] != 1
        nested = [[content] for content in contents] if len(info.shape or ()) == 2 else contents
        return [nested] if is_batch else contents, f"the bytes of {origin}"
    tensors, words = fit_images(paths, info, levels)
    return tensors, f"{origin} as {words}"


def _listed(inputs: Sequence[ValueInfo]) -> str:
    return ", ".join(repr(info.name) for info in inputs) or "nothing"
