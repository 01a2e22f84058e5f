"""Public MediaPipe and Coral models, whole, against live LiteRT."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.formats.tflite.checks import assert_close, convert, run_onnx
from tests.support.resizing import assert_within, op_types
from tests.support.tflite_models import pack, run_litert, smooth_inputs

# Each model with the most Transposes that it may keep.
FLOAT_MODELS = {
    "face_detection_full_range_sparse": 2,
    "face_detection_short_range": 5,
    "face_landmark": 1,
    "hand_landmark_lite": 1,
    "palm_detection_lite": 5,
    "pose_landmark_lite": 2,
    "selfie_segmentation": 1,
}
QUANTIZED_MODELS = {
    "deeplabv3_mnv2_dm05_pascal_quant": 1,
    "mobilenet_v1_0.25_128_quant": 1,
    "movenet_single_pose_lightning_ptq": 4,
    "traffic_model": 11,
}


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_float_models(test_data, name):
    data = (test_data / "models" / "mediapipe" / f"{name}.tflite").read_bytes()
    model, inputs = convert(data), smooth_inputs(data)
    # Only XNNPACK has a kernel for this model's transposed convolution.
    expected = run_litert(data, inputs, "default" if name == "selfie_segmentation" else "reference")
    for actual, wanted in zip(run_onnx(model, inputs), expected, strict=True):
        assert_close(actual, wanted, fraction=1e-3)
    assert op_types(model).count("Transpose") <= FLOAT_MODELS[name]


def _before_postprocessing(data):
    """Detections change places on the least difference, so a detector is judged on what feeds its last op."""
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    graph = model.subgraphs[0]
    for node in list(graph.operators):
        if model.operatorCodes[node.opcodeIndex].customCode:
            graph.operators.remove(node)
            graph.outputs = [
                *node.inputs[:2],
                *(index for index in graph.outputs if index not in node.outputs),
            ]
    return pack(model)


@pytest.mark.parametrize("name", QUANTIZED_MODELS)
def test_quantized_models(test_data, name):
    data = _before_postprocessing((test_data / "models" / "coral" / f"{name}.tflite").read_bytes())
    model, inputs = convert(data), smooth_inputs(data)
    runs = run_onnx(model, inputs), run_litert(data, inputs), run_litert(data, inputs, "reference")
    for ours, xnnpack, reference in zip(*runs, strict=True):
        assert (ours.dtype, ours.shape) == (reference.dtype, reference.shape)
        distance, spread = (np.abs(run.astype(float) - reference).mean() for run in (ours, xnnpack))
        assert distance <= max(2 * spread, 1 if reference.dtype == np.uint8 else 0)
    assert op_types(model).count("Transpose") <= QUANTIZED_MODELS[name]


def _postprocessing(data):
    """The detector's last op alone."""
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    graph = model.subgraphs[0]
    (node,) = (node for node in graph.operators if model.operatorCodes[node.opcodeIndex].customCode)
    graph.operators, graph.inputs, graph.outputs = [node], node.inputs[:2], node.outputs
    return pack(model)


def test_a_whole_detector_finds_the_boxes_that_litert_finds_in_the_same_scores(test_data):
    data = (test_data / "models" / "coral" / "traffic_model.tflite").read_bytes()
    inputs = smooth_inputs(data)
    ours, whole = run_onnx(convert(data), inputs), run_litert(data, inputs)
    assert [(x.dtype, x.shape) for x in ours] == [(x.dtype, x.shape) for x in whole]
    assert ours[3] == whole[3] > 0
    encodings_and_scores = run_onnx(convert(_before_postprocessing(data)), inputs)[:2]
    for actual, expected in zip(
        ours[:4], run_litert(_postprocessing(data), encodings_and_scores), strict=True
    ):
        assert_within(actual, expected, 1e-5)
