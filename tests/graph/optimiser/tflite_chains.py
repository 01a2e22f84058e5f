"""Seeded chains of TFLite's resizes, convolutions, pads, transposes and pools, float or quantized.

A step takes a generator, the chain so far and its shape. It returns an op's name, its further inputs and its
options. None of them enlarges an error.
"""

import numpy as np

from tests.graph.optimiser.tensorflow_chains import sides, weights
from tests.support.fuzzing import pick
from tests.support.resizing import noise
from tests.support.tflite_models import ModelWriter, run_litert

SCALE = 1 / 128
# With a zero point of 0, or -128 in int8, a pad is one of zeros to onnxruntime.
TYPES = (("float32", None), ("float32", None), ("uint8", 0), ("uint8", 131), ("int8", -128), ("int8", 5))


def resize(rng, model, shape):
    corners, centers = pick(rng, (False, False), (True, False), (False, True))
    size = pick(rng, sides(rng, 2, 14), sides(rng, 2, 14), shape[1:3], np.multiply(shape[1:3], 2))
    op = pick(rng, "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
    return op, [np.int32(size)], {"align_corners": corners, "half_pixel_centers": centers}


def sliding(rng):
    stride = pick(rng, 1, 1, 2)
    return {
        "padding": pick(rng, "SAME", "VALID"),
        "stride_h": stride,
        "stride_w": stride,
        "fused_activation_function": pick(rng, "NONE", "NONE", "RELU", "RELU6"),
    }


def convolution(rng, model, shape):
    is_depthwise = rng.random() < 0.3
    outputs = shape[3] if is_depthwise else pick(rng, 1, 3, 16)
    kernel = weights(rng, *sides(rng, 1, 3), 1 if is_depthwise else shape[3], outputs)
    kernel = kernel.transpose((2, 0, 1, 3) if is_depthwise else (3, 0, 1, 2))
    bias = np.float32(rng.uniform(-0.1, 0.3, outputs))
    if (dtype := model.dtype) != "float32":
        step, zero = np.abs(kernel).max() / 127, 128 * (dtype == "uint8")
        kernel = model.constant((np.trunc(kernel / step) + zero).astype(dtype), (step, zero))
        bias = model.constant(np.int32(bias / (step * SCALE)), (step * SCALE, 0))
    if is_depthwise:
        return "DEPTHWISE_CONV_2D", [kernel, bias], {"depth_multiplier": 1, **sliding(rng)}
    return "CONV_2D", [kernel, bias], sliding(rng)


def pool(rng, model, shape):
    window = dict(zip(("filter_height", "filter_width"), sides(rng, 1, 3), strict=True))
    return pick(rng, "MAX_POOL_2D", "AVERAGE_POOL_2D"), [], window | sliding(rng)


def pad(rng, model, shape):
    amounts = np.int32([[0, 0], sides(rng, 0, 3), sides(rng, 0, 2), pick(rng, [0, 0], [0, 0], [1, 0])])
    if rng.random() < 0.25 and (amounts.max(1) < shape).all():
        return "MIRROR_PAD", [amounts], {"mode": pick(rng, "REFLECT", "SYMMETRIC")}
    return "PAD", [amounts], {}


def transpose(rng, model, shape):
    perm = pick(rng, (0, 3, 1, 2), (0, 2, 3, 1), (0, 2, 1, 3), rng.permutation(4))
    return "TRANSPOSE", [np.int32(perm)], {}


def movement(rng, model, shape):
    starts = np.int32([0, *rng.integers(np.minimum(shape[1:], 2))])
    return pick(
        rng,
        ("SLICE", [starts, np.int32(shape) - starts], {}),
        ("RESHAPE", [np.int32(shape)], {}),
        ("REVERSE_V2", [np.int32([rng.integers(4)])], {}),
        ("GATHER", [np.int32([shape[2] - 1, 0, 0])], {"axis": 2}),
        ("MEAN", [np.int32([rng.integers(1, 4)])], {"keep_dims": True}),
    )


RUNS = (
    [(resize,)],
    [(resize,), (pad,)],
    [(convolution, pool)],
    [(pad,), (convolution, pool, pool)],
    [(pad,), (movement, transpose, resize), (pool,)],
    [(transpose,), (resize, pad, movement)],
    [(convolution, pool), (transpose,), (resize,), (transpose,)],
)


def chain(rng):
    """A model's bytes, its input, LiteRT's result, and the names of its ops."""
    shape = [pick(rng, 1, 1, 2), *sides(rng, 7, 16), pick(rng, 1, 3, 3, 16)]
    model, names = ModelWriter(), []
    model.dtype, zero = pick(rng, *TYPES)
    image = result = noise(shape, model.dtype, rng, (-1, 1) if zero is None else None)
    declared = pick(rng, shape, shape, [None, None, None, shape[3]])
    model.output(model.input(declared, model.dtype, None if zero is None else (SCALE, zero)))
    for choices in (choices for _ in range(4) for choices in pick(rng, *RUNS)):
        op, operands, options = pick(rng, *choices)(rng, model, result.shape)
        window = options.get("filter_height", 3), options.get("filter_width", 3)
        if options.get("padding") == "VALID" and np.less(result.shape[1:3], window).any():
            options["padding"] = "SAME"
        model.outputs = [model.op(op, [*model.outputs, *operands], **options)]
        (result,) = run_litert(model.to_bytes(), [image], "reference")
        names.append(op)
    return model.to_bytes(), image, result, names
