"""verify against live TensorFlow, on tf2onnx's conversions and on ours."""

import numpy as np
import onnx
import pytest
from PIL import Image

import halfpixel
from tests.formats.tensorflow.models import tensor_spec
from tests.support import commands
from tests.support.frameworks import Spec, tf, tf2onnx, tf_later

pytestmark = pytest.mark.tensorflow


def _image(height, width, dtype="float32", batch=1):
    return Spec([batch, height, width, 3], dtype, "x")


def _function(apply, *signature):
    return tf.function(apply, input_signature=[tensor_spec(spec) for spec in signature], autograph=False)


def _peer(function):
    return tf2onnx.convert.from_function(function, function.input_signature, opset=18)[0]


def _crop(boxes, size, method="bilinear"):
    return lambda x: tf.image.crop_and_resize(x, boxes, [0] * len(boxes), size, method)


FAULTS = {
    "area": (lambda x: tf.image.resize(x, [17, 23], "area"), _image(60, 80), "nearest for area"),
    "legacy bicubic": (
        lambda x: tf.raw_ops.ResizeBicubic(images=x, size=[40, 50]),
        _image(20, 25),
        "a wrong cubic kernel: the model has a=-0.5 where the source has a=-0.75",
    ),
    "1080p": (lambda x: tf.image.resize(x, [224, 224]), _image(1080, 1920), "an output one row short"),
    "tie": (
        lambda x: tf.image.resize(x, [6, 6], "nearest"),
        _image(20, 20),
        "a tie rounded the other way: output row 4 falls right between input rows 14 and 15",
    ),
    "bicubic shrink": (
        lambda x: tf.raw_ops.ResizeBicubic(images=x, size=[10, 15]),
        _image(20, 30),
        "runs only with the graph optimiser off",
    ),
    "uint8": (lambda x: tf.image.resize(x, [16, 16]), _image(20, 20, "uint8"), "interpolates in uint8"),
    "lanczos": (lambda x: tf.image.resize(x, [9, 9], "lanczos3"), _image(20, 20), "holds ScaleAndTranslate"),
    "crop tie": (_crop([[0, 0, 1, 1], [0, 0, 0.5, 0.5]], [7, 9], "nearest"), _image(10, 13), "a tie rounded"),
    "crop size": (_crop([[0, 0, 0.5, 0.5]], [8, 8]), _image(8, 8), "the box is ignored"),
}


@pytest.mark.parametrize("name", list(FAULTS)[4:])
def test_tf2onnx_s_fault_is_named_and_our_conversion_passes(name):
    apply, image, cause = FAULTS[name]
    function = _function(apply, image)
    assert cause in halfpixel.verify(function, _peer(function)).cause
    result = halfpixel.verify(function, halfpixel.convert(function))
    assert result and [check.verdict for check in result.ops] == ["match"]


def _saved(folder, name):
    module = tf.Module()
    module.serve = _function(*FAULTS[name][:2])
    tf.saved_model.save(module, folder / "saved", module.serve)
    onnx.save(_peer(module.serve), folder / "peer.onnx")
    return folder / "saved"


@pytest.mark.parametrize("name", list(FAULTS)[:4])
def test_the_command_exits_1_on_tf2onnx_s_model_and_0_on_ours(tmp_path, name):
    source = _saved(tmp_path, name)
    done = commands.halfpixel("verify", source, tmp_path / "peer.onnx")
    assert done.status == 1 and FAULTS[name][2] in done.out
    halfpixel.convert(source).save(tmp_path / "ours.onnx")
    assert commands.halfpixel("verify", source, tmp_path / "ours.onnx").status == 0


def test_a_saved_model_runs_in_a_child_process(tmp_path, child_process):
    done = commands.halfpixel("convert", _saved(tmp_path, "area"), "-o", tmp_path / "ours.onnx", "--json")
    assert done.status == 0 and done.json["verification"]["ops"][0]["verdict"] == "match"


def _several(x):
    small = tf.image.resize(x * 255, [37, 41])
    return {
        "linear": tf.image.resize(x, [16, 16]),
        "nearest": tf.image.resize(x, [16, 16], "nearest"),
        "labels": tf.argmax(small, -1),
        "steps": tf.cast(tf.cast(small, tf.uint8), tf.float32) / 255,
    }


def _skip_connection(x):
    """Runs only on sides that are multiples of 4."""
    small = tf.nn.avg_pool2d(x, 4, 4, "VALID")
    return x + tf.image.resize(small, tf.shape(small)[1:3] * 4)


