import os
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

from tests.support.commands import halfpixel
from tests.support.systems import NO_SUCH_FILE, posix_only
from tests.support.verifying import SEGMENTER

COLOR = (255, 102, 0)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    shutil.copy(SEGMENTER, tmp_path / "segmenter.tflite")
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (7, 5), COLOR).save("une photo é.png")


def _save(nodes, inputs, outputs):
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        for name, (dtype, shape) in inputs.items()
    ]
    graph = helper.make_graph(nodes, "g", declared, list(map(helper.make_empty_tensor_value_info, outputs)))
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9), "model.onnx"
    )


def _echo(inputs, outputs=None):
    """A model that returns what it is fed."""
    outputs = outputs or [f"{name}_out" for name in inputs]
    _save(
        [helper.make_node("Identity", [a], [b]) for a, b in zip(inputs, outputs, strict=True)],
        inputs,
        outputs,
    )


def _run(*arguments):
    done = halfpixel("run", "model.onnx", *arguments, "-o", "out.npz")
    assert done.status == 0, done.err
    with np.load("out.npz") as arrays:
        return dict(arrays), done.out


@pytest.mark.parametrize(
    ("dtype", "shape", "options", "expected_shape", "pixel", "words"),
    [
        (
            "float32",
            [1, 4, 6, 3],
            [],
            (1, 4, 6, 3),
            [1, 0.4, 0],
            "height 4 and width 6, NHWC, float32 from 0 to 1",
        ),
        (
            "float32",
            [1, 3, 8, 9],
            ["--range", "-1,1"],
            (1, 3, 8, 9),
            [1, -0.2, -1],
            "NCHW, float32 from -1 to 1",
        ),
        ("uint8", ["n", "h", "w", 4], [], (1, 5, 7, 4), [*COLOR, 255], "RGBA, at its own height 5"),
        ("int8", [6, 6, 3], [], (6, 6, 3), [127, -26, -128], "HWC, int8 from -128 to 127"),
        ("uint8", [8, 8], [], (8, 8), [136], "gray"),
        ("uint8", None, [], (1, 5, 7, 3), COLOR, "NHWC"),
    ],
)
def test_an_image_is_fitted_and_the_output_says_how(dtype, shape, options, expected_shape, pixel, words):
    _echo({"x": (dtype, shape)})
    arrays, text = _run("une photo é.png", *options)
    fed = arrays["x_out"]
    assert (fed.shape, fed.dtype) == (expected_shape, dtype) and words in text
    pixels = np.moveaxis(fed, 1, -1) if "NCHW" in words else fed
    np.testing.assert_allclose(pixels, np.broadcast_to(pixel, pixels.shape), atol=1e-6)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "I;16"])
def test_every_kind_of_image_gives_the_same_gray(mode):
    gray = Image.new("L", (4, 4), 51)
    image = Image.fromarray(np.full((4, 4), 51 * 257, np.uint16)) if mode == "I;16" else gray.convert(mode)
    image.save("image", "TIFF" if mode == "CMYK" else "PNG")
    _echo({"x": ("float32", [1, 4, 4, 3])})
    np.testing.assert_allclose(_run("image")[0]["x_out"], 0.2, atol=1e-6)


def test_a_photograph_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (7, 5)).save("turned.jpg", exif=exif)
    _echo({"x": ("uint8", [1, None, None, 3])})
    assert _run("turned.jpg")[0]["x_out"].shape == (1, 7, 5, 3)


@pytest.mark.parametrize("batch", [None, 1, 2])
def test_several_images_make_a_batch(batch):
    Image.new("RGB", (3, 9)).save("black.png")
    _echo({"x": ("uint8", [batch, None, None, 3])})
    fed = _run("une photo é.png", "black.png")[0]["x_out"]
    assert fed.shape == (2, 5, 7, 3) and fed[:, 0, 0].tolist() == [list(COLOR), [0, 0, 0]]


