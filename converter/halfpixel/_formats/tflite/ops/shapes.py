"""Ops that read, change or fill a shape."""

import math

import numpy as np

from halfpixel import _limits as limits
from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._formats.tflite.reader import TYPE_NAMES
from halfpixel._graph.nn import movement
from halfpixel._graph.nn.dims import Dim, dims, expand, reshape, vector
from halfpixel._graph.values import constant_of, shape_of
from halfpixel._shapes import shape_text


@converts("SHAPE")
def shape(node: TfliteNode) -> None:
    node.require(
        TYPE_NAMES.get(node.option("out_type")) == node.output_tensor().type, "its two output types differ"
    )
    node.put_real(node.op("Shape", node.raw(0)))


@converts("RANK")
def rank(node: TfliteNode) -> None:
    node.put(node.builder.constant(node.rank(0), np.int32))


@converts("RESHAPE")
def reshape_op(node: TfliteNode) -> None:
    """The new shape is the second input if that is an int32 vector, and otherwise an option."""
    stated = node.option("new_shape") or []
    lengths: list[Dim] = [] if stated == [0] else stated
    if node.has(1) and node.rank(1) == 1 and node.dtype(1) == np.int32:
        lengths = node.sizes(1)
    limits.check_limit(f"the rank of node {node.name!r}", len(lengths), limits.MAX_RANK)
    known = [dim for dim in lengths if isinstance(dim, int)]
    node.require(min(known, default=0) >= -1 and known.count(-1) <= 1, "its shape has negative dimensions")
    old = shape_of(node.raw(0))
    if old is not None and None not in old and len(known) == len(lengths):
        count, new_count = math.prod(node.fixed_shape(0)), abs(math.prod(known))
        fits = new_count and count % new_count == 0 if -1 in known else count == new_count
        node.require(fits, f"{shape_text(old)} cannot be reshaped to {known}")
    node.put(reshape(node.builder, node.raw(0), lengths))


@converts("SQUEEZE")
def squeeze(node: TfliteNode) -> None:
    axes = {node.axis(axis, node.rank(0)) for axis in node.option("squeeze_dims") or []}
    axes = axes or {axis for axis, dim in enumerate(node.fixed_shape(0)) if dim == 1}
    node.put(node.op("Squeeze", node.raw(0), sorted(axes)) if axes else node.raw(0))


@converts("EXPAND_DIMS")
def expand_dims(node: TfliteNode) -> None:
    (axis,) = node.integers(1, 1)
    # The rank of a decoded image may depend on the file, and a first axis fits any.
    node.put(node.op("Unsqueeze", node.raw(0), [axis and node.axis(axis, node.rank(0) + 1)]))


@converts("TRANSPOSE")
def transpose(node: TfliteNode) -> None:
    count = node.rank(0)
    perm = [node.axis(axis, count) for axis in node.integers(1, count)]
    node.require(len(set(perm)) == count, "its permutation repeats an axis")
    node.put(movement.transposed(node.builder, node.raw(0), perm))


@converts("TILE")
def tile(node: TfliteNode) -> None:
    node.put(movement.tile(node.builder, node.raw(0), node.lengths(1, node.rank(0))))


@converts("BROADCAST_TO")
def broadcast_to(node: TfliteNode) -> None:
    node.put(expand(node.builder, node.raw(0), node.lengths(1)))


@converts("FILL")
def fill(node: TfliteNode) -> None:
    node.shape(1, 0)
    node.put(expand(node.builder, node.raw(1), node.lengths(0)))


@converts("ZEROS_LIKE")
def zeros_like(node: TfliteNode) -> None:
    node.rank(0)
    zero = node.builder.constant(0, node.dtype(0))
    node.put(expand(node.builder, zero, dims(node.builder, node.raw(0))))


@converts("BROADCAST_ARGS")
def broadcast_args(node: TfliteNode) -> None:
    shapes = [node.sizes(position) for position in (0, 1)]
    length = max(map(len, shapes))
    left, right = (vector(node.builder, [*[1] * (length - len(lengths)), *lengths]) for lengths in shapes)
    node.put_real(node.op("Where", node.op("Equal", left, 1), right, left))


@converts("RANGE")
def range_op(node: TfliteNode) -> None:
    start, limit, delta = (node.single(node.real(position)) for position in range(3))
    known = [constant_of(value) for value in (start, limit, delta)]
    node.require(
        all(array is None or np.isfinite(array) for array in known) and known[2] != 0, "it has no end"
    )
    node.put_real(node.op("Range", start, limit, delta))
