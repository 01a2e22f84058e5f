"""A file's signature names, metadata and packed files, as entries of the converted model."""

import base64
import json

from ai_edge_litert import schema_py_generated as schema

import halfpixel
from halfpixel._limits import MAX_METADATA_BYTES
from tests.formats.tflite.special import TASK_METADATA, negation, with_files
from tests.support.tflite_models import pack


def _entries(data, **options):
    model = halfpixel.convert(data, **options).model
    assert (model.graph.input[0].name, model.graph.output[0].name) == ("serving_x:0", "Call:0")
    return {entry.key: entry.value for entry in model.metadata_props if entry.key.startswith("tflite.")}


def test_a_signature_s_names_lead_to_the_tensors():
    model = negation()
    model.signatureDefs = [
        schema.SignatureDefT([schema.TensorMapT("x", 0)], [schema.TensorMapT(result, 1)], key)
        for key, result in [("first", "y"), ("second", "z")]
    ]
    for signature, key, result in [(None, "first", "y"), ("second", "second", "z")]:
        entry = json.loads(_entries(pack(model), signature=signature)["tflite.signature"])
        assert entry == {"key": key, "inputs": {"x": "serving_x:0"}, "outputs": {result: "Call:0"}}


def test_text_stays_text_and_the_rest_is_base64():
    binary = b"\x1c\0\0\0M001\xff\0"
    model = negation(min_runtime_version=b"1.5.0\0\0\0", TFLITE_METADATA=binary)
    model.description = "Negates."
    assert _entries(with_files(pack(model), labels="cat\nétoile\n")) == {
        "tflite.description": "Negates.",
        "tflite.metadata.min_runtime_version": "1.5.0",
        "tflite.metadata_base64.TFLITE_METADATA": base64.b64encode(binary).decode(),
        "tflite.file.labels": "cat\nétoile\n",
    }


def test_what_is_damaged_or_too_large_is_left_out():
    model = negation(note=b"text")
    model.metadata[0].buffer = 99
    assert _entries(pack(model)) == {}
    data = with_files(pack(negation()), huge=bytes(MAX_METADATA_BYTES + 1), small="text")
    assert _entries(data) == {"tflite.file.small": "text"}
    assert _entries(data[:-30] + data[-22:]) == {}


def test_labels_and_normalisation_are_spelled_out():
    stated = TASK_METADATA.read_bytes()
    files = {"labels.txt": "\ufeffcat\r\n\r\nétoile\r\n"}
    entries = _entries(with_files(pack(negation(TFLITE_METADATA=stated)), **files))
    assert json.loads(entries["tflite.labels"]) == {"Call:0": ["cat", "", "étoile"]}
    assert json.loads(entries["tflite.normalization"]) == {
        "serving_x:0": {"mean": [127.5, 0.1, 2], "std": [58.4]}
    }
    for length in range(0, len(stated), 7):
        assert "tflite.labels" not in _entries(pack(negation(TFLITE_METADATA=stated[:length])))
