"""The models that earlier releases wrote still run, inspect, translate and verify as they did then.

release_models.py stores them. Where a pin fails, mend the code: the pins are what users have seen.
Each model is run and inspected. The costlier checks take a sample, and CI runs the rest.
"""

import copy
import json
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pytest

import halfpixel
from halfpixel._sampling.byte_passes import BYTE_OPS
from tests.project import released_facts as facts
from tests.project.released_cases import CASES
from tests.support.frameworks import marks_for, tf

FOLDER = Path(__file__).parent / "released"
PINS = {
    f"{path.stem}/{name}": pins
    for path in sorted(FOLDER.glob("*.json"))
    for name, pins in json.loads(path.read_text(encoding="utf-8")).items()
}
TRACED = [
    key
    for key in PINS
    if callable((case := CASES[key.partition("/")[2]]).source) and not case.by_way_of_tflite
]
WITH_SOURCE = [key for key in PINS if key not in TRACED]
TRANSLATIONS = [(key, target) for key, pins in PINS.items() for target in pins["translate"]]


def sample(cases, stride):
    """The rest are exhaustive."""
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]), marks=[pytest.mark.exhaustive] * bool(at % stride)
        )
        for at, case in enumerate(cases)
    ]


@dataclass
class Stored:
    name: str
    pins: dict
    model: Path
    source: Path | None
    inputs: list
    output: np.ndarray


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    for path in FOLDER.glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            for entry in archive:
                file = root / path.name.removesuffix(".tar.xz") / entry.name
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(archive.extractfile(entry).read())
    return root


@pytest.fixture
def stored(key, unpacked):
    folder = unpacked / key
    with np.load(folder / "arrays.npz") as file:
        arrays = dict(file)
    output = arrays.pop("output")
    inputs = [x.tobytes() if x.dtype.kind == "S" else x for x in arrays.values()]
    source = next(folder.glob("source.*"), None)
    return Stored(folder.name, PINS[key], folder / "model.onnx", source, inputs, output)


def within_checksums(pin):
    if isinstance(pin, list):
        return [within_checksums(each) for each in pin]
    if not isinstance(pin, dict):
        return pin
    return {
        key: pytest.approx(each, abs=1e-4) if key == "about" else within_checksums(each)
        for key, each in pin.items()
    }


def assert_gives_the_stored_output(model, stored):
    (actual,), expected = halfpixel.session(model, threads=1).run(stored.inputs), stored.output
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    ops = stored.pins["inspect"]["ops"]
    is_ours = all(op["emitted"] for op in ops) and not stored.pins["options"].get("inline")
    if is_ours and not facts.uses_libm(ops):
        np.testing.assert_array_equal(actual, expected)
    else:
        # The last bits are onnxruntime's, or libm's. The inputs span 255.
        np.testing.assert_allclose(
            1.0 * actual, expected, rtol=0, atol=1e-3 if expected.dtype.kind == "f" else 1
        )


def assert_verifies(source, stored):
    found, pin = (
        facts.verified(source, stored.model, stored.inputs, stored.pins["options"]),
        stored.pins["verify"],
    )
    assert found["verdict"] == pin["verdict"]
    assert found["ops_match"] or not pin["ops_match"]


def test_the_first_release_s_models_hold_its_20_ops_and_9_frameworks(unpacked):
    keys = [key for key in PINS if key.startswith("76f0b9d/")]
    nodes = [node for key in keys for node in onnx.load(unpacked / key / "model.onnx").graph.node]
    assert len({node.op_type for node in nodes if node.domain == "ai.halfpixel"}) == 20
    assert len({op["framework"] for key in keys for op in PINS[key]["inspect"]["ops"]}) == 9


@pytest.mark.parametrize("key", PINS)
def test_it_runs_as_it_did(stored):
    assert_gives_the_stored_output(stored.model, stored)


@pytest.mark.parametrize("key", PINS)
def test_it_inspects_as_it_did(stored):
    found, pin = facts.inspected(stored.model), copy.deepcopy(stored.pins["inspect"])
    if not pin["ops"]:
        # The first release said of a model that only reads a file's header that it had lost its record.
        pin["notes"] = 0
    if stored.name.startswith("acl-area") and "enlarging" in pin["ops"][0]["spec"]:
        # It also took the channels and rows of this NCHW op for its rows and columns.
        was, now = (each["ops"][0]["spec"]["enlarging"] for each in (pin, found))
        assert now.pop("rows", None) == was.pop("columns", None)
        del was["rows"]
        now.pop("columns", None)
    for op in pin["ops"] if stored.pins["options"].get("inline") else ():
        # And it named our op, where the file holds its body.
        op["emitted"] = op["emitted"] and "standard ops"
    assert found == within_checksums(pin)


@pytest.mark.parametrize(("key", "target"), sample(TRANSLATIONS, 3))
def test_it_translates_as_it_did(stored, target):
    found, pin = facts.translated(stored.model, target), stored.pins["translate"][target]
    if stored.name.startswith("acl-area") and found != pin:
        # The first release took the wrong axes of this NCHW op here too.
        assert found[0]["verdict"] == pin[0]["verdict"]
        source = json.loads(stored.source.read_text(encoding="utf-8"))
        assert found[0]["description"]["inputs"][0]["shape"] == source["inputs"][0]["shape"]
    else:
        assert found == pin


def with_library(case):
    """`verify` runs a description in the library that it names."""
    framework = case.values[0].partition("/")[2].partition("-")[0]
    marks = marks_for(framework) if framework in ("pytorch", "opencv") else []
    return pytest.param(*case.values, marks=[*case.marks, *marks])


@pytest.mark.parametrize("key", list(map(with_library, sample(WITH_SOURCE, 7))))
def test_it_verifies_against_its_source_as_it_did(stored):
    assert_verifies(stored.source, stored)


@pytest.mark.tensorflow
@pytest.mark.parametrize("key", sample(TRACED, 5))
def test_it_verifies_against_tensorflow_as_it_did(stored):
    assert_verifies(CASES[stored.name].traced(tf), stored)


@pytest.mark.parametrize("key", sample(WITH_SOURCE, 2))
def test_its_source_converts_to_the_same_levels_and_output(stored):
    conversion = halfpixel.convert(stored.source, **stored.pins["options"])
    if not any(op.emitted.rpartition(".")[2] in BYTE_OPS for op in conversion.report.ops):
        assert facts.levels(conversion) == stored.pins["levels"]
        assert_gives_the_stored_output(conversion, stored)
        return
    # The first release resized uint8 in floats, within a step of the library's bits that it has now.
    level = "exact" if stored.pins["options"].get("exact") else "equivalent"
    assert facts.levels(conversion) in (stored.pins["levels"], dict.fromkeys(stored.pins["levels"], level))
    (actual,) = halfpixel.session(conversion).run(stored.inputs)
    np.testing.assert_allclose(1.0 * actual, 1.0 * stored.output, rtol=0, atol=1, strict=True)
