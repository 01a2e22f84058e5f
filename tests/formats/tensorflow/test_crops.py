import numpy as np
import pytest

import halfpixel
from halfpixel.errors import RunError, UnsupportedError
from tests.formats.tensorflow.cases import OPEN, bound, glimpse
from tests.formats.tensorflow.models import sessions, traced
from tests.support.frameworks import tf
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, op_types

pytestmark = pytest.mark.tensorflow

METHODS = pytest.mark.parametrize("method", ["bilinear", "nearest"])
IMAGES = noise([2, 9, 11, 3], "float32")


@pytest.fixture(scope="module", params=["bilinear", "nearest"])
def open_crop(request):
    crop = bound(tf.image.crop_and_resize, method=request.param, extrapolation_value=-1000)
    function = traced(crop, OPEN, [None, None], tf.TensorSpec([None], tf.int32), np.int32([1, 1]))
    return function, sessions(halfpixel.convert(function))


def test_samples_on_the_very_edge_fall_on_tensorflow_s_side(open_crop):
    function, runners = open_crop
    rng = np.random.default_rng(0)
    for _ in range(40):
        # Tenths put many samples on the last pixel, or on a tie, but for rounding.
        boxes, size = np.float32(rng.integers(-2, 13, (30, 4)) / 10), rng.integers(1, 14, 2, np.int32)
        inputs = [
            noise([2, *rng.integers(1, 50, 2), 3], "float32"),
            boxes,
            rng.integers(0, 2, 30, np.int32),
            size,
        ]
        expected = function(*inputs).numpy()
        for session in runners:
            assert_same_bits(session.run(inputs)[0], expected)


def test_a_huge_box_is_outside(open_crop):
    inputs = [IMAGES, np.float32([[-3e38, 0, 3e38, 1]]), np.int32([0]), np.int32([3, 3])]
    for session in open_crop[1]:
        assert (session.run(inputs)[0] == -1000).all()


BOX = [0, 0, 1, 1]
FAULTS = {
    "more boxes": ([BOX, BOX], [0], [2, 2], "box_indices"),
    "more indices": ([BOX], [0, 1], [2, 2], "box_indices"),
    "no indices": ([BOX], [], [2, 2], "box_indices"),
    "no boxes": (np.zeros((0, 4)), [0], [2, 2], "box_indices"),
    "two columns": ([[0, 0], [1, 1]], [0], [2, 2], "boxes"),
    "index past the end": ([BOX], [2], [2, 2], "box_indices"),
    "negative index": ([BOX], [-1], [2, 2], "box_indices"),
    "NaN": ([[0, np.nan, 1, 1]], [0], [2, 2], "finite"),
    "infinity": ([[0, 0, np.inf, 1]], [0], [2, 2], "finite"),
    "size of zero": ([BOX], [0], [0, 2], "positive"),
    "negative size": ([BOX], [0], [2, -3], "positive"),
    "size of zero and no boxes": (np.zeros((0, 4)), [], [0, 2], "positive"),
}


@pytest.mark.parametrize(("boxes", "indices", "size", "word"), FAULTS.values(), ids=FAULTS)
def test_what_tensorflow_rejects_fails_at_run_time(open_crop, boxes, indices, size, word):
    function, runners = open_crop
    inputs = [IMAGES, np.float32(boxes), np.int32(indices), np.int32(size)]
    with pytest.raises(tf.errors.OpError):
        function(*inputs)
    for session in runners:
        with pytest.raises(RunError, match=word):
            session.run(inputs)


def test_many_boxes_need_no_loop():
    image = noise([1, 52, 52, 10], "float32")
    crop = bound(
        tf.image.crop_and_resize,
        boxes=np.zeros((10, 4), np.float32),
        box_indices=[0] * 10,
        crop_size=(15, 15),
    )
    result = halfpixel.convert(traced(crop, image), inline=True)
    assert not {"Loop", "If", "Scan"} & set(op_types(result.model))
    for session in sessions(result):
        assert_same_bits(session.run(image)[0], np.broadcast_to(image[0, 0, 0], (10, 15, 15, 10)))


def test_a_crop_as_large_as_the_image_is_still_a_crop():
    image = np.float32([0, 1, 2, 3]).reshape(1, 2, 2, 1)
    function = traced(lambda x: tf.image.crop_and_resize(x, [[0, 0, 0.5, 0.5]], [0], (2, 2)), image)
    for session in sessions(halfpixel.convert(function)):
        assert session.run(image)[0].ravel().tolist() == [0, 0.5, 1, 1.5]


@METHODS
def test_one_constant_box_is_a_standard_resize_where_that_is_equivalent(method):
    rng = np.random.default_rng(1)
    boxes = np.float32([*(rng.integers(-2, 13, (25, 1, 4)) / 10), *rng.uniform(-0.2, 1.2, (15, 1, 4))])
    sizes = rng.integers(1, 14, (len(boxes), 2)).tolist()

    def crops(x):
        return [
            tf.image.crop_and_resize(x, box, [1], size, method, -50)
            for box, size in zip(boxes, sizes, strict=True)
        ]

    function = traced(crops, IMAGES)
    result, expected = halfpixel.convert(function), function(IMAGES)
    modes = [op.attributes.get("coordinate_transformation_mode") for op in result.report.ops]
    assert modes.count("tf_crop_and_resize") >= 15
    for session in sessions(result)[2:]:
        for actual, due in zip(session.run(IMAGES), expected, strict=True):
            assert_equivalent(actual, due.numpy(), IMAGES, interpolates=method == "bilinear")


@pytest.mark.parametrize("noise_kind", ["uniform", "gaussian"])
def test_a_glimpse_with_random_noise_is_refused(noise_kind):
    function = traced(lambda x, at: tf.image.extract_glimpse(x, (3, 3), at, noise=noise_kind), IMAGES, [2, 2])
    with pytest.raises(UnsupportedError, match=r"random noise\. Pass noise='zero'"):
        halfpixel.convert(function)


def test_glimpses_with_odd_arguments():
    function = traced(glimpse, OPEN, [None, None], np.int32([1, 1]))
    runners = sessions(halfpixel.convert(function))
    for offsets, size in (([[np.nan, 0], [1e30, -1e30]], [3, 3]), ([[0, 0], [0, 0]], [0, 3])):
        inputs = [IMAGES, np.float32(offsets), np.int32(size)]
        for session in runners:
            assert_same_bits(session.run(inputs)[0], np.zeros((2, *size, 3), np.float32))
    for offsets, size in (([[0, 0]], [3, 3]), ([[0], [0]], [3, 3]), ([[0, 0], [0, 0]], [-1, 3])):
        for session in runners:
            with pytest.raises(RunError):
                session.run([IMAGES, np.float32(offsets), np.int32(size)])


@pytest.mark.parametrize("op", ["crop_to_bounding_box", "pad_to_bounding_box"])
def test_a_bounding_box_that_does_not_fit_fails_at_run_time(op):
    function = traced(lambda x: getattr(tf.image, op)(x, 4, 4, 8, 8), OPEN)
    with pytest.raises(tf.errors.InvalidArgumentError):
        function(IMAGES)
    for session in sessions(halfpixel.convert(function)):
        with pytest.raises(RunError, match="must"):
            session.run(IMAGES)
