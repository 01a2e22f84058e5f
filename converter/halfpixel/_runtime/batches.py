"""Runs a model on many items at once, as a data loader does."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._files import read_bytes
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._shapes import as_shape
from halfpixel.errors import InvalidInputError, RunError


def run_batch(
    run: Callable[[Any], list[Any]],
    inputs: Sequence[ValueInfo],
    outputs: Sequence[ValueInfo],
    items: Iterable[Any],
    workers: int | None,
) -> list[Any]:
    def one(number: int, item: Any) -> None:
        is_path = isinstance(item, str | os.PathLike)
        if is_path and not any(info.encoded_image for info in inputs):
            raise InvalidInputError("the model takes pixels, and not a file. Convert it with decode=True.")
        content = read_bytes(Path(item)) if is_path else item
        try:
            results = run(content)
        except (InvalidInputError, RunError) as error:
            raise type(error)(f"{repr(os.fspath(item)) if is_path else f'item {number}'}: {error}") from error
        for stack, result in zip(stacks, results, strict=True):
            stack.put(number, result)

    if isinstance(items, str | bytes | os.PathLike) or not (listed := list(items)):
        raise InvalidInputError("a batch is a list of one item or more.")
    if workers is not None and workers < 1:
        raise InvalidInputError(f"workers must be at least 1, not {workers}")
    stacks = [_Stack(len(listed), info) for info in outputs]
    # onnxruntime lets go of the interpreter's lock while it runs, and NumPy while it copies.
    with ThreadPoolExecutor(workers or os.cpu_count()) as pool:
        list(pool.map(one, range(len(listed)), listed))
    return [stack.result() for stack in stacks]


class _Stack:
    """One output of every item. If the model fixes its shape, each worker copies its own in."""

    def __init__(self, count: int, info: ValueInfo) -> None:
        shape = (None,) if info.shape is None or info.dtype is None else as_shape(info.shape)
        self._whole = None if None in shape else np.empty([count, *np.array(shape, int)], info.dtype)
        self._parts: list[Any] = [None] * count
        self._is_tensor = info.dtype is not None

    def put(self, number: int, part: Any) -> None:
        if self._whole is not None and part.shape == self._whole.shape[1:]:
            self._whole[number, ...] = part
            part = self._whole[number, ...]
        self._parts[number] = part

    def result(self) -> Any:
        if not self._is_tensor or len({part.shape for part in self._parts}) > 1:
            return self._parts
        whole, shape = self._whole, self._parts[0].shape
        if whole is None or whole.shape[1:] != shape:
            whole = np.stack(self._parts)
        return whole[:, 0] if len(shape) > 1 and shape[0] == 1 else whole
