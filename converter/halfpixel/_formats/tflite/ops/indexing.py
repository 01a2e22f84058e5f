"""Ops that read or write at given indices."""

import numpy as np

from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._graph.nn.arithmetic import one_hot
from halfpixel._graph.nn.dims import dims, expand, scalar
from halfpixel._graph.nn.dtypes import widened
from halfpixel._graph.nn.quantized import dequantize_now
from halfpixel._graph.values import dtype_of

_SEGMENT_REDUCTIONS = {
    "UNSORTED_SEGMENT_SUM": "add",
    "UNSORTED_SEGMENT_PROD": "mul",
    "UNSORTED_SEGMENT_MAX": "max",
    "UNSORTED_SEGMENT_MIN": "min",
}


@converts("GATHER")
def gather(node: TfliteNode) -> None:
    builder, rank, index_rank = node.builder, node.rank(0), node.rank(1)
    axis, batch = node.axis(node.option("axis"), rank), node.option("batch_dims")
    batch += index_rank if batch < 0 else 0
    node.require(0 <= batch <= min(axis, index_rank), "batch_dims does not fit its inputs")
    if batch == 0:
        node.put(node.op("Gather", node.raw(0), node.indices(1), axis=axis))
        return
    # GatherND indexes the axis that follows the batch, so bring ours there and take the result back.
    source = builder.transpose(
        node.raw(0), [*range(batch), axis, *range(batch, axis), *range(axis + 1, rank)]
    )
    picked = node.op("GatherND", source, node.op("Unsqueeze", node.indices(1), [-1]), batch_dims=batch)
    passed = index_rank + axis - batch
    perm = [
        *range(batch),
        *range(index_rank, passed),
        *range(batch, index_rank),
        *range(passed, passed + rank - axis - 1),
    ]
    node.put(builder.transpose(picked, perm))


@converts("GATHER_ND")
def gather_nd(node: TfliteNode) -> None:
    node.put(node.op("GatherND", node.raw(0), node.indices(1)))


@converts("EMBEDDING_LOOKUP")
def embedding_lookup(node: TfliteNode) -> None:
    table = (
        dequantize_now(node.builder, node.weights(1)) if node.output_dtype() == np.float32 else node.raw(1)
    )
    node.put(node.op("Gather", table, node.indices(0), axis=0))


@converts("SCATTER_ND")
def scatter_nd(node: TfliteNode) -> None:
    """Updates at the same index add up."""
    shape, updates = node.lengths(2), widened(node.builder, node.typed(1))
    node.require(shape, "its shape is not usable")
    zeros = expand(node.builder, node.builder.constant(0, dtype_of(updates)), shape)
    scattered = node.op("ScatterND", zeros, node.indices(0), updates, reduction="add")
    node.put(node.builder.cast(scattered, node.output_dtype()))


@converts(*_SEGMENT_REDUCTIONS)
def unsorted_segments(node: TfliteNode) -> None:
    """Reduces the rows that share an id. Rows with a negative id are dropped."""
    op, reduction = node.op, _SEGMENT_REDUCTIONS[node.operator.kind]
    rows, ids, (count,) = node.real(0), node.indices(1), node.lengths(2, 1)
    dtype = dtype_of(rows)
    node.require(dtype.kind != "b" and node.rank(1) <= node.rank(0), "its ids do not fit its input")
    info = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    neutral = np.array({"add": 0, "mul": 1, "max": info.min, "min": info.max}[reduction], dtype)
    # One spare row at the end, index -1, takes what is dropped.
    shape = [count + 1, *dims(node.builder, rows)[node.rank(1) :]]
    start = expand(node.builder, node.builder.constant(neutral), shape)
    targets = op("Unsqueeze", op("Max", ids, -1), [-1])
    node.put_real(op("Slice", op("ScatterND", start, targets, rows, reduction=reduction), [0], [-1], [0]))


@converts("ONE_HOT")
def one_hot_op(node: TfliteNode) -> None:
    rank, depth = node.rank(0), scalar(node.builder, node.sizes(1, 1)[0])
    axes_after = rank - node.axis(node.option("axis"), rank + 1)
    on, off = (node.single(node.raw(position)) for position in (2, 3))
    node.put_widened(one_hot(node.builder, node.indices(0), depth, on, off, axes_after))
