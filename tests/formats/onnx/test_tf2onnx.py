"""tf2onnx's own output, repaired, against live TensorFlow."""

import numpy as np
import pytest

import halfpixel
from halfpixel.errors import RunError
from tests.support.frameworks import tf, tf2onnx
from tests.support.resizing import assert_equivalent, noise

pytestmark = [pytest.mark.tensorflow, pytest.mark.slow]
IMAGE, BOXES = (
    noise((1, 26, 7, 3), "uint8"),
    np.float32([[0, 0, 1, 1], [0.1, 0.2, 0.9, 0.7], [1.1, 0.8, -0.2, 0.3]]),
)


def resize(method):
    return lambda x: tf.image.resize(x, [44, 31], method)


def legacy(op, **flags):
    return lambda x: getattr(tf.compat.v1.image, op)(x, [44, 31], **flags)


def crops(method):
    return lambda x: tf.image.crop_and_resize(x, BOXES, [0, 0, 0], [26, 7], method, -1)


# 7 times the float32 nearest to 31 / 7 is 30, so at fixed sizes each of these loses a column.
FUNCTIONS = {
    **{method: resize(method) for method in ("bilinear", "nearest", "bicubic", "area")},
    **{f"legacy {op}": legacy(f"resize_{op}") for op in ("bilinear", "nearest_neighbor", "bicubic")},
    "nearest with aligned corners": legacy("resize_nearest_neighbor", align_corners=True),
    "two in a row": lambda x: tf.image.resize(tf.nn.relu(resize("bilinear")(x) - 9), [22, 62], "bicubic") / 2,
    **{f"crop {method}": crops(method) for method in ("bilinear", "nearest")},
}
OLD = ("legacy bilinear", "legacy nearest_neighbor")
CASES = [
    *((name, 15, False, "float32") for name in FUNCTIONS),
    *((name, 18, False, "uint8") for name in ("bilinear", "nearest", "two in a row", "crop bilinear")),
    *((name, 11, True, "float32") for name in ("nearest", "area", "crop nearest")),
    *((name, opset, opset == 10, "float32") for name in OLD for opset in (9, 10)),
]


def converted(function, opset, is_dynamic, image):
    spec = tf.TensorSpec([None, None, None, 3] if is_dynamic else image.shape, image.dtype, "x")
    return tf2onnx.convert.from_function(tf.function(function, autograph=False), [spec], opset=opset)[0]


@pytest.mark.parametrize(("name", "opset", "is_dynamic", "dtype"), CASES)
def test_its_faults_are_repaired(name, opset, is_dynamic, dtype):
    function, image = FUNCTIONS[name], IMAGE.astype(dtype)
    model, expected = converted(function, opset, is_dynamic, image), function(tf.constant(image)).numpy()

    def check(candidate, **options):
        actual = halfpixel.session(candidate, **options).run(image)[0]
        assert_equivalent(actual, expected, image, interpolates="nearest" not in name)

    if not is_dynamic:
        with pytest.raises((AssertionError, RunError)):
            check(model)
    assert halfpixel.inspect(model).needs_repair
    result = halfpixel.convert(model)
    for native in (True, False):
        check(result, native=native)
    assert result.report.like == "tensorflow" and halfpixel.convert(result.model).model == result.model
    np.testing.assert_array_equal(
        halfpixel.session(halfpixel.convert(model, exact=True)).run(image)[0], expected
    )
    assert "matches TensorFlow in each image op" in halfpixel.verify(model, result).headline


def test_nearest_that_may_have_been_area_is_named():
    model = converted(lambda x: tf.image.resize(x, [13, 7], "area"), 15, False, IMAGE.astype("float32"))
    assert halfpixel.inspect(model).needs_repair
    for node in model.graph.node:
        node.name = ""
    result = halfpixel.convert(model)
    assert result.model == model and "ResizeNearestNeighbor and ResizeArea" in str(result.report)
