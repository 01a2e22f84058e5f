"""The printed code runs in its own framework, and gives the source's pixels."""

import re

import numpy as np
import pytest

import halfpixel
from halfpixel._translate.targets import TARGETS
from halfpixel._translate.writer import CallStep
from tests.support import commands
from tests.support.calls import one_call
from tests.support.frameworks import cv2, tf
from tests.support.onnx_models import resize_model, run_onnxruntime
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, value_range
from tests.support.tflite_models import ModelWriter
from tests.support.translations import PYTHON_TARGETS, run_code, run_description, target_case, translated

SHAPE = (1, 3, 9, 14)
UP, DOWN = {"sizes": [1, 3, 20, 33]}, {"sizes": [1, 3, 4, 6]}
REGION = {"coordinate_transformation_mode": "tf_crop_and_resize", **UP}
# An ONNX Resize, its type, and the Python targets that have an equivalent.
SOURCES = {
    "half-pixel": ({"mode": "linear", **UP}, "float32", "onnx tensorflow tflite pytorch opencv pillow"),
    "corners": (
        {"mode": "linear", "coordinate_transformation_mode": "align_corners", **UP},
        "float32",
        "onnx tensorflow tflite pytorch",
    ),
    "float16": ({"mode": "linear", **DOWN}, "float16", "onnx tensorflow tflite pytorch opencv"),
    "uint8": ({"mode": "linear", **UP}, "uint8", "onnx tensorflow tflite pytorch opencv pillow"),
    "floor": (
        {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor", **UP},
        "uint8",
        "onnx tensorflow tflite pytorch opencv",
    ),
    "cubic": ({"mode": "cubic", **DOWN}, "float32", "onnx pytorch opencv"),
    "antialias": (
        {"mode": "cubic", "antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5, **DOWN},
        "float32",
        "onnx tensorflow pytorch pillow",
    ),
    "scales": ({"mode": "linear", "scales": [1, 1, 1.7, 0.6]}, "float32", "onnx tensorflow pytorch opencv"),
    "region": (
        {"mode": "linear", "roi": [0, 0, -0.1, 0.2, 1, 1, 0.7, 1.13], "extrapolation_value": 9.0, **REGION},
        "float32",
        "onnx tensorflow",
    ),
}


def assert_claim_holds(op, actual, expected, image, interpolates=True):
    if op.equivalent:
        assert_equivalent(actual, expected, image, interpolates=interpolates)
    else:
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        error = np.abs(actual.astype(float) - expected).max()
        assert 0 < error <= op.max_error * max(value_range(image), 255) + 1


@pytest.mark.parametrize("target", [target_case(target) for target in PYTHON_TARGETS])
@pytest.mark.parametrize("name", SOURCES)
def test_code_and_description_do_what_is_claimed(name, target):
    request, dtype, equivalents = SOURCES[name]
    model, image = resize_model(SHAPE, dtype=dtype, **request), noise(SHAPE, dtype)
    op, expected = translated(model, target), run_onnxruntime(model, image)
    assert op.equivalent == (target in equivalents.split()), op
    for actual in (run_code(target, op.code, image), run_description(op.description, image)):
        assert_claim_holds(op, actual, expected, image, "mode" in request)


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("onnx", {"method": "bicubic", "antialias": True}),
        ("onnx", {"method": "bilinear"}),
        target_case("opencv", {"method": "area"}),
        ("pillow", {"method": "lanczos3", "antialias": True}),
        target_case("pytorch", {"method": "bilinear", "antialias": True}),
        *(("tensorflow", {"method": method}) for method in ("bicubic", "area", "gaussian", "nearest")),
    ],
)
def test_tensorflow_source_of_uint8(target, options):
    image = noise((2, 23, 31, 3), np.uint8)
    function = tf.function(lambda x: tf.image.resize(x, (10, 12), **options), autograph=False)
    op = translated(function.get_concrete_function(tf.TensorSpec((None, 23, 31, 3), tf.uint8)), target)
    assert op.equivalent, op
    assert_equivalent(run_code(target, op.code, image), function(image).numpy(), image)