SOUND = {
    "several outputs": (_several, _image(32, 32)),
    "size input": (
        lambda x, size: tf.image.resize(x, size),
        _image(None, None, batch=None),
        Spec([2], "int32"),
    ),
    "skip connection": (_skip_connection, _image(None, None)),
    "boxes": (
        lambda x, boxes, which: tf.image.crop_and_resize(x, boxes, which, [7, 9]),
        _image(20, 30, batch=2),
        Spec([2, 4]),
        Spec([2], "int32"),
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_valid_inputs_are_made_up_and_a_sound_model_of_either_converter_passes(name):
    function = _function(*SOUND[name])
    for model, exact in ((_peer(function), False), (halfpixel.convert(function, exact=True), True)):
        result = halfpixel.verify(function, model, exact=exact)
        assert result and {check.verdict for check in result.ops} == {"match"}, str(result)


@pytest.mark.parametrize(
    "decode", [tf_later("io.decode_jpeg"), tf_later("io.decode_bmp"), lambda file: tf.io.decode_png(file, 4)]
)
def test_encoded_images_are_made_up_in_a_format_that_the_source_takes(decode):
    function = _function(lambda file: tf.image.resize(decode(file)[None], [9, 9]), Spec([], "string"))
    result = halfpixel.verify(function, halfpixel.convert(function))
    assert result and [check.verdict for check in result.ops] == ["match", "match"], str(result)


def test_ops_in_a_loop_are_said_to_be_checked_end_to_end():
    def serve(files):
        return tf.map_fn(lambda file: tf.image.resize(tf.io.decode_png(file, 3), [9, 9]), files, tf.float32)

    function = _function(serve, Spec([None], "string"))
    result = halfpixel.verify(function, halfpixel.convert(function))
    assert result and "ResizeBilinear lies inside a loop" in str(result)


def test_a_source_that_takes_no_made_up_input_is_unverified():
    function = _function(lambda x: tf.reshape(x, [7, 143]), Spec([None]))
    model = halfpixel.convert(function)
    result = halfpixel.verify(function, model)
    assert not result and result.verdict == "unverified" and "1001" in result.headline
    assert halfpixel.verify(function, model, np.ones(1001, np.float32))


@pytest.mark.parametrize(
    ("apply", "signature"),
    [
        (lambda x: tf.image.resize(x, [9, 9], "nearest"), [_image(20, 20, "bfloat16")]),
        (lambda x: tf.image.resize(x, [9, 9]), [_image(20, 20, "bfloat16")]),
        (
            lambda x, at: tf.image.extract_glimpse(x, [5, 6], at, noise="zero"),
            [_image(20, 20, batch=None), Spec([None, None])],
        ),
    ],
)
def test_rarer_inputs_are_made_up_too(apply, signature):
    function = _function(apply, *signature)
    result = halfpixel.verify(function, halfpixel.convert(function))
    assert result and [check.verdict for check in result.ops] == ["match"], str(result)


def test_a_tflite_model_with_our_ops_is_verified_run_and_taken_as_a_source(tmp_path):
    def saved(name, method):
        module = tf.Module()
        module.serve = _function(
            lambda file: tf.image.resize(tf.io.decode_jpeg(file, 3)[None], [9, 11], method),
            Spec([], "string", "file"),
        )
        tf.saved_model.save(module, tmp_path / name, module.serve)
        return tmp_path / name

    lite, photo = tmp_path / "model.tflite", tmp_path / "photo.jpg"
    done = commands.halfpixel("convert", saved("area", "area"), "-o", lite, "--exact")
    assert done.status == 0 and "Verified" in done.out, done.out
    assert commands.halfpixel("verify", saved("cubic", "bicubic"), lite).status == 1
    Image.effect_noise((40, 30), 50).save(photo)
    assert commands.halfpixel("run", lite, photo, "--json").json["outputs"][0]["shape"] == [1, 9, 11, 3]
    done = commands.halfpixel("convert", lite, "-o", tmp_path / "model.onnx")
    assert done.status == 0 and "Verified" in done.out, done.out


def test_as_many_scores_as_boxes_are_made_up():
    def crop_best(image, boxes, scores):
        kept = tf.image.non_max_suppression(boxes, scores, 3)
        return tf.image.crop_and_resize(image, tf.gather(boxes, kept), tf.zeros_like(kept), (3, 4))

    function = _function(crop_best, _image(9, 9), Spec([None, 4]), Spec([None]))
    assert halfpixel.verify(function, halfpixel.convert(function)).passed


@pytest.mark.parametrize(
    "apply",
    [
        lambda x: tf.cast(tf.image.resize_with_pad(x, 99, 99, "bicubic"), tf.uint8),
        lambda x: tf.image.rgb_to_hsv(tf.image.resize(x, (111, 159)) / 255),
        lambda x: tf.gather(tf.constant(["cat", "écureuil", "dog"]), tf.argmax(x[0, 0], -1)),
    ],
    ids=["overshoot", "hue", "labels"],
)
def test_no_false_alarm(apply):
    function = _function(apply, _image(None, None, "uint8"))
    result = halfpixel.verify(function, halfpixel.convert(function))
    assert result.passed, str(result)


def test_a_random_source_is_unverified():
    function = _function(lambda x: x + tf.random.uniform([3]), _image(4, 4))
    result = halfpixel.verify(function, halfpixel.convert(function))
    assert result.verdict == "unverified"
    assert "random numbers" in str(result)


def test_a_resize_in_a_first_version_branch_that_is_not_taken(tmp_path):
    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = tf.compat.v1.placeholder(tf.float32, [1, None, None, 3])
            tf.cond(
                tf.shape(x)[1] > 8, lambda: tf.image.resize(x, (4, 4)), lambda: tf.image.resize(x, (6, 6))
            )
    finally:
        tf.compat.v1.enable_control_flow_v2()
    path = tmp_path / "graph.pb"
    path.write_bytes(graph.as_graph_def().SerializeToString())
    result = halfpixel.verify(path, halfpixel.convert(path))
    assert result.passed, str(result)
