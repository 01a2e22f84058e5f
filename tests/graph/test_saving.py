import os

import numpy as np
import onnx
import pytest

import halfpixel
from halfpixel._graph import storage
from tests.support.resizing import noise

IMAGE = noise([1, 104, 104, 3], "float32") / np.float32(255)


@pytest.fixture(scope="module")
def result():
    return halfpixel.convert("models/tiny_segmenter.tflite")


def test_large_weights_go_to_one_file_beside_the_model(result, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_EMBEDDED_BYTES", 0)
    monkeypatch.setattr(storage, "_SMALLEST_WEIGHT_BYTES", 64)
    path = tmp_path / "modèle [1].onnx"
    result.save(path)
    result.save(path)
    assert sorted(file.suffix for file in tmp_path.iterdir()) == [".data", ".onnx"]
    np.testing.assert_array_equal(halfpixel.session(path).run(IMAGE), halfpixel.session(result).run(IMAGE))


@pytest.mark.parametrize("embedded_bytes", [0, 10**9])
def test_a_failed_save_leaves_the_earlier_output_whole(result, tmp_path, monkeypatch, embedded_bytes):
    monkeypatch.setattr(storage, "MAX_EMBEDDED_BYTES", embedded_bytes)
    result.save(tmp_path / "model.onnx")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(halfpixel.HalfpixelError, match="No space left"):
        result.save(tmp_path / "model.onnx")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("name", "cause"), [("missing/model.onnx", "does not exist"), (".", "is a folder")])
def test_a_path_that_cannot_be_written_is_named(result, tmp_path, name, cause):
    with pytest.raises(halfpixel.HalfpixelError, match=cause):
        result.save(tmp_path / name)


def test_a_large_model_is_streamed_both_ways(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_LARGE_BYTES", 0)
    model, path = halfpixel.convert("models/tiny_segmenter.tflite").model, tmp_path / "model.onnx"
    model.graph.initializer.append(onnx.helper.make_tensor("listed", onnx.TensorProto.FLOAT, [2], [1, 2]))
    storage.save_model(model, path)
    assert onnx.load(path) == model == storage.read_model(path)
    for length in (1, 99, path.stat().st_size - 1):
        (tmp_path / "cut.onnx").write_bytes(path.read_bytes()[:length])
        with pytest.raises(halfpixel.HalfpixelError, match="not an ONNX model"):
            storage.read_model(tmp_path / "cut.onnx")
