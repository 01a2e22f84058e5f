"""Ops that lay elements out anew, where tf2onnx slips on an empty or an open dimension."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._formats.tensorflow.to_onnx.standard_ops import standard_op
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.nn.slicing import END
from halfpixel._graph.values import constant_of, dtype_of, shape_of


@takes_over("Reshape")
def _reshape(node: TfNode) -> Sequence[ir.Value]:
    """By default ONNX reads a 0 as the input's own dimension."""
    data, shape, result = node.inputs[0], node.int64(1), node.output_shapes[0]
    if result is not None and None not in result:
        if shape_of(data) == result:
            return [data]
        shape = node.builder.constant(np.array(result, np.int64))
    known = constant_of(shape)
    literal = {"allowzero": ir.AttrInt64("allowzero", 1)} if known is None or not known.all() else {}
    return standard_op(node.builder, "Reshape", [data, shape], literal, 1)


@takes_over("SplitV")
def _split(node: TfNode) -> list[ir.Value]:
    """The one size of -1, if there is one, takes what is left."""
    op, data, sizes, (axis,) = node.op, node.inputs[0], node.int64(1), node.integers(2, "its axis")
    if (known := node.constants[1]) is None or -1 in known:
        rest = op("Sub", node.builder.dimension(data, axis), op("Add", op("ReduceSum", sizes), 1))
        sizes = op("Where", op("Equal", sizes, -1), rest, sizes)
    return node.builder.ops("Split", len(node.output_shapes), data, sizes, axis=axis)


@takes_over("Roll")
def _roll(node: TfNode) -> ir.Value:
    op, data, shifts = node.op, node.inputs[0], node.op("Reshape", node.int64(1), [-1])
    for index, axis in enumerate(node.integers(2, "its axes")):
        length, shape = node.builder.dimension(data, axis), shape_of(data)
        cut = op("Sub", length, op("Mod", op("Gather", shifts, [index]), op("Max", length, 1)))
        parts = op("Slice", data, cut, [END], [axis]), op("Slice", data, [0], cut, [axis])
        data = declare_shape(op("Concat", *parts, axis=axis), shape)
    return data


@takes_over("Range", when=lambda node: "float" in node.attributes["Tidx"])
def _range(node: TfNode) -> ir.Value:
    """onnxruntime adds the step again and again, and so drifts."""
    op, cast, (start, limit, step) = node.op, node.builder.cast, node.inputs
    count = cast(op("Ceil", op("Div", op("Sub", limit, start), step)), np.int64)
    return op("Add", start, op("Mul", cast(op("Range", 0, count, 1), dtype_of(start)), step))


@takes_over("ShapeN")
def _shapes(node: TfNode) -> list[ir.Value]:
    return [node.builder.cast(node.op("Shape", value), node.attributes["out_type"]) for value in node.inputs]
