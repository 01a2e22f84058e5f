import itertools

import numpy as np
import pytest

import halfpixel
from halfpixel._dialects import tensorflow as dialect
from halfpixel.errors import InvalidModelError, RunError
from tests.formats.tensorflow.cases import FLAGS, OPEN, bound, raw_resize, scale_and_translate
from tests.formats.tensorflow.models import sessions, traced
from tests.support.frameworks import tf, tf_later
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, op_types

pytestmark = pytest.mark.tensorflow


def row(values, dtype="float32"):
    return np.array(values, dtype).reshape(1, 1, -1, 1)


def to_width(width, method="bilinear", **options):
    return bound(tf_later("image.resize"), size=(1, width), method=method, **options)


PITFALLS = {
    "half-pixel centres": (to_width(4), row([0, 1]), [0, 0.25, 0.75, 1]),
    "half-pixel nearest": (to_width(4, "nearest"), row([0, 1]), [0, 0, 1, 1]),
    "nearest on a tie": (to_width(6, "nearest"), row(range(20)), [1, 5, 8, 11, 15, 18]),
    "nearest in float32": (to_width(11, "nearest"), row(range(26)), [1, 3, 5, 8, 10, 12, 15, 17, 20, 22, 24]),
    "area": (to_width(1, "area"), row([0, 0, 9]), [3]),
    "antialias": (to_width(2, antialias=True), row(range(4)), [0.7142857, 2.2857146]),
    "centred bicubic": (to_width(3, "bicubic"), row([0, 255]), [-16.801653, 127.5, 271.80164]),
    "legacy bicubic": (raw_resize("ResizeBicubic", (1, 4)), row([0, 255]), [0, 127.5, 255, 278.90625]),
    "uint8 gives float32": (
        raw_resize("ResizeBilinear", (1, 6), align_corners=True),
        row([1, 2], "uint8"),
        [1, 1.2, 1.4, 1.6, 1.8, 2],
    ),
    "float16 gives float32": (to_width(4), row([0, 1], "float16"), [0, 0.25, 0.75, 1]),
    "7 to 13": (raw_resize("ResizeBilinear", (1, 13)), row(range(7)), np.minimum(np.arange(13) * 7 / 13, 6)),
}


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("apply", "image", "values"), PITFALLS.values(), ids=PITFALLS)
def test_results_that_converters_get_wrong(apply, image, values, exact):
    result = halfpixel.convert(traced(apply, image), exact)
    assert b"tf_half_pixel_for_nn" not in result.model.SerializeToString()
    for session in sessions(result):
        assert_equivalent(session.run(image)[0], row(values), image)


def test_full_hd_to_224_gives_224():
    image = noise([1, 1080, 1920, 3], "uint8")
    function = traced(bound(tf.image.resize, size=(224, 224)), image)
    expected = function(image).numpy()
    assert expected.shape == (1, 224, 224, 3)
    assert_equivalent(
        halfpixel.session(halfpixel.convert(function), native=False).run(image)[0], expected, image
    )
    exact = halfpixel.convert(function, exact=True)
    assert_same_bits(halfpixel.session(exact).run(image)[0], expected)


@pytest.mark.parametrize("op", dialect.RESIZE_OPS)
def test_the_reference_has_tensorflow_s_bits_at_all_small_sizes(op):
    for flags in list(FLAGS.values())[: 2 if op == "ResizeArea" else 3]:
        spec = dialect.resize_op("resize", op, **flags).spec
        for source, target in itertools.product(range(1, 13), repeat=2):
            image, size = noise([1, source, target, 3], "float32"), (target, source)
            assert_same_bits(spec.reference(image, size), raw_resize(op, size, **flags)(image).numpy())


@pytest.mark.parametrize("method", ["bilinear", "bicubic"])
def test_antialias_is_a_standard_resize_when_the_sides_are_known(method):
    function = traced(bound(tf.image.resize, size=(17, 24), method=method, antialias=True), [None, 60, 80, 3])
    (op,) = halfpixel.convert(function).report.ops
    assert (op.emitted, op.attributes["antialias"], op.attributes["exclude_outside"]) == ("Resize", 1, 1)


DOUBLINGS = {
    "vector": lambda x: tf.image.resize(x, tf.shape(x)[1:3] * 2, "nearest"),
    "scalars": lambda x: tf.image.resize(x, (2 * tf.shape(x)[1], tf.shape(x)[2] * 4), "nearest"),
    "floats": lambda x: tf.image.resize(
        x, tf.cast(tf.cast(tf.shape(x)[1:3], tf.float32) * 2, tf.int32), "nearest"
    ),
    "scaled pixels": lambda x: tf.image.resize(x * 0.5, tf.shape(x)[1:3] * 2, "nearest"),
}


@pytest.mark.parametrize("apply", DOUBLINGS.values(), ids=DOUBLINGS)
def test_nearest_doubling_of_open_sizes_is_a_plain_resize(apply):
    function, image = traced(apply, OPEN), noise([2, 7, 13, 3], "float32")
    result = halfpixel.convert(function)
    assert "Resize" in op_types(result.model)
    assert_same_bits(halfpixel.session(result, native=False).run(image)[0], function(image).numpy())


def test_a_cast_in_front_is_folded_into_our_kernel():
    function = traced(
        lambda x: tf.image.resize(tf.cast(x, tf.float32), (3, 4), "area"), noise([9, 9, 3], "uint8")
    )
    assert "Cast" not in op_types(halfpixel.convert(function, exact=True).model)


def test_resize_with_pad_computes_tensorflow_s_sizes():
    function = traced(
        bound(tf.image.resize_with_pad, target_height=30, target_width=21, method="nearest"), OPEN
    )
    runners = sessions(halfpixel.convert(function))[2:]
    for height, width in itertools.product(range(3, 60), range(3, 60, 2)):
        image = noise([1, height, width, 3], "float32")
        expected = function(image).numpy()
        for session in runners:
            assert_same_bits(session.run(image)[0], expected)


@pytest.mark.parametrize(
    ("size", "scale", "fault"),
    [
        ([0, 3], [1, 1], "sizes must be positive"),
        ([3, -2], [1, 1], "sizes must be positive"),
        ([3, 3], [1, 0], "scales must be positive"),
    ],
)
def test_bad_run_time_arguments_fail(size, scale, fault):
    inputs = [noise([1, 4, 4, 3], "float32"), np.float32(scale), np.float32([0, 0]), np.int32(size)]
    function = traced(scale_and_translate, *inputs)
    with pytest.raises(tf.errors.InvalidArgumentError):
        function(*inputs)
    for session in sessions(halfpixel.convert(function)):
        with pytest.raises(RunError, match=fault):
            session.run(inputs)


def test_a_constant_size_of_zero_is_refused():
    with pytest.raises(InvalidModelError, match="sizes must be positive"):
        halfpixel.convert(traced(raw_resize("ResizeArea", (0, 4)), OPEN))


@pytest.mark.parametrize("shape", [OPEN, (None, 7, 13, 3), (2, 7, 13, 3)])
def test_repeated_rows_and_columns_are_one_resize(shape):
    function = traced(lambda x: tf.repeat(tf.repeat(x, 2, axis=1), 4, axis=2), shape)
    result, image = halfpixel.convert(function), noise([2, 7, 13, 3], "float32")
    assert (op_types(result.model).count("Resize"), op_types(result.model).count("Tile")) == (1, 0)
    for session in sessions(result)[2:]:
        assert_same_bits(session.run(image)[0], function(image).numpy())
