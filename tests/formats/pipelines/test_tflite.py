"""Pipelines as .tflite files, alone and in front of a model, run in LiteRT."""

import io
import json
import zipfile

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
from PIL import Image

import halfpixel
import halfpixel_ops
from halfpixel.errors import UnsupportedError
from tests.support import commands
from tests.support.frameworks import cv2, keras
from tests.support.litert import run_tflite
from tests.support.pipelines import (
    CLASSIFIER,
    PIPELINES,
    SIZES,
    UNIT,
    calls,
    classifier_input,
    encoded,
    network,
    pixels,
    quantized_tflite,
)

SEGMENTER = "models/tiny_segmenter.tflite"
RESOLVERS = [
    OpResolverType.AUTO,
    OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    OpResolverType.BUILTIN_REF,
]
TO_SEGMENTER = {"framework": "pillow", "calls": [{"op": "resize", "size": [104, 104]}, UNIT]}


def signature_runner(model, resolver=OpResolverType.AUTO):
    delegates = [load_delegate(halfpixel_ops.get_delegate_path())]
    interpreter = Interpreter(
        model_content=model, experimental_delegates=delegates, experimental_op_resolver_type=resolver
    )
    return interpreter.get_signature_runner()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(x, marks=[pytest.mark.exhaustive] * (at > 2 and x != "AREA"))
        for at, x in enumerate(PIPELINES)
    ],
)
def test_a_pipeline_has_the_same_bits_in_every_kernel_set_and_on_in_onnx(name):
    session = halfpixel.session(halfpixel.convert(PIPELINES[name], exact=True))
    model = halfpixel.convert(PIPELINES[name], to="tflite").model
    runs, onward = (
        [signature_runner(model, each) for each in RESOLVERS],
        halfpixel.session(halfpixel.convert(model)),
    )
    for image in (pixels(*size) for size in SIZES):
        expected = dict(zip((each.name for each in session.outputs), session.run(image), strict=True))
        for results in (
            *(run(image=image) for run in runs),
            dict(zip(expected, onward.run(image), strict=True)),
        ):
            for key, array in expected.items():
                np.testing.assert_array_equal(results[key], array, strict=True)


@pytest.mark.opencv
def test_a_file_goes_to_opencv_s_bits():
    pipeline = calls("opencv", {"op": "resize", "dsize": [20, 30]})
    run = signature_runner(halfpixel.convert(pipeline, decode=True, to="tflite").model)
    file = np.frombuffer(encoded(pixels(45, 68), orientation=8), np.uint8)
    np.testing.assert_array_equal(run(image=file)["resize"], cv2.resize(cv2.imdecode(file, 1), (20, 30)))
    with pytest.raises(RuntimeError, match="LoadImage"):
        run(image=file[:100])


@pytest.mark.parametrize("decode", [False, True])
def test_in_front_of_a_quantized_model(decode):
    model = quantized_tflite(0.02, 5)
    conversion = halfpixel.convert(model, preprocess=CLASSIFIER, decode=decode, to="tflite")
    assert conversion.report.needs_library and "load_delegate" in str(conversion.report)
    run, onward = signature_runner(conversion.model), halfpixel.session(halfpixel.convert(conversion.model))
    for image in (pixels(*size) for size in SIZES):
        quantized = (np.rint(classifier_input(image) / np.float32(0.02)) + 5).clip(-128, 127).astype(np.int8)
        (expected,) = run_tflite(model, [quantized.transpose(1, 2, 0)[None]])
        given = np.frombuffer(encoded(image, "PNG"), np.uint8) if decode else image
        np.testing.assert_array_equal([*run(image=given).values(), *onward.run(given)], [expected] * 2)


def test_packed_labels_stay():
    whole = io.BytesIO(quantized_tflite(0.02, 5))
    with zipfile.ZipFile(whole, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog")
    joined = halfpixel.convert(whole.getvalue(), preprocess=CLASSIFIER, to="tflite").model
    with zipfile.ZipFile(io.BytesIO(joined)) as archive:
        assert archive.read("labels.txt") == b"cat\ndog"


def test_a_real_quantized_classifier(test_data):
    path = next(test_data.rglob("mobilenet_v1_0.25_128_quant.tflite"))
    pipeline = calls("pillow", {"op": "resize", "size": [128, 128]})
    run, image = (
        signature_runner(halfpixel.convert(path, preprocess=pipeline, to="tflite").model),
        pixels(200, 300),
    )
    expected = run_tflite(path.read_bytes(), [np.asarray(Image.fromarray(image).resize((128, 128)))[None]])
    np.testing.assert_array_equal(list(run(image=image).values()), expected)


@pytest.mark.tensorflow
def test_in_front_of_a_keras_model():
    model = keras.Sequential([keras.Input((16, 16, 3)), keras.layers.Conv2D(2, 3)])
    conversion = halfpixel.convert(model, preprocess=CLASSIFIER, to="tflite")
    (scores,) = signature_runner(conversion.model)(image=pixels(41, 58)).values()
    np.testing.assert_allclose(
        scores, model(classifier_input(pixels(41, 58)).transpose(1, 2, 0)[None]), atol=1e-5
    )


@pytest.mark.slow
def test_the_commands(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(TO_SEGMENTER), encoding="utf-8")
    (tmp_path / "a.jpg").write_bytes(encoded(pixels(*SIZES[0])))
    served, options = tmp_path / "served.tflite", ["--preprocess", tmp_path / "p.json", "--decode"]
    done = commands.halfpixel("convert", SEGMENTER, *options, "-o", served)
    assert done.status == 0 and "Verified" in done.out, done
    assert commands.halfpixel("run", served, tmp_path / "a.jpg", "-o", tmp_path / "out.npz").status == 0
    assert "pillow resize" in commands.halfpixel("inspect", served).out
    wrong = calls("pillow", {**TO_SEGMENTER["calls"][0], "resample": "BILINEAR"}, UNIT)
    assert halfpixel.verify(SEGMENTER, served, preprocess=wrong, decode=True).verdict == "differ"


def test_refusals():
    with pytest.raises(UnsupportedError, match="only TensorFlow and Keras"):
        halfpixel.convert(network(), preprocess=CLASSIFIER, to="tflite")
    halves = calls("opencv", {"op": "Cast", "dtype": "float16"}, {"op": "Transpose", "perm": [2, 0, 1]})
    with pytest.raises(UnsupportedError, match=r"step 'Transpose'.*Transpose of float16"):
        halfpixel.convert(halves, to="tflite")
