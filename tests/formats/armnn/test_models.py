"""Whole .armnn files from Arm NN's own serializer, against CpuRef's recorded outputs."""

import numpy as np
import pytest

import halfpixel
from tests.support.arm_vectors import COMMITTED
from tests.support.resizing import assert_within, op_types

MODELS = sorted((COMMITTED / "models").glob("*.armnn"))


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_model_matches_its_recorded_output(path, exact):
    recorded, conversion = np.load(path.with_suffix(".npz")), halfpixel.convert(path, exact=exact)
    expected = recorded["output"]
    tolerance = 2 if expected.dtype.kind in "iu" else 1e-4 * np.abs(expected).max()
    for native, optimize in ((False, True), (False, False), (True, True)):
        (actual,) = halfpixel.session(conversion, native=native, optimize=optimize).run(recorded["input"])
        assert_within(actual, expected, tolerance)


def test_a_channels_last_model_transposes_only_at_its_edges():
    model = halfpixel.convert(COMMITTED / "models/armnn_23.08_seg_head_nhwc_f32.armnn").model
    assert op_types(model).count("Transpose") == 2