@pytest.mark.opencv
def test_cubic_survives_onnxruntimes_optimiser():
    source, image = (
        one_call(
            "opencv", "resize", {"image": ("float32", (1, 23, 31, 3))}, dsize=[12, 10], interpolation="CUBIC"
        ),
        noise((1, 23, 31, 3), "float32"),
    )
    expected = cv2.resize(image[0], (12, 10), interpolation=2)[None]
    assert_equivalent(run_code("onnx", translated(source, "onnx").code, image), expected, image)


@pytest.mark.torch
def test_pillows_clipping_between_passes_counts():
    source, image = (
        one_call("pillow", "resize", {"image": ("uint8", (1, 9, 14, 3))}, size=[33, 20]),
        noise((1, 9, 14, 3), "uint8"),
    )
    assert "clips" in translated(source, "onnx").notes[0]
    assert not translated(source, "onnx").equivalent
    op = translated(source, "pytorch")
    assert op.equivalent
    assert_equivalent(
        run_code("pytorch", op.code, image),
        run_code("pillow", translated(source, "pillow").code, image),
        image,
    )


def default_nearest(source, target):
    image = np.arange(source, dtype=np.float32).reshape(1, 1, 1, -1)
    model = resize_model(image.shape, sizes=[1, 1, 1, target])
    return translated(model, "tensorflow"), image, run_onnxruntime(model, image)


@pytest.mark.tensorflow
def test_default_nearest_2_to_4_has_a_flag_in_tensorflow():
    op, image, expected = default_nearest(2, 4)
    assert op.equivalent
    assert op.description["calls"][1]["half_pixel_centers"]
    assert_same_bits(run_code("tensorflow", op.code, image), expected)


@pytest.mark.tensorflow
def test_default_nearest_2_to_3_is_not_tensorflows_half_pixel_nearest():
    """It gives [0, 0, 1], as TensorFlow does without flags: at these sizes alone."""
    op, image, expected = default_nearest(2, 3)
    assert not op.description["calls"][1]["half_pixel_centers"]
    assert "at these sizes only" in op.notes[0]
    assert_same_bits(run_code("tensorflow", op.code, image), expected)


@pytest.mark.tensorflow
def test_default_nearest_can_have_no_equivalent():
    op, image, expected = default_nearest(4, 5)
    assert not op.equivalent
    assert "no equivalent. The nearest call" in str(op)
    assert np.mean(run_code("tensorflow", op.code, image) != expected) == pytest.approx(op.differing_pixels)


def test_ties_on_mpsgraph_are_moved_off_or_doubted():
    shape, keys = (1, 20, 20, 1), {"size": [6, 6], "half_pixel_centers": True}
    source, image = (
        one_call("tensorflow", "ResizeNearestNeighbor", {"image": ("float32", shape)}, **keys),
        noise(shape, "float32"),
    )
    op = translated(source, "mpsgraph")
    assert op.equivalent
    assert "scaleOffsetTensor: scaleOffset" in op.code
    assert not any(
        "On a tie" in note for note in halfpixel.convert(op.description).report.ops[0].source.notes
    )
    assert_same_bits(run_description(op.description, image), run_description(source, image))
    source["inputs"][0]["shape"] = [1, None, None, 1]
    assert not translated(source, "mpsgraph").equivalent


@pytest.mark.parametrize(
    "target", [target_case(name) for name in ("onnx", "pytorch", "opencv", "tensorflow")]
)
def test_open_sizes_are_judged_over_a_stated_sample(target):
    model = resize_model(
        [None, 3, None, None],
        scales=[1, 1, 2, 2],
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )
    image = noise((2, 3, 5, 7), "float32")
    op = translated(model, target)
    assert op.equivalent
    assert "judged at 480x375 to 960x750" in op.notes[0]
    assert_same_bits(run_code(target, op.code, image, height=10, width=14), run_onnxruntime(model, image))
    halfpixel.convert(op.description)
    assert not any("judged at" in note for note in translated(model, "onnx", shapes={"x": image.shape}).notes)


def test_mediapipe_s_warp_has_no_standard_op(test_data):
    result = halfpixel.translate(test_data / "models/mediapipe/face_landmark_with_attention.tflite", "onnx")
    assert not result.equivalent
    assert {op.source.op.op_type for op in result.ops} >= {"TransformTensorBilinear"}