def test_inputs_go_by_name_by_order_and_by_key():
    _echo({"a=1": ("float32", [1, 2]), "b": ("int32", [2])})
    np.save("first.npy", [0.5, 1.5])
    np.save("x=y.npy", [3, 4])
    np.savez("both.npz", **{"b": [3, 4], "a=1": [[0.5, 1.5]]})
    for arguments in (
        ["first.npy", "x=y.npy"],
        ["b=x=y.npy", "a=1=first.npy"],
        ["b=x=y.npy", "first.npy"],
        ["both.npz"],
    ):
        arrays, text = _run(*arguments)
        assert (arrays["a=1_out"].tolist(), arrays["b_out"].tolist()) == ([[0.5, 1.5]], [3, 4])
        assert "cast from int64 to int32" in text


def test_any_output_name_survives():
    names = ["file", "allow_pickle", "a/b:0", "x.npy", "é <b>\n"]
    _echo({f"x{index}": ("float32", [1]) for index in range(len(names))}, names)
    np.save("nan.npy", np.float32([np.nan]))
    assert list(_run(*["nan.npy"] * len(names))[0]) == names
    assert halfpixel("run", "model.onnx", *["nan.npy"] * len(names), "--json").json["outputs"][0][
        "values"
    ] == [None]


def test_an_encoded_input_gets_the_file_s_bytes():
    _save([helper.make_node("ImageDecoder", ["file"], ["pixels"])], {"file": ("uint8", [None])}, ["pixels"])
    arrays, text = _run("une photo é.png")
    assert (
        arrays["pixels"].shape == (5, 7, 3)
        and tuple(arrays["pixels"][0, 0]) == COLOR
        and "the bytes of" in text
    )


def test_an_output_of_another_suffix_is_said_to_be_npz():
    assert (
        "which is an .npz file"
        in halfpixel("run", "segmenter.tflite", "une photo é.png", "-o", "mask.png").out
    )


def test_a_tflite_model_runs_too():
    assert halfpixel("convert", "segmenter.tflite", "-o", "model.onnx", "--no-verify").status == 0
    assert halfpixel("run", "segmenter.tflite", "une photo é.png", "-o", "litert.npz").status == 0
    np.testing.assert_allclose(np.load("litert.npz")["mask"], _run("une photo é.png")[0]["mask"], atol=1e-5)
    done = halfpixel("verify", "segmenter.tflite", "model.onnx", "une photo é.png", "--report", "été.html")
    assert done.status == 0 and "'une photo é.png' as RGB" in done.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no file for input 'x'"),
        (["missing.png"], NO_SUCH_FILE),
        (["model.onnx"], "not an image"),
        (["cut.png"], "cannot read the image"),
        (["cut.npy"], "cannot read the arrays"),
        (["wide.npy"], "must have shape"),
        (["fractions.npy"], "cannot hold"),
        (["y=wide.npy"], "names no input"),
        (["wide.npy", "une photo é.png"], "both images and arrays"),
        (["une photo é.png", "--range", "1"], "--range"),
        (["x=wide.npy", "-o", "wide.npy"], "would overwrite"),
    ],
)
def test_bad_input_is_one_line(tmp_path, arguments, cause):
    _echo({"x": ("uint8", [1, 4, 4, 3])})
    np.save("wide.npy", np.zeros((1, 4, 5, 3), np.uint8))
    np.save("fractions.npy", np.full((1, 4, 4, 3), 0.5))
    (tmp_path / "cut.png").write_bytes((tmp_path / "une photo é.png").read_bytes()[:45])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "wide.npy").read_bytes()[:140])
    halfpixel("run", "model.onnx", *arguments).assert_refused(cause)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_bad_model_is_refused_not_judged(tmp_path, content):
    (tmp_path / "model.onnx").write_bytes(content)
    halfpixel("run", "model.onnx").assert_refused("not an ONNX model")
    halfpixel("verify", "segmenter.tflite", "model.onnx").assert_refused("not an ONNX model")


