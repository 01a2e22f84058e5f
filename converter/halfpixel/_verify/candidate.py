"""The converted model under test. That it does not load or run is a finding, not an error."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import onnx

from halfpixel._formats.tflite.session import LiteRtSession, tflite_bytes
from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.storage import metadata_of, read_model, read_whole_model, stored_nodes
from halfpixel._runtime.encoded_inputs import decoders
from halfpixel._runtime.session import Session, session
from halfpixel._runtime.stepping import Stepper
from halfpixel._runtime.tapping import TappedNode, find_sites
from halfpixel._runtime.tensors import ValueInfo, model_inputs
from halfpixel._spelling import shortened
from halfpixel.errors import RunError

_NATIVE, _STOCK = "onnxruntime with our library", "stock onnxruntime"


class OnnxCandidate:
    def __init__(self, model: Any) -> None:
        self._model, self._proto = model, read_model(model)
        self.inputs = model_inputs(self._proto)
        self.outputs = tuple(map(ValueInfo.of, self._proto.graph.output))
        self.metadata = metadata_of(self._proto)
        self._sessions: dict[bool, Session] = {}
        owners = (self._proto.graph, *self._proto.functions)
        is_ours = any(node.domain == DOMAIN for owner in owners for node in stored_nodes(owner.node))
        # Without our ops the library changes nothing.
        self.runtimes = (_NATIVE,) if decoders(self._proto) else (_NATIVE, _STOCK) if is_ours else (_STOCK,)

    def run(self, feed: Mapping[str, Any], native: bool = True, /) -> list[np.ndarray]:
        """As users run it: untouched, with the optimiser on."""
        native = native and _NATIVE in self.runtimes
        where = "without our library, " if not native and _NATIVE in self.runtimes else ""
        try:
            if native not in self._sessions:
                self._sessions[native] = session(self._model, native=native)
            return self._sessions[native].run(feed)
        except RunError as error:
            try:
                session(self._model, native=native, optimize=False).run(feed)
            except RunError as deeper:
                raise RunError(where + _plainly(deeper)) from error
            raise RunError(
                f"{where}the model runs only with the graph optimiser off; {_plainly(error)}"
            ) from error

    def sites(self, feed: Mapping[str, Any]) -> list[TappedNode]:
        return find_sites(self._with_weights, feed)

    @cached_property
    def stepper(self) -> Stepper:
        return Stepper(self._with_weights)

    @cached_property
    def _with_weights(self) -> onnx.ModelProto:
        return read_whole_model(self._model) if isinstance(self._model, str | os.PathLike) else self._proto


class LiteRtCandidate(LiteRtSession):
    runtimes = ("LiteRT",)
    metadata: Mapping[str, str] = MappingProxyType({})

    def run(self, feed: Mapping[str, Any], native: bool = True, /) -> list[np.ndarray]:
        return super().run(feed)


def _plainly(error: RunError) -> str:
    """onnxruntime's message, without the place in its own source code."""
    lead, _, cause = str(error).rstrip(".").partition(": ")
    if unknown := re.search(r"No Op registered for (\S+)", cause):
        return f"{lead}: it holds {unknown[1]}, which is not an ONNX op"
    cause = re.sub(r"^.*\.(?:h|cc):\d+ (?:\w+ (?![\w:]+\())?", "", cause)
    return f"{lead}: {shortened(cause)}"


ModelUnderTest = OnnxCandidate | LiteRtCandidate


@contextmanager
def open_candidate(model: object) -> Iterator[ModelUnderTest]:
    if data := tflite_bytes(model):
        with closing(LiteRtCandidate(data)) as loaded:
            yield loaded
    else:
        yield OnnxCandidate(model)
