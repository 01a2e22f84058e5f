"""An installation that had no compiler. .ci/run also makes a real one."""

import pytest

import halfpixel
from halfpixel.errors import MissingDependencyError
from tests.support import commands
from tests.support.pipelines import CLASSIFIER, classifier_input, encoded, pixels
from tests.support.resizing import assert_same_bits
from tests.support.verifying import SEGMENTER


@pytest.fixture(autouse=True)
def no_library(monkeypatch, tmp_path):
    monkeypatch.setattr("halfpixel_ops.resources", type("Resources", (), {"files": lambda _: tmp_path}))


def test_convert_run_and_verify_work_on_the_bodies(tmp_path):
    (tmp_path / "photo.png").write_bytes(encoded(pixels(30, 40), "PNG"))
    converted = commands.halfpixel("convert", SEGMENTER, "-o", tmp_path / "model.onnx")
    assert converted.status == 0 and "Verified" in converted.out and "only as their bodies" in converted.out
    ran = commands.halfpixel("run", tmp_path / "model.onnx", tmp_path / "photo.png")
    assert ran.status == 0 and "compiler" in ran.err
    assert "native library: missing" in commands.halfpixel("--version").out


def test_a_pipeline_keeps_its_bits():
    (actual,) = halfpixel.session(halfpixel.convert(CLASSIFIER)).run(pixels(30, 40))
    assert_same_bits(actual, classifier_input(pixels(30, 40)))


def test_what_needs_the_library_says_what_to_install(tmp_path):
    with pytest.raises(MissingDependencyError, match="compiler"):
        halfpixel.convert(CLASSIFIER, decode=True)
    with pytest.raises(MissingDependencyError, match="compiler"):
        halfpixel.verify(SEGMENTER, halfpixel.convert(SEGMENTER, exact=True), exact=True)
    done = commands.halfpixel("convert", SEGMENTER, "-o", tmp_path / "model.onnx", "--exact")
    assert done.status == 0 and "Verified" not in done.out and "compiler" in done.out
