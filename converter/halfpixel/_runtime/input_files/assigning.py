"""Decides which of a user's files goes to which input, and in how many runs."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from halfpixel._files import read_bytes
from halfpixel._runtime.envelopes import wrapped
from halfpixel._runtime.input_files.arrays import fit_array, holds_arrays, read_arrays
from halfpixel._runtime.input_files.images import LARGEST_BATCH, FittedImages, batched
from halfpixel._runtime.tensors import ValueInfo, as_tensor
from halfpixel._spelling import first_few
from halfpixel.errors import InvalidInputError

Feed = dict[str, Any]
# Pillow knows these by name, and a folder of photographs may hold them beside those.
_NOT_PHOTOGRAPHS = {".h5", ".hdf", ".mpg", ".mpeg", ".ps", ".eps", ".ico", ".icns"}
# A photograph that Pillow cannot read is named, not passed over.
_ALSO_TAKEN = {".npy", ".npz", ".mpo", ".heic", ".heif", ".avif", ".jxl"}


@dataclass(frozen=True)
class _Item:
    path: Path
    # For a file of arrays. It is read again when its run comes, so that a folder of them is not held.
    read_array: Callable[[], np.ndarray] | None = None


@dataclass(frozen=True)
class _Column:
    """One input's value for each run."""

    paths: Sequence[Path]
    values: Sequence[Callable[[], Any]]
    # What the values made so far came from, in words.
    origin: Callable[[], str]
    # How many files each run takes, where the model leaves that open.
    batch_sizes: Sequence[int] = ()


