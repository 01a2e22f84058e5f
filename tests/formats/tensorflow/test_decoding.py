"""TensorFlow graphs that decode, converted and run on files."""

import io
import runpy

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import halfpixel
import halfpixel_ops
from halfpixel._report import LOAD_LINE
from halfpixel.errors import RunError, UnsupportedError
from tests.support import commands
from tests.support import image_files as files
from tests.support.frameworks import tf, tf_later
from tests.support.loader_files import webps
from tests.support.resizing import assert_same_bits

pytestmark = pytest.mark.tensorflow


PICTURE = files.picture(45, 60)
PNG, JPEG, GIF, BMP = (files.saved(PICTURE, kind) for kind in ("PNG", "JPEG", "GIF", "BMP"))
ANIMATION = files.gifs()["gif-animated"]


def make_classifier(folder, **options):
    runpy.run_path("models/make_serving_classifier.py")["make"](folder, **options)


def converted(body, shape=(), exact=False):
    function = tf.function(body, input_signature=[tf.TensorSpec(shape, tf.string, "file")], autograph=False)
    return function, halfpixel.convert(function, exact=exact)


def assert_follows_tensorflow(function, result, inputs):
    for optimize in (True, False):
        session = halfpixel.session(result, optimize=optimize)
        for given in inputs:
            expected = tf.nest.flatten(function(tf.constant(given, tf.string)))
            for ours, theirs in zip(session.run({"file": given}), expected, strict=True):
                assert_same_bits(ours, np.asarray(theirs))


