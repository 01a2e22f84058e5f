"""The frameworks that only some tests need. Each has a marker, and is imported when a test first uses it."""

import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.armnn_live import SYSTEM_PYTHON

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# The Python packages behind each marker.
PACKAGES = {
    "tensorflow": ("tensorflow", "keras", "tf2onnx", "tf_keras"),
    "torch": ("torch", "onnxscript"),
    "opencv": ("cv2",),
}
PACKAGES["vision"] = ("torchvision", "transformers", "timm")
# A test may import these, or have a child process import them, before it says so.
_UNWATCHED = {"coreml": ("coremltools",), "openvino": ("openvino",), "tools": ("onnxsim", "onnxslim")}
MARKERS = (*PACKAGES, *_UNWATCHED, "armnn", "browser", "web", "hosts")

# The markers of the test that is running. Outside pytest, everything may be used.
declared = set(MARKERS)


def _has_armnn():
    return (
        shutil.which("c++")
        and Path("/usr/include/armnnDeserializer").is_dir()
        and Path(SYSTEM_PYTHON).exists()
        and subprocess.run([SYSTEM_PYTHON, "-I", "-c", "import pyarmnn"], capture_output=True).returncode == 0
    )


def _lack_in_node(package):
    command = ["node", "-e", f"require.resolve('{package}')"]
    found = shutil.which("node") and not subprocess.run(command, capture_output=True).returncode
    return None if found else f"Node.js, and {package} in a folder that NODE_PATH names"


@functools.cache
def missing(marker):
    """What to install for this marker's tests, or None if it is all there."""
    if marker == "browser":
        return None if CHROMIUM else "Chromium, on the PATH"
    if marker == "web":
        return _lack_in_node("onnxruntime-web")
    if marker == "hosts":
        if not os.environ.get("HALFPIXEL_ONNXRUNTIME"):
            return "onnxruntime's headers and library, in a folder that HALFPIXEL_ONNXRUNTIME names"
        return _lack_in_node("onnxruntime-node")
    if marker == "armnn":
        return (
            None
            if _has_armnn()
            else "Debian's g++, libarmnn-dev, libarmnn-cpuref-backend22 and python3-pyarmnn"
        )
    return ", ".join(name for name in (PACKAGES | _UNWATCHED)[marker] if not find_spec(name)) or None


def require_marker(marker):
    assert marker in declared, f"use {marker} only inside a test that is marked pytest.mark.{marker}"


class _Deferred:
    def __init__(self, package, marker):
        self._package, self._marker = package, marker

    def __getattr__(self, name):
        # pytest probes every global of a test module for private attributes.
        if name.startswith("_") and name != "__version__":
            raise AttributeError(name)
        require_marker(self._marker)
        return getattr(import_module(self._package), name)


tf, keras, tf2onnx, tf_keras = (_Deferred(package, "tensorflow") for package in PACKAGES["tensorflow"])
torchvision, transformers, timm = (_Deferred(package, "vision") for package in PACKAGES["vision"])
torch, cv2 = _Deferred("torch", "torch"), _Deferred("cv2", "opencv")
ct = _Deferred("coremltools", "coreml")


@dataclass(frozen=True)
class Spec:
    """The arguments of a tf.TensorSpec, for tables of cases."""

    shape: list | tuple | None
    dtype: str = "float32"
    name: str | None = None


def tf_later(path):
    """The function `tf.<path>`, looked up when it is called, for tables of cases."""
    return lambda *inputs, **keywords: functools.reduce(getattr, path.split("."), tf)(*inputs, **keywords)


def marks_for(framework):
    """The marks of a case that runs this framework, by its name in a call description."""
    marker = {"pytorch": "torch"}.get(framework, framework)
    return [getattr(pytest.mark, marker)] if marker in MARKERS else []
