"""Runs ONNX models in OpenVINO or in OpenCV's dnn. Either may crash on one, so each gets its own process."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from halfpixel._dialects.onnx.runtimes import OPENCV, OPENVINO, Runtime
from halfpixel._runtime.child import Child
from halfpixel._spelling import shortened
from halfpixel.errors import MissingDependencyError, RunError

Feed = Mapping[str, np.ndarray]
# From a feed and the names of the outputs.
_Loaded = Callable[[Feed, Sequence[str]], Sequence[np.ndarray]]
# The module, and the package that holds it.
_PACKAGES = {OPENVINO: ("openvino", "openvino"), OPENCV: ("cv2", "opencv-python-headless")}


def is_installed(runtime: Runtime) -> bool:
    return find_spec(_PACKAGES[runtime][0]) is not None


class RuntimeProcess:
    """Close it afterwards."""

    def __init__(self, runtime: Runtime) -> None:
        if not is_installed(runtime):
            raise MissingDependencyError(
                f"{runtime.words} is not installed: pip install {_PACKAGES[runtime][1]}"
            )
        self.runtime, self._child = runtime, Child(runtime.words, _Engine, runtime)

    def run(self, model: str | bytes, feed: Feed, outputs: Sequence[str]) -> list[np.ndarray]:
        """`model` is a path, or a file's bytes."""
        return list(self._child.call("run", model, feed, outputs))

    def close(self) -> None:
        self._child.close()


class _Engine:
    def __init__(self, runtime: Runtime) -> None:
        load = {OPENVINO: _in_openvino, OPENCV: _in_opencv}[runtime]
        self._words, self._load = runtime.words, lru_cache(maxsize=2)(load)

    def run(self, model: str | bytes, feed: Feed, outputs: Sequence[str]) -> list[np.ndarray]:
        lead = "cannot load the model"
        try:
            loaded, lead = self._load(model), "failed"
            return [np.array(each) for each in loaded(feed, outputs)]
        except Exception as error:  # neither runtime's errors share a narrower base
            raise RunError(f"{self._words} {lead}: {_cause(error)}") from error


def _in_openvino(model: str | bytes) -> _Loaded:
    # Or importing OpenVINO would report that to its makers.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    core = import_module("openvino").Core()
    # By default it computes in bfloat16 or float16 where the processor has them.
    compiled = core.compile_model(core.read_model(model), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def run(feed: Feed, outputs: Sequence[str]) -> Sequence[np.ndarray]:
        given = {port: feed[next(iter(port.names & set(feed)))] for port in compiled.inputs}
        return list(compiled(given).to_tuple())

    return run


def _in_opencv(model: str | bytes) -> _Loaded:
    cv2 = import_module("cv2")
    if int(cv2.__version__.partition(".")[0]) < 5:
        raise RuntimeError(f"halfpixel writes for OpenCV 5, and this is {cv2.__version__}")
    file = model if isinstance(model, str) else np.frombuffer(model, np.uint8)
    network = cv2.dnn.readNetFromONNX(file, cv2.dnn.ENGINE_OPENCV)

    def run(feed: Feed, outputs: Sequence[str]) -> Sequence[np.ndarray]:
        for name, array in feed.items():
            # Or it would take the last of three axes for channels.
            network.setInput(cv2.Mat(np.asarray(array, order="C"), wrap_channels=False), name)
        return list(network.forward(list(outputs)))

    return run


def _cause(error: Exception) -> str:
    """Without the places in the runtime's own source code."""
    places = r"(?:Exception from|Check '.*?' failed at|OpenCV\(.*?\)) \S+:\d+:(?: error:)?"
    return shortened(re.sub(places, "", str(error))) or type(error).__name__
