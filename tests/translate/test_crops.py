"""Crops, with constant places and with places that come at run time."""

import numpy as np
import pytest

from halfpixel._sampling.crops import EXAMPLE_BOX
from tests.support.calls import one_call
from tests.support.frameworks import tf
from tests.support.resizing import assert_equivalent, assert_same_bits, noise
from tests.support.translations import PYTHON_TARGETS, every_target, run_code, run_description, translated

IMAGE = noise((1, 19, 26, 3), "float32")
BOXES, INDICES = np.float32([EXAMPLE_BOX]), np.int32([0])


def with_boxes(framework, op, top=(), **keys):
    inputs = {"image": IMAGE, "boxes": ("float32", [None, 4]), "indices": ("int32", [None])}
    return one_call(framework, op, inputs, top, inputs, **keys)


@pytest.mark.tensorflow
@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize("target", ["onnx", "tensorflow", "mpsgraph"])
def test_one_constant_box(target, method):
    function = tf.function(
        lambda x: tf.image.crop_and_resize(x, BOXES, INDICES, (7, 9), method), autograph=False
    )
    op, expected = translated(function.get_concrete_function(IMAGE), target), function(IMAGE).numpy()
    assert op.equivalent, op
    assert_equivalent(run_description(op.description, IMAGE), expected, IMAGE)
    if target != "mpsgraph":
        assert_equivalent(run_code(target, op.code, IMAGE), expected, IMAGE)


@pytest.mark.tensorflow
def test_tensorflows_and_acls_crops_are_each_others_nearest():
    tensorflow = with_boxes("tensorflow", "CropAndResize", crop_size=[7, 9])
    acl = with_boxes("acl", "NECropResize", {"version": "20.08"}, out_height=7, out_width=9)
    results = {
        "tensorflow": run_description(tensorflow, IMAGE, BOXES, INDICES),
        "acl": run_description(acl, IMAGE, BOXES, INDICES),
    }
    apart = np.abs(results["tensorflow"] - results["acl"]).max()
    for source in (tensorflow, acl):
        for target, expected in results.items():
            op = translated(source, target)
            assert_equivalent(run_description(op.description, IMAGE, BOXES, INDICES), expected, IMAGE)
            assert op.equivalent == (source["framework"] == target)
            assert op.equivalent or 1 < apart <= op.max_error * 255
    code = translated(acl, "tensorflow").code
    assert_equivalent(
        run_code("tensorflow", code, IMAGE, boxes=BOXES, box_ind=INDICES), results["tensorflow"], IMAGE
    )


def test_run_time_boxes_need_a_call_each_elsewhere():
    source = with_boxes("tensorflow", "CropAndResize", crop_size=[7, 9])
    op = translated(source, "onnx")
    assert op.verdict == "equivalent only on a condition"
    assert_equivalent(run_code("onnx", op.code, IMAGE), run_description(source, IMAGE, BOXES, INDICES), IMAGE)


@pytest.mark.parametrize("target", ["onnx", "mpsgraph", "opencv"])
def test_acls_plain_crop_is_a_slice(target):
    source = with_boxes("acl", "NECropKernel", {"version": "20.08"})
    op = translated(source, target)
    assert op.verdict == "equivalent only on a condition"
    assert_same_bits(
        run_description(op.description, IMAGE)[0], run_description(source, IMAGE, BOXES, INDICES)
    )


@pytest.mark.tensorflow
@pytest.mark.parametrize("target", every_target())
def test_a_constant_glimpse_is_a_slice(target):
    function = tf.function(
        lambda x: tf.raw_ops.ExtractGlimpseV2(
            input=x, size=[5, 8], offsets=[[0.2, -0.3]], uniform_noise=False, noise="zero"
        ),
        autograph=False,
    )
    source, expected = function.get_concrete_function(IMAGE), function(IMAGE).numpy()
    op = translated(source, target)
    assert op.equivalent
    assert_same_bits(run_description(op.description, IMAGE), expected)
    if target in PYTHON_TARGETS:
        assert_same_bits(run_code(target, op.code, IMAGE), expected)


def test_acls_area_has_no_equivalent_but_itself():
    keys = {"out_height": 4, "out_width": 5, "policy": "AREA", "border_mode": "REPLICATE"}
    source = one_call("acl", "NEScale", {"image": ("uint8", (1, 3, 8, 10))}, {"version": "20.08"}, **keys)
    assert "channel 0" in translated(source, "opencv").notes[0]
    assert [translated(source, target).equivalent for target in ("opencv", "acl")] == [False, True]
