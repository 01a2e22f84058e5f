"""Ops that read or write at given indices, which may repeat, be negative, or leave gaps."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.nn.dtypes import widened
from halfpixel._graph.nn.indexing import filled, gather, indexed_dims, length_to_hold, not_negative, scatter
from halfpixel._graph.values import dtype_of

_SCATTERS = {"Add": "add", "Sub": "add", "Max": "max", "Min": "min", "Update": None}


@takes_over("Gather", "GatherV2")
def _gather(node: TfNode) -> ir.Value:
    (axis,) = node.integers(2, "its axis") if node.op_type == "GatherV2" else [0]
    batch = node.attributes.get("batch_dims", 0)
    if batch and (batch < 0 or axis != batch):
        axis, index_rank = axis % len(node.shape(0)), len(node.shape(1))
        batch += index_rank if batch < 0 else 0
    return gather(node.builder, node.inputs[0], not_negative(node.builder, node.inputs[1]), axis, batch)


def _within_bounds(node: TfNode, data: ir.Value, tuples: ir.Value) -> ir.Value | None:
    """Which index tuples lie in the tensor, if the op is to pass over the others and not fail."""
    if node.attributes.get("bad_indices_policy") != "IGNORE":
        return None
    op, (lengths, _) = node.op, indexed_dims(node.builder, data, tuples)
    outside = node.builder.cast(
        op("Or", op("Less", tuples, 0), op("GreaterOrEqual", tuples, lengths)), np.int32
    )
    return op("Equal", op("ReduceSum", outside, [-1], keepdims=0), 0)


@takes_over("GatherNd")
def _gather_nd(node: TfNode) -> ir.Value:
    op, data, tuples = node.op, node.inputs[0], node.int64(1)
    if (kept := _within_bounds(node, data, tuples)) is None:
        return op("GatherND", data, not_negative(node.builder, tuples))
    picked = op("GatherND", data, op("Where", op("Unsqueeze", kept, [-1]), tuples, 0))
    ones = op("Expand", 1, op("Shape", indexed_dims(node.builder, data, tuples)[1]))
    mask = op("Reshape", kept, op("Concat", op("Shape", kept), ones, axis=0), allowzero=1)
    return op("Where", mask, picked, 0)


@takes_over("ScatterNd")
def _scatter_nd(node: TfNode) -> ir.Value:
    """Updates at the same index add up."""
    tuples, (_, updates, shape) = node.int64(0), node.inputs
    zeros = filled(node.builder, 0, dtype_of(updates), shape)
    return scatter(node.builder, zeros, tuples, updates, "add", _within_bounds(node, zeros, tuples))


@takes_over(*(f"TensorScatter{kind}" for kind in _SCATTERS))
def _scatter_into(node: TfNode) -> ir.Value:
    kind, tuples, (target, _, updates) = (
        node.op_type.removeprefix("TensorScatter"),
        node.int64(1),
        node.inputs,
    )
    terms = node.op("Sub", 0, updates) if kind == "Sub" else updates
    return scatter(node.builder, target, tuples, terms, _SCATTERS[kind], _within_bounds(node, target, tuples))


@takes_over(
    "SparseToDense", when=lambda node: node.type_name != "string" and node.input_shapes[0] is not None
)
def _to_dense(node: TfNode) -> ir.Value:
    """The last value at an index wins. One number may stand for an index tuple, and one value for all."""
    op, (indices, _, values, fill) = node.op, node.inputs
    tuples = indices if len(node.shape(0)) == 2 else op("Reshape", indices, [-1, 1])
    updates = op("Expand", values, op("Shape", tuples, end=1))
    return scatter(node.builder, op("Expand", fill, node.int64(1)), tuples, updates)


@takes_over(
    "DynamicStitch",
    "ParallelDynamicStitch",
    when=lambda node: (
        node.type_name != "string"
        and all(len(shape or ()) == 1 for shape in node.input_shapes[: node.attributes["N"]])
    ),
)
def _stitch(node: TfNode) -> ir.Value:
    """The largest index sets the length, and the last row with an index wins."""
    op, builder, count = node.op, node.builder, node.attributes["N"]
    indices, rows = (op("Concat", *parts, axis=0) for parts in (node.inputs[:count], node.inputs[count:]))
    shape = op("Concat", length_to_hold(builder, indices), op("Shape", rows, start=1), axis=0)
    return scatter(builder, filled(builder, 0, dtype_of(rows), shape), op("Unsqueeze", indices, [1]), rows)


@takes_over("Unique", "UniqueWithCounts", when=lambda node: node.type_name != "string")
def _unique(node: TfNode) -> list[ir.Value]:
    """tf2onnx rounds doubles to floats. To TensorFlow every NaN is a value of its own."""
    op, builder, (data,) = node.op, node.builder, node.inputs
    if "float" in node.type_name:
        wide = widened(builder, data)
        is_number = op("Equal", wide, wide)
        _, _, ranks = builder.ops("Unique", 3, op("Where", is_number, wide, 0))
        keys = op("Where", is_number, ranks, op("Range", op("Neg", op("Size", data)), 0, 1))
    else:
        keys = node.int64(0)
    _, firsts, *numbers = builder.ops("Unique", 4, keys, sorted=0)
    return [op("Gather", data, firsts), *(builder.cast(each, node.attributes["out_idx"]) for each in numbers)]