@pytest.mark.parametrize(
    ("dtype", "white"), [("float32", 1), ("float32", 255), ("int32", 255), ("int32", 65535)]
)
def test_a_float_or_32_bit_tiff_keeps_its_grays(dtype, white):
    Image.fromarray((np.array([[0, 0.2, 1]]) * white).astype(dtype)).save("deep.tif")
    _echo({"x": ("float32", [1, 1, 3, 1])})
    np.testing.assert_allclose(_run("deep.tif")[0]["x_out"].ravel(), [0, 0.2, 1], atol=1e-6)


def _folder(count, size=(7, 5)):
    Path("photos/more").mkdir(parents=True, exist_ok=True)
    for number in range(count):
        Image.new("RGB", size, (number, 0, 0)).save(f"photos/{'more/' * (number > 9)}{number:03}.PNG")
    for name in ("notes.txt", ".DS_Store", "._000.PNG"):
        Path("photos", name).write_text("no image", encoding="utf-8")


@pytest.mark.parametrize("batch", [1, 2, "n"])
def test_a_folder_runs_in_the_order_of_its_paths(batch):
    _folder(70)
    _echo({"x": ("uint8", [batch, 2, 2, 3])})
    assert _run("photos")[0]["x_out"][..., 0, 0, 0].ravel().tolist() == list(range(70))
    listed = halfpixel("run", "model.onnx", "photos", "--json").json["inputs"][0]["files"]
    assert [int(Path(name).stem) for name in listed] == list(range(70))


def test_a_folder_is_not_held_in_memory():
    _echo({"x": ("uint8", [1, 2, 2, 3])})
    _folder(40, (320, 240))
    _run("une photo é.png")
    tracemalloc.start()
    _run("photos")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 320 * 240 * 3 * 4


@pytest.mark.parametrize("length", [0, 10, 50])
def test_a_file_in_a_folder_that_cannot_be_read_is_named(length):
    _folder(5)
    _echo({"x": ("uint8", ["n", 2, 2, 3])})
    Path("photos/003.PNG").write_bytes(Path("photos/003.PNG").read_bytes()[:length])
    halfpixel("run", "model.onnx", "photos", "-o", "out.npz").assert_refused("003.PNG")
    assert not Path("out.npz").exists()


def test_outputs_cannot_hide_each_other_or_point_out_of_the_archive():
    names = ["y", "y.npy", "../../up", "/root", "a/b"]
    _echo({f"x{number}": ("int32", [1]) for number in range(5)}, names)
    np.savez("in.npz", **{f"x{number}": [number] for number in range(5)})
    arrays, _ = _run("in.npz")
    keys = [
        each["key"]
        for each in halfpixel("run", "model.onnx", "in.npz", "-o", "b.npz", "--json").json["outputs"]
    ]
    assert [arrays[key].item() for key in keys] == list(range(5)) and (keys[0], keys[4]) == ("y", "a/b")
    with zipfile.ZipFile("out.npz") as archive:
        assert all(Path(name).resolve().is_relative_to(Path.cwd()) for name in archive.namelist())


@posix_only
def test_a_file_that_is_overwritten_keeps_its_mode():
    _echo({"x": ("uint8", [1, 2, 2, 3])})
    Path("out.npz").touch(0o600)
    _run("une photo é.png")
    assert Path("out.npz").stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_file_names_need_not_be_utf_8():
    source, model, photo, page = (
        os.fsdecode(b"caf\xe9" + end) for end in (b".tflite", b".onnx", b".png", b".html")
    )
    Path("segmenter.tflite").rename(source)
    Path("une photo é.png").rename(photo)
    for arguments in (
        ("convert", source, "-o", model, "--no-verify"),
        ("run", model, photo),
        ("run", source, photo, "--json"),
        ("verify", source, model, photo, "--report", page),
        ("inspect", model),
    ):
        done = halfpixel(*arguments)
        assert done.status == 0 and done.out.encode(), done.err
