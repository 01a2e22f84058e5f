"""Ops that read or write at given indices."""

import numpy as np

from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._graph.nn.arithmetic import one_hot
from halfpixel._graph.nn.dims import declare_shape, expand, scalar
from halfpixel._graph.nn.indexing import gather, reduce_segments, scatter
from halfpixel._graph.nn.quantized import dequantize_now
from halfpixel._graph.values import dtype_of

_SEGMENT_REDUCTIONS = {
    "UNSORTED_SEGMENT_SUM": "add",
    "UNSORTED_SEGMENT_PROD": "mul",
    "UNSORTED_SEGMENT_MAX": "max",
    "UNSORTED_SEGMENT_MIN": "min",
}


@converts("GATHER")
def gather_op(node: TfliteNode) -> None:
    rank, index_rank = node.rank(0), node.rank(1)
    axis, batch = node.axis(node.option("axis"), rank), node.option("batch_dims")
    batch += index_rank if batch < 0 else 0
    node.require(0 <= batch <= min(axis, index_rank), "batch_dims does not fit its inputs")
    node.put(gather(node.builder, node.raw(0), node.indices(1), axis, batch))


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
    shape, updates = node.lengths(2), node.typed(1)
    node.require(shape, "its shape is not usable")
    zeros = expand(node.builder, node.builder.constant(0, dtype_of(updates)), shape)
    node.put(scatter(node.builder, zeros, node.indices(0), updates, "add"))


@converts(*_SEGMENT_REDUCTIONS)
def unsorted_segments(node: TfliteNode) -> None:
    rows, ids, (count,) = node.real(0), node.indices(1), node.lengths(2, 1)
    node.require(dtype_of(rows).kind != "b" and node.rank(1) <= node.rank(0), "its ids do not fit its input")
    reduction = _SEGMENT_REDUCTIONS[node.operator.kind]
    result = reduce_segments(node.builder, rows, ids, scalar(node.builder, count), reduction)
    node.put_real(declare_shape(result, [count, *node.shape(0)[node.rank(1) :]]))


@converts("ONE_HOT")
def one_hot_op(node: TfliteNode) -> None:
    rank, depth = node.rank(0), scalar(node.builder, node.sizes(1, 1)[0])
    axes_after = rank - node.axis(node.option("axis"), rank + 1)
    on, off = (node.single(node.raw(position)) for position in (2, 3))
    node.put_widened(one_hot(node.builder, node.indices(0), depth, on, off, axes_after))
