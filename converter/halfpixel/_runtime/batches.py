"""Runs a model on many items at once, as a data loader does."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._files import read_bytes
from halfpixel._runtime.tensors import ValueInfo
from halfpixel.errors import InvalidInputError, RunError


def run_batch(
    run: Callable[[Any], list[Any]],
    inputs: Sequence[ValueInfo],
    outputs: Sequence[ValueInfo],
    items: Iterable[Any],
    workers: int | None,
) -> list[Any]:
    def one(number: int, item: Any) -> list[Any]:
        is_path = isinstance(item, str | os.PathLike)
        if is_path and not any(info.encoded_image for info in inputs):
            raise InvalidInputError("the model takes pixels, and not a file. Convert it with decode=True.")
        content = read_bytes(Path(item)) if is_path else item
        try:
            return run(content)
        except (InvalidInputError, RunError) as error:
            raise type(error)(f"{repr(os.fspath(item)) if is_path else f'item {number}'}: {error}") from error

    if isinstance(items, str | bytes | os.PathLike) or not (listed := list(items)):
        raise InvalidInputError("a batch is a list of one item or more.")
    if workers is not None and workers < 1:
        raise InvalidInputError(f"workers must be at least 1, not {workers}")
    # onnxruntime lets go of the interpreter's lock while it runs.
    with ThreadPoolExecutor(workers or os.cpu_count()) as pool:
        results = list(pool.map(one, range(len(listed)), listed))
    return [_stacked(info, parts) for info, parts in zip(outputs, zip(*results, strict=True), strict=True)]


def _stacked(info: ValueInfo, parts: Sequence[Any]) -> Any:
    if info.dtype is None or len({part.shape for part in parts}) > 1:
        return list(parts)
    shape = parts[0].shape
    return np.concatenate(parts) if len(shape) > 1 and shape[0] == 1 else np.stack(parts)
