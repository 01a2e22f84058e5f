"""The plain ops that crops and padded resizes are built from, where tf2onnx's forms can be silently wrong."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.image.sizes import growth, trace_entries
from halfpixel._graph.nn.arithmetic import bucketize, one_hot
from halfpixel._graph.nn.dims import entries
from halfpixel._graph.nn.dtypes import widened_op
from halfpixel._graph.nn.padding import mirror_pad, paired
from halfpixel._graph.nn.slicing import masked_index, strided_slice
from halfpixel._graph.values import constant_of, shape_of
from halfpixel.errors import UnsupportedError


@takes_over("StridedSlice")
def _strided_slice(node: TfNode) -> ir.Value:
    """tf2onnx fails when an ellipsis stands for no axis, and gives nothing for an index past the end."""
    data, *bounds = node.inputs
    counts = [shape[0] for shape in map(shape_of, bounds) if shape and shape[0] is not None]
    if not counts:
        raise UnsupportedError.at(
            node.name, "it is not known how many axes it indexes", "Give the inputs' shapes"
        )
    starts, stops, steps = (entries(node.builder, vector, counts[0]) for vector in bounds)
    return strided_slice(node.builder, data, masked_index(starts, stops, steps, node.attributes))


@takes_over("Slice")
def _slice(node: TfNode) -> ir.Value:
    """ONNX would cut a window that leaves the tensor short, where TensorFlow fails."""
    builder, op, data = node.builder, node.builder.op, node.inputs[0]
    axes = _cut_axes(*node.inputs)
    if axes == []:
        return data
    starts, sizes, dims = (
        builder.cast(vector if axes is None else op("Gather", vector, axes), np.int64)
        for vector in (*node.inputs[1:], op("Shape", data))
    )
    given = constant_of(sizes)
    ends = op("Add", starts, sizes)
    if given is None or (given == -1).any():
        ends = op("Where", op("Equal", sizes, -1), dims, ends)
    ordered = op("And", op("GreaterOrEqual", starts, 0), op("LessOrEqual", starts, ends))
    fits = op("And", ordered, op("LessOrEqual", ends, dims))
    return op(
        "Slice", data, builder.require(fits, starts, "the slice must lie within the tensor"), ends, axes
    )


def _cut_axes(data: ir.Value, begin: ir.Value, size: ir.Value) -> list[int] | None:
    """The axes that a Slice is not known to keep whole. None if the rank is dynamic."""
    starts, sizes, dims = trace_entries(begin), trace_entries(size), shape_of(data)
    if starts is None or sizes is None or dims is None:
        return None
    return [
        axis
        for axis, (start, length, dim) in enumerate(zip(starts, sizes, dims, strict=True))
        if start != 0 or length is None or (length not in (-1, dim) and growth(length, data, axis) != 1)
    ]


@takes_over("Pad", "PadV2")
def _pad(node: TfNode) -> ir.Value:
    """ONNX would crop by a negative amount, where TensorFlow fails. tf2onnx pads wide integers as floats."""
    builder, (data, paddings, *fill) = node.builder, node.inputs
    pads = builder.op("Reshape", builder.transpose(builder.cast(paddings, np.int64), (1, 0)), [-1])
    pads = builder.require(builder.op("GreaterOrEqual", pads, 0), pads, "paddings must not be negative")
    return widened_op(builder, "Pad", data, pads, *fill)


@takes_over("MirrorPad", when=lambda node: node.input_shapes[0] is not None)
def _mirror_pad(node: TfNode) -> ir.Value:
    """tf2onnx pads unsigned integers as floats."""
    pairs = paired(entries(node.builder, node.inputs[1], 2 * len(node.shape(0))))
    return mirror_pad(node.builder, node.inputs[0], pairs, node.attributes["mode"] == "SYMMETRIC")


@takes_over("Select", "SelectV2")
def _select(node: TfNode) -> ir.Value:
    """tf2onnx multiplies by the mask, so that a NaN or an infinity on the other side gets through."""
    builder, (condition, if_true, if_false) = node.builder, node.inputs
    mask, chosen = shape_of(condition), shape_of(if_true) or shape_of(if_false)
    # The first version lines a vector up with the first axis.
    if node.op_type == "Select" and (mask is None or len(mask) == 1):
        if mask is None or chosen is None:
            raise UnsupportedError.at(
                node.name, "the rank of its inputs is not known", "Give the input's shape"
            )
        condition = builder.op("Reshape", condition, [-1, *[1] * (len(chosen) - 1)])
    return widened_op(builder, "Where", condition, if_true, if_false)


@takes_over("ReverseV2")
def _reverse(node: TfNode) -> ir.Value:
    """tf2onnx needs the rank, which a decoded image may not have."""
    op, data, axes = node.builder.op, node.inputs[0], node.builder.cast(node.inputs[1], np.int64)
    if shape_of(axes) == (0,):
        return data
    last, before_first = (op("Expand", index, op("Shape", axes)) for index in (-1, np.iinfo(np.int64).min))
    return op("Slice", data, last, before_first, axes, last)


@takes_over("Rank")
def _rank(node: TfNode) -> ir.Value:
    return node.builder.cast(node.builder.op("Size", node.builder.op("Shape", node.inputs[0])), np.int32)


@takes_over("OneHot")
def _one_hot(node: TfNode) -> ir.Value:
    (labels, depth, on, off), axis = node.inputs, node.attributes.get("axis", -1)
    return one_hot(node.builder, labels, depth, on, off, 0 if axis == -1 else len(node.shape(0)) - axis)


@takes_over("Bucketize")
def _bucketize(node: TfNode) -> ir.Value:
    return bucketize(node.builder, node.inputs[0], node.attributes["boundaries"])
