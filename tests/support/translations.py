"""Runs the Python code that `translate` prints, in the framework that it is for."""

import numpy as np
import pytest

import halfpixel
from tests.support.onnx_models import run_onnxruntime
from tests.support.tflite_models import run_litert

PYTHON_TARGETS = ("onnx", "tensorflow", "tflite", "pytorch", "opencv", "pillow")
_PACKAGES = {"tflite": "tensorflow", "pytorch": "torch", "opencv": "cv2", "pillow": "PIL"}


def one_call(framework, shape, dtype, op, **keys):
    inputs = [{"name": "x", "dtype": dtype, "shape": list(shape)}]
    top = {key: keys.pop(key) for key in ("version", "backend") if key in keys}
    return {
        "framework": framework,
        **top,
        "inputs": inputs,
        "calls": [{"op": op, "inputs": ["x"], "output": "y", **keys}],
    }


def translated(source, target, **options):
    (op,) = halfpixel.translate(source, target, **options).ops
    return op


def run_code(target, code, image, **names):
    package = pytest.importorskip(_PACKAGES.get(target, target))
    names["image"] = package.from_numpy(image) if target == "pytorch" else image
    if target == "tflite":
        # AutoGraph looks for the source file of a tf.function.
        code = code.replace("@tf.function", "@tf.function(autograph=False)")
    exec(code, names)
    if target == "onnx":
        return run_onnxruntime(names["model"], image)
    return run_litert(names["model"], [image])[0] if target == "tflite" else np.asarray(names["resized"])


def run_description(description, *inputs):
    return halfpixel.session(halfpixel.convert(description), threads=1).run(list(inputs))[0]
