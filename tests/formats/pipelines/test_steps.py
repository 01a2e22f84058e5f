"""Crops, pads, colours and casts in descriptions, against Pillow, OpenCV and NumPy."""

import json
from itertools import product

import numpy as np
import pytest
from PIL import Image, ImageOps

import halfpixel
from halfpixel.errors import InvalidInputError, InvalidModelError, RunError
from tests.support import commands
from tests.support.deployments import RELEASES, run_every_way
from tests.support.frameworks import cv2, torch
from tests.support.pipelines import (
    CLASSIFIER,
    PIPELINES,
    SIZES,
    assert_follows,
    calls,
    classifier_input,
    encoded,
    pixels,
)


@pytest.mark.parametrize(("native", "optimize"), list(product([False, True], repeat=2)))
def test_a_classifier_s_pipeline_needs_no_wiring(native, optimize):
    session = halfpixel.session(halfpixel.convert(CLASSIFIER), native=native, optimize=optimize)
    assert [(x.name, x.dtype, x.shape[2]) for x in session.inputs] == [("image", np.uint8, 3)]
    assert session.outputs[0].shape == (3, 16, 16)
    for image in (pixels(*size) for size in SIZES):
        np.testing.assert_array_equal(session.run(image)[0], classifier_input(image), strict=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("release", RELEASES)
def test_every_step_in_either_onnxruntime_with_the_library_and_without(release, tmp_path):
    image, expected = pixels(45, 68), {}
    for name in PIPELINES.keys() - {"floats", "tensorflow"}:
        conversion = halfpixel.convert(PIPELINES[name])
        conversion.save(tmp_path / f"{name}.onnx")
        np.savez(tmp_path / f"{name}.npz", image)
        expected[name] = halfpixel.session(conversion).run(image)[0]
    for key, actual in run_every_way(release, sorted(tmp_path.glob("*.onnx")), tmp_path).items():
        np.testing.assert_array_equal(actual, expected[key.split()[0]], err_msg=key, strict=True)


@pytest.mark.parametrize("box", [(2, 3, 30, 20), (-4, -2, 9, 70), (100, 5, 110, 9), (0.5, 1.5, 20.5, 7.6)])
def test_pillow_s_crop(box):
    assert_follows(calls("pillow", {"op": "crop", "box": box}), lambda x: Image.fromarray(x).crop(box))


@pytest.mark.opencv
@pytest.mark.parametrize(
    "code",
    [
        "BGR2RGB",
        "RGB2BGR",
        "BGR2GRAY",
        "RGB2GRAY",
        "BGR2RGBA",
        "BGRA2BGR",
        "BGRA2RGB",
        "RGBA2GRAY",
        "GRAY2BGRA",
    ],
)
def test_opencv_s_colours(code):
    channels = 1 if code.startswith("GRAY") else code.index("2")
    description = calls("opencv", {"op": "cvtColor", "code": f"cv2.COLOR_{code}"})
    description["inputs"] = [{"name": "image", "dtype": "uint8", "shape": [None, None, channels]}]
    assert_follows(description, lambda x: cv2.cvtColor(x, getattr(cv2, f"COLOR_{code}")), channels=channels)


@pytest.mark.opencv
@pytest.mark.parametrize(("kind", "value"), [(0, 114), (0, [1, 2, 3]), (1, 0), (2, 0), (3, 0), (4, 0)])
def test_opencv_s_borders_even_past_the_image_s_size(kind, value):
    call = {
        "op": "copyMakeBorder",
        "top": 1,
        "bottom": 12,
        "left": 9,
        "right": 0,
        "borderType": kind,
        "value": value,
    }
    assert_follows(
        calls("opencv", call),
        lambda x: cv2.copyMakeBorder(x, 1, 12, 9, 0, kind, value=value),
        [*SIZES, (1, 1)],
    )


def letterboxed(image, size, auto=False, scaleup=True, center=True, stride=32):
    scale = min(size[0] / image.shape[0], size[1] / image.shape[1], np.inf if scaleup else 1)
    height, width = (round(side * scale) for side in image.shape[:2])
    spare = [gap % stride if auto else gap for gap in (size[0] - height, size[1] - width)]
    top, left = (gap // 2 * center for gap in spare)
    borders = top, spare[0] - top, left, spare[1] - left
    padded = cv2.copyMakeBorder(cv2.resize(image, (width, height)), *borders, 0, value=(114,) * 3)
    return [padded, np.float32([scale]), np.float32([left, top])]


@pytest.mark.opencv
@pytest.mark.parametrize(
    "keys", [{}, {"auto": True, "stride": 7}, {"scaleup": False}, {"center": False}], ids=str
)
def test_a_letterbox_says_how_to_map_boxes_back(keys):
    call = {"op": "letterbox", "size": [48, 64], "scale_output": "scale", "offsets_output": "offsets", **keys}
    assert_follows(calls("opencv", call), lambda image: letterboxed(image, (48, 64), **keys))


@pytest.mark.parametrize("perm", [[0, 1, 2], [2, 0, 1]])
def test_a_cast_s_lists_run_along_the_channels(perm):
    scale, offset = np.float32([0.5, 0.1, 3]), np.float32([1, -2, 0.3])
    cast = {"op": "Cast", "dtype": "float32", "scale": scale.tolist(), "offset": offset.tolist()}
    description = calls("opencv", {"op": "Transpose", "perm": perm}, cast)
    assert_follows(description, lambda x: (x * scale + offset).transpose(perm), [*SIZES, (3, 3)])


@pytest.mark.torch
@pytest.mark.opencv
def test_each_call_may_have_its_own_framework_and_gets_the_axes_that_it_needs():
    description = calls(
        "opencv",
        {"op": "cvtColor", "code": "BGR2RGB"},
        {"framework": "pillow", "version": "13", "op": "resize", "size": [40, 30]},
        {"framework": "torch", "op": "interpolate", "size": [9, 11], "mode": "bicubic", "antialias": True},
    )

    def library(image):
        resized = np.array(Image.fromarray(image[..., ::-1].copy()).resize((40, 30)))
        batch = torch.from_numpy(resized).permute(2, 0, 1)[None]
        return torch.nn.functional.interpolate(batch, (9, 11), mode="bicubic", antialias=True)[0].permute(
            1, 2, 0
        )

    assert_follows(description, library)
    result = halfpixel.verify(description, halfpixel.convert(description, exact=True), exact=True)
    assert result.headline.startswith("Verified: the model matches OpenCV") and "PyTorch" in result.against


@pytest.mark.parametrize(
    ("framework", "load"),
    [
        ("torchvision", lambda image: image.convert("RGB")),
        ("pillow", lambda image: image.convert("RGB")),
        pytest.param(
            "opencv",
            lambda image: np.asarray(ImageOps.exif_transpose(image))[..., ::-1],
            marks=pytest.mark.opencv,
        ),
    ],
)
def test_decode_reads_a_file_as_the_library_s_loader_does(framework, load, tmp_path):
    (tmp_path / "a.jpg").write_bytes(file := encoded(pixels(20, 31), orientation=6))
    description = calls(framework, {"op": "Cast", "dtype": "float32"})
    conversion = halfpixel.convert(description, decode=True)
    with Image.open(tmp_path / "a.jpg") as image:
        np.testing.assert_array_equal(halfpixel.session(conversion).run(file)[0], np.float32(load(image)))
    assert conversion.report.needs_library and halfpixel.verify(description, conversion, decode=True)


def test_decode_adds_nothing_to_a_description_that_decodes():
    description = calls("pillow", {"op": "open"}, {"op": "convert", "mode": "L"})
    assert halfpixel.convert(description, decode=True).model == halfpixel.convert(description).model


def test_decode_gives_a_declared_input_its_axes_and_type():
    description = calls("pillow", {"op": "resize", "size": [5, 4], "layout": "NCHW", "resample": "NEAREST"})
    description["inputs"] = [{"name": "x", "dtype": "float32", "shape": [1, 3, 8, 8]}]
    (result,) = halfpixel.session(halfpixel.convert(description, decode=True)).run(
        encoded(pixels(9, 13), "PNG")
    )
    expected = np.float32(Image.fromarray(pixels(9, 13)).resize((5, 4), Image.NEAREST)).transpose(2, 0, 1)
    np.testing.assert_array_equal(result, expected[None], strict=True)


@pytest.mark.parametrize(
    ("description", "message"),
    [
        (
            calls("torchvision", {"op": "Normalize", "mean": 0, "std": 1}),
            r"call 1 \(Normalize\).*Put ToTensor",
        ),
        (
            calls("torchvision", {"op": "ToTensor"}, {"op": "Normalize", "mean": [0, 0], "std": 1}),
            "2 values for the 3",
        ),
        (
            calls("torchvision", {"op": "ToTensor"}, {"op": "Normalize", "mean": 0, "std": 0}),
            "divides by zero",
        ),
        (calls("torchvision", {"op": "Resize", "size": 8, "max_size": 8}), "'max_size' goes only"),
        (calls("torchvision", {"op": "Resize", "size": []}), "empty"),
        (calls("torchvision", {"op": "RandomCrop", "size": 8}), "RandomCrop"),
        (calls("torchvision", {"op": "Pad", "padding": 2, "fill": 300}), "uint8 cannot hold"),
        (calls("opencv", {"op": "cvtColor", "code": "BGRA2BGR"}), "3 channels, not 4"),
        (calls("opencv", {"op": "letterbox", "size": 8, "value": [1, 2]}), "other channels"),
        (calls("pillow", {"op": "crop", "box": [5, 5, 5, 9]}), "'box' is empty"),
    ],
)
def test_a_mistake_is_named(description, message):
    with pytest.raises(InvalidModelError, match=message):
        halfpixel.convert(description)


def test_inspect_lists_the_steps_of_a_description_and_of_its_model(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(CLASSIFIER), encoding="utf-16")
    done = commands.halfpixel("convert", tmp_path / "p.json", "-o", tmp_path / "p.onnx", "--no-verify")
    assert "step 'Resize': resize the shorter side to 18, with Pillow's BILINEAR" in done.out
    before, after = (halfpixel.inspect(tmp_path / name).to_dict()["steps"] for name in ("p.json", "p.onnx"))
    assert before == after
    assert [step["name"] for step in after] == [
        "Resize",
        "CenterCrop",
        "ToTensor/layout",
        "ToTensor",
        "Normalize",
    ]


def test_a_batch_of_files_of_different_sizes(tmp_path):
    images = [pixels(*size) for size in SIZES]
    for number, image in enumerate(images):
        (tmp_path / f"{number}.png").write_bytes(encoded(image, "PNG"))
    session = halfpixel.session(halfpixel.convert(CLASSIFIER, decode=True))
    (batch,) = session.run_batch([*sorted(tmp_path.iterdir())[:-1], encoded(images[-1], "PNG")])
    np.testing.assert_array_equal(batch, np.stack(list(map(classifier_input, images))), strict=True)
    (tmp_path / "cut.png").write_bytes(encoded(images[0], "PNG")[:200])
    with pytest.raises(RunError, match=r"cut\.png"):
        session.run_batch([tmp_path / "0.png", tmp_path / "cut.png"])


def test_run_gives_a_pipeline_each_image_at_its_own_size(tmp_path):
    (tmp_path / "in").mkdir()
    for number, size in enumerate(SIZES):
        (tmp_path / f"in/{number}.png").write_bytes(encoded(pixels(*size), "PNG"))
    halfpixel.convert(CLASSIFIER).save(tmp_path / "p.onnx")
    done = commands.halfpixel("run", tmp_path / "p.onnx", tmp_path / "in", "-o", tmp_path / "out.npz")
    assert "each at its own size" in done.out
    expected = [classifier_input(pixels(*size)) for size in SIZES]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["Normalize"], expected)


def test_a_batch_whose_results_differ_in_size_is_a_list():
    session = halfpixel.session(halfpixel.convert(calls("torchvision", {"op": "Resize", "size": 8})))
    (results,) = session.run_batch([pixels(8, 16), pixels(24, 8)], workers=1)
    assert [each.shape for each in results] == [(8, 16, 3), (24, 8, 3)]
    with pytest.raises(InvalidInputError, match="decode=True"):
        session.run_batch(["photo.jpg"])
