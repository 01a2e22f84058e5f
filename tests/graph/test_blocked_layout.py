"""An exact resize in a U-Net leaves the skip connection in onnxruntime's blocked layout."""

import onnx
import onnxruntime
import pytest

import halfpixel
import halfpixel_ops
from tests.support.frameworks import tf
from tests.support.resizing import noise, op_types

pytestmark = pytest.mark.tensorflow


def unet(image):
    def layer(features, seed):
        weights = noise((3, 3, features.shape[3], 16), "float32", seed, (-0.1, 0.1))
        return tf.nn.relu(tf.nn.conv2d(features, weights, 1, "SAME"))

    skip = layer(image, 0)
    small = layer(tf.nn.max_pool2d(skip, 2, 2, "VALID"), 1)
    return layer(tf.concat([tf.image.resize(small, [12, 20]), skip], 3), 2)


def test_only_the_small_map_and_the_result_leave_the_blocks(tmp_path):
    source = tf.function(unet, input_signature=[tf.TensorSpec([1, 12, 20, 3])])
    conversion = halfpixel.convert(source, exact=True)
    result = halfpixel.verify(source, conversion, exact=True)
    assert result and [op.verdict for op in result.ops] == ["match"]
    assert "disagrees" not in str(halfpixel.inspect(conversion))
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "blocked.onnx"), 3
    options.register_custom_ops_library(halfpixel_ops.get_library_path())
    onnxruntime.InferenceSession(conversion.model.SerializeToString(), options)
    kinds = op_types(onnx.load(options.optimized_model_filepath))
    if "ReorderOutput" not in kinds:
        pytest.skip("onnxruntime has no blocked layout on this processor")
    assert (kinds.count("ReorderOutput"), kinds.count("Transpose")) == (2, 1)
