"""What users have stored keeps working: a model of each op, as it was first released, and its description."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import halfpixel
import halfpixel_ops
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
    # ImageDecoder is ONNX's own op, and no conversion emits it.
    assert {path.stem for path in MODELS} == registered - {"ImageDecoder"}
    for path in MODELS:
        assert path.stem in {node.op_type for node in onnx.load(path).graph.node}


@pytest.mark.parametrize("release", ["installed", "oldest"])
def test_onnx_models_run_with_the_library_and_without(release, tmp_path):
    python = sys.executable if release == "installed" else os.environ.get("HALFPIXEL_OLDEST_PYTHON")
    if not python:
        pytest.skip("HALFPIXEL_OLDEST_PYTHON does not name a Python with onnxruntime 1.18")
    script, saved = Path(__file__).with_name("run_stored.py"), tmp_path / "results.npz"
    subprocess.run([python, script, halfpixel_ops.get_library_path(), saved, *MODELS], check=True)
    results = np.load(saved)
    assert {key.split()[0] for key in results} == {path.stem for path in MODELS}
    for key, actual in results.items():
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
