"""Seeded chains of TensorFlow's image ops, convolutions, pads, transposes and pools.

A step takes a generator and its input's shape, and returns a function of one rank-4 tensor. None of them
enlarges an error, so that one tolerance serves a whole chain.
"""

import numpy as np

from tests.formats.tensorflow.models import traced
from tests.support.frameworks import tf
from tests.support.fuzzing import pick

METHODS = ("nearest", "bilinear", "bicubic", "area", "lanczos3", "gaussian", "mitchellcubic")
MAX_ELEMENTS = 40_000


def sides(rng, low, high):
    return rng.integers(low, high, 2, endpoint=True).tolist()


def weights(rng, *shape):
    """Each output's add up to 1 in size. The last axis is the outputs'."""
    drawn = rng.uniform(-1, 1, shape)
    return np.float32(drawn / np.abs(drawn).sum((0, 1, 2)))


def resize(rng, shape):
    method, antialias, size = pick(rng, *METHODS), rng.random() < 0.3, sides(rng, 2, 14)
    factor = pick(rng, None, None, None, 1, 2)
    return lambda x: tf.image.resize(
        x, tf.shape(x)[1:3] * factor if factor else size, method, antialias=antialias
    )


def legacy_resize(rng, shape):
    method, corners, size = pick(rng, *METHODS[:3]), rng.random() < 0.5, sides(rng, 2, 14)
    return lambda x: tf.compat.v1.image.resize(x, size, method, corners)


def crop_and_resize(rng, shape):
    count, size, method = pick(rng, 1, 1, 3), sides(rng, 2, 9), pick(rng, *METHODS[:2])
    boxes, indices = rng.uniform(-0.2, 1.2, (count, 4)), rng.integers(shape[0], size=count)
    return lambda x: tf.image.crop_and_resize(x, np.float32(boxes), np.int32(indices), size, method, -0.5)


def glimpse(rng, shape):
    size, offsets = sides(rng, 3, 9), np.float32(rng.uniform(-0.5, 0.5, (shape[0], 2)))
    return lambda x: tf.image.extract_glimpse(x, size, offsets, noise="zero")


def crop_or_pad(rng, shape):
    size = sides(rng, 3, 14)
    return lambda x: tf.image.resize_with_crop_or_pad(x, *size)


def letterbox(rng, shape):
    size = sides(rng, 8, 14)
    return lambda x: tf.image.resize_with_pad(x, *size)


def convolution(rng, shape):
    # From 16 channels on, onnxruntime changes to a blocked layout.
    kernel = weights(rng, *sides(rng, 1, 3), shape[3], pick(rng, 1, 3, 4, 16))
    stride, dilation = pick(rng, (1, 1), (1, 1), (2, 1), (1, 2))
    padding, bias = pick(rng, "SAME", "VALID"), np.float32(rng.uniform(-0.3, 0.1, kernel.shape[3]))
    return lambda x: tf.nn.bias_add(tf.nn.conv2d(x, kernel, stride, padding, dilations=dilation), bias)


def depthwise(rng, shape):
    kernel, padding = weights(rng, 3, 3, 1, shape[3]).swapaxes(2, 3), pick(rng, "SAME", "VALID")
    return lambda x: tf.nn.depthwise_conv2d(x, kernel, [1] * 4, padding)


def transposed_convolution(rng, shape):
    kernel = weights(rng, *sides(rng, 2, 3), shape[3], 3).swapaxes(2, 3)
    return lambda x: tf.nn.conv2d_transpose(x, kernel, [*tf.unstack(tf.shape(x)[:3] * [1, 2, 2]), 3], 2)


def pad(rng, shape):
    amounts = [[0, 0], sides(rng, 0, 3), sides(rng, 0, 2), pick(rng, [0, 0], [0, 0], [0, 0], [1, 0])]
    mode, fill = pick(rng, *[("CONSTANT", 0)] * 4, ("CONSTANT", -0.5), ("REFLECT", 0), ("SYMMETRIC", 0))
    return lambda x: tf.pad(x, amounts, mode, fill)


