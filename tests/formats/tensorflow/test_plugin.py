import copy
import sys

import numpy as np
import pytest

import halfpixel
from halfpixel.errors import UnsupportedError
from tests.formats.tensorflow.models import sessions, traced
from tests.support.frameworks import tf
from tests.support.resizing import assert_same_bits, noise

pytestmark = pytest.mark.tensorflow


def state():
    from tf2onnx import handler, tf_loader, tf_utils, tfonnx, utils  # noqa: F401 - tfonnx fills the registry

    handlers = {
        domain: [dict(ops) for ops in opsets] for domain, opsets in handler.tf_op.get_opsets().items()
    }
    tables = (tf_loader._FUNCTIONS, tf_utils.TF_TO_ONNX_DTYPE, utils.ONNX_TO_NUMPY_DTYPE)
    return handlers, utils.INTERNAL_NAME, *map(copy.copy, tables), tf.get_logger().level


def test_conversions_repeat_and_leave_tf2onnx_as_it_was():
    function = traced(
        lambda x: tf.map_fn(lambda image: tf.image.resize(image, (2, 3), "area"), x), [2, 5, 5, 1]
    )
    before = state()
    first, second = (halfpixel.convert(function).model for _ in range(2))
    with pytest.raises(UnsupportedError):
        halfpixel.convert(traced(tf.math.lgamma, [2]))
    assert state() == before
    assert first == second


def test_one_error_lists_every_op_that_is_left():
    def apply(x):
        return (
            tf.math.lgamma(x),
            tf.map_fn(tf.math.digamma, x),
            tf.cond(x[0] > 0, lambda: tf.math.zeta(x, x), lambda: x),
        )

    with pytest.raises(UnsupportedError, match=r"Digamma \(node .*Lgamma \(node .*Zeta \(node "):
        halfpixel.convert(traced(apply, [2]))


def test_an_op_on_which_tf2onnx_fails_is_named():
    function = traced(lambda x: tf.signal.fft(tf.complex(x, x)) == 0, [None])
    with pytest.raises(UnsupportedError, match=r"FFT \(node 'FFT'\).*tf2onnx failed with"):
        halfpixel.convert(function)


def test_ops_that_reach_outside_the_model_are_refused_unrun(tmp_path):
    def apply(x):
        with tf.control_dependencies([tf.io.write_file(str(tmp_path / "written"), "text")]):
            return x + 1

    with pytest.raises(UnsupportedError, match="WriteFile"):
        halfpixel.convert(traced(apply, [2]))
    with pytest.raises(UnsupportedError, match="PyFunc"):
        halfpixel.convert(traced(lambda x: tf.py_function(np.abs, [x], tf.float32), [2]))
    assert not list(tmp_path.iterdir())


def test_a_random_op_is_not_frozen_into_a_constant():
    with pytest.raises(UnsupportedError, match="TruncatedNormal"):
        halfpixel.convert(traced(lambda x: x + tf.random.truncated_normal([2]), [2]))


@pytest.mark.parametrize(
    ("apply", "inputs"),
    [
        (lambda x: tf.where(x > 0, 1 / x, x), [np.float32([0, 2])]),
        (lambda x: tf.compat.v1.where(x[:, 0] > 1, x, -x), [np.float32([[1, 2], [3, 4]])]),
        (lambda x: tf.where(x, tf.logical_not(x), x), [np.array([True, False])]),
        (lambda x, size: tf.slice(x, [2], size), [np.float32([1, 2, 3, 4]), np.int32([-1])]),
        (lambda x: tf.pad(x, [[1, 1]], constant_values=7), [np.uint32([2**32 - 3])]),
        (lambda x: tf.maximum(x * x, 9) - x, [noise([5], "int16")]),
        (lambda x: tf.where(x > 9, x + x, x), [noise([5], "int8")]),
        (lambda x: tf.cast(tf.cast(x, tf.bfloat16), tf.float32), [np.float32([1e30, 1.01])]),
        (lambda x: tf.stack([x // 7, x % 7, x // -7, x % -7]), [np.int32([-15, -14, 0, 15, 2**31 - 1])]),
        (lambda x: tf.stack([x // 7, x % 7]), [noise([9], "int8")]),
        (lambda x: tf.stack([x // 0.7, x % 0.7, x % -2]), [np.float32([-15, -14, 0, 1e6])]),
        (lambda x: tf.round(tf.nn.gelu(x) * 1000), [np.float32([-2, 0.5, 3])]),
        (lambda x: x * 1.000005 + 5e-9, [np.float32([0, 1])]),
    ],
)
def test_ops_around_the_images_keep_tensorflow_s_values(apply, inputs):
    function = traced(apply, *inputs)
    for session in sessions(halfpixel.convert(function))[2:]:
        assert_same_bits(session.run(inputs)[0], function(*inputs).numpy())


def test_indexing_gives_tensorflow_s_elements():
    def apply(x, i):
        vector = tf.reshape(x, [-1])
        return [
            *(x[1:, None, ..., -1], x[..., None, ::-1], x[-1, :, 2], x[None, ..., 1, -2], x[:, i:, : i + 2]),
            *(x[i, ::-2, i::-1], x[:, :: i - 2], x[5:1], vector[i, ...], x[:], x[0, ..., None, 1:3, 0]),
        ]

    inputs = [noise([2, 3, 4], "float32"), np.int32(1)]
    for shape in ([2, 3, 4], [None] * 3, None):
        function = traced(apply, shape, tf.TensorSpec([], tf.int32))
        for session in sessions(halfpixel.convert(function))[2:]:
            for actual, expected in zip(session.run(inputs), function(*inputs), strict=True):
                assert_same_bits(actual, expected.numpy())


def test_a_first_version_loop_and_branch_in_a_graph_def(tmp_path):
    def shrink(image):
        return tf.image.resize(image, (2, 3), "area")

    images, path = noise([2, 5, 7, 3], "float32"), tmp_path / "graph.pb"
    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph, tf.compat.v1.Session() as live:
            fed = tf.compat.v1.placeholder(tf.float32, [None, None, None, 3])
            chosen = tf.cond(tf.reduce_max(fed) > 0, lambda: shrink(fed), lambda: -shrink(fed))
            expected = live.run(tf.add(tf.map_fn(shrink, fed), chosen, name="sum"), {fed: images})
    finally:
        tf.compat.v1.enable_control_flow_v2()
    path.write_bytes(graph.as_graph_def().SerializeToString())
    result = halfpixel.convert(path, exact=True)
    assert_same_bits(halfpixel.session(result).run(images)[0], expected)


def test_a_print_into_a_file_is_refused_unrun(tmp_path):
    def printing(stream):
        def apply(x):
            tf.print(x, output_stream=stream)
            return x + 1

        return traced(apply, [2])

    model = halfpixel.convert(printing(sys.stderr))
    with pytest.raises(UnsupportedError, match="PrintV2"):
        halfpixel.verify(printing(f"file://{tmp_path / 'log'}"), model)
    assert not list(tmp_path.iterdir())


def test_a_summary_writer_is_refused_unrun(tmp_path):
    def apply(x):
        writer = tf.raw_ops.SummaryWriter(shared_name="log")
        tf.raw_ops.CreateSummaryFileWriter(
            writer=writer, logdir=str(tmp_path), max_queue=1, flush_millis=1, filename_suffix=""
        )
        return x + 1

    with pytest.raises(UnsupportedError, match="reaches outside"):
        halfpixel.verify(traced(apply, [2]), halfpixel.convert(traced(lambda x: x + 1, [2])))
    assert not list(tmp_path.iterdir())
