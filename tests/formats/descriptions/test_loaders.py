"""The calls that read a file."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import halfpixel
from halfpixel._formats.descriptions import loaders
from halfpixel._formats.descriptions.description import read_mapping
from halfpixel.errors import HalfpixelError
from tests.support import commands
from tests.support.frameworks import marks_for
from tests.support.image_files import picture, saved
from tests.support.loader_files import carrying, tiff
from tests.support.loaders import description, pillow_calls

OPEN, RESIZE = {"op": "open"}, {"op": "resize", "size": [4, 3], "resample": "NEAREST"}
TURNED = carrying(tiff(6))


def pixels(*shape):
    return {"name": "image", "dtype": "uint8", "shape": shape}


def loads(result):
    nodes = [node for node in result.model.graph.node if node.op_type == "LoadImage"]
    return [{each.name: onnx.helper.get_attribute_value(each) for each in node.attribute} for node in nodes]


@pytest.mark.parametrize(
    ("steps", "channels"),
    [
        ((), None),
        (("turn",), None),
        (("L",), 1),
        (("turn", "RGB"), 3),
        (("RGBA", "turn"), 4),
        (("turn", "RGB", "turn", "RGB"), 3),
    ],
)
def test_pillows_calls_are_one_op_that_the_saved_model_knows(steps, channels, tmp_path):
    result = halfpixel.convert(description("pillow", OPEN, *pillow_calls(*steps)))
    assert [node.op_type for node in result.model.graph.node] == ["LoadImage"]
    (op,) = result.report.ops
    assert (op.output_shape, op.needs_library) == ((None, None, channels), True)
    result.save(tmp_path / "load.onnx")
    (found,) = halfpixel.inspect(tmp_path / "load.onnx").to_dict()["ops"]
    assert (found["framework"], found["op"], found["settings"]) == ("pillow", "open", op.source.settings)


def test_an_image_that_is_also_used_as_it_was_keeps_its_op():
    source = description("pillow", OPEN, *pillow_calls("turn", "L"), outputs=["step0", "step2"])
    result = halfpixel.convert(source)
    assert [op.name for op in result.report.ops] == ["step0", "step2"]
    assert [x.shape for x in halfpixel.session(result).run(TURNED["webp"])] == [(5, 7, 3), (7, 5, 1)]


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("shape", [(40, 50), (9, 8, 1), (9, 8, 2), (200, 200, 3), (9, 8, 4), (2, 9, 8, 3)])
def test_convert_on_pixels(shape, mode):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    result = halfpixel.convert(description("pillow", *pillow_calls(mode), source=pixels(*shape)))
    assert {node.domain for node in result.model.graph.node} == {""}
    expected = loaders.convert(inputs="image", output="out", mode=mode).run(image)
    np.testing.assert_array_equal(halfpixel.session(result).run(image)[0], expected, strict=True)


@pytest.mark.parametrize(
    ("flags", "colors", "orientation"),
    [
        (None, b"bgr", b"apply"),
        ("cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION", b"rgb", b"ignore"),
        ("grayscale", b"gray", b"apply"),
        (129, b"bgr", b"ignore"),
        (-1, b"stored", b"ignore"),
    ],
)
def test_imdecodes_flags(flags, colors, orientation, tmp_path):
    result = halfpixel.convert(description("opencv", {"op": "imdecode", "flags": flags}))
    assert [(load["colors"], load["orientation"]) for load in loads(result)] == [(colors, orientation)]
    result.save(tmp_path / "load.onnx")
    assert [op["op"] for op in halfpixel.inspect(tmp_path / "load.onnx").to_dict()["ops"]] == ["imdecode"]


@pytest.mark.parametrize(
    ("framework", "calls", "kind"),
    [
        pytest.param(*case, marks=marks_for(case[0]))
        for case in (
            ("pillow", [OPEN, *pillow_calls("turn", "L")], "WEBP"),
            ("pillow", [OPEN, *pillow_calls("L", "RGB")], "JPEG"),
            ("opencv", [{"op": "imdecode", "flags": 0}], "JPEG"),
            ("tensorflow", [{"op": "decode_jpeg", "ratio": 2, "dct_method": "INTEGER_ACCURATE"}], "JPEG"),
            ("tensorflow", [{"op": "decode_png", "channels": 1, "dtype": "uint16"}], "PNG"),
            ("tensorflow", [{"op": "decode_bmp"}], "BMP"),
            ("tensorflow", [{"op": "decode_gif"}], "GIF"),
            ("tensorflow", [{"op": "decode_webp"}], "WEBP"),
            ("tensorflow", [{"op": "DecodeImage", "channels": 3}], "WEBP"),
        )
    ],
)
def test_each_call_runs_in_its_library(framework, calls, kind):
    source, file = description(framework, *calls), saved(picture(9, 14), kind, exif=b"Exif\0\0" + tiff(8))
    read = read_mapping(source)
    assert read_mapping(json.loads(json.dumps(read.to_dict()))) == read
    result = halfpixel.verify(source, halfpixel.convert(source), {"file": file}, exact=True)
    assert result and result.to_dict()["real_framework"], str(result)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (description("pillow", *pillow_calls("turn"), source=pixels(5, 5, 3)), "mere pixels.*'open'"),
        (description("pillow", OPEN, *pillow_calls("RGB"), RESIZE, *pillow_calls("turn")), "mere pixels"),
        (description("pillow", OPEN, RESIZE, *pillow_calls("RGB")), "right after 'open'"),
        (description("pillow", OPEN, *pillow_calls("RGB", "RGBA")), "transparent colour"),
        (description("pillow", *pillow_calls("RGB"), source=pixels(3, 5, 5)), "1 to 4 channels"),
        (description("pillow", OPEN, *pillow_calls("HSV")), "Allowed: RGB, L, RGBA"),
        (description("pillow", OPEN, source=pixels(5, 5, 3)), r"uint8 with the shape \[null\]"),
        (description("opencv", {"op": "imdecode", "flags": "IMREAD_COLOUR"}), "Did you mean 'IMREAD_COLOR'"),
        (description("opencv", {"op": "imdecode", "flags": "REDUCED_COLOR_2"}), "Give IMREAD_UNCHANGED"),
        (description("opencv", {"op": "imdecode", "flags": 257}), "both BGR and RGB"),
        (description("tensorflow", {"op": "decode_image", "expand_animations": True}), "depends on the file"),
        (description("tensorflow", {"op": "decode_jpeg", "ratio": 3}), "ratio must be one of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(source, message):
    with pytest.raises(HalfpixelError, match=message):
        halfpixel.convert(source)


def test_the_command_line_takes_a_webp_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photo.webp").write_bytes(TURNED["webp"])
    halfpixel.convert(description("pillow", OPEN, *pillow_calls("turn", "RGB"))).save("load.onnx")
    assert commands.halfpixel("run", "load.onnx", "photo.webp", "-o", "out.npz").status == 0
    (image,) = np.load("out.npz").values()
    np.testing.assert_array_equal(image.squeeze(), np.rot90(np.asarray(Image.open("photo.webp")), -1))
