"""Seeded operands and options for TFLite ops."""

import numpy as np

from tests.formats.tflite.checks import Fed, Stored
from tests.support.resizing import noise

_rng = np.random.default_rng(0)
i32, f32 = np.int32, np.float32
QUANTIZED = {"uint8": (0.03, 121), "int8": (0.03, -9), "int16": (0.00012, 0)}


def drawn(*shape, dtype="float32", low=-4, high=4):
    """The next values of one seeded stream. A quantized type gets its whole range."""
    return noise(shape, dtype, _rng, None if dtype in QUANTIZED else (low, high))


def x(*shape, dtype="float32", **limits):
    return Fed(drawn(*shape, dtype=dtype, **limits), QUANTIZED.get(dtype))


def fed(values, dtype="int32"):
    return Fed(np.array(values, dtype))


def scaled(dtype, factor):
    """An output of this type whose steps are `factor` times an input's."""
    scale, zero_point = QUANTIZED[dtype]
    return dtype, (scale * factor, zero_point and zero_point - 20)


def layer(dtype, shape, axis=0, per_channel=True):
    """Weights and a bias for activations of `dtype`."""
    outputs = shape[axis]
    if dtype == "float32":
        return drawn(*shape), drawn(outputs)
    scales = f32(_rng.uniform(0.001, 0.002, outputs if per_channel and dtype != "uint8" else 1))
    weights = drawn(*shape, dtype="uint8") if dtype == "uint8" else drawn(*shape, dtype="int8").clip(-127)
    bias = drawn(outputs, dtype="int64" if dtype == "int16" else "int32", low=-9000, high=9000)
    return (
        Stored(weights, (scales, 140 if dtype == "uint8" else 0, axis)),
        Stored(bias, (scales * f32(QUANTIZED[dtype][0]), 0, 0)),
    )


def sliding(padding, stride_h=1, stride_w=1, activation="NONE", **others):
    options = {"padding": padding, "stride_h": stride_h, "stride_w": stride_w}
    return {**options, "fused_activation_function": activation, **others}
