"""Each model of the matrix, live in four runtimes and after five tools."""

import pytest

from tests.convert.matrix import CAUGHT, MODELS, REFUSED, RIGHT, WAYS, Journey
from tests.support.runtimes import shared_processes

pytestmark = [pytest.mark.openvino, pytest.mark.opencv, pytest.mark.tools, pytest.mark.web]

# The model is quantized already, which float16 takes only from opset 19 on.
_QUANTIZED = [
    "tflite-uint8-computed-size",
    "tflite-int8",
    "tflite-int8-exact",
    "tflite-int8-dynamic",
    "tflite-as-armnn-exact",
    "tflite-call-uint8-exact",
    "armnn-bilinear-quantized",
    "armnn-accelerated-exact",
    "acl-newest-int8-exact",
]
_GIVEN_POSITIONS = ("tensorflow bilinear boxes", "mpsgraph-run-time-scale-offset")
# Every other outcome is RIGHT.
SHORTFALLS = {
    **{name: {"float16": CAUGHT} for name in (*_QUANTIZED, *_GIVEN_POSITIONS)},
    # Its size is an input, and its positions take float64.
    "tflite-int8-computed-size": {"openvino": REFUSED},
    "tflite-nearest-int8-computed-size-inline": {"openvino": REFUSED},
    "pipeline AREA": {"onnxslim": REFUSED},
}


def _marked(number, model):
    marks = [model.needs] * bool(model.needs) + ["exhaustive"] * bool(number % 16)
    return pytest.param(model, id=model.name, marks=[getattr(pytest.mark, name) for name in marks])


@pytest.mark.parametrize("model", [_marked(*pair) for pair in enumerate(MODELS)])
def test_every_way_keeps_the_pixels(model):
    journey = Journey(model)
    with shared_processes():
        outcomes = {way: journey.outcome(way) for way in WAYS}
    assert outcomes == dict.fromkeys(WAYS, RIGHT) | SHORTFALLS.get(model.name, {})
