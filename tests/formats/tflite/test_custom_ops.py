"""TFLite_Detection_PostProcess and Convolution2DTransposeBias, each alone, against live LiteRT."""

import numpy as np
import pytest

from halfpixel.errors import InvalidModelError
from tests.formats.tflite.checks import assert_close, assert_matches_litert, convert, declared_shape, run_onnx
from tests.formats.tflite.special import detection_model, mediapipe_model
from tests.support.tflite_models import run_litert


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"columns": 4, "box_width": 6},
        {"max_detections": 200, "nms_score_threshold": 0.75},
        {"nms_score_threshold": 2.0},
        {"nms_score_threshold": 0.0, "nms_iou_threshold": 1.0, "max_detections": 300},
        {"detections_per_class": 2},
        {"max_classes_per_detection": 3},
        {"max_classes_per_detection": 6, "max_detections": 50},
        {"num_classes": 1, "columns": 1},
        {"anchors": 2000, "max_detections": 40},
    ],
    ids=str,
)
def test_detections(settings, regular, quantized):
    model, inputs = detection_model(quantized, use_regular_nms=regular, **settings)
    data = model.to_bytes()
    expected, converted = run_litert(data, inputs), convert(data)
    # LiteRT leaves the rows that it does not fill uninitialised. Ours are zero.
    count, per_box = int(expected[3][0]), settings.get("max_classes_per_detection", 1)
    rows = np.arange(expected[1].shape[1])
    filled = rows < count if regular else (rows // per_box < count) & (rows % per_box < 4)
    for result in expected[:3]:
        result[:, ~filled] = 0
    assert [declared_shape(info) for info in converted.graph.output] == [list(x.shape) for x in expected]
    assert {node.domain for node in converted.graph.node} == {""}
    for optimise in (True, False):
        for actual, wanted in zip(run_onnx(converted, inputs, optimise), expected, strict=True):
            assert_close(actual, wanted, fraction=1e-6)


@pytest.mark.parametrize("settings", [{"num_classes": 9}, {"nms_iou_threshold": 0.0}, {"max_detections": -1}])
def test_detection_settings_are_checked(settings):
    with pytest.raises(InvalidModelError, match="TFLite_Detection_PostProcess"):
        convert(detection_model(**settings)[0].to_bytes())


@pytest.mark.parametrize(
    ("same", "kernel", "strides", "size"),
    [
        (True, (2, 2), (2, 2), (8, 10)),
        (True, (4, 3), (2, 3), (8, 15)),
        (True, (3, 3), (2, 2), (7, 9)),
        (False, (3, 4), (2, 1), (9, 8)),
        (False, (3, 3), (2, 2), (10, 11)),
    ],
)
def test_mediapipe_transposed_convolution(same, kernel, strides, size):
    model, inputs = mediapipe_model(same, kernel, strides, size)
    assert_matches_litert(model.to_bytes(), inputs, "default")
