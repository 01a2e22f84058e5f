"""Chooses the runner for a source, and opens a converted model of either format."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel.errors import InvalidInputError
from halfpixel.feeding import ValueInfo, as_tensor
from halfpixel.files import read_bytes
from halfpixel.frontends.options import Options
from halfpixel.frontends.sources import Kind, Source
from halfpixel.verification.runners.child import ChildRunner
from halfpixel.verification.runners.interface import Runner


@contextmanager
def open_runner(source: Source, options: Options, exact: bool) -> Iterator[Runner]:
    """A file runs in a child process, and an object in this one."""
    if source.kind is Kind.ONNX:
        raise InvalidInputError(
            f"{source} is an ONNX model. Name the source first, then the converted model."
        )
    if source.kind in (Kind.CALLS, Kind.ARMNN) or options.as_armnn:
        from halfpixel.verification.runners.stand_in import StandInRunner

        yield StandInRunner(source, options)
    elif source.kind is Kind.TFLITE:
        with closing(_litert(source.read(), options, exact)) as runner:
            yield runner
    else:
        from halfpixel.verification.runners.tensorflow import NAME, TensorFlowRunner

        if source.path is None:
            yield TensorFlowRunner(source, options)
        else:
            with closing(ChildRunner(NAME, TensorFlowRunner, source, options)) as runner:
                yield runner


def tflite_bytes(model: object) -> bytes | None:
    """The model, if it is a TFLite one: a path, its bytes or a conversion result."""
    if isinstance(model, str | os.PathLike):
        return read_bytes(Path(model)) if read_bytes(Path(model), 8)[4:] == b"TFL3" else None
    held = getattr(model, "model", model)
    return held if isinstance(held, bytes) and held[4:8] == b"TFL3" else None


class LiteRtSession:
    """A .tflite model with our delegate, which is used as an onnxruntime Session is. Close it afterwards."""

    def __init__(self, data: bytes, exact: bool = False) -> None:
        self._runner = _litert(data, Options(), exact)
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


def _litert(data: bytes, options: Options, exact: bool) -> ChildRunner:
    from halfpixel.verification.runners.litert import LiteRtRunner

    return ChildRunner("LiteRT", LiteRtRunner, data, options, exact)
