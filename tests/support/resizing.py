"""Models of one resize, made straight from a dialect's op, and the promises to hold results to."""

import numpy as np
import onnx_ir as ir

from halfpixel._convert.api import Conversion
from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import finish
from halfpixel._graph.image.fusion import unfused
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.target import Target
from halfpixel._report import Report

# What the manual promises, as shares of the image's range. The product's own constants must not judge it.
EQUIVALENT_TOLERANCE = 5e-4
TRANSCENDENTAL_TOLERANCE = 4e-6


def convert_resize(op, shape, dtype, size, *, exact=False, inline=False):
    """None in `shape` is a dynamic dimension. With `size=None`, the size is the model's second input."""
    builder = Builder(exact=exact, target=Target(inline=inline))
    image = builder.input("image", dtype, shape)
    target = builder.input("size", np.int32, [2]) if size is None else size
    builder.output("resized", emit_op(builder, "resize", op, image, target))
    return Conversion(ir.to_proto(finish(builder)), Report(tuple(builder.reports)))


def noise(shape, dtype, seed=0, between=None):
    """White noise: `between` two bounds, or else over the whole range of an integer type, or over 0..255.

    `seed` may be a generator, to draw from.
    """
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu" and between is None:
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return rng.uniform(*between or (0, 255), shape).astype(dtype)


def op_types(model):
    """A fused call counts as the nodes that it holds."""
    return [node.op_type for node in unfused(model).graph]


def assert_same_bits(actual, expected):
    """-0.0 is not 0.0, and a NaN equals only a NaN of the same sign and payload."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    differ = actual.view(f"u{actual.itemsize}") != expected.view(f"u{expected.itemsize}")
    assert not differ.any(), (
        f"{differ.sum()} of {differ.size} values differ, first at {np.argwhere(differ)[0].tolist()}: "
        f"{actual[differ][0]!r} for {expected[differ][0]!r}"
    )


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
        assert_within(actual, expected, max(EQUIVALENT_TOLERANCE * value_range(image), last_places))
