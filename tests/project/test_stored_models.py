"""What users have stored keeps working: a model of each op, as it was first released, and its description."""

import json
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import onnx
import pytest

import halfpixel
from halfpixel._graph.image import record
from halfpixel._graph.image.catalog import OWN_OPS
from halfpixel._graph.storage import metadata_of
from tests.support.deployments import RELEASES, run_every_way
from tests.support.litert import run_tflite
from tests.support.resizing import assert_equivalent, assert_same_bits

FOLDER = Path(__file__).parent / "stored"
MODELS = sorted(FOLDER.glob("*.onnx"))
RECORDS = FOLDER / "records"
INSPECTIONS = RECORDS / "inspections.json"


def stored(op):
    arrays = dict(np.load(FOLDER / f"{op}.npz"))
    output = arrays.pop("output")
    return list(arrays.values()), output


def files(pattern):
    return pytest.mark.parametrize("path", sorted(FOLDER.glob(pattern)), ids=lambda path: path.stem)


def record_of(path):
    return json.loads(metadata_of(onnx.load(path)).get(record.KEY, "[]"))


def with_numbered_record():
    return [path for path in sorted(FOLDER.rglob("*.onnx")) if isinstance(record_of(path), dict)]


def inspected(path):
    """Without its wording. An op gains a note, or loses its rule, where its record does not give its node."""
    inspection = halfpixel.inspect(path)
    ops = [
        {
            key: op.to_dict()[key]
            for key in ("name", "framework", "op", "settings", "input", "output", "emitted")
        }
        | {"notes": len(op.source.op.notes), "family": op.source.family, "kernels": op.source.op.kernels}
        | {"factors": op.source.factors, "placement": op.source.placement}
        for op in inspection.ops
    ]
    steps = [step.name for step in inspection.steps]
    return json.loads(json.dumps({"ops": ops, "steps": steps, "notes": len(inspection.notes)}))


def test_each_op_has_a_stored_model_that_holds_it():
    registered = set(re.findall(r"  OP\((\w+)\)", Path("runtime_ops/src/ops/registry.cc").read_text()))
    # ImageDecoder is ONNX's own op, and no conversion emits it. Only .tflite files hold Float64.
    assert {path.stem for path in MODELS} == registered - {"ImageDecoder", "Float64"}
    assert {path.stem for path in MODELS} >= set(OWN_OPS)
    assert b"ai.halfpixel.Float64" in (FOLDER / "Float64.tflite").read_bytes()
    for path in MODELS:
        assert path.stem in {node.op_type for node in onnx.load(path).graph.node}


def test_each_key_of_the_present_record_is_set_in_a_stored_model():
    records = [each for each in map(record_of, with_numbered_record()) if each["version"] == record.VERSION]
    keys = {key for each in records for op in each["ops"] for key, x in op.items() if x and x != [None, None]}
    # Only what is read from an unnumbered record has a pass.
    assert keys == {field.name for field in fields(record._Entry)} - {"only_pass"}


@pytest.mark.parametrize("path", with_numbered_record(), ids=lambda path: path.stem)
def test_a_numbered_record_is_read_as_it_was(path):
    assert inspected(path) == json.loads(INSPECTIONS.read_text(encoding="utf-8"))[path.stem]


@files("records/*.onnx")
def test_the_models_of_the_record_s_keys_run_as_they_did(path):
    inputs, expected = stored(f"{RECORDS.name}/{path.stem}")
    assert_same_bits(halfpixel.session(path).run(inputs)[0], expected)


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
