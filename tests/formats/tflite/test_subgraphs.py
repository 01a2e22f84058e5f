"""Ops that name subgraphs or share variables, against live LiteRT."""

from pathlib import Path

import numpy as np
import pytest

from halfpixel.errors import UnsupportedError
from tests.formats.tflite.checks import assert_close, assert_matches_litert, convert, run_onnx
from tests.formats.tflite.operands import drawn
from tests.formats.tflite.special import case_model, model_with_variable

EXPORTS = sorted((Path(__file__).parent / "recorded" / "litert_torch").glob("*.tflite"))


@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: path.stem)
def test_what_litert_torch_writes(path):
    data, image = path.read_bytes(), drawn(1, 4, 9, 8)
    if path.stem != "fold":
        assert_matches_litert(data, [image], "default")
        return
    # LiteRT refuses this file's scatter. Each pixel is added once for each window that holds it.
    counts = np.outer(*(np.convolve(np.ones(side - 2), np.ones(3)) for side in (9, 8)))
    assert_close(run_onnx(convert(data), [image])[0], np.float32(image * counts))


@pytest.mark.parametrize("index", [-1, 0, 1, 2, 3])
def test_a_case_takes_its_last_branch_when_out_of_range(index):
    assert_matches_litert(case_model().to_bytes(), [np.array(index, np.int32), np.float32([-2, 0.5, 3])])


def test_a_variable_that_is_only_read_is_a_constant():
    assert_matches_litert(model_with_variable(False), [drawn(2)])
    with pytest.raises(UnsupportedError, match="ASSIGN_VARIABLE keeps a state"):
        convert(model_with_variable(True))
