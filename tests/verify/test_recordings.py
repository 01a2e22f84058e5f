"""Sources whose framework cannot be run here: recordings, and the plain word that there is none."""

import json

import numpy as np
import pytest

import halfpixel
from tests.support import commands
from tests.support.calls import one_call
from tests.support.verifying import resizer

RAMP = np.float32([0, 1]).reshape(1, 1, 2, 1)


def _description(centred=True, shape=RAMP.shape):
    flags = {"layout": "NHWC", "centerResult": centred, "alignCorners": False}
    return one_call("mpsgraph", "resizeBilinear", {"image": ("float32", shape)}, size=[1, 4], **flags)


def _recording(path, values):
    def tensor(array):
        return {"dtype": "float32", "shape": [1, 1, len(array), 1], "data": array}

    case = {"inputs": {"image": tensor([0, 1])}, "outputs": {"result": tensor(values)}}
    path.write_text(json.dumps({"device": "a phone", "cases": [case]}), encoding="utf-8-sig")
    return path


def test_without_a_recording_the_result_says_what_it_is_worth():
    source = _description(shape=(1, None, None, 3))
    result = halfpixel.verify(source, halfpixel.convert(source))
    assert result and "unverified against the real framework" in result.headline
    assert not result.to_dict()["real_framework"] and result.ops[0].verdict == "match"
    assert (
        "half-pixel"
        in halfpixel.verify(source, halfpixel.convert(_description(False, (1, None, None, 3)))).cause
    )


@pytest.mark.parametrize(
    ("values", "passes"),
    [([0, 0.25, 0.75, 1], True), ([0, 0.5, 1, 1], False), ([0, 0.25, 0.75, "nan"], False)],
)
def test_recorded_outputs_are_the_judge(tmp_path, values, passes):
    model = halfpixel.convert(_description())
    np.savez(tmp_path / "device.npz", input=RAMP, output=np.float32(values).reshape(1, 1, 4, 1))
    for file in (tmp_path / "device.npz", _recording(tmp_path / "device.json", values)):
        result = halfpixel.verify(_description(), model, file)
        assert (result.passed, result.against, result.is_real) == (passes, "the recorded outputs", True)


@pytest.mark.parametrize("text", ["", "[]", '{"cases": []}', '{"cases": [{"inputs": {}, "outputs": {}}]}'])
def test_a_bad_recording_is_refused(tmp_path, text):
    (tmp_path / "device.json").write_text(text)
    with pytest.raises(halfpixel.HalfpixelError, match="recording"):
        halfpixel.verify(_description(), halfpixel.convert(_description()), tmp_path / "device.json")


def test_arm_nn_s_models_match_what_arm_nn_gave(test_data):
    sources = sorted((test_data / "golden" / "arm" / "models").glob("*.armnn"))
    assert sources
    for source in sources:
        result = halfpixel.verify(source, halfpixel.convert(source), source.with_suffix(".npz"))
        assert result and result.is_real, str(result)


def test_a_model_read_as_arm_nn_reads_it_is_not_held_to_litert(tmp_path):
    source, model = tmp_path / "source.tflite", tmp_path / "model.onnx"
    source.write_bytes(resizer(half_pixel_centers=True))
    done = commands.halfpixel("convert", source, "-o", model, "--as-armnn")
    assert done.status == 0 and "unverified against the real framework" in done.out
    assert commands.halfpixel("verify", source, model, "--as-armnn").status == 0
    assert commands.halfpixel("verify", source, model).status == 1


@pytest.mark.parametrize(
    "source",
    [
        one_call(
            "mpsgraph",
            "resize",
            {"image": ("float32", [None] * 4), "size": ("int32", [4])},
            sizeTensor="size",
            mode="bilinear",
        ),
        one_call(
            "acl",
            "NECropResize",
            {"image": ("uint8", [None] * 4), "boxes": ("float32", [None] * 2), "which": ("int32", [None])},
            {"version": "20.08"},
            ("image", "boxes", "which"),
            method="BILINEAR",
            out_height=7,
            out_width=9,
        ),
    ],
    ids=["whole size", "boxes"],
)
def test_valid_operands_are_made_up_from_shapes_alone(source):
    result = halfpixel.verify(source, halfpixel.convert(source))
    assert result, str(result)