def test_ops_behind_an_unknown_one_translate():
    writer = ModelWriter()
    unknown = writer.tensor([1, 4, 4, 1])
    writer.custom("Mystery", [writer.input([1, 4, 4, 1])], [unknown])
    writer.output(writer.op("RESIZE_BILINEAR", [unknown, np.int32([8, 8])]))
    result = halfpixel.translate(writer.to_bytes(), "acl")
    assert result.equivalent and len(result.ops) == 1
    assert "Mystery" in result.notes[0]


def test_our_own_ops_explain_themselves():
    source = one_call("tensorflow", "ResizeArea", {"image": ("float32", (1, 23, 31, 3))}, size=[10, 12])
    op = translated(halfpixel.convert(source).model, "opencv")
    assert op.equivalent
    assert op.code == translated(source, "opencv").code


@pytest.mark.parametrize("target", TARGETS)
def test_names_stay_out_of_code_and_terminal(target, tmp_path):
    name = '"); system("x") #\n\x1b[2J*/'
    path = tmp_path / "model.onnx"
    path.write_bytes(resize_model(SHAPE, name=name, mode="linear", **UP).SerializeToString())
    (op,) = commands.halfpixel("translate", path, "--to", target, "--json").json["ops"]
    assert op["name"] == name
    assert "system" not in op["code"] + str(op["description"])
    shown = commands.halfpixel("translate", path, "--to", target)
    assert shown.status == 0
    assert shown.out.startswith(repr(name))


def test_an_unknown_target_is_refused():
    commands.halfpixel("translate", "models/tiny_segmenter.tflite", "--to", "caffe").assert_refused(
        "caffe", "mpsgraph"
    )


def test_the_target_is_an_option_or_an_argument(tmp_path):
    path = tmp_path / "call.json"
    path.write_text('{"framework": "pillow", "op": "resize", "size": [4, 5], "shape": [9, 7, 3]}')
    for words in (["--to", "onnx"], ["--target", "onnx"], ["onnx"]):
        assert commands.halfpixel("translate", path, *words, "--json").json["target"] == "onnx"
    for words in ([], ["acl", "--to", "onnx"]):
        commands.halfpixel("translate", path, *words).assert_refused("one target", "mpsgraph")


def test_a_conversion_is_a_source():
    result = halfpixel.convert(halfpixel.mpsgraph.resizeBilinear("in", "out", size=[4, 5], layout="NCHW"))
    assert (
        halfpixel.translate(result, "pytorch").to_dict()
        == halfpixel.translate(result.model, "pytorch").to_dict()
    )
    assert "1 image op" in str(halfpixel.inspect(result))


@pytest.mark.parametrize("target", ["armnn", "acl", "mpsgraph"])
def test_the_code_for_two_ops_declares_no_name_twice(target):
    code = "\n".join(op.code for op in halfpixel.translate("models/tiny_segmenter.tflite", target).ops)
    names = re.findall(r"^(?!using)[\w:*]+ (\w+)(?: =|;|\()", code, re.MULTILINE)
    assert {"resized", "resized2"} < set(names) and len(names) == len(set(names))


def test_swift_names_no_type_that_mps_lacks():
    source = one_call(
        "tensorflow", "ResizeNearestNeighbor", {"image": ("float64", (1, 5, 7, 3))}, size=[9, 4]
    )
    assert ".float64" not in translated(source, "mpsgraph").code


@pytest.mark.parametrize(
    ("height", "corners"), [(9, "(0, 2, 0), Coordinates(-1, 6, 1)"), (1, "(0, 2), Coordinates(-1, 6)")]
)
def test_a_slice_for_acl_has_no_coordinate_for_an_outer_dimension_of_1(height, corners):
    step = CallStep(
        "Slice",
        {"axes": [1, 2], "starts": [0, 2], "ends": [1, 6]},
        *[np.dtype("float32")] * 2,
        (1, 1, 4, 3),
        "NHWC",
    )
    assert f"Coordinates{corners}" in TARGETS["acl"].code([step], (1, height, 8, 3))
