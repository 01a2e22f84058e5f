"""Files as TensorFlow's converter writes them: Flex ops and stale shapes."""

import subprocess
import sys

import pytest

import halfpixel
from tests.formats.tensorflow.models import sessions, traced
from tests.formats.tflite.checks import assert_close
from tests.formats.tflite.flex_models import (
    IMAGE,
    every_flex_model,
    growing_list,
    image_ops,
    other_ops,
    written,
)
from tests.formats.tflite.mutations import converts
from tests.support.frameworks import tf
from tests.support.litert import op_kinds
from tests.support.resizing import assert_same_bits, noise
from tests.support.tflite_models import run_litert

pytestmark = pytest.mark.tensorflow


@pytest.mark.parametrize("shape", [IMAGE.shape, [2, None, None, 3]])
@pytest.mark.parametrize("apply", [image_ops, other_ops, growing_list])
def test_flex_ops_give_tensorflow_s_values(apply, shape):
    function = traced(apply, shape)
    data = written(function, _experimental_lower_tensor_list_ops=False)
    assert any(kind.startswith("Flex") for kind in op_kinds(data))
    for session in sessions(halfpixel.convert(data)):
        assert_close(session.run(IMAGE)[0], function(IMAGE).numpy())


@pytest.mark.exhaustive
def test_flex_image_ops_are_exact_without_tensorflow_and_checked_with_it(tmp_path):
    function, paths = traced(image_ops, IMAGE), [tmp_path / name for name in ("flex.tflite", "flex.onnx")]
    paths[0].write_bytes(written(function))
    program = "import sys, halfpixel; sys.modules['tensorflow'] = None; "
    program += "halfpixel.convert(sys.argv[1], exact=True).save(sys.argv[2])"
    subprocess.run([sys.executable, "-c", program, *paths], check=True)
    assert_close(halfpixel.session(paths[1]).run(IMAGE)[0], function(IMAGE).numpy(), fraction=1e-6)
    checked = halfpixel.verify(*paths)
    assert checked.passed and "the source is run by TensorFlow" in str(checked)


def test_a_flex_decoder_takes_a_file():
    function = traced(
        lambda file: tf.image.resize(tf.io.decode_png(file, 3), (4, 5), "area"), tf.TensorSpec([], "string")
    )
    file = tf.io.encode_png(noise([9, 11, 3], "uint8")).numpy()
    (actual,) = halfpixel.session(halfpixel.convert(written(function), exact=True)).run(file)
    assert_same_bits(actual, function(file).numpy())


@pytest.mark.parametrize("crops", [[[0, 0], [0, 0]], [[0, 1], [0, 1]]])
def test_a_fused_dilation_with_a_stale_shape(crops):
    def apply(image):
        blocks = tf.space_to_batch_nd(image, [2, 2], [[2, 3], [0, 1]])
        return tf.batch_to_space(
            tf.nn.depthwise_conv2d(blocks, IMAGE[0, :3, :3, :, None], [1] * 4, "VALID"), [2, 2], crops
        )

    data = written(traced(apply, IMAGE))
    assert_close(
        halfpixel.session(halfpixel.convert(data)).run(IMAGE)[0], run_litert(data, [IMAGE], "optimized")[0]
    )


@pytest.mark.exhaustive
def test_damaged_flex_ops_and_control_flow_give_a_model_or_a_typed_error():
    models = every_flex_model()
    assert {converts(seed, written=models) for seed in range(250)} == {False, True}
