"""A pipeline in front of a model gives what the model gives on the pipeline's result in Python."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import halfpixel
from halfpixel.errors import InvalidInputError
from tests.support import commands
from tests.support.frameworks import keras
from tests.support.litert import run_tflite
from tests.support.pipelines import (
    CLASSIFIER,
    SIZES,
    classifier_input,
    encoded,
    network,
    pixels,
    quantized_tflite,
)

IMAGE = pixels(41, 58)
TENSOR = classifier_input(IMAGE)[None]
TO_NCHW = helper.make_node("Transpose", ["x"], ["nchw"], perm=[0, 3, 1, 2])
STRETCH = {"framework": "pillow", "calls": [{"op": "resize", "size": [16, 16]}]}


def assert_joined(model, feed, given=IMAGE, pipeline=CLASSIFIER, **options):
    conversion = halfpixel.convert(model, preprocess=pipeline, **options)
    onnx.checker.check_model(conversion.model, full_check=True)
    for native in (True, False)[: 1 if options.get("decode") else 2]:
        (actual, *_) = halfpixel.session(conversion, native=native).run(given)
        np.testing.assert_allclose(actual, halfpixel.session(model).run(feed)[0], atol=1e-5, strict=True)
    return conversion


@pytest.mark.parametrize("opset", [11, 12, 13, 14, 17, 18, 21])
@pytest.mark.parametrize("decode", [False, True])
def test_an_onnx_model_stays_as_it_was(opset, decode):
    model = network(opset=opset)
    joined = assert_joined(model, TENSOR, encoded(IMAGE, "PNG") if decode else IMAGE, decode=decode).model
    assert model == network(opset=opset)
    assert joined.opset_import[0].version == opset and joined.graph.node[-1] == model.graph.node[0]
    assert model.metadata_props[0] in joined.metadata_props and joined.graph.output == model.graph.output


@pytest.mark.parametrize("opset", [11, 13])
def test_an_antialiased_resize_of_floats_keeps_the_opset_too(opset):
    pipeline = {"framework": "torchvision", "calls": [{"op": "ToTensor"}, {"op": "Resize", "size": [16, 16]}]}
    (tensor,) = halfpixel.session(halfpixel.convert(pipeline, exact=True)).run(IMAGE)
    conversion = assert_joined(
        network(opset=opset), tensor[None], pipeline=pipeline, shapes={"image": IMAGE.shape}
    )
    assert conversion.model.opset_import[0].version == opset


def test_an_older_model_is_raised_and_a_note_says_so():
    assert "opset 9, so the model now has 13" in str(assert_joined(network(opset=9), TENSOR).report)


@pytest.mark.parametrize("shape", [[1, 16, 16, 3], ["n", "h", "w", "c"]], ids=str)
def test_channels_last(shape):
    assert_joined(network(shape, before=[TO_NCHW]), TENSOR.transpose(0, 2, 3, 1))


def test_an_input_with_every_axis_open_is_known_by_its_convolution():
    expected = np.float32(Image.fromarray(IMAGE).resize((16, 16))).transpose(2, 0, 1)[None]
    assert "unscaled" in str(assert_joined(network([None] * 4), expected, pipeline=STRETCH).report)


def test_a_fixed_batch_is_filled():
    assert_joined(network([4, 3, 16, 16]), TENSOR.repeat(4, 0))


def test_other_inputs_stay_and_the_image_keeps_its_name():
    others = [helper.make_tensor_value_info("gain", TensorProto.FLOAT, [1])]
    model = network(
        before=[helper.make_node("Mul", ["image", "gain"], ["nchw"])], inputs=others, name="image"
    )
    gain = np.float32([2])
    assert_joined(model, [gain, TENSOR], {"gain": gain, "image": IMAGE})
    assert halfpixel.verify(model, halfpixel.convert(model, preprocess=CLASSIFIER), preprocess=CLASSIFIER)


def test_a_name_inside_a_function_does_not_displace_the_input_s():
    pipeline = {"framework": "pillow", "calls": [{"op": "resize", "size": [104, 104]}]}
    conversion = halfpixel.convert("models/tiny_segmenter.tflite", preprocess=pipeline)
    assert [each.name for each in conversion.model.graph.input] == ["image"]


def test_of_two_images_the_user_says_which():
    others = [helper.make_tensor_value_info("left", TensorProto.FLOAT, [1, 3, 16, 16])]
    model = network(before=[helper.make_node("Sub", ["x", "left"], ["nchw"])], inputs=others)
    with pytest.raises(InvalidInputError, match=r"--inputs.*'left'.*'x'"):
        halfpixel.convert(model, preprocess=CLASSIFIER)
    assert_joined(model, [TENSOR * 3, TENSOR], [TENSOR * 3, IMAGE], inputs=["x"])


def test_a_quantized_onnx_input():
    model = network(
        dtype=TensorProto.INT8, before=[helper.make_node("DequantizeLinear", ["x", "s", "z"], ["nchw"])]
    )
    model.graph.initializer.extend(map(numpy_helper.from_array, (np.float32(0.017), np.int8(-14)), "sz"))
    assert_joined(model, (np.rint(TENSOR / np.float32(0.017)) - 14).clip(-128, 127).astype(np.int8))


def test_a_quantized_tflite_input():
    model = quantized_tflite(0.02, 5)
    conversion = halfpixel.convert(model, preprocess=CLASSIFIER)
    quantized = (np.rint(TENSOR / np.float32(0.02)) + 5).clip(-128, 127).astype(np.int8).transpose(0, 2, 3, 1)
    np.testing.assert_array_equal(
        halfpixel.session(conversion).run(IMAGE)[0], run_tflite(model, [quantized])[0]
    )
    assert halfpixel.verify(model, conversion, preprocess=CLASSIFIER)


def test_pixels_go_to_a_signed_input_only_where_their_levels_are_known():
    conversion = halfpixel.convert(quantized_tflite(1, -128), preprocess=STRETCH)
    np.testing.assert_array_equal(
        halfpixel.session(conversion).run(IMAGE)[0][0], Image.fromarray(IMAGE).resize((16, 16))
    )
    with pytest.raises(InvalidInputError, match=r"gives uint8.*takes int8. End it with a Cast"):
        halfpixel.convert(quantized_tflite(0.02, 5), preprocess=STRETCH)


@pytest.mark.tensorflow
def test_a_keras_model():
    model = keras.Sequential(
        [keras.Input((16, 16, 3)), keras.layers.Conv2D(2, 3), keras.layers.Resizing(5, 9)]
    )
    conversion = halfpixel.convert(model, preprocess=CLASSIFIER)
    expected = model(TENSOR.transpose(0, 2, 3, 1))
    np.testing.assert_allclose(halfpixel.session(conversion).run(IMAGE)[0], expected, atol=1e-5)
    result = halfpixel.verify(model, conversion, preprocess=CLASSIFIER)
    assert result and [op.verdict for op in result.ops] == ["match"] * 2, str(result)


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        (CLASSIFIER, r"gives 3x16x16 \(CHW\), where the model's input 'x' takes 1x3x20x20"),
        (
            {"framework": "torchvision", "calls": [{"op": "Resize", "size": 20}]},
            r"depend on the image.*1x3x20x20",
        ),
    ],
)
def test_sizes_that_do_not_fit_are_both_given(pipeline, message):
    with pytest.raises(InvalidInputError, match=message):
        halfpixel.convert(network([1, 3, 20, 20]), preprocess=pipeline)


def test_decode_alone_says_what_it_is_for():
    with pytest.raises(InvalidInputError, match=r"'decode'.*preprocess"):
        halfpixel.convert("models/tiny_segmenter.tflite", decode=True)


@pytest.mark.opencv
def test_a_letterbox_s_further_outputs_follow_the_model_s():
    box = {"op": "letterbox", "size": 16, "scale_output": "scale", "offsets_output": "offsets"}
    pipeline = {"framework": "opencv", "calls": [box, {"op": "Cast", "dtype": "float32", "scale": 1 / 255}]}
    conversion = halfpixel.convert(network(), preprocess=pipeline)
    _, scale, offsets = halfpixel.session(conversion).run(pixels(32, 64))
    assert (scale.tolist(), offsets.tolist()) == ([0.25], [0, 4])
    assert halfpixel.verify(network(), conversion, preprocess=pipeline).headline.startswith("Verified")


@pytest.mark.parametrize(
    ("index", "change", "step"),
    [
        (0, {"interpolation": "BICUBIC"}, "'Resize'"),
        (0, {"size": 17}, "'Resize'"),
        (1, {"op": "crop", "framework": "pillow", "size": None, "box": [0, 0, 16, 16]}, "'CenterCrop'"),
        (3, {"mean": [0.406, 0.456, 0.485]}, "'Normalize'"),
    ],
)
def test_verify_names_the_step_that_differs(index, change, step):
    wrong = json.loads(json.dumps(CLASSIFIER))
    wrong["calls"][index] = {key: x for key, x in (wrong["calls"][index] | change).items() if x is not None}
    result = halfpixel.verify(
        network(), halfpixel.convert(network(), preprocess=wrong), preprocess=CLASSIFIER
    )
    assert result.verdict == "differ" and step in result.cause, str(result)


@pytest.mark.slow
def test_the_command_line_with_external_weights(tmp_path):
    (tmp_path / "in").mkdir()
    onnx.save(network(), tmp_path / "in/m.onnx", save_as_external_data=True, size_threshold=0)
    (tmp_path / "p.json").write_text(json.dumps(CLASSIFIER), encoding="utf-8-sig")
    (tmp_path / "a.png").write_bytes(encoded(pixels(*SIZES[0]), "PNG"))
    served, options = tmp_path / "served.onnx", ["--preprocess", tmp_path / "p.json", "--decode"]
    assert commands.halfpixel("convert", tmp_path / "in/m.onnx", *options, "-o", served).status == 0
    assert (
        commands.halfpixel("verify", tmp_path / "in/m.onnx", served, tmp_path / "a.png", *options).status == 0
    )
    assert commands.halfpixel("run", served, tmp_path / "a.png", "-o", tmp_path / "out.npz").status == 0
    (expected,) = halfpixel.session(network()).run(classifier_input(pixels(*SIZES[0]))[None])
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["scores"], expected, atol=1e-5)
