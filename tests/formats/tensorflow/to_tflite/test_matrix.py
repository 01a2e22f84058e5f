"""TensorFlow's matrix of image ops as TFLite models. HALFPIXEL_WHOLE_MATRIX=1 runs all of it, in minutes."""

import os
from contextlib import nullcontext

import pytest

pytest.importorskip("tensorflow")

from halfpixel.errors import UnsupportedError
from tests.formats.tensorflow.cases import CALLS
from tests.support.equivalence import litert_delegate, run_case

# A prime, so that the sample does not fall into step with the loops that make the matrix.
STRIDE = 1 if os.environ.get("HALFPIXEL_WHOLE_MATRIX") else 13


@pytest.mark.parametrize("exact", [False, True], ids=["equivalent", "exact"])
@pytest.mark.parametrize("call", CALLS[::STRIDE], ids=str)
def test_every_kernel_set_and_onnx_give_tensorflow_s_result(call, exact):
    lacks_type = call.dtype == "bfloat16" or (call.dtype, call.family) == ("float64", "plain crop")
    # TensorFlow's converter cannot tell the shape of this loop's results.
    is_refused = lacks_type or call.name == "one loop called twice"
    with pytest.raises(UnsupportedError, match="to ONNX") if is_refused else nullcontext():
        run_case(call.case(), exact, runners=[litert_delegate])
