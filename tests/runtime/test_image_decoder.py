"""ONNX's own ImageDecoder, for which onnxruntime has no kernel."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import AttributeProto, TensorProto, helper
from onnx.backend.test.case.node import _image_decoder_data as conformance
from onnx.reference import ReferenceEvaluator

import halfpixel
from halfpixel.errors import RunError
from tests.support import image_files as files

PICTURE = files.picture(9, 14)
PNG = files.saved(PICTURE, "PNG")
OPSET = [helper.make_opsetid("", 20)]


def image_info(name):
    return helper.make_tensor_value_info(name, TensorProto.UINT8, [None] * 3)


def model_with(*nodes, functions=()):
    file = helper.make_tensor_value_info("file", TensorProto.UINT8, [None])
    graph = helper.make_graph(nodes, "test", [file], [image_info("image")])
    imports = OPSET + [helper.make_opsetid(function.domain, 1) for function in functions]
    return helper.make_model(graph, opset_imports=imports, ir_version=9, functions=functions)


def image_decoder(**attributes):
    return model_with(helper.make_node("ImageDecoder", ["file"], ["image"], **attributes))


def test_it_runs_in_a_session_but_not_in_stock_onnxruntime(tmp_path):
    model = image_decoder()
    with pytest.raises(Exception, match="ImageDecoder"):
        onnxruntime.InferenceSession(model.SerializeToString())
    onnx.save(model, tmp_path / "model.onnx")
    for source in (model, tmp_path / "model.onnx"):
        session = halfpixel.session(source)
        assert session.inputs[0].encoded_image
        np.testing.assert_array_equal(session.run(PNG)[0], PICTURE)
    assert model == image_decoder()


@pytest.mark.parametrize(
    ("case", "pixel_format"),
    [
        ("jpeg_rgb", "RGB"),
        ("jpeg_bgr", "BGR"),
        ("jpeg_grayscale", "Grayscale"),
        ("png_rgb", "RGB"),
        ("bmp_rgb", "RGB"),
    ],
)
def test_conformance_cases(case, pixel_format):
    recorded = getattr(conformance, f"image_decoder_decode_{case}")
    (image,) = halfpixel.session(image_decoder(pixel_format=pixel_format)).run(recorded.data)
    np.testing.assert_array_equal(image, recorded.output, strict=True)


@pytest.mark.parametrize(
    ("case", "name"), [("jpeg2k", "JPEG 2000"), ("tiff", "TIFF"), ("webp", "WebP"), ("pnm", "PNM")]
)
def test_the_other_conformance_formats_are_refused_by_name(case, name):
    with pytest.raises(RunError, match=f"{name} images are not supported"):
        halfpixel.session(image_decoder()).run(getattr(conformance, f"image_decoder_decode_{case}_rgb").data)


@pytest.mark.opencv
@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize("pixel_format", ["RGB", "BGR", "Grayscale"])
def test_against_the_reference_evaluator(pixel_format):
    model = image_decoder(pixel_format=pixel_format)
    session, reference = halfpixel.session(model), ReferenceEvaluator(model)
    cases = files.pngs() | files.jpegs() | files.bmps() | {"bmp-longer": files.bmps()["bmp-24"] + b"\0\0"}
    for name, file in (cases | {"unknown": b"no image"}).items():
        # Pillow clips 16-bit gray, and rounds CMYK its own way.
        if not name.startswith(("png-type0-depth16", "jpeg-cmyk", "jpeg-ycck")):
            (expected,) = reference.run(None, {"file": np.frombuffer(file, np.uint8)})
            np.testing.assert_array_equal(session.run(file)[0], expected, name, strict=True)


def test_a_damaged_file_gives_an_empty_image_as_the_standard_says():
    assert halfpixel.session(image_decoder()).run(PNG[:-30])[0].shape == (0, 0, 3)


def test_in_a_branch_of_a_function():
    def branch(name):
        node = helper.make_node("ImageDecoder", ["bytes"], [name])
        node.attribute.append(helper.make_attribute_ref("pixel_format", AttributeProto.STRING))
        node.attribute[0].ref_attr_name = "order"
        return helper.make_graph([node], name, [], [image_info(name)])

    body = [
        helper.make_node("Constant", [], ["yes"], value=helper.make_tensor("yes", TensorProto.BOOL, [], [1])),
        helper.make_node("If", ["yes"], ["pixels"], then_branch=branch("a"), else_branch=branch("b")),
    ]
    function = helper.make_function("user", "Load", ["bytes"], ["pixels"], body, OPSET, ["order"])
    call = helper.make_node("Load", ["file"], ["image"], domain="user", order="BGR")
    session = halfpixel.session(model_with(call, functions=[function]))
    assert session.inputs[0].encoded_image
    np.testing.assert_array_equal(session.run(PNG)[0], PICTURE[..., ::-1])
