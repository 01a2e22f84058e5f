"""Seeded operands and options for TFLite ops."""

import numpy as np

from tests.formats.tflite.checks import Fed, Stored

_rng = np.random.default_rng(0)
i32, f32 = np.int32, np.float32
QUANTIZED = {"uint8": (0.03, 121), "int8": (0.03, -9), "int16": (0.00012, 0)}


def noise(*shape, dtype="float32", low=-4, high=4):
    if dtype in QUANTIZED:
        return np.asarray(_rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape), dtype)
    if dtype == "bool":
        return np.asarray(_rng.random(shape) < 0.5)
    return np.asarray(_rng.uniform(low, high, shape)).astype(dtype)


def x(*shape, dtype="float32", **limits):
    return Fed(noise(*shape, dtype=dtype, **limits), QUANTIZED.get(dtype))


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
        return noise(*shape), noise(outputs)
    scales = f32(_rng.uniform(0.001, 0.002, outputs if per_channel and dtype != "uint8" else 1))
    weights = noise(*shape, dtype="uint8") if dtype == "uint8" else noise(*shape, dtype="int8").clip(-127)
    bias = noise(outputs, dtype="int64" if dtype == "int16" else "int32", low=-9000, high=9000)
    return (
        Stored(weights, (scales, 140 if dtype == "uint8" else 0, axis)),
        Stored(bias, (scales * f32(QUANTIZED[dtype][0]), 0, 0)),
    )


def sliding(padding, stride_h=1, stride_w=1, activation="NONE", **others):
    options = {"padding": padding, "stride_h": stride_h, "stride_w": stride_w}
    return {**options, "fused_activation_function": activation, **others}
