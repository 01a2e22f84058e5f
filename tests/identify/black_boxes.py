"""Seeded outputs of the real libraries, each with the setting that made it."""

from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime

from halfpixel._dialects.catalog import resizes
from tests.support.frameworks import tf
from tests.support.tflite_models import ModelWriter, run_litert
from tests.support.training_libraries import LIBRARIES, installed_version, size_parameter

FRAMEWORKS = ("tensorflow", "tflite", "onnx", "pytorch", "opencv", "pillow")


@dataclass(frozen=True)
class Case:
    op: object
    input: np.ndarray
    output: np.ndarray

    def is_in(self, group):
        truth = (self.op.framework, self.op.op_type, dict(self.op.settings))
        return any((match.framework, match.op, match.settings) == truth for match in group)


def seeded_case(seed, pixels, framework):
    """`pixels` is uint8 HWC. A third of the cases are uint8, and a third store a float result as uint8."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(["float32", "uint8", "stored"])
    image = pixels[None] if kind == "uint8" else pixels[None].astype(np.float32)
    sides = np.array(pixels.shape[:2])
    factors = rng.choice([0.25, 0.5, 2.0]) if rng.random() < 0.2 else rng.uniform(0.15, 1.6, 2)
    version = installed_version(framework).get("version") if framework in LIBRARIES else None
    ops = [op for op in resizes(framework, image.dtype) if op.settings.get("version", version) == version]
    op = ops[rng.integers(len(ops))]
    output = _RUNNERS.get(framework, _training_library)(op, image, np.int32(sides * factors).clip(2))
    if kind == "stored":
        image, output = (
            pixels[None],
            (output.round() if rng.random() < 0.5 else output).clip(0, 255).astype(np.uint8),
        )
    return Case(op, image, output)


def _tensorflow(op, image, size):
    settings = dict(op.settings)
    if op.op_type == "ScaleAndTranslate":
        settings |= {"scale": np.float32(size) / np.float32(image.shape[1:3]), "translation": [0.0, 0.0]}
    return getattr(tf.raw_ops, op.op_type)(images=image, size=size, **settings).numpy()


def _litert(op, image, size):
    model = ModelWriter()
    source = model.input(
        image.shape, image.dtype.name, quantization=(1.0, 0) if image.dtype == np.uint8 else None
    )
    model.output(model.op(op.op_type, [source, size], **op.settings))
    return run_litert(model.to_bytes(), [image])[0]


def _onnxruntime(op, image, size):
    helper, planes = onnx.helper, image.transpose(0, 3, 1, 2).copy()
    edges = [
        [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(image.dtype), None)]
        for name in "xy"
    ]
    sizes = onnx.numpy_helper.from_array(np.int64([*planes.shape[:2], *size]), "sizes")
    graph = helper.make_graph(
        [helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], **op.settings)], "g", *edges, [sizes]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": planes})[0]


def _training_library(op, image, size):
    settings = {key: value for key, value in op.settings.items() if key != "version"}
    return LIBRARIES[op.framework][1](image, **settings, **size_parameter(op.framework, size))


_RUNNERS = {"tensorflow": _tensorflow, "tflite": _litert, "onnx": _onnxruntime}
