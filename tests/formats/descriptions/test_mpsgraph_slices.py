"""sliceTensor against TensorFlow's strided slice, on which Apple models it."""

import numpy as np
import pytest

import halfpixel
from halfpixel.errors import InvalidModelError, RunError
from tests.support.calls import one_call, run_call, runner
from tests.support.frameworks import tf
from tests.support.resizing import assert_same_bits, noise, op_types

IMAGE = noise((4, 6, 5), "float32")
OPEN = ("float32", [None] * 3)


@pytest.mark.parametrize(("dimension", "start", "length"), [(1, 2, 3), (2, -2, 2), (0, 0, 4), (-1, -5, 1)])
def test_one_axis(dimension, start, length):
    expected = IMAGE.take(range(start, start + length), dimension)
    for declared in (IMAGE, OPEN):
        description = one_call(
            "mpsgraph", "sliceTensor", {"image": declared}, dimension=dimension, start=start, length=length
        )
        assert_same_bits(runner(description)(IMAGE), expected)


@pytest.mark.tensorflow
@pytest.mark.parametrize("seed", range(14))
def test_strided_forms(seed):
    rng = np.random.default_rng(seed)
    masks = dict(
        zip(
            ("startMask", "endMask", "squeezeMask"),
            (rng.integers(8, size=3) & rng.integers(8, size=3)).tolist(),
            strict=True,
        )
    )
    masks["startMask"] &= ~masks["squeezeMask"]
    starts, ends, strides = *rng.integers(-8, 8, (2, 3)), rng.choice([1, 1, 2, -1, -3], 3)
    for axis in range(3):
        if masks["squeezeMask"] >> axis & 1:
            starts[axis], strides[axis] = rng.integers(-4, 4), 1
        elif seed % 2 and not range(IMAGE.shape[axis])[starts[axis] : ends[axis] : strides[axis]]:
            starts[axis], ends[axis] = ends[axis], starts[axis]
    names = dict(zip(("begin_mask", "end_mask", "shrink_axis_mask"), masks.values(), strict=True))
    expected = tf.raw_ops.StridedSlice(input=IMAGE, begin=starts, end=ends, strides=strides, **names).numpy()
    for declared in (IMAGE, OPEN):
        description = one_call(
            "mpsgraph", "sliceTensor", {"image": declared}, starts=starts, ends=ends, strides=strides, **masks
        )
        assert_same_bits(runner(description)(IMAGE), expected)
    tensors = {"startTensor": starts, "endTensor": ends.astype(np.int32), "strideTensor": strides}
    description = one_call(
        "mpsgraph", "sliceTensor", {"image": IMAGE, **tensors}, **{key: key for key in tensors}, **masks
    )
    assert_same_bits(runner(description)(IMAGE, *tensors.values()), expected)


def test_start_and_size_tensors():
    inputs = {"image": OPEN, "start": ("int32", [3]), "size": ("int32", [3])}
    run = runner(
        one_call("mpsgraph", "sliceTensor", inputs, startTensor="start", sizeTensor="size", squeezeMask=1)
    )
    assert_same_bits(run(IMAGE, np.int32([2, -4, 0]), np.int32([1, 3, 2])), IMAGE[2, 2:5, :2])
    with pytest.raises(RunError, match="inside axis 1"):
        run(IMAGE, np.int32([2, 4, 0]), np.int32([1, 3, 2]))


def test_a_crop_of_open_sides_gives_a_resize_its_sizes():
    description = halfpixel.describe(
        "mpsgraph",
        {"image": ("float32", [None, None])},
        [
            halfpixel.mpsgraph.sliceTensor("image", "rows", dimension=0, start=1, length=4),
            halfpixel.mpsgraph.sliceTensor("rows", "crop", dimension=1, start=-3, length=3),
            halfpixel.mpsgraph.resizeNearest(
                "crop", "large", size=(8, 6), nearestRoundingMode="floor", layout="HW"
            ),
        ],
    )
    assert "Resize" in op_types(halfpixel.convert(description).model)
    assert_same_bits(runner(description)(IMAGE[0]), IMAGE[0, 1:5, 2:].repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"dimension": 3, "start": 0, "length": 1}, "has 3 axes"),
        ({"dimension": 1, "start": 4, "length": 3}, "inside axis 1"),
        ({"dimension": 1, "start": 4}, "give 'dimension', 'start' and 'length'"),
        ({"dimension": 1, "start": 0, "length": 1, "endMask": 1}, "give 'dimension'"),
        ({"starts": [0, 0], "ends": [1, 1]}, "must hold 3 numbers"),
        ({"starts": [0, 0, 0], "ends": [1, 1, 1], "strides": [1, 0, 1]}, "stride cannot be 0"),
        ({"starts": [4, 0, 0], "ends": [5, 1, 1], "squeezeMask": 1}, "squeezed axis 0"),
    ],
)
def test_refusals(parameters, words):
    with pytest.raises(InvalidModelError, match=words):
        run_call("mpsgraph", "sliceTensor", IMAGE, **parameters)
