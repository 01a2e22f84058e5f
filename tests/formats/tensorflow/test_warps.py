"""Projective transforms against live TensorFlow, and in each command."""

import numpy as np
import pytest

import halfpixel
from tests.formats.tensorflow.models import sessions, traced
from tests.formats.tensorflow.op_cases.table import grid
from tests.support.frameworks import keras, tf
from tests.support.litert import run_tflite
from tests.support.resizing import assert_equivalent, assert_same_bits, noise

pytestmark = pytest.mark.tensorflow
MATRICES = np.float32([[0.9, 0.4, -9.5, -0.3, 1.6, 2, 0.01, -0.02], [-2, 0, 31, 0.5, 3, -20.5, 0, 0]])
SETTINGS = grid(interpolation=("NEAREST", "BILINEAR"), fill_mode=("CONSTANT", "NEAREST", "REFLECT", "WRAP"))


def transformed(image, matrices):
    operands = {"images": image, "transforms": matrices, "output_shape": [17, 12], "fill_value": 7.0}
    return [tf.raw_ops.ImageProjectiveTransformV3(**operands, **each) for each in SETTINGS]


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int32"])
def test_every_method_and_fill_mode(dtype):
    image = noise([2, 11, 13, 3], dtype, 0, (0, 255))
    function = traced(transformed, tf.TensorSpec([None, None, None, 3], dtype), [None, 8])
    native, _, stock, _ = sessions(halfpixel.convert(function, exact=True))
    for matrices in (MATRICES, MATRICES[:1]):
        runs = function(image, matrices), native.run([image, matrices]), stock.run([image, matrices])
        for expected, ours, without_library in zip(*runs, strict=True):
            assert_same_bits(ours, expected.numpy())
            assert_equivalent(without_library, expected.numpy(), image)


def test_each_command_takes_an_affine_transform():
    function = traced(
        lambda *x: keras.ops.image.affine_transform(*x, fill_mode="reflect"), [1, 6, 6, 3], [1, 8]
    )
    result = halfpixel.convert(function)
    checked = halfpixel.verify(function, result)
    assert checked.passed and checked.ops[0].node, checked
    other = traced(lambda *x: keras.ops.image.affine_transform(*x, fill_mode="wrap"), [1, 6, 6, 3], [1, 8])
    assert not halfpixel.verify(other, result).passed
    assert "fill mode reflect" in str(halfpixel.inspect(result))
    assert "matrix" in str(halfpixel.translate(result, "pytorch"))


def test_to_tflite_and_on_to_onnx():
    image = noise([2, 11, 13, 3], "float32")
    function = traced(transformed, image, MATRICES)
    model = halfpixel.convert(function, exact=True, to="tflite").model
    runs = (
        run_tflite(model, [image, MATRICES]),
        halfpixel.session(halfpixel.convert(model)).run([image, MATRICES]),
    )
    for expected, *results in zip(function(image, MATRICES), *runs, strict=True):
        for result in results:
            assert_same_bits(result, expected.numpy())