class Feeds:
    """The values for each run, made one run at a time."""

    def __init__(self, columns: Mapping[ValueInfo, _Column]) -> None:
        self._columns = columns
        self.count = max((len(each.values) for each in columns.values()), default=1)
        if any(len(each.values) not in (1, self.count) for each in columns.values()):
            raise InvalidInputError(
                "the inputs have different numbers of files. Give each one, or all as many."
            )
        self.files = {info.name: column.paths for info, column in columns.items()}
        self.batch_sizes = max((each.batch_sizes for each in columns.values()), key=len, default=())

    def runs(self) -> Iterator[Feed]:
        shared = {info: each.values[0]() for info, each in self._columns.items() if len(each.values) == 1}
        for run in range(self.count):
            yield {
                info.name: as_tensor(info, shared[info] if info in shared else each.values[run]())
                for info, each in self._columns.items()
            }

    def paths_of(self, run: int) -> list[Path]:
        """The files that one run alone reads."""
        columns = (each for each in self._columns.values() if len(each.values) == self.count)
        return [
            path
            for each in columns
            for path in batched(each.paths, max([*each.batch_sizes[:1], len(each.paths) // self.count]))[run]
        ]

    @property
    def origins(self) -> dict[str, str]:
        return {info.name: column.origin() for info, column in self._columns.items()}


def read_feeds(
    inputs: Sequence[ValueInfo], files: Sequence[str | os.PathLike[str]], levels: tuple[float, float] | None
) -> Feeds:
    """Each of `files` is a file or a folder, as PATH or NAME=PATH. `levels` are black and white."""
    items = _assigned(inputs, files)
    for info in inputs:
        if not items[info.name]:
            raise InvalidInputError(f"no file for input {info.name!r}. The model takes: {_listed(inputs)}.")
    return Feeds({info: _column(info, items[info.name], levels) for info in inputs})


def _assigned(inputs: Sequence[ValueInfo], files: Sequence[str | os.PathLike[str]]) -> dict[str, list[_Item]]:
    items: dict[str, list[_Item]] = {info.name: [] for info in inputs}
    # For each argument that names no input.
    unnamed: list[list[_Item]] = []
    for file in files:
        name, given = _split(os.fspath(file), inputs)
        found = []
        for path in _files_in(given):
            content = read_arrays(path) if holds_arrays(path) else None
            keys = list(content) if isinstance(content, dict) else None
            matched = [key for key in keys or () if key in items and name in (None, key)]
            for key in matched:
                items[key].append(_Item(path, partial(_array, path, key)))
            if not matched:
                key_of_array = None if keys is None else _only_key(path, keys, inputs)
                found.append(_Item(path, None if content is None else partial(_array, path, key_of_array)))
        if name is not None:
            items[name] += found
        elif found:
            unnamed.append(found)
    free = [name for name, given in items.items() if not given] or list(items)[: len(items) == 1]
    if len(free) == 1:
        items[free[0]] += [item for found in unnamed for item in found]
    elif len(unnamed) > len(free):
        raise InvalidInputError(
            f"too many files: write each as NAME=PATH. The model takes: {_listed(inputs)}."
        )
    else:
        items.update(zip(free, unnamed, strict=False))
    return items


def _files_in(path: Path) -> list[Path]:
    """A file itself, or a folder's images and arrays at any depth, in the order of their paths."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        return [path]

    def refuse(error: OSError) -> None:
        raise InvalidInputError(f"cannot read {error.filename!r}: {error.strerror}.")

    readable = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    suffixes, found = (readable - _NOT_PHOTOGRAPHS) | _ALSO_TAKEN, []
    for folder, folders, names in os.walk(path, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    if not (found := sorted(file for file in found if file.suffix.lower() in suffixes)):
        raise InvalidInputError(f"the folder {str(path)!r} holds no image, .npy or .npz file.")
    return found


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


def _only_key(path: Path, keys: list[str], inputs: Sequence[ValueInfo]) -> str:
    if len(keys) == 1 or "input" in keys:
        return "input" if "input" in keys else keys[0]
    raise InvalidInputError(f"{str(path)!r} holds {keys}, but the model takes: {_listed(inputs)}.")


def _array(path: Path, key: str | None) -> np.ndarray:
    content = read_arrays(path)
    return content[str(key)] if isinstance(content, dict) else content


def _column(info: ValueInfo, items: list[_Item], levels: tuple[float, float] | None) -> _Column:
    paths = [item.path for item in items]
    origin = first_few([str(path) for path in paths])
    readers = [item.read_array for item in items if item.read_array]
    if readers and len(readers) < len(items):
        raise InvalidInputError(f"input {info.name!r} was given both images and arrays. Give one kind.")
    if readers:
        changes = fit_array(readers[0](), info)[1]
        values = [partial(lambda read: fit_array(read(), info)[0], read) for read in readers]
        return _Column(paths, values, lambda: ", ".join([origin, *changes]))
    if info.encoded_image:
        first = (info.shape or [None])[0] if info.dtype == np.object_ and info.shape != () else 1
        batches = batched(paths, first if isinstance(first, int) and first else LARGEST_BATCH)
        values = [partial(_contents, info, batch, first != 1) for batch in batches]
        sizes = [] if isinstance(first, int) else list(map(len, batches))
        return _Column(paths, values, lambda: f"the bytes of {origin}", sizes)
    images = FittedImages(paths, info, levels)
    values = [partial(images.tensor, batch) for batch in images.batches]
    sizes = list(map(len, images.batches)) if images.has_dynamic_batch else []
    return _Column(paths, values, lambda: f"{origin} as {images}", sizes)


def _contents(info: ValueInfo, paths: Sequence[Path], is_batch: bool) -> Any:
    contents = [_request(info, read_bytes(path)) for path in paths]
    if not is_batch:
        return contents[0]
    return [[content] for content in contents] if len(info.shape or ()) == 2 else contents


def _request(info: ValueInfo, content: bytes) -> bytes:
    """An image file is wrapped as the model expects. Any other file is a request already."""
    is_image = content.startswith((b"\xff\xd8", b"\x89PNG", b"GIF8", b"BM", b"RIFF"))
    return wrapped(content, info._envelopes) if is_image else content


def _listed(inputs: Sequence[ValueInfo]) -> str:
    return ", ".join(repr(info.name) for info in inputs) or "nothing"
