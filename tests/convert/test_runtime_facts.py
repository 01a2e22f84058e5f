"""What halfpixel holds true of OpenVINO and OpenCV, against the live runtimes."""

import warnings
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import halfpixel
from halfpixel._dialects.onnx import REGION_MODE, attribute_choices
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._dialects.onnx.runtimes import OPENCV, runtime_named
from halfpixel.errors import RunError
from tests.support.onnx_models import model_of, resize_model, run_onnxruntime
from tests.support.resizing import assert_equivalent, noise
from tests.support.runtimes import OTHER_RUNTIMES, run_in, shared_processes

# These have tests of their own.
_IMAGE_OPS = {"Resize", "Upsample", "GridSample"}
# Each has ties, or a length of 1.
SIZES = [((26, 104), (44, 44)), ((14, 20), (46, 6)), ((5, 1), (1, 7)), ((6, 122), (74, 14))]


def live(name, model, image):
    return run_in(name, onnx.shape_inference.infer_shapes(model), [image])[0]


def predicted(runtime, image, attributes, **lengths):
    node = ResizeNode("resize", image.shape, image.dtype, runtime.heeded(attributes), **lengths)
    return node.read(runtime.reading, (2, 3)).resize(image)


def agrees(name, model, image):
    try:
        actual, expected = live(name, model, image), run_onnxruntime(model, image)
    except RunError:
        return False
    return actual.shape == expected.shape and np.abs(actual - 1.0 * expected).max() < 1.01


@pytest.mark.parametrize("name", OTHER_RUNTIMES)
@pytest.mark.parametrize(
    "choice",
    [
        pytest.param(x, marks=[pytest.mark.exhaustive] * bool(at % 4))
        for at, x in enumerate(attribute_choices())
    ],
    ids=lambda choice: "-".join(map(str, choice.stated().values())),
)
def test_its_reading_of_a_resize(name, choice):
    runtime, attributes = runtime_named(name), choice.stated()
    if runtime.lack("Resize", attributes):
        image = noise((1, 2, *SIZES[0][0]), "float32")
        assert not agrees(name, resize_model(image.shape, sizes=[1, 2, *SIZES[0][1]], **attributes), image)
        return
    for sides, size in SIZES:
        image = noise((1, 2, *sides), "float32")
        scales = np.float32([1, 1, *np.add(size, 0.3) / sides]).tolist()
        for lengths in ({"sizes": [1, 2, *size]}, *[{"scales": scales}] * (min(*sides, *size) > 1)):
            actual = live(name, resize_model(image.shape, **lengths, **attributes), image)
            expected = predicted(runtime, image, attributes, **lengths)
            assert_equivalent(actual, expected, image, interpolates=choice.mode != "nearest")


@pytest.mark.opencv
def test_another_reading_would_not_pass():
    attributes = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    image, sizes = noise((1, 1, 26, 104), "float32"), [1, 1, 44, 44]
    actual = live("opencv", resize_model(image.shape, sizes=sizes, **attributes), image)
    other = replace(OPENCV, reading=runtime_named("openvino").reading)
    assert not np.array_equal(actual, predicted(other, image, attributes, sizes=sizes))


@pytest.mark.parametrize("name", OTHER_RUNTIMES)
@pytest.mark.parametrize(
    "attributes",
    [
        {"coordinate_transformation_mode": REGION_MODE, "roi": [0, 0, 0.1, 0.2, 1, 1, 0.8, 0.9]},
        {"coordinate_transformation_mode": "half_pixel_symmetric"},
        {"coordinate_transformation_mode": "pytorch_half_pixel"},
        {"keep_aspect_ratio_policy": "not_larger", "axes": [2, 3], "sizes": [5, 17]},
    ],
    ids=str,
)
def test_the_settings_that_it_does_not_follow(name, attributes):
    image = noise((1, 2, 9, 11), "float32")
    model = resize_model(image.shape, mode="linear", **{"sizes": [1, 2, 5, 17]} | attributes)
    assert agrees(name, model, image) == (runtime_named(name).lack("Resize", attributes) is None)


@pytest.mark.parametrize("name", OTHER_RUNTIMES)
def test_its_axes_its_integers_and_its_division(name):
    runtime, image = runtime_named(name), noise((1, 9, 11, 2), "float32")
    channels_last = resize_model(image.shape, mode="linear", sizes=[1, 5, 17, 2])
    assert agrees(name, channels_last, image) == runtime.resizes_any_axes
    wide = noise(image.shape, "int32")
    picking = resize_model(image.shape, dtype="int32", mode="nearest", sizes=[1, 9, 22, 4])
    assert agrees(name, picking, wide) == (runtime.lack("Resize", {}, "int32") is None)
    seven = [numpy_helper.from_array(np.array(7, np.float32), "seven")]
    sevenths = live(
        name, model_of([helper.make_node("Div", ["x", "seven"], ["y"])], image.shape, constants=seven), image
    )
    assert np.array_equal(sevenths, image / np.float32(7)) == runtime.divides_exactly


def quantized(op_type):
    constants = {
        "scale": np.float32(0.03),
        "zero": np.uint8(100),
        "other": np.uint8([101, 130, 150]),
        "fine": np.float32(0.001),
    }
    operands = ["a"] if op_type == "LeakyRelu" else ["a", "b"]
    nodes = [
        helper.make_node("DequantizeLinear", ["x", "scale", "zero"], ["a"]),
        helper.make_node("DequantizeLinear", ["other", "scale", "zero"], ["b"]),
        helper.make_node(op_type, operands, ["c"]),
        helper.make_node(
            "QuantizeLinear", ["c", "fine" if op_type == "LeakyRelu" else "scale", "zero"], ["y"]
        ),
    ]
    stored = [numpy_helper.from_array(np.asarray(array), key) for key, array in constants.items()]
    return onnx.shape_inference.infer_shapes(model_of(nodes, (1, 9, 11, 3), "uint8", stored))


@pytest.mark.opencv
@pytest.mark.parametrize("op_type", OPENCV.misfused)
def test_a_fusion_that_it_gets_wrong_is_prevented(op_type):
    image, model = np.maximum(noise((1, 9, 11, 3), "uint8"), 101 * (op_type == "Pow")), quantized(op_type)
    assert not agrees("opencv", model, image)
    with shared_processes():
        assert agrees("opencv", halfpixel.convert(model, runtime="opencv").model, image)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", OTHER_RUNTIMES)
def test_each_op_that_it_lacks_fails_one_of_onnx_s_own_cases(name):
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if len(case.model.graph.node) == 1]
    runtime, failed = runtime_named(name), set()
    for case in cases:
        (node,), (inputs, outputs) = case.model.graph.node, case.data_sets[0]
        if node.op_type not in _IMAGE_OPS and runtime.lack(node.op_type, plain(node)):
            try:
                np.testing.assert_allclose(run_in(name, case.model, inputs)[0], outputs[0], 1e-3, 1e-4)
            except (AssertionError, RunError):
                failed.add(node.op_type)
    assert failed == set(runtime.unfollowed) - _IMAGE_OPS


def plain(node):
    values = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    return {key: value.decode() if isinstance(value, bytes) else value for key, value in values.items()}
