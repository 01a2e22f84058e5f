"""The one strided slice, mirror pad and depth-to-space, judged by NumPy."""

import numpy as np
import onnx_ir as ir
import pytest

import halfpixel
from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import finish
from halfpixel._graph.nn.blocks import depth_to_space, space_to_depth
from halfpixel._graph.nn.dims import entries
from halfpixel._graph.nn.padding import mirror_pad
from halfpixel._graph.nn.slicing import strided_slice
from tests.support.resizing import assert_same_bits, noise

DYNAMIC = pytest.mark.parametrize("dynamic", [False, True], ids=["fixed", "dynamic"])


def assert_gives(write, array, dynamic, expected, numbers=()):
    """`write` takes `numbers` too: as they are, or as a graph input if the shape is dynamic."""
    builder, feed = Builder(), [array]
    value = builder.input("x", array.dtype, [None] * array.ndim if dynamic else array.shape)
    if dynamic and numbers:
        feed.append(np.int64(numbers))
        numbers = entries(builder, builder.input("numbers", np.int64, [len(numbers)]), len(numbers))
    builder.output("y", write(builder, value, *numbers))
    model = ir.to_proto(finish(builder))
    for optimize in (False, True):
        assert_same_bits(halfpixel.session(model, optimize=optimize, threads=1).run(feed)[0], expected)


def random_index(rng, shape):
    def bound():
        return rng.choice([None, *range(-9, 10), 2**31 - 1, -(2**31)])

    index = [
        int(rng.integers(-length, length))
        if rng.random() < 0.2
        else slice(bound(), bound(), int(rng.choice([-3, -2, -1, 1, 2, 7])))
        for length in shape
    ]
    start = rng.integers(len(shape) + 1)
    index[start : start + rng.integers(3)] = [...]
    index.insert(rng.integers(len(index) + 1), None)
    return tuple(index)


@DYNAMIC
@pytest.mark.parametrize("seed", range(60))
def test_any_index_is_numpy_s(seed, dynamic):
    array = noise((5, 4, 6), "float32")
    index = random_index(np.random.default_rng(seed), array.shape)
    assert_gives(lambda builder, x: strided_slice(builder, x, index), array, dynamic, array[index])


@DYNAMIC
@pytest.mark.parametrize("span", [(-9, -20, -1), (-5, -20, -1), (9, 1, -2), (3, 2**31 - 1, -1), (-9, 9, 2)])
def test_bounds_and_steps_may_come_at_run_time(span, dynamic):
    def write(builder, x, *numbers):
        return strided_slice(builder, x, [slice(None), slice(*numbers)])

    array = noise((2, 5), "float32")
    assert_gives(write, array, dynamic, array[:, slice(*span)], span)


@DYNAMIC
@pytest.mark.parametrize("dtype", ["float32", "uint8", "int16"])
@pytest.mark.parametrize(
    ("mode", "amounts"), [("reflect", (0, 4)), ("symmetric", (0, 5)), ("symmetric", (5, 0))]
)
def test_a_mirror_pad_is_numpy_s(mode, amounts, dtype, dynamic):
    def write(builder, x, *numbers):
        return mirror_pad(builder, x, [(1, 1), numbers], mode == "symmetric")

    array = noise((2, 5), dtype)
    assert_gives(write, array, dynamic, np.pad(array, [(1, 1), amounts], mode), amounts)


@DYNAMIC
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_blocks_move_between_depth_and_space(dtype, dynamic):
    deep = noise((2, 3, 5, 18), dtype)
    wide = deep.reshape(2, 3, 5, 3, 3, 2).transpose(0, 1, 3, 2, 4, 5).reshape(2, 9, 15, 2)
    assert_gives(lambda builder, x: depth_to_space(builder, x, 3), deep, dynamic, wide)
    assert_gives(lambda builder, x: space_to_depth(builder, x, 3), wide, dynamic, deep)
