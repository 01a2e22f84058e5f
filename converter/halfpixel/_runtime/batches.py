"""Runs a model on many items at once, as a data loader does."""

import os
import threading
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
    """One output of every item. Each worker copies its own in, as long as they have one shape."""

    def __init__(self, count: int, info: ValueInfo) -> None:
        self._parts: list[Any] = [None] * count
        self._whole: np.ndarray | None = None
        self._is_even, self._lock = info.dtype is not None, threading.Lock()

    def put(self, number: int, part: Any) -> None:
        with self._lock:
            if self._is_even and self._whole is None:
                self._whole = np.empty((len(self._parts), *part.shape), part.dtype)
            self._is_even &= self._whole is not None and part.shape == self._whole.shape[1:]
        if self._is_even and self._whole is not None:
            self._whole[number, ...] = part
            part = self._whole[number, ...]
        self._parts[number] = part

    def result(self) -> Any:
        if not self._is_even or self._whole is None:
            return self._parts
        return self._whole[:, 0] if self._whole.ndim > 2 and self._whole.shape[1] == 1 else self._whole
