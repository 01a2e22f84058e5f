"""Runs a .tflite model in a child process."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._files import read_bytes
from halfpixel._formats.options import Options
from halfpixel._runtime.child import ChildRunner
from halfpixel._runtime.tensors import ValueInfo, as_tensor


def tflite_bytes(model: object) -> bytes | None:
    """The model, if it is a TFLite one: a path, its bytes or a conversion result."""
    if isinstance(model, str | os.PathLike):
        return read_bytes(Path(model)) if read_bytes(Path(model), 8)[4:] == b"TFL3" else None
    held = getattr(model, "model", model)
    return held if isinstance(held, bytes) and held[4:8] == b"TFL3" else None


class LiteRtSession:
    """A .tflite model with our delegate, which is used as an onnxruntime Session is. Close it afterwards."""

    def __init__(self, data: bytes, exact: bool = False) -> None:
        self._runner = litert_runner(data, Options(), exact)
        try:
            described = self._runner.describe()
        except BaseException:
            self.close()
            raise
        self.inputs, self._variant = described.inputs, described.variants[0]
        self.outputs = tuple(ValueInfo(name, None, None) for name in described.output_names)

    def run(self, feed: Mapping[str, Any], /) -> list[np.ndarray]:
        return self._runner.run([as_tensor(info, feed[info.name]) for info in self.inputs], self._variant)

    def close(self) -> None:
        self._runner.close()


def litert_runner(data: bytes, options: Options, exact: bool) -> ChildRunner:
    from halfpixel._formats.tflite.runner import LiteRtRunner

    return ChildRunner("LiteRT", LiteRtRunner, data, options, exact)
