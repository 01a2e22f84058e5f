import numpy as np
import pytest

import halfpixel
from halfpixel._graph.builder import Builder
from halfpixel._graph.values import constant_of

END = 2**31 - 1


@pytest.mark.parametrize(
    ("shape", "operands", "is_dropped"),
    [
        ((None, 5), ([0, 0], [END, END]), True),
        ((4, 5), ([0], [5], [1]), True),
        ((None, 5), ([0], [4]), False),
        ((4, 5), ([1], [END]), False),
        ((None, 5), ([0], [END], [0], [2]), False),
        ((4, 5), ([-1], [-END], [0], [-1]), False),
    ],
)
def test_only_a_slice_of_everything_is_dropped(shape, operands, is_dropped):
    builder = Builder()
    x = builder.input("x", np.float32, shape)
    assert (builder.op("Slice", x, *operands) is x) == is_dropped


def test_known_sides_fold_beside_open_ones():
    builder = Builder()
    shape = builder.op("Shape", builder.input("x", np.float32, (None, 5, 7, 3)))
    assert constant_of(builder.op("Mul", builder.op("Slice", shape, [1], [3]), 2)).tolist() == [10, 14]
    assert constant_of(builder.op("Slice", shape, [0], [2])) is None


def test_an_invalid_node_is_reported_under_its_source_s_name():
    builder = Builder()
    x = builder.input("x", np.float32, (2, 3))
    with pytest.raises(halfpixel.HalfpixelError, match="node 'sum' is not valid"), builder.converting("sum"):
        builder.op("Add", x, np.zeros(4, np.float32))
