"""Public models: a false alarm would keep a user from the model, and a false pass would ship a wrong one."""

from itertools import product

import numpy as np
import pytest
from onnx import numpy_helper
from PIL import Image

import halfpixel
from tests.support.faults import FAULTS, example_input
from tests.support.verifying import shifted

WITH_RESIZES = [
    "coral/deeplabv3_mnv2_dm05_pascal_quant",
    "coral/movenet_single_pose_lightning_ptq",
    "coral/traffic_model",
    "mediapipe/face_detection_full_range_sparse",
    "mediapipe/palm_detection_lite",
    "mediapipe/pose_landmark_lite",
    "mediapipe/selfie_segmentation",
]
WITHOUT = [
    "coral/mobilenet_v1_0.25_128_quant",
    "mediapipe/face_detection_short_range",
    "mediapipe/face_landmark",
    "mediapipe/hand_landmark_lite",
]


def _with_filters_swapped(model):
    """With the largest kernel's output channels in reverse order."""
    weights = max(
        (each for each in model.graph.initializer if len(each.dims) == 4), key=lambda x: np.prod(x.dims)
    )
    weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights)[::-1].copy(), weights.name))
    return model


# The quantized networks take longest.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.exhaustive] * (name in WITH_RESIZES[:3]))
        for name in WITH_RESIZES + WITHOUT
    ],
)
@pytest.mark.slow
def test_the_conversion_passes_and_a_planted_fault_fails(test_data, name):
    source = test_data / "models" / f"{name}.tflite"
    model = halfpixel.convert(source).model
    result = halfpixel.verify(source, model)
    assert result and all(check.verdict == "match" for check in result.ops), str(result)
    if name in WITH_RESIZES:
        assert "a half-pixel shift" in halfpixel.verify(source, shifted(model)).cause
    else:
        assert halfpixel.verify(source, _with_filters_swapped(model)).cause.startswith("output")


@pytest.mark.slow
def test_a_mask_that_is_all_but_zero_is_no_false_alarm(test_data, tmp_path):
    source = test_data / "models" / "mediapipe" / "selfie_segmentation.tflite"
    Image.radial_gradient("L").save(tmp_path / "nobody.jpg")
    result = halfpixel.verify(source, halfpixel.convert(source), tmp_path / "nobody.jpg")
    assert result, str(result)


def test_exact_falls_back_where_the_reference_kernels_lack_an_op(test_data):
    source = test_data / "models" / "mediapipe" / "selfie_segmentation.tflite"
    result = halfpixel.verify(source, halfpixel.convert(source, exact=True), exact=True)
    assert (
        result
        and result.against == "LiteRT's default kernels"
        and "reference kernels failed" in result.notes[0]
    )
    assert [check.error for check in result.ops] == [0, 0, 0]


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "fault"),
    [
        *product(WITH_RESIZES[:2], ["mirrored", "channels swapped"]),
        (WITH_RESIZES[0], "last input row"),
        (WITH_RESIZES[1], "one output value"),
    ],
)
def test_a_fault_does_not_hide_in_a_quantized_network_s_noise(test_data, name, fault):
    source = test_data / "models" / f"{name}.tflite"
    model = halfpixel.convert(source).model
    assert halfpixel.verify(source, FAULTS[fault](model, example_input(model))).verdict == "differ"


@pytest.mark.exhaustive
@pytest.mark.tensorflow
def test_an_object_detection_graph_matches_op_by_op(test_data):
    source = test_data / "corpus" / "pedestrian" / "odapi_ssdlite_pedestrian.pb"
    result = halfpixel.verify(source, halfpixel.convert(source))
    assert result and [check.verdict for check in result.ops] == ["match"], str(result)
