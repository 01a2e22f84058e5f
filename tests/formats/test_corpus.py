"""Public files that others made convert from the command line, and pass their check."""

import pytest

from tests.support import commands

TENSORFLOW = pytest.mark.tensorflow
FILES = [
    ("corpus/coral/keras_lstm_mnist_ptq.tflite", []),
    (
        "corpus/coral/posenet_mobilenet_v1_075_353_481_16_quant_decoder.tflite",
        ["--outputs", "float_heatmaps,float_short_offsets,float_mid_offsets"],
    ),
    ("corpus/mlperf_tiny/vww_96_int8.tflite", []),
    ("corpus/tflite_gles_app/bisenetv2_celebamaskhq_256x256_integer_quant.tflite", []),
    ("corpus/tflite_gles_app/hair_segmentation.tflite", []),
    ("models/mediapipe/face_landmark_with_attention.tflite", []),
    pytest.param("corpus/mlperf_tiny/vww_96.h5", [], marks=TENSORFLOW),
    pytest.param("corpus/mtcnn/mtcnn.pb", ["--outputs", "prob,landmarks,box"], marks=TENSORFLOW),
    pytest.param("corpus/pedestrian/odapi_ssdlite_pedestrian.pb", [], marks=TENSORFLOW),
]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("name", "options"), FILES)
def test_a_public_file_converts_and_passes_its_check(test_data, tmp_path, name, options):
    done = commands.halfpixel("convert", test_data / name, "-o", tmp_path / "model.onnx", *options)
    assert done.status == 0 and "Verified" in done.out, done.out + done.err
