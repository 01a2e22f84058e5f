"""The converted model under test. That it does not load or run is a finding, not an error."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import onnx

from halfpixel._dialects.onnx.runtimes import ONNXRUNTIME, Runtime
from halfpixel._formats.tflite.session import LiteRtSession, tflite_bytes
from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image import record
from halfpixel._graph.image.catalog import is_fused
from halfpixel._graph.storage import metadata_of, read_model, read_whole_model, stored_nodes
from halfpixel._runtime.build import library_lack
from halfpixel._runtime.encoded_inputs import decoders
from halfpixel._runtime.other_runtimes import RuntimeProcess
from halfpixel._runtime.session import Session, has_halved_tables, session
from halfpixel._runtime.stepping import Stepper
from halfpixel._runtime.tapping import TappedNode, find_sites
from halfpixel._runtime.tensors import ValueInfo, as_tensor, model_inputs
from halfpixel._spelling import shortened
from halfpixel._verify.departures import fused_departure, runtime_departure
from halfpixel.errors import InvalidInputError, RunError

_HALVED_TABLES = "Our ops have float16 tables, so they run as their bodies, and not with our library."
_NATIVE, _STOCK = "onnxruntime with our library", "stock onnxruntime"


class OnnxCandidate:
    notes: tuple[str, ...] = ()

    def __init__(self, model: Any) -> None:
        self._model, self.stored = model, read_model(model)
        self.inputs = model_inputs(self.stored)
        self.outputs = tuple(map(ValueInfo.of, self.stored.graph.output))
        self.metadata = metadata_of(self.stored)
        self._sessions: dict[bool, Session] = {}
        owners = (self.stored.graph, *self.stored.functions)
        is_ours = any(node.domain == DOMAIN for owner in owners for node in stored_nodes(owner.node))
        self.is_inlined = not is_ours and DOMAIN in self.metadata.get(record.KEY, "")
        if is_ours and has_halved_tables(self.stored):
            is_ours, self.notes = False, (_HALVED_TABLES,)
        # What to install, if our ops' kernels cannot be checked.
        self.lack = library_lack() if is_ours else None
        if self.lack:
            is_ours, self.notes = False, (f"Our ops ran only as their bodies, since {self.lack}.",)
        # Without our ops the library changes nothing.
        self.runtimes: tuple[str, ...] = (
            (_NATIVE,) if decoders(self.stored) else (_NATIVE, _STOCK) if is_ours else (_STOCK,)
        )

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

    def fused_fault(self, feeds: Iterable[Mapping[str, Any]]) -> str | None:
        is_due = _NATIVE in self.runtimes and any(map(is_fused, self.stored.graph.node))
        return fused_departure(self._with_weights, feeds) if is_due else None

    @cached_property
    def stepper(self) -> Stepper:
        return Stepper(self._with_weights)

    @cached_property
    def _with_weights(self) -> onnx.ModelProto:
        return read_whole_model(self._model) if isinstance(self._model, str | os.PathLike) else self.stored


class OtherRuntimeCandidate(OnnxCandidate):
    """The whole and each image op run there. onnxruntime still finds those ops, and what they are given."""

    def __init__(self, model: Any, process: RuntimeProcess) -> None:
        super().__init__(model)
        self._process, self.runtimes = process, (process.runtime.words,)
        self.notes = tuple(filter(None, [process.runtime.advice]))

    def run(self, feed: Mapping[str, Any], native: bool = True, /) -> list[np.ndarray]:
        return self._process.run(self._file, self._tensors(feed), [info.name for info in self.outputs])

    def sites(self, feed: Mapping[str, Any]) -> list[TappedNode]:
        return [replace(site, process=self._process) for site in super().sites(feed)]

    def departure(self, feed: Mapping[str, Any]) -> str | None:
        return runtime_departure(self._with_weights, self._tensors(feed), self._process)

    def _tensors(self, feed: Mapping[str, Any]) -> dict[str, np.ndarray]:
        return {info.name: as_tensor(info, feed[info.name]) for info in self.inputs}

    @cached_property
    def _file(self) -> str | bytes:
        is_path = isinstance(self._model, str | os.PathLike)
        return str(self._model) if is_path else bytes(self.stored.SerializeToString())


class LiteRtCandidate(LiteRtSession):
    runtimes, notes = ("LiteRT",), ()

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.stored, self.metadata = data, dict[str, str]()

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
def open_candidate(model: object, runtime: Runtime) -> Iterator[ModelUnderTest]:
    if data := tflite_bytes(model):
        if runtime is not ONNXRUNTIME:
            raise InvalidInputError(
                "a TFLite model runs in LiteRT, so it takes no runtime. Drop that option."
            )
        with closing(LiteRtCandidate(data)) as loaded:
            yield loaded
    elif runtime is ONNXRUNTIME:
        yield OnnxCandidate(model)
    else:
        with closing(RuntimeProcess(runtime)) as process:
            yield OtherRuntimeCandidate(model, process)
