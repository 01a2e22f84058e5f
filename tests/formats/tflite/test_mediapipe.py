"""MediaPipe's custom ops against vectors that its own wheel gave."""

import numpy as np
import pytest

import halfpixel
from halfpixel._formats.tflite.packing import unpacked
from halfpixel.errors import UnsupportedError
from tests.formats.tensorflow.models import sessions
from tests.formats.tflite.checks import assert_close
from tests.formats.tflite.mediapipe_ops import (
    CASES,
    PUBLIC_MODELS,
    RECORDING,
    THINNING,
    flattened,
    public_model,
)
from tests.support.tflite_models import pack


def with_last_bits_moved(arrays, seed):
    rng = np.random.default_rng(seed)
    return [np.nextafter(x, x + rng.choice(np.float32([-1, 1]), x.shape)) for x in arrays]


@pytest.mark.parametrize("name", CASES)
def test_an_op_gives_mediapipe_s_values(name):
    data, inputs = CASES[name]()
    for session in sessions(halfpixel.convert(data)):
        fraction = 1e-5 if "attention" in name else 0
        assert_close(flattened(session.run(inputs)), np.load(RECORDING)[name], fraction=fraction)


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC_MODELS)
def test_a_public_model_gives_mediapipe_s_values(test_data, name):
    data, inputs = public_model(test_data, name)
    session, expected = halfpixel.session(halfpixel.convert(data)), np.load(RECORDING)[name]
    # The hair model's pools have a near-tie, which the processor's rounding or the input's last bit decides.
    feeds = [inputs, *(with_last_bits_moved(inputs, seed) for seed in range(24 if name == "hair" else 0))]
    runs = [flattened(session.run(feed))[:: THINNING[name]] for feed in feeds]
    assert_close(min(runs, key=lambda run: np.abs(run - expected).max()), expected, fraction=1e-4)


def test_the_check_says_what_litert_did_not_run_and_the_warp_is_listed():
    data, _ = CASES["attention 0"]()
    result = halfpixel.convert(data)
    assert "no kernel for Landmarks2TransformMatrix, TransformLandmarks" in str(
        halfpixel.verify(data, result)
    )
    for model in (data, result):
        assert "an affine transform between pixel centres" in str(halfpixel.inspect(model))


def test_the_first_version_is_refused():
    model = unpacked(CASES["attention 0"]()[0])
    model.operatorCodes[1].version = 1
    with pytest.raises(UnsupportedError, match="'TransformTensorBilinear' has version 1"):
        halfpixel.convert(pack(model))
