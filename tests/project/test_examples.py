"""The programs in examples/ run a model with preprocessing from C++ and Node.js, with Pillow's pixels."""

import os
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from PIL import Image

import halfpixel
import halfpixel_ops

pytestmark = [pytest.mark.hosts, pytest.mark.exhaustive]

PIPELINE = {
    "framework": "pillow",
    "calls": [{"op": "resize", "size": [23, 17]}, {"op": "Cast", "dtype": "float32"}],
}
NETWORK = """<ir_version: 8, opset_import: ["": 18]>
network (float[1, 3, 17, 23] image) => (float[1, 3, 17, 23] negative) { negative = Neg(image) }"""
HOSTS = {"c++": ["./run_file"], "node": ["node", "run_file.js"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = shutil.copytree("examples", tmp_path_factory.mktemp("hosts") / "examples")
    flags = "CXXFLAGS=-Wall -Wextra -Werror"
    subprocess.run(["make", f"ORT={os.environ['HALFPIXEL_ONNXRUNTIME']}", flags], cwd=folder, check=True)
    for name, decode in {"file.onnx": True, "pixels.onnx": False}.items():
        network = onnx.parser.parse_model(NETWORK)
        halfpixel.convert(network, preprocess=PIPELINE, decode=decode, exact=True).save(folder / name)
    return folder


@pytest.fixture
def noise():
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (61, 97, 3), np.uint8))


def run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def assert_prints_the_output_for(image, done):
    assert done.returncode == 0, done.stderr
    expected = -np.asarray(image.resize((23, 17)), np.float32).transpose(2, 0, 1)
    np.testing.assert_array_equal(np.array(done.stdout.split(), np.float32), expected.ravel())


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("host", HOSTS)
def test_a_file_runs_with_the_library(folder, noise, host, suffix):
    noise.save(path := folder / f"bild-\xe4.{suffix}")
    done = run(folder, *HOSTS[host], halfpixel_ops.get_library_path(), "file.onnx", path)
    assert_prints_the_output_for(Image.open(path), done)


@pytest.mark.parametrize("host", HOSTS)
def test_a_file_that_is_no_image_is_an_error_and_no_crash(folder, host):
    done = run(folder, *HOSTS[host], halfpixel_ops.get_library_path(), "file.onnx", "Makefile")
    assert done.returncode == 1
    assert "JPEG" in done.stderr


def test_pixels_run_in_stock_onnxruntime_node(folder, noise):
    (folder / "noise.rgb").write_bytes(noise.tobytes())
    assert_prints_the_output_for(
        noise, run(folder, "node", "run_pixels.js", "pixels.onnx", "noise.rgb", "61", "97")
    )
