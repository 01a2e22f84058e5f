"""What users have stored keeps working: a model of each op, as it was first released, and its description."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import halfpixel
from tests.support.deployments import RELEASES, run_every_way
from tests.support.litert import run_tflite
from tests.support.resizing import assert_equivalent, assert_same_bits

FOLDER = Path(__file__).parent / "stored"
MODELS = sorted(FOLDER.glob("*.onnx"))


def stored(op):
    arrays = dict(np.load(FOLDER / f"{op}.npz"))
    output = arrays.pop("output")
    return list(arrays.values()), output


def files(pattern):
    return pytest.mark.parametrize("path", sorted(FOLDER.glob(pattern)), ids=lambda path: path.stem)


def test_each_op_has_a_stored_model_that_holds_it():
    registered = set(re.findall(r"  OP\((\w+)\)", Path("runtime_ops/src/ops/registry.cc").read_text()))
    # ImageDecoder is ONNX's own op, and no conversion emits it. Only .tflite files hold Float64.
    assert {path.stem for path in MODELS} == registered - {"ImageDecoder", "Float64"}
    assert b"ai.halfpixel.Float64" in (FOLDER / "Float64.tflite").read_bytes()
    for path in MODELS:
        assert path.stem in {node.op_type for node in onnx.load(path).graph.node}


@pytest.mark.parametrize("release", RELEASES)
def test_onnx_models_run_with_the_library_and_without(release, tmp_path):
    for key, actual in run_every_way(release, MODELS, tmp_path).items():
        assert actual.dtype.kind != "U", f"{key}: {actual}"
        op, runner, _ = key.split()
        inputs, expected = stored(op)
        if runner == "native":
            assert_same_bits(actual, expected)
        else:
            copies = "Nearest" in op or op in ("CropWindows", "SnappedCrop")
            assert_equivalent(actual, expected, inputs[0], interpolates=not copies)


@files("*.tflite")
def test_tflite_models_run_with_the_delegate_and_convert_on(path):
    inputs, expected = stored(path.stem)
    is_file = inputs[0].ndim == 1
    tensors = [inputs[0].tobytes()] if is_file else inputs
    assert_same_bits(run_tflite(path.read_bytes(), tensors)[0], expected)
    assert_same_bits(halfpixel.session(halfpixel.convert(path, exact=True)).run(inputs)[0], expected)


@files("*.json")
def test_call_descriptions_keep_their_meaning(path):
    inputs, expected = stored(path.stem)
    assert_same_bits(halfpixel.session(halfpixel.convert(path, exact=True)).run(inputs)[0], expected)
