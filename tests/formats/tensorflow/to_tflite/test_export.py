"""TensorFlow models as TFLite, judged by live TensorFlow."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import halfpixel
from halfpixel._report import DELEGATE_LINE
from tests.formats.tensorflow.models import traced
from tests.formats.tflite.checks import assert_close
from tests.support.frameworks import Spec, keras, tf, tf_later
from tests.support.image_files import picture, saved
from tests.support.litert import interpreter_for, invoke, op_kinds, run_tflite
from tests.support.resizing import (
    TRANSCENDENTAL_TOLERANCE,
    assert_equivalent,
    assert_same_bits,
    assert_within,
    noise,
)
from tests.support.tflite_models import KERNEL_SETS

pytestmark = pytest.mark.tensorflow

FILE, FILES = Spec([], "string"), Spec([None], "string")
SIZE, OPEN = Spec([2], "int32"), (None, None, None, 3)
IMAGE = noise((2, 19, 26, 3), np.float32)
PNG, JPEG = saved(picture(21, 33), "PNG"), saved(picture(40, 17), "JPEG")
BOXES, INDICES = np.float32([[0.1, 0.2, 0.7, 0.9], [-0.3, 1, 0.6, 0]]), np.int32([1, 0])

RUN_ALONE = """
import pickle, sys
from tests.support.litert import run_tflite
results = [run_tflite(model, inputs)[0] for model, inputs in pickle.load(sys.stdin.buffer)]
assert "tensorflow" not in sys.modules
pickle.dump(results, sys.stdout.buffer)
"""


def to_tflite(function, exact=True, **options):
    return halfpixel.convert(function, exact=exact, to="tflite", **options)


def resizing(method, size=(9, 31), **settings):
    return lambda image: tf.image.resize(image, size, method, **settings)


def test_ops_that_tflite_lacks_are_exact_without_tensorflow():
    calls = [
        (traced(apply, shape), [IMAGE])
        for apply in (
            lambda image: tf.image.crop_and_resize(image, BOXES, INDICES, (5, 8)),
            resizing("area"),
            lambda image: tf.raw_ops.ResizeBicubic(images=image, size=(9, 31), half_pixel_centers=True),
            resizing("bicubic", antialias=True),
        )
        for shape in (IMAGE.shape, OPEN)
    ]
    calls += [
        (traced(tf.io.decode_png, FILE), [PNG]),
        (traced(tf.io.decode_jpeg, FILE), [JPEG]),
        (traced(lambda file: resizing("bilinear")(tf.io.decode_jpeg(file, 3)), FILE), [JPEG]),
    ]
    models = [(to_tflite(function).model, inputs) for function, inputs in calls]
    output = subprocess.check_output(
        [sys.executable, "-c", RUN_ALONE], input=pickle.dumps(models), cwd=Path(__file__).parents[4]
    )
    for result, (function, inputs), (model, _) in zip(pickle.loads(output), calls, models, strict=True):
        assert any(kind.startswith("ai.halfpixel.") for kind in op_kinds(model))
        assert_same_bits(result, function(*inputs).numpy())


@pytest.mark.parametrize("method", ["bilinear", "area", "bicubic", "mitchellcubic", "lanczos3", "gaussian"])
def test_tables_made_at_run_time_hold_under_xnnpack_as_sizes_change(method):
    function = traced(lambda image, size: tf.image.resize(image, size, method), OPEN, SIZE)
    model, rng = to_tflite(function).model, np.random.default_rng(0)
    interpreters = [interpreter_for(model, kernels) for kernels in KERNEL_SETS]
    tolerance = 255 * TRANSCENDENTAL_TOLERANCE * (method in ("lanczos3", "gaussian"))
    for sides in [[1, 1, 1, 1], [375, 2, 224, 5], *rng.integers(1, 70, (25, 4))]:
        inputs = [noise((1, *sides[:2], 3), np.float32), np.int32(sides[2:])]
        expected = function(*inputs).numpy()
        for interpreter in interpreters:
            assert_within(invoke(interpreter, inputs)[0], expected, tolerance)


def test_a_scale_that_the_model_divides_out_is_not_rewritten():
    def resize(image, size):
        # Only TFLite's converter works out this divisor before the model runs.
        sides = tf.cast(tf.shape(tf.map_fn(tf.abs, image))[1:3], tf.float32)
        scale = tf.cast(size, tf.float32) / sides
        return tf.raw_ops.ScaleAndTranslate(
            images=image, size=size, scale=scale, translation=[0.0, 0.0], kernel_type="triangle"
        )

    function = traced(resize, (None, 19, 26, 3), SIZE)
    interpreter = interpreter_for(to_tflite(function).model)
    for side in range(1, 40):
        inputs = [IMAGE, np.int32([side, side])]
        assert_same_bits(invoke(interpreter, inputs)[0], function(*inputs).numpy())


@pytest.mark.parametrize("spec", [(1, 21, 33, 3), OPEN, FILE], ids=["known", "open", "decoded"])
def test_xnnpack_takes_the_convolutions_around_our_op(spec):
    keras.utils.set_random_seed(0)
    layers = [
        keras.layers.Conv2D(4, 3, padding="same"),
        keras.layers.Resizing(9, 11, "area"),
        keras.layers.Conv2D(2, 3),
    ]
    source, feed = keras.Sequential(layers), noise((1, 21, 33, 3), np.float32)
    source.build(OPEN if spec is FILE else spec)
    if spec is FILE:
        network, feed = source, PNG
        source = traced(lambda file: network(tf.cast(tf.io.decode_png(file, 3), tf.float32)[None]), FILE)
    interpreter = interpreter_for(to_tflite(source).model)
    assert_within(invoke(interpreter, [feed])[0], source(feed).numpy(), 1e-3)
    ops = interpreter._get_ops_details()
    delegated = {tensor for op in ops if op["op_name"] == "DELEGATE" for tensor in op["inputs"]}
    filters = [op["inputs"][1] for op in ops if op["op_name"] == "CONV_2D"]
    assert len(filters) == 2
    assert delegated.issuperset(filters)


def legacy_nearest(size):
    return lambda image: tf.raw_ops.ResizeNearestNeighbor(images=image, size=size)


@pytest.mark.parametrize(
    ("apply", "spec", "exact", "kinds"),
    [
        (resizing("bilinear"), IMAGE, False, ["RESIZE_BILINEAR"]),
        (resizing("bilinear"), IMAGE.astype(np.uint8), False, ["CAST", "RESIZE_BILINEAR"]),
        (resizing("bilinear"), IMAGE, True, ["ai.halfpixel.ResizeBilinear"]),
        (resizing("nearest"), IMAGE, True, ["RESIZE_NEAREST_NEIGHBOR"]),
        (resizing("nearest"), IMAGE.astype(np.int32), False, ["ai.halfpixel.ResizeNearest"]),
        (resizing("area", (19, 13)), IMAGE, False, ["RESIZE_BILINEAR"]),
        # LiteRT's optimized kernel for bytes takes other pixels here.
        (legacy_nearest((22, 46)), noise((1, 26, 14, 3), np.uint8), False, ["ai.halfpixel.ResizeNearest"]),
        (
            lambda image: resizing("area")(tf.cast(image, tf.float32)),
            IMAGE[0].astype(np.uint8),
            False,
            ["RESHAPE", "ai.halfpixel.ResizeSeparable", "RESHAPE"],
        ),
    ],
)
def test_builtins_are_kept_where_they_are_faithful(apply, spec, exact, kinds):
    result, expected = to_tflite(traced(apply, spec), exact), apply(spec).numpy()
    assert op_kinds(result.model) == kinds
    (op,) = result.report.ops
    assert op.emitted in kinds
    assert (DELEGATE_LINE in str(result.report)) == op.emitted.startswith("ai.") == bool(op.why_not_resize)
    for kernels in KERNEL_SETS:
        interpolates = "nearest" not in op.emitted.lower()
        assert_equivalent(
            run_tflite(result.model, [spec], kernels)[0], expected, spec, interpolates=interpolates
        )


def prepare(file):
    image = tf.io.decode_image(file, 3)
    image.set_shape([None, None, 3])
    # A convolution needs the channels, and this one adds no rounding.
    return tf.nn.conv2d(resizing("area")(image)[None], np.eye(3, dtype=np.float32)[None, None], 1, "SAME")


def by_format(file):
    return tf.cond(
        tf.io.is_jpeg(file),
        lambda: resizing("area")(tf.io.decode_and_crop_jpeg(file, [1, 2, 30, 11], 3)),
        lambda: resizing("bicubic")(tf.io.decode_png(file, 3)),
    )


def enlarge(image, times):
    def step(count, image):
        return count + 1, tf.image.resize(image, tf.shape(image)[1:3] + 3, "area")

    shapes = (tf.TensorShape([]), tf.TensorShape(OPEN))
    return tf.while_loop(lambda count, _: count < times, step, (0, image), shapes)[1]


@pytest.mark.parametrize(
    ("apply", "specs", "feeds"),
    [
        (prepare, [FILE], [[JPEG], [PNG]]),
        (
            lambda files: tf.map_fn(prepare, files, fn_output_signature=tf.float32),
            [FILES],
            [[[JPEG, PNG]], [[PNG]]],
        ),
        (by_format, [FILE], [[JPEG], [PNG]]),
        (
            enlarge,
            [IMAGE, np.array(0, np.int32)],
            [[IMAGE, np.array(times, np.int32)] for times in (3, 0, 1)],
        ),
        (
            lambda file: tf.ensure_shape(tf.io.decode_image(file, dtype=tf.uint16), [None, None, 3]),
            [FILE],
            [[PNG]],
        ),
        (lambda file: tf.io.extract_jpeg_shape(file, tf.int64), [FILE], [[JPEG]]),
        (lambda image: tf.raw_ops.ResizeArea(images=image, size=(3, 4)), [None], [[IMAGE]]),
        (lambda file: tf.image.central_crop(tf.io.decode_png(file, 3), 0.8), [FILE], [[JPEG], [PNG]]),
    ],
    ids=["decode", "map_fn", "cond", "while_loop", "ensure_shape", "header", "unknown rank", "central_crop"],
)
def test_pipelines_are_exact_in_litert_and_then_in_onnx(apply, specs, feeds):
    function = traced(apply, *specs)
    result = to_tflite(function)
    onward = halfpixel.convert(result.model, exact=True)
    assert result.report.needs_library
    sources = [{op.name: op.source for op in each.report.ops} for each in (result, onward)]
    assert sources[0] == sources[1]
    interpreter, session = interpreter_for(result.model), halfpixel.session(onward)
    for inputs in feeds:
        expected = function(*inputs).numpy()
        assert_same_bits(invoke(interpreter, inputs)[0], expected)
        assert_same_bits(session.run(inputs)[0], expected)


def test_a_resize_between_fake_quantizations_stays_in_float():
    def snapped(image):
        return tf.quantization.fake_quant_with_min_max_args(image, 0, 255)

    function = traced(lambda image: snapped(resizing("bilinear")(snapped(image))), IMAGE)
    result = to_tflite(function)
    assert [(op.input_dtype, op.output_dtype) for op in result.report.ops] == [("float32", "float32")]
    # LiteRT's QUANTIZE may round a tie the other way.
    assert_within(run_tflite(result.model, [IMAGE])[0], function(IMAGE).numpy(), 1)


def test_the_signature_and_the_names_are_the_source_s(tmp_path):
    @tf.function(input_signature=[tf.TensorSpec(OPEN, name="photo"), tf.TensorSpec([2], tf.int32, "size")])
    def thumbnail(photo, size):
        small = tf.image.resize(photo, size, "area", name="shrink")
        return {"small": small, "again": small, "original": photo}

    tf.saved_model.save(tf.Module(), tmp_path / "saved", {"thumbnail": thumbnail})
    result = to_tflite(tmp_path / "saved")
    result.save(tmp_path / "model.tflite")
    interpreter = interpreter_for((tmp_path / "model.tflite").read_bytes())
    assert [detail["name"] for detail in interpreter.get_output_details()] == ["again", "original", "small"]
    outputs = interpreter.get_signature_runner("thumbnail")(photo=IMAGE, size=np.int32([4, 5]))
    for name, expected in thumbnail(IMAGE, [4, 5]).items():
        assert_same_bits(outputs[name], expected.numpy())
    assert result.report.ops[0].name.endswith("shrink/ResizeArea")


@pytest.mark.parametrize(
    ("apply", "specs", "inputs", "message"),
    [
        (resizing("area"), [(1, 9, 9, 3)], [IMAGE], "converted for an image of shape .2, 9, 9, 3."),
        (tf_later("image.resize"), [IMAGE, SIZE], [IMAGE, np.int32([0, 3])], "GATHER"),
        (tf_later("io.decode_png"), [FILE], [PNG[:60]], "DecodeUint8: .*PNG"),
        (tf_later("io.decode_png"), [FILE], [np.array(PNG, object)], "not with dtype=object"),
        (
            lambda image, indices: tf.image.crop_and_resize(image, BOXES, indices, (2, 2)),
            [IMAGE, INDICES],
            [IMAGE, np.int32([0, 2])],
            "box_indices holds 2",
        ),
    ],
)
def test_bad_inputs_are_errors(apply, specs, inputs, message):
    with pytest.raises(RuntimeError, match=message):
        run_tflite(to_tflite(traced(apply, *specs)).model, inputs)


@pytest.mark.parametrize(
    ("apply", "spec", "options", "message"),
    [
        (tf_later("image.rgb_to_hsv"), IMAGE, {}, "RGBToHSV .node 'RGBToHSV'. to TFLite.*convert it to ONNX"),
        (lambda x: tf.image.extract_glimpse(x, (2, 2), BOXES[:, :2]), IMAGE, {}, "Pass noise='zero'"),
        (lambda x: tf.strings.substr(x, 1, 2), FILE, {}, "Substr"),
        (lambda x: tf.map_fn(tf.where, x, fn_output_signature=tf.int64), None, {}, "TFLite"),
        (abs, IMAGE, {"opset": 13}, "opset is for ONNX output"),
    ],
)
def test_what_cannot_be_carried_is_refused_in_one_line(apply, spec, options, message):
    with pytest.raises(halfpixel.HalfpixelError, match=message) as caught:
        halfpixel.convert(traced(apply, spec), to="tflite", **options)
    assert "\n" not in str(caught.value)


def test_a_result_is_not_saved_under_the_other_format_s_name(tmp_path):
    function = traced(tf.abs, IMAGE)
    with pytest.raises(halfpixel.HalfpixelError, match='Pass to="tflite"'):
        halfpixel.convert(function).save(tmp_path / "model.tflite")
    with pytest.raises(halfpixel.HalfpixelError, match=r"name a \.tflite file"):
        to_tflite(function).save(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "fit",
    [
        lambda x: tf.image.resize_with_pad(x, 8, 9),
        lambda x: tf.image.resize_with_crop_or_pad(x, 8, 20),
        lambda x: tf.cast(tf.saturate_cast(x * 2 - 90, tf.uint8), tf.float32),
    ],
    ids=["resize_with_pad", "resize_with_crop_or_pad", "saturate_cast"],
)
def test_dynamic_sizes_before_a_convolution(fit):
    weights, image = noise([3, 3, 3, 2], "float32"), noise([1, 13, 17, 3], "float32", 0, (0, 255))
    function = traced(lambda x: tf.nn.conv2d(fit(x), weights, 1, "SAME"), [1, None, None, 3])
    assert_close(
        run_tflite(halfpixel.convert(function, to="tflite").model, [image])[0], function(image).numpy()
    )
