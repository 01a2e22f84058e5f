"""Runs ONNX models in OpenVINO, OpenCV and onnxruntime-web. Each has one process for all tests."""

import atexit
import base64
import functools
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from halfpixel._dialects.onnx.runtimes import runtime_named
from halfpixel._runtime.other_runtimes import RuntimeProcess
from halfpixel.errors import RunError

OTHER_RUNTIMES = [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("openvino", "opencv")]


@functools.cache
def _process(name):
    if name == "web":
        script = Path(__file__).with_name("run_web.js")
        node = subprocess.Popen(["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        atexit.register(node.communicate)
        return node
    atexit.register((process := RuntimeProcess(runtime_named(name))).close)
    return process


@contextmanager
def shared_processes():
    """Within, halfpixel's own checks use these processes too, and save a second each."""

    def shared(runtime):
        return SimpleNamespace(runtime=runtime, run=_process(runtime.name).run, close=lambda: None)

    with mock.patch("halfpixel._verify.candidate.RuntimeProcess", shared):
        yield


def run_in(name, model, inputs):
    """The outputs of a ModelProto. Raises RunError."""
    stored = {tensor.name for tensor in model.graph.initializer}
    names = [value.name for value in model.graph.input if value.name not in stored]
    feed = {key: np.asarray(array) for key, array in zip(names, inputs, strict=True)}
    if name == "web":
        return _run_on_the_web(model, feed)
    return _process(name).run(model.SerializeToString(), feed, [value.name for value in model.graph.output])


def _run_on_the_web(model, feed):
    def text(data):
        return base64.b64encode(data).decode()

    node = _process("web")
    tensors = {
        key: {"type": x.dtype.name, "dims": x.shape, "data": text(x.tobytes())} for key, x in feed.items()
    }
    print(
        json.dumps({"model": text(model.SerializeToString()), "feed": tensors}), file=node.stdin, flush=True
    )
    reply = json.loads(node.stdout.readline())
    if "error" in reply:
        raise RunError(reply["error"])
    return [
        np.frombuffer(base64.b64decode(x["data"]), x["type"]).reshape(x["dims"]) for x in reply["outputs"]
    ]