def pad_to_a_multiple(rng, shape):
    """With open sides, the amounts are known only at run time."""
    step = pick(rng, 3, 4)
    return lambda x: tf.pad(x, [[0, 0], [1, -tf.shape(x)[1] % step], [0, -tf.shape(x)[2] % step], [0, 0]])


def pool(rng, shape):
    apply = pick(rng, tf.nn.max_pool2d, tf.nn.avg_pool2d)
    window, stride, padding = sides(rng, 1, 3), pick(rng, 1, 2), pick(rng, "SAME", "VALID")
    return lambda x: apply(x, window, stride, padding)


def transpose(rng, shape):
    perm = pick(rng, (0, 3, 1, 2), (0, 2, 3, 1), (0, 2, 1, 3), tuple(rng.permutation(4)))
    return lambda x: tf.transpose(x, perm)


def along_an_axis(rng, shape):
    axis = int(rng.integers(-3, 4))
    before = (slice(None),) * (axis % 4)
    return pick(
        rng,
        lambda x: x[(*before, slice(1, None))],
        lambda x: x[(*before, slice(None, None, -2))],
        lambda x: tf.reverse(x, [axis]),
        lambda x: tf.gather(x, [shape[axis] - 1, 0, 0], axis=axis),
        lambda x: tf.concat([x, -x], axis),
        lambda x: tf.split(x, [1, -1], axis)[1],
        lambda x: tf.tile(x, 1 + np.eye(4, dtype=np.int32)[axis]),
        lambda x: (x - tf.reduce_mean(x, axis, keepdims=True)) / 2,
        lambda x: tf.expand_dims(tf.reduce_max(x, axis), 1),
        lambda x: tf.nn.softmax(x, axis),
    )


def elementwise(rng, shape):
    scales = np.float32(rng.uniform(-1, 1, shape[3]))
    return pick(rng, tf.nn.relu, tf.nn.relu6, lambda x: x * scales, lambda x: tf.minimum(x, 0.25))


def nothing(rng, shape):
    """onnxruntime removes these, and their neighbours then meet."""
    return pick(
        rng,
        lambda x: x * 1,
        lambda x: x + 0,
        lambda x: tf.reshape(x, tf.shape(x)),
        lambda x: tf.broadcast_to(x, shape),
        lambda x: tf.squeeze(x[None], 0),
        lambda x: tf.cast(tf.cast(x, tf.float64), tf.float32),
    )


IMAGE_OPS = (resize, resize, resize, legacy_resize, crop_and_resize, glimpse, crop_or_pad, letterbox)
LAYERS = (convolution, convolution, depthwise, transposed_convolution, pool, pool)
PADS = (pad, pad, pad_to_a_multiple)
# Most faults need certain neighbours, so steps are drawn in runs.
RUNS = (
    [IMAGE_OPS],
    [IMAGE_OPS, PADS],
    [LAYERS],
    [PADS, LAYERS],
    [PADS, (nothing, transpose, elementwise), (pool,)],
    [(transpose,), (*IMAGE_OPS, *PADS, along_an_axis)],
    [(transpose,), IMAGE_OPS, (transpose,)],
    [(along_an_axis, elementwise)],
)


def chain(rng):
    """A traced function, its input, TensorFlow's result, and the names of its steps."""
    shape = [pick(rng, 1, 1, 2), *sides(rng, 7, 16), pick(rng, 1, 3, 3, 16)]
    image = result = np.float32(rng.uniform(-1, 1, shape))
    steps, names = [], []
    for choices in (choices for _ in range(4) for choices in pick(rng, *RUNS)):
        make = pick(rng, *choices)
        step = make(rng, list(result.shape))
        try:
            after = step(tf.constant(result)).numpy()
        except (ValueError, tf.errors.InvalidArgumentError):
            continue
        if 0 < after.size <= MAX_ELEMENTS:
            result = after
            steps.append(step)
            names.append(make.__name__)

    def apply(x):
        for step in steps:
            x = step(x)
        return x

    declared = pick(rng, shape, shape, [shape[0], None, None, shape[3]], [None, None, None, shape[3]])
    return traced(apply, declared), image, result, names
