"""How a .tflite model is to be quantized, and on which inputs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from halfpixel._runtime.runner import Arrays, Runner
from halfpixel._runtime.tensors import ValueInfo, as_tensor, by_name
from halfpixel.errors import InvalidInputError

INT8, FLOAT16, DYNAMIC = MODES = ("int8", "float16", "dynamic")
# A quantized file's metadata has the mode under this name.
METADATA_NAME = "halfpixel.quantize"
_OTHER_RANGE = "if the model takes other values, such as 0 to 255, say so with --range"


@dataclass(frozen=True)
class QuantizationRequest:
    mode: str
    # The samples, as the inputs of a runner's model.
    feeds: Callable[[Runner], Iterator[Arrays]]
    # What they were made of, in words, once they have been read.
    origins: list[str]

    @classmethod
    def checked(
        cls, mode: object, samples: object, levels: tuple[float, float] | None
    ) -> "QuantizationRequest | None":
        """From the arguments of a public function."""
        word = None if mode is None else str(mode).strip().lower()
        if word not in (None, *MODES):
            raise InvalidInputError(f"`quantize` must be one of {', '.join(MODES)}, not {mode!r}.")
        if word == INT8 and samples is None:
            raise InvalidInputError(
                "int8 needs samples, from which each tensor's range is measured. Give typical inputs "
                "with --samples, or use --quantize dynamic."
            )
        if word != INT8 and (samples is not None or levels is not None):
            raise InvalidInputError(
                "samples and their range are only for --quantize int8. Add that, or drop them."
            )
        origins: list[str] = []
        return None if word is None else cls(word, partial(_feeds, samples, levels, origins), origins)


def _feeds(
    samples: Any, levels: tuple[float, float] | None, origins: list[str], runner: Runner
) -> Iterator[Arrays]:
    from halfpixel._runtime.input_files.assigning import read_feeds

    inputs, given = runner.describe().inputs, samples() if callable(samples) else samples
    given = [given] if isinstance(given, str | os.PathLike | Mapping | np.ndarray | bytes) else given
    if not isinstance(given, Iterable):
        raise InvalidInputError(
            f"samples must be files, arrays or a list of inputs, not {type(samples).__name__}."
        )
    first = list(islice(rest := iter(given), 1))
    given = chain(first, rest)
    if first and isinstance(first[0], str | os.PathLike):
        files = read_feeds(inputs, list(given), levels)
        yield from (list(run.values()) for run in files.runs())
        origins.extend(files.origins.values())
        origins.extend([_OTHER_RANGE] * (levels is None and any("from 0 to 1" in each for each in origins)))
        return
    if levels is not None:
        raise InvalidInputError(
            "a range is for samples that are image files, and arrays are never rescaled. Drop it."
        )
    for sample in given:
        values = by_name(inputs, sample)
        runs = (_runs_of(info, values[info.name]) for info in inputs)
        yield from ([*map(as_tensor, inputs, run)] for run in zip(*runs, strict=False))


def _runs_of(info: ValueInfo, value: Any) -> list[Any]:
    """An array may hold many samples: along a further axis, or along a batch that the model fixes."""
    if not isinstance(value, np.ndarray) or not info.shape or info.encoded_image:
        return [value]
    if value.ndim == len(info.shape) + 1:
        return list(value)
    batch = info.shape[0]
    if value.ndim == len(info.shape) and isinstance(batch, int) and batch and len(value) % batch == 0:
        return [value[start : start + batch] for start in range(0, len(value), batch)]
    return [value[None] if value.ndim == len(info.shape) - 1 else value]
