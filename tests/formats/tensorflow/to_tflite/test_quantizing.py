"""Quantized .tflite output, against TensorFlow in floats."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import halfpixel
from halfpixel.errors import InvalidInputError
from tests.support import commands
from tests.support.frameworks import keras, tf
from tests.support.litert import op_kinds, run_tflite
from tests.support.pipelines import UNIT, calls, pixels
from tests.support.resizing import noise
from tests.support.tflite_models import KERNEL_SETS
from tests.support.training_libraries import installed_version
from tests.support.verifying import SEGMENTER

pytestmark = pytest.mark.tensorflow

SAMPLES = noise((4, 60, 70, 3), "float32", between=(0, 1))
BOXES = np.float32([[0.1, 0.2, 0.77, 0.9], [0, 0, 1, 1]])
# The least signal to noise, in decibels.
MODES = {"int8": 25, "float16": 55, "dynamic": 35}


@functools.cache
def layers():
    keras.utils.set_random_seed(0)
    first, second = keras.layers.Conv2D(8, 3, activation="relu"), keras.layers.Conv2D(64, 3)
    first.build((1, 9, 9, 3))
    second.build((1, 9, 9, 8))
    return first, second


def traced(apply, *shapes):
    layers()
    return tf.function(apply, input_signature=[tf.TensorSpec(shape) for shape in shapes], autograph=False)


def network(x):
    x = layers()[0](tf.image.resize(x, (28, 42), "area"))
    # LiteRT's int8 kernels follow the first of these, and drift in the second.
    x = tf.image.resize(tf.image.resize(x, (52, 80)), (31, 47))
    return tf.image.crop_and_resize(layers()[1](x), BOXES, [0, 0], (9, 9))


def quantized(function, mode, samples=SAMPLES, **options):
    return halfpixel.convert(
        function, to="tflite", quantize=mode, samples=samples if mode == "int8" else None, **options
    )


def decibels(actual, expected):
    return 20 * np.log10(expected.std() / np.sqrt(np.mean((actual - expected) ** 2)))


@pytest.mark.parametrize("mode", MODES)
def test_our_ops_stay_inside_and_verify_reports_the_loss(mode):
    function = traced(network, (1, 60, 70, 3))
    conversion, expected = quantized(function, mode), function(SAMPLES[:1]).numpy()
    assert len(conversion.model) < len(halfpixel.convert(function, to="tflite").model) * 0.75
    assert {"ai.halfpixel.ResizeSeparable", "ai.halfpixel.CropAndResizeBilinear"} <= set(
        op_kinds(conversion.model)
    )
    losses = [
        decibels(run_tflite(conversion.model, [SAMPLES[:1]], each)[0], expected) for each in KERNEL_SETS
    ]
    checked = halfpixel.verify(function, conversion, SAMPLES[:1])
    assert min(losses) > MODES[mode] and checked and "dB below the signal" in checked.brief
    assert checked.outputs[0].signal_to_noise == pytest.approx(losses[0], abs=0.01)


def test_a_resize_is_int8_only_where_that_samples_the_same_places():
    kinds = " ".join(op_kinds(quantized(traced(network, (1, 60, 70, 3)), "int8", inline=True).model))
    assert "CONV_2D RESIZE_BILINEAR DEQUANTIZE RESIZE_BILINEAR QUANTIZE CONV_2D" in kinds and "." not in kinds


@pytest.mark.parametrize("mode", ["int8", "float16"])
def test_boxes_and_sizes_keep_their_bits(mode):
    def placed(x, boxes):
        size = tf.cast(tf.cast(tf.shape(x)[1:3], tf.float32) * 0.3333, tf.int32)
        picked = tf.image.crop_and_resize(x, boxes * 0.937 + 0.0113, [0, 0], (40, 40), "nearest")
        return picked, layers()[0](tf.image.resize(x, size, "area"))

    function, image = (
        traced(placed, (1, None, None, 3), (2, 4)),
        noise((1, 3001, 1201, 3), "float32", between=(0, 1)),
    )
    conversion = quantized(function, mode, [[x[None], BOXES] for x in SAMPLES])
    actual, expected = run_tflite(conversion.model, [image, BOXES]), function(image, BOXES)
    assert actual[1].shape == expected[1].shape
    np.testing.assert_allclose(actual[0], expected[0], atol=1 / 255)


@pytest.mark.exhaustive
def test_samples_come_in_any_form():
    function = traced(network, (1, 60, 70, 3))
    forms = [
        SAMPLES[:, None],
        list(SAMPLES),
        lambda: ([x[None]] for x in SAMPLES),
        [{"x": x[None]} for x in SAMPLES],
    ]
    assert {quantized(function, "int8", each).model for each in forms} == {quantized(function, "int8").model}


@pytest.mark.slow
def test_the_command_takes_files_for_a_pipeline(tmp_path):
    keras.Sequential([keras.Input((16, 16, 3), 1), *layers()]).save(source := tmp_path / "network.keras")
    (pipeline := tmp_path / "pipeline.json").write_text(
        json.dumps(calls("pillow", {"op": "resize", "size": [16, 16]}, UNIT) | installed_version("pillow"))
    )
    files = [tmp_path / f"{side}.png" for side in (20, 31, 45)]
    for file in files:
        Image.fromarray(pixels(int(file.stem), 24)).save(file)
    options = ["--preprocess", pipeline, "--json", "--quantize", "int8", "--samples", *files]
    done = commands.halfpixel("convert", source, "-o", tmp_path / "out.tflite", *options)
    assert done.status == 0 and "3 runs" in str(done.json["notes"]), done.err
    assert done.json["verification"]["passed"], done.json["verification"]["summary"]
    assert done.json["verification"]["outputs"][0]["signal_to_noise"] > MODES["int8"]
    assert "QUANTIZE" in op_kinds((tmp_path / "out.tflite").read_bytes())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"quantize": "int4"}, "int8, float16, dynamic"),
        ({"quantize": "int8"}, "needs samples"),
        ({"quantize": "int8", "samples": []}, "no samples"),
        ({"quantize": "int8", "samples": 3}, "not int"),
        ({"quantize": "int8", "samples": "missing.png"}, "missing.png"),
        ({"quantize": "int8", "samples": np.zeros((2, 5, 5, 3), np.float32)}, "shape"),
        ({"quantize": "int8", "samples": SAMPLES * np.nan}, "sample 1 holds a NaN"),
        ({"quantize": "int8", "samples": SAMPLES, "value_range": (0, 255)}, "never rescaled"),
        ({"quantize": "int8", "samples": iter([Path("missing.png")])}, "missing.png"),
        ({"quantize": "float16", "samples": SAMPLES}, "only for --quantize int8"),
        ({"quantize": "dynamic", "to": "onnx"}, r"for \.tflite output"),
    ],
)
def test_bad_requests(options, words):
    with pytest.raises(InvalidInputError, match=words):
        halfpixel.convert(traced(lambda x: x * 2, (1, 60, 70, 3)), **{"to": "tflite"} | options)


def test_a_tflite_source_is_not_quantized_again():
    with pytest.raises(InvalidInputError, match="only TensorFlow and Keras"):
        halfpixel.convert(SEGMENTER, to="tflite", quantize="dynamic", preprocess=calls("pillow", UNIT))
