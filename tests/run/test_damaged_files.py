"""An input file that is damaged, or that states more than it holds."""

import io
import zipfile

import numpy as np
import pytest
from onnx import helper

from tests.run.mutations import converts
from tests.support.commands import halfpixel
from tests.support.onnx_models import model_of
from tests.support.pipelines import encoded, pixels


def run(path, shape=None):
    model = model_of([helper.make_node("Neg", ["x"], ["y"])], shape)
    path.with_name("model.onnx").write_bytes(model.SerializeToString())
    return halfpixel("run", path.with_name("model.onnx"), path)


def test_damaged_archives_images_and_arrays_are_read_or_refused(tmp_path):
    assert 20 < sum(converts(seed, tmp_path) for seed in range(150)) < 100


@pytest.mark.parametrize(("shape", "words"), [((10**9,), "cut short"), ((0, 10**30), "limit")])
def test_a_header_is_checked_before_its_array_is_allocated(tmp_path, shape, words):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    (tmp_path / "x.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    for name in ("x.npy", "x.npz"):
        run(tmp_path / name).assert_refused(name, words)


def test_an_npz_file_is_held_to_the_limit_of_archives(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "x.npz", x=np.zeros(10**6, np.float32))
    assert run(tmp_path / "x.npz").status == 0
    monkeypatch.setattr("halfpixel._limits._FREE_BYTES", 1000)
    run(tmp_path / "x.npz").assert_refused("unpacked size")


def test_an_image_is_not_stretched_past_the_limit(tmp_path):
    (tmp_path / "x.jpg").write_bytes(encoded(pixels(9, 7)))
    run(tmp_path / "x.jpg", [1, 3, 10**6, 10**6]).assert_refused("'x'", "limit")
