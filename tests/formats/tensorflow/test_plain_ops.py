"""Ops around the image ops, in the forms that tf2onnx alone refuses or gets wrong."""

import numpy as np
import onnx
import pytest

import halfpixel
from halfpixel.errors import UnsupportedError
from tests.formats.tensorflow.models import sessions, traced
from tests.support.frameworks import keras, tf

pytestmark = pytest.mark.tensorflow

RNG = np.random.default_rng(0)
IMAGE = RNG.random((2, 9, 11, 3), np.float32)
KERNEL = RNG.random((3, 3, 3, 3), np.float32) - 0.5
OPEN = [None, None, None, 3]


def assert_follows(apply, shape, *images):
    function = traced(apply, tf.TensorSpec(shape, images[0].dtype))
    for session in sessions(halfpixel.convert(function))[2:]:
        for image in images:
            for actual, expected in zip(session.run(image), function(image), strict=True):
                np.testing.assert_allclose(actual, expected.numpy(), atol=1e-5, strict=True)


def test_same_padding_at_dynamic_sizes_with_dilation_or_a_long_stride():
    def apply(x):
        return [
            tf.nn.conv2d(x, KERNEL, 1, "SAME", dilations=2),
            tf.nn.conv2d(x, KERNEL[:1, :1], 4, "SAME"),
            tf.nn.max_pool2d(x, 2, 4, "SAME"),
            tf.nn.avg_pool2d(x, 2, 4, "SAME"),
        ]

    assert_follows(apply, OPEN, IMAGE, IMAGE[:, :8, :6])


def test_a_transposed_convolution_that_is_longer_than_its_kernel_reaches():
    assert_follows(
        lambda x: [tf.nn.conv2d_transpose(x, KERNEL, [2, 20, 23, 3], 2, "VALID")], IMAGE.shape, IMAGE
    )


@pytest.mark.parametrize("shape", [OPEN, (2, 5, 11, 3)])
def test_a_backward_slice_from_before_the_first_row_is_empty(shape):
    assert_follows(lambda x: [x[:, -9::-1], x[:, -5::-1]], shape, IMAGE[:, :5])


def test_colour_ops():
    def apply(x):
        saturated = [tf.image.adjust_saturation(x, factor) for factor in (0.5, 3.0)]
        return [*saturated, tf.image.rgb_to_hsv(x), tf.image.hsv_to_rgb(x)]

    assert_follows(apply, OPEN, IMAGE, np.round(IMAGE * 2) / 2, IMAGE * 2 - 1)


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_the_mean_of_integers(dtype):
    image = RNG.integers(-200, 200, IMAGE.shape).astype(dtype)
    assert_follows(lambda x: [tf.reduce_mean(x, [1, 2]), tf.reduce_mean(x, -1, keepdims=True)], OPEN, image)


def test_flips_at_a_dynamic_rank():
    assert_follows(lambda x: [tf.image.flip_left_right(x), tf.reverse(x, [0, -1])], None, IMAGE, IMAGE[0])


def test_the_sign_bit_that_keras_reads_for_argmax():
    image = np.float32([[-0.0, 0.0, -1], [0.0, -0.0, -np.inf], [-2, 3, 1]])
    assert_follows(lambda x: [keras.ops.argmax(x, -1), keras.ops.signbit(x)], [None, 3], image)


def test_other_bits_of_a_float_are_refused():
    with pytest.raises(UnsupportedError, match="Bitcast"):
        halfpixel.convert(traced(lambda x: tf.bitwise.bitwise_and(tf.bitcast(x, tf.int32), 255), [3]))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
@pytest.mark.parametrize("source", ["float32", "float64"])
def test_a_cast_out_of_range_saturates(source, dtype):
    image = np.resize(np.array([-7e4, -300, -3.5, 0.9, 255.9, 256, 270, 7e4], source), (1, 8, 8, 3))
    function = traced(lambda x: tf.cast(x, dtype), image)
    (actual,) = halfpixel.session(halfpixel.convert(function)).run(image)
    np.testing.assert_array_equal(actual, tf.saturate_cast(image, dtype).numpy(), strict=True)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_one_hot_sets_nothing_for_a_label_out_of_range(dtype):
    labels = np.array([[-1, 0, 2, 3, -3]], dtype)
    assert_follows(lambda x: [tf.one_hot(x, 3), tf.one_hot(x, 3, 5, 1, axis=1)], [None, None], labels)


def test_a_squeeze_of_open_dimensions_passes_the_checker():
    onnx.checker.check_model(halfpixel.convert(traced(tf.squeeze, OPEN)).model, full_check=True)
    assert_follows(lambda x: [tf.squeeze(x)], OPEN, IMAGE, IMAGE[:1])
