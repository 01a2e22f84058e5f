"""Gathers, scatters and sorting. A negative index counts from the end, and one past the end is an error."""

from typing import Literal

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import Ints, MilNode, converts
from halfpixel._formats.coreml.ops.movement import slice_by_index
from halfpixel._graph.nn import arithmetic, dims, indexing
from halfpixel._graph.nn.dims import declare_shape, scalar, vector
from halfpixel._graph.nn.movement import top_k

ScatterMode = Literal["update", "add", "sub", "mul", "div", "max", "min"]


@converts("gather")
def gather(
    node: MilNode,
    x: ir.Value,
    indices: ir.Value,
    axis: int = 0,
    batch_dims: int = 0,
    validate_indices: bool = False,
) -> ir.Value:
    axis = node.axis(x, axis)
    node.require(0 <= batch_dims <= min(axis, node.rank(indices)), "its batch_dims do not fit its axis")
    return indexing.gather(node.builder, x, node.builder.cast(indices, np.int64), axis, batch_dims)


@converts("gather_along_axis")
def gather_along_axis(
    node: MilNode, x: ir.Value, indices: ir.Value, axis: int = 0, validate_indices: bool = False
) -> ir.Value:
    return node.op("GatherElements", x, node.builder.cast(indices, np.int64), axis=node.axis(x, axis))


@converts("gather_nd")
def gather_nd(
    node: MilNode, x: ir.Value, indices: ir.Value, batch_dims: int = 0, validate_indices: bool = False
) -> ir.Value:
    node.require(
        0 <= batch_dims < min(node.rank(x), node.rank(indices)), "its batch_dims do not fit its ranks"
    )
    return node.op("GatherND", x, node.builder.cast(indices, np.int64), batch_dims=batch_dims)


@converts("scatter")
def scatter(
    node: MilNode,
    data: ir.Value,
    indices: ir.Value,
    updates: ir.Value,
    axis: int = 0,
    mode: ScatterMode = "add",
    validate_indices: bool = False,
) -> ir.Value:
    axis, lengths = node.axis(data, axis), node.dims(data)
    lengths[axis] = dims.product(node.dims(indices))
    line = dims.reshape(
        node.builder, indices, [length if at == axis else 1 for at, length in enumerate(lengths)]
    )
    places = dims.expand(node.builder, line, lengths)
    return scatter_along_axis(node, data, places, dims.reshape(node.builder, updates, lengths), axis, mode)


@converts("scatter_along_axis")
def scatter_along_axis(
    node: MilNode,
    data: ir.Value,
    indices: ir.Value,
    updates: ir.Value,
    axis: int = 0,
    mode: ScatterMode = "add",
    validate_indices: bool = False,
) -> ir.Value:
    terms, reduction = _reduced(node, updates, mode)
    places = node.builder.cast(indices, np.int64)
    return node.op("ScatterElements", data, places, terms, axis=node.axis(data, axis), reduction=reduction)


@converts("scatter_nd")
def scatter_nd(
    node: MilNode,
    data: ir.Value,
    indices: ir.Value,
    updates: ir.Value,
    mode: ScatterMode = "add",
    validate_indices: bool = False,
) -> ir.Value:
    tuples = node.builder.cast(indices, np.int64)
    lengths, _ = indexing.indexed_dims(node.builder, data, tuples)
    tuples = node.op("Where", node.op("Less", tuples, 0), node.op("Add", tuples, lengths), tuples)
    return indexing.scatter(node.builder, data, tuples, *_reduced(node, updates, mode))


@converts("slice_update")
def slice_update(
    node: MilNode,
    x: ir.Value,
    update: ir.Value,
    begin: ir.Value,
    end: ir.Value,
    stride: Ints = (),
    begin_mask: Ints = (),
    end_mask: Ints = (),
    squeeze_mask: Ints = (),
) -> ir.Value:
    """The same slice of the elements' numbers says where the update goes."""
    builder, lengths = node.builder, node.dims(x)
    count = dims.product(lengths)
    numbers = dims.reshape(builder, node.op("Range", 0, scalar(builder, count), 1), lengths)
    places = slice_by_index(node, numbers, begin, end, stride, begin_mask, end_mask, squeeze_mask)
    flat = [dims.reshape(builder, each, [-1]) for each in (x, places, update)]
    return dims.reshape(builder, node.op("ScatterElements", *flat), lengths)


@converts("topk")
def topk(
    node: MilNode,
    x: ir.Value,
    k: ir.Value | None = None,
    axis: int = -1,
    ascending: bool = False,
    sort: bool = True,
    return_indices: bool = True,
    output_indices_dtype: str = "int32",
) -> list[ir.Value]:
    (count,), axis = [1] if k is None else node.entries(k), node.axis(x, axis)
    node.require(not dims.is_negative(count), "its k is negative")
    return top_k(node.builder, x, axis, count, largest=not ascending)


@converts("argsort")
def argsort(node: MilNode, x: ir.Value, axis: int = -1, ascending: bool = False) -> ir.Value:
    return topk(node, x, vector(node.builder, [node.dims(x)[axis]]), axis, ascending)[1]


@converts("non_zero")
def non_zero(node: MilNode, x: ir.Value) -> ir.Value:
    return declare_shape(indexing.nonzero_indices(node.builder, x), [None, node.rank(x)])


@converts("one_hot")
def one_hot(
    node: MilNode,
    indices: ir.Value,
    one_hot_vector_size: ir.Value,
    axis: int = -1,
    on_value: ir.Value | None = None,
    off_value: ir.Value | None = None,
) -> ir.Value:
    builder, rank = node.builder, node.rank(indices)
    on, off = on_value or builder.constant(1, np.int32), off_value or builder.constant(0, np.int32)
    depth = scalar(builder, *node.entries(one_hot_vector_size))
    return arithmetic.one_hot(builder, indices, depth, on, off, rank - range(rank + 1)[axis])


def _reduced(node: MilNode, updates: ir.Value, mode: ScatterMode) -> tuple[ir.Value, str | None]:
    """The updates for one of ONNX's reductions."""
    if mode in ("sub", "div"):
        return node.op("Neg" if mode == "sub" else "Reciprocal", updates), "add" if mode == "sub" else "mul"
    return updates, None if mode == "update" else mode
