"""Models of one resize, made straight from a dialect's op, and the promises to hold results to."""

import numpy as np
import onnx_ir as ir

from halfpixel.conversion import Conversion
from halfpixel.graph.builder import Builder
from halfpixel.graph.finish import finish
from halfpixel.graph.images import emit_op
from halfpixel.report import Report


def convert_resize(op, shape, dtype, size, *, exact=False, inline=False):
    """None in `shape` is an open side. With `size=None`, the size is the model's second input."""
    builder = Builder(exact=exact)
    image = builder.input("image", dtype, shape)
    target = builder.input("size", np.int32, [2]) if size is None else size
    builder.output("resized", emit_op(builder, "resize", op, image, target))
    return Conversion(ir.to_proto(finish(builder, inline=inline)), Report(tuple(builder.reports)))


def noise(shape, dtype, seed=0):
    """White noise over the whole range of an integer type, or over 0..255."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return rng.uniform(0, 255, shape).astype(dtype)


def op_types(model):
    return [node.op_type for node in model.graph.node]


def assert_same_bits(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(actual, expected)


def assert_within(actual, expected, tolerance):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual.astype(np.float64), expected.astype(np.float64), rtol=0, atol=tolerance)


def value_range(image):
    return float(np.ptp(image.astype(np.float64))) or float(np.abs(image.astype(np.float64)).max())


def assert_equivalent(actual, expected, image, *, interpolates=True):
    """The default level's promise."""
    if not interpolates:
        assert_same_bits(actual, expected)
    elif expected.dtype.kind in "iu":
        assert_within(actual, expected, 1)
    else:
        last_places = 2 * float(np.spacing(np.abs(image).max())) if expected.dtype == np.float16 else 0
        assert_within(actual, expected, max(5e-4 * value_range(image), last_places))
