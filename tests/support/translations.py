"""Runs the Python code that `translate` prints, in the framework that it is for."""

import numpy as np
import pytest

import halfpixel
from tests.support.frameworks import require_marker, torch
from tests.support.onnx_models import run_onnxruntime
from tests.support.tflite_models import run_litert

PYTHON_TARGETS = ("onnx", "tensorflow", "tflite", "pytorch", "opencv", "pillow")
# The code for TFLite makes its model with TensorFlow.
_MARKERS = {"tensorflow": "tensorflow", "tflite": "tensorflow", "pytorch": "torch", "opencv": "opencv"}


def target_case(target, *others):
    """Parameters of a test that runs the code for this target."""
    marks = getattr(pytest.mark, _MARKERS[target]) if target in _MARKERS else ()
    return pytest.param(target, *others, marks=marks)


def every_target():
    return [target_case(target) for target in (*PYTHON_TARGETS, "mpsgraph", "armnn", "acl")]


def translated(source, target, **options):
    (op,) = halfpixel.translate(source, target, **options).ops
    return op


def run_code(target, code, image, **names):
    if target in _MARKERS:
        require_marker(_MARKERS[target])
    names["image"] = torch.from_numpy(image) if target == "pytorch" else image
    if target == "tflite":
        # AutoGraph looks for the source file of a tf.function.
        code = code.replace("@tf.function", "@tf.function(autograph=False)")
    exec(code, names)
    if target == "onnx":
        return run_onnxruntime(names["model"], image)
    return run_litert(names["model"], [image])[0] if target == "tflite" else np.asarray(names["resized"])


def run_description(description, *inputs):
    return halfpixel.session(halfpixel.convert(description), threads=1).run(list(inputs))[0]
