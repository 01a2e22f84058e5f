"""TensorFlow's matrix of image ops as TFLite models."""

import pytest

import halfpixel
from halfpixel.errors import UnsupportedError
from tests.formats.tensorflow.cases import CALLS
from tests.support.equivalence import litert_delegate, run_case

pytestmark = pytest.mark.tensorflow

LEVELS = pytest.mark.parametrize("exact", [False, True], ids=["equivalent", "exact"])
REFUSED = [
    *(f"dtypes: {op}, bfloat16" for op in ("bilinear", "nearest", "bicubic", "area", "ScaleAndTranslate")),
    *(f"plain crop: resize_with_crop_or_pad, {dtype}" for dtype in ("bfloat16", "float64")),
    # TensorFlow's converter cannot tell the shape of this loop's results.
    "control flow: one loop called twice",
]
# A prime, so that the sample does not fall into step with the loops that make the matrix.
STRIDE = 13
CONVERTED = [
    pytest.param(call, marks=pytest.mark.exhaustive if index % STRIDE else ())
    for index, call in enumerate(CALLS)
    if str(call) not in REFUSED
]


@LEVELS
@pytest.mark.parametrize("call", CONVERTED, ids=str)
def test_every_kernel_set_and_onnx_give_tensorflow_s_result(call, exact):
    run_case(call.case(), exact, runners=[litert_delegate])


@LEVELS
@pytest.mark.parametrize("name", REFUSED)
def test_what_litert_cannot_run_is_refused_with_a_remedy(name, exact):
    (call,) = (call for call in CALLS if str(call) == name)
    with pytest.raises(UnsupportedError, match="to ONNX"):
        halfpixel.convert(call.function(), exact=exact, to="tflite")
