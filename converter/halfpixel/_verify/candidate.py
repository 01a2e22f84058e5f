"""The converted model under test. That it does not load or run is a finding, not an error."""

import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from halfpixel._formats.tflite.session import LiteRtSession, tflite_bytes
from halfpixel._graph.storage import read_model
from halfpixel._runtime.session import Session, session
from halfpixel._runtime.tensors import ValueInfo, model_inputs
from halfpixel._verify.sites import TappedNode, find_sites
from halfpixel.errors import InvalidModelError, RunError

_LONGEST_CAUSE = 300


class OnnxCandidate:
    def __init__(self, model: Any) -> None:
        self._model, self._proto = model, read_model(model)
        self.inputs = model_inputs(self._proto)
        self.outputs = tuple(map(ValueInfo.of, self._proto.graph.output))
        self._session: Session | None = None

    def run(self, feed: Mapping[str, Any], /) -> list[np.ndarray]:
        """As users run it: untouched, with the optimiser on."""
        try:
            self._session = self._session or session(self._model)
            return self._session.run(feed)
        except RunError as error:
            try:
                session(self._model, optimize=False).run(feed)
            except RunError as deeper:
                raise RunError(_plainly(deeper)) from error
            raise RunError(f"the model runs only with the graph optimiser off; {_plainly(error)}") from error

    def sites(self, feed: Mapping[str, Any]) -> list[TappedNode]:
        if isinstance(self._model, str | os.PathLike):
            try:
                onnx.load_external_data_for_model(self._proto, str(Path(self._model).parent))
            except (OSError, ValueError, onnx.checker.ValidationError) as error:
                raise InvalidModelError(f"cannot read the model's external weights: {error}") from error
        return find_sites(self._proto, feed)


def _plainly(error: RunError) -> str:
    """onnxruntime's message, without the place in its own source code."""
    lead, _, cause = str(error).rstrip(".").partition(": ")
    if unknown := re.search(r"No Op registered for (\S+)", cause):
        return f"{lead}: it holds {unknown[1]}, which is not an ONNX op"
    cause = re.sub(r"^.*\.(?:h|cc):\d+ (?:\w+ (?![\w:]+\())?", "", cause)
    return f"{lead}: {textwrap.shorten(cause, _LONGEST_CAUSE, placeholder=' ...')}"


ModelUnderTest = OnnxCandidate | LiteRtSession


@contextmanager
def open_candidate(model: object) -> Iterator[ModelUnderTest]:
    if data := tflite_bytes(model):
        with closing(LiteRtSession(data)) as loaded:
            yield loaded
    else:
        yield OnnxCandidate(model)