def center_crop(file):
    shape = tf.image.extract_jpeg_shape(file)
    side = tf.minimum(shape[0], shape[1]) * 7 // 8
    window = tf.stack([(shape[0] - side) // 2, (shape[1] - side) // 2, side, side])
    return tf.image.resize(tf.image.decode_and_crop_jpeg(file, window, channels=3), [16, 16])


def by_signature(file):
    return tf.cond(
        tf.io.is_jpeg(file),
        lambda: tf.io.decode_jpeg(file, 3, dct_method="INTEGER_ACCURATE"),
        lambda: tf.io.decode_png(file, 3),
    )


def with_set_shape(file):
    image = tf.io.decode_image(file, 3)
    image.set_shape([None, None, 3])
    return tf.image.resize(tf.image.flip_left_right(image[..., ::-1]), [16, 16])


def small(file):
    return tf.image.resize(tf.io.decode_image(file, 3, expand_animations=False), [16, 16])


SCALAR_CASES = {
    "png": (lambda file: tf.io.decode_png(file, 4, tf.uint16), [PNG]),
    "jpeg": (lambda file: tf.io.decode_jpeg(file, 1, ratio=2, fancy_upscaling=False), [JPEG, PNG]),
    "recovered": (lambda file: tf.io.decode_jpeg(file, try_recover_truncated=True), [JPEG[:-300]]),
    "window": (lambda file: tf.io.decode_and_crop_jpeg(file, [3, 5, 20, 21]), [JPEG]),
    "gif": (tf_later("io.decode_gif"), [GIF, ANIMATION, PNG]),
    "bmp": (tf_later("io.decode_bmp"), [BMP]),
    "any rank": (lambda file: tf.io.decode_image(file, dtype=tf.float32), [PNG, JPEG, ANIMATION, BMP]),
    "shape of any rank": (lambda file: tf.shape(tf.io.decode_image(file)), [PNG, ANIMATION]),
    "set_shape": (with_set_shape, [PNG, JPEG]),
    "own channels": (
        lambda file: tf.image.resize(tf.io.decode_png(file), [9, 9]),
        [*files.pngs().values()][::9],
    ),
    "reshaped": (lambda file: tf.io.decode_png(tf.squeeze(tf.reshape(tf.identity(file), [1, 1]))), [PNG]),
    "picked": (lambda file: tf.io.decode_png(file[None][0]), [PNG]),
    "twice": (lambda file: (tf.io.decode_png(file, 1), tf.io.decode_png(file, 3)), [PNG]),
    "center crop": (center_crop, [JPEG, files.pillow_jpegs()["jpeg-cmyk"]]),
    "jpeg shape": (lambda file: tf.image.extract_jpeg_shape(file, tf.int64), [JPEG]),
    "is_jpeg": (tf_later("io.is_jpeg"), [JPEG, PNG, b"", b"\xff\xd8"]),
    "cond": (by_signature, [JPEG, PNG]),
}


@pytest.mark.parametrize("case", SCALAR_CASES)
def test_a_scalar_string_becomes_bytes(case):
    body, inputs = SCALAR_CASES[case]
    function, result = converted(body, exact=True)
    (file,) = halfpixel.session(result).inputs
    assert (file.name, file.dtype, len(file.shape), file.encoded_image) == ("file", np.uint8, 1, True)
    assert result.report.needs_library
    assert_follows_tensorflow(function, result, inputs)


@pytest.mark.parametrize(
    ("body", "batch"),
    [
        (small, [PNG, JPEG, BMP, ANIMATION]),
        (center_crop, [JPEG, files.pillow_jpegs()["jpeg-gray"]]),
        (lambda file: tf.cast(by_signature(file), tf.float32), [PNG, JPEG]),
        # Padding the shorter file with zeros would change what is recovered.
        (
            lambda file: tf.cast(tf.io.decode_jpeg(file, try_recover_truncated=True), tf.float32),
            [JPEG[:-300], PNG],
        ),
    ],
    ids=["resize", "center crop", "cond", "recovered"],
)
def test_a_batch_through_map_fn(body, batch):
    function, result = converted(
        lambda file: tf.map_fn(body, file, fn_output_signature=tf.float32), [None], True
    )
    assert halfpixel.session(result).inputs[0].dtype == object
    assert_follows_tensorflow(function, result, [batch, batch[:1]])


@pytest.mark.opencv
def test_the_shape_of_every_kind_of_jpeg():
    function, result = converted(lambda file: tf.image.extract_jpeg_shape(file, tf.int64), exact=True)
    assert_follows_tensorflow(function, result, files.jpegs().values())


def test_one_element_of_a_batch():
    function, result = converted(lambda file: tf.io.decode_png(file[1]), [None])
    assert_follows_tensorflow(function, result, [[b"", PNG], [PNG, JPEG, b"\0"]])


@pytest.mark.parametrize(
    "body",
    [
        lambda file: tf.raw_ops.DecodeWebP(contents=file),
        lambda file: tf.io.decode_image(file, expand_animations=False),
    ],
)
def test_webp(body):
    function, result = converted(body)
    assert_follows_tensorflow(function, result, list(webps().values()))


def test_a_file_stored_in_the_graph():
    function, result = converted(lambda file: tf.io.decode_png(file) - tf.io.decode_jpeg(JPEG))
    assert_follows_tensorflow(function, result, [PNG])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda file: tf.raw_ops.DecodeJxl(contents=file), "JPEG XL"),
        (lambda file: tf.io.decode_png(tf.strings.substr(file, 0, 900)), "Substr"),
        (lambda file: tf.strings.substr(file, 0, 4), "Substr"),
        (lambda file: tf.io.decode_raw(file, tf.float32), "DecodeRaw gives float32"),
        (lambda file: tf.io.decode_png(tf.io.read_file(file)), "ReadFile"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_carried_is_refused_by_name(body, message):
    with pytest.raises(UnsupportedError, match=message):
        converted(body)


def test_the_report_and_the_metadata_say_how_to_load_the_library():
    _, result = converted(tf.io.decode_jpeg)
    assert LOAD_LINE in str(result.report) and "max_pixels" not in str(result.report)
    assert LOAD_LINE in [entry.value for entry in result.model.metadata_props]
    (entry,) = result.report.to_dict()["ops"]
    assert (entry["op"], entry["level"], entry["needs_library"]) == ("DecodeJpeg", "exact", True)


def test_the_default_dct_is_not_pillows():
    (pillow,) = halfpixel.session(converted(by_signature)[1]).run(JPEG)
    (default,) = halfpixel.session(converted(tf.io.decode_jpeg)[1]).run(JPEG)
    np.testing.assert_array_equal(pillow, Image.open(io.BytesIO(JPEG)))
    assert np.mean(default != pillow) > 0.3


def test_a_palette_mask_gives_grays_and_the_report_warns():
    mask = Image.fromarray(np.uint8([[0, 1]]))
    mask.putpalette([255, 0, 0, 0, 255, 0])
    _, result = converted(lambda file: tf.io.decode_png(file, 1))
    assert halfpixel.session(result).run(files.saved(mask, "PNG"))[0].ravel().tolist() == [76, 149]
    assert "not its indices" in str(result.report)


def test_an_animation_fails_where_the_graph_assumes_a_still():
    with pytest.raises(RunError):
        halfpixel.session(converted(with_set_shape)[1]).run(ANIMATION)


def test_a_saved_model_keeps_the_rank_from_set_shape(tmp_path):
    module = tf.Module()
    module.serve, _ = converted(
        lambda file: tf.map_fn(with_set_shape, file, fn_output_signature=tf.float32), [None]
    )
    tf.saved_model.save(module, str(tmp_path), module.serve)
    assert_follows_tensorflow(module.serve, halfpixel.convert(tmp_path, exact=True), [[PNG, JPEG]])


def test_the_classifier_converts_verifies_and_runs_from_the_command_line(tmp_path):
    source, model = tmp_path / "classifier", tmp_path / "classifier.onnx"
    make_classifier(source)
    done = commands.halfpixel("convert", source, "-o", model)
    assert done.status == 0 and "Verified" in done.out, done
    assert commands.halfpixel("run", model, source / "example.jpg").status == 0
    (tmp_path / "cut.png").write_bytes(PNG[:-100])
    commands.halfpixel("run", model, tmp_path / "cut.png").assert_refused("PNG", "truncated")


def test_the_batch_classifier_in_plain_onnxruntime(tmp_path):
    make_classifier(tmp_path, batch=True)
    batch = [PNG, JPEG, GIF, BMP, files.bmps()["bmp-24"]]
    expected = tf.saved_model.load(str(tmp_path)).signatures["serving_default"](tf.constant(batch))["scores"]
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(halfpixel_ops.get_library_path())
    session = onnxruntime.InferenceSession(halfpixel.convert(tmp_path).model.SerializeToString(), options)
    (scores,) = session.run(None, {"image_bytes": np.array(batch, f"V{max(map(len, batch))}")})
    np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("after", "rank"),
    [
        (lambda image: image, 3),
        (lambda image: image[None] // 2, 4),
        (lambda image: (image, tf.shape(image)), 3),
        (lambda image: tf.reduce_max(image, -1), 2),
    ],
)
def test_an_output_whose_rank_depends_on_the_file_passes_the_checker(after, rank):
    function, result = converted(lambda file: after(tf.io.decode_image(file)))
    onnx.checker.check_model(result.model, full_check=True)
    assert len(halfpixel.session(result).outputs[0].shape) == rank
    assert_follows_tensorflow(function, result, [PNG, ANIMATION])


@pytest.mark.parametrize("channels", [3, 4])
def test_a_webp_decoder_is_checked_on_webp_files(channels):
    assert halfpixel.verify(*converted(lambda file: tf.io.decode_webp(file, channels))).passed


def test_a_string_is_compared_with_a_constant():
    function, result = converted(lambda text: [text == "raw", text != ""])
    assert_follows_tensorflow(function, result, [b"raw", b"raws", b"ra", b"", b"raw\0"])
