"""Ops that work along axes, where onnxruntime slips on NaN, on no elements, or on large integers."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import control
from halfpixel._graph.nn.arithmetic import exact_sum
from halfpixel._graph.nn.dtypes import comparable, widened
from halfpixel._graph.nn.indexing import not_negative
from halfpixel._graph.nn.slicing import END
from halfpixel._graph.values import constant_of, dtype_of, shape_of

# Doubles hold every integer below this.
_EXACT_INTEGERS = 2.0**53


def _axes(node: TfNode) -> ir.Value:
    """Counted from the front, since onnxruntime 1.18 skips a negative axis of an empty tensor."""
    op, axes = node.op, node.op("Reshape", node.int64(1), [-1])
    if (known := constant_of(axes)) is not None and (known >= 0).all():
        return axes
    return op("Where", op("Less", axes, 0), op("Add", axes, op("Size", op("Shape", node.inputs[0]))), axes)


def _reduce(node: TfNode, op_type: str, value: ir.Value) -> ir.Value:
    return node.op(op_type, value, _axes(node), keepdims=_keeps(node), noop_with_empty_axes=1)


def _keeps(node: TfNode) -> int:
    return int(node.attributes.get("keep_dims", False))


def _may_reduce_nothing(node: TfNode) -> bool:
    shape, axes = shape_of(node.inputs[0]), node.constants[1]
    return shape is None or not all(shape if axes is None else (shape[axis] for axis in axes.ravel()))


@takes_over("Sum")
def _sum(node: TfNode) -> ir.Value:
    data = node.inputs[0]
    if dtype_of(data).kind not in "iu":
        return _reduce(node, "ReduceSum", data)
    return node.builder.cast(exact_sum(node.builder, data, _axes(node), _keeps(node)), dtype_of(data))


@takes_over("Prod")
def _product(node: TfNode) -> ir.Value:
    op, builder, data = node.op, node.builder, node.inputs[0]
    if dtype_of(data).kind not in "iu":
        return _reduce(node, "ReduceProd", data)
    product = _reduce(node, "ReduceProd", builder.cast(data, np.int64))
    # onnxruntime multiplies integers as doubles.
    exact = op("Less", op("Abs", builder.cast(product, np.float64)), _EXACT_INTEGERS)
    product = builder.require(exact, product, "a product of integers must stay below 2**53")
    return builder.cast(product, dtype_of(data))


@takes_over("Mean")
def _mean(node: TfNode) -> ir.Value:
    op, builder, data, axes = node.op, node.builder, node.inputs[0], _axes(node)
    if dtype_of(data).kind in "iu":
        # TensorFlow sums in 64 bits, and rounds toward zero.
        sums = exact_sum(builder, data, axes, _keeps(node))
        count = op("Div", op("Size", data), op("Max", op("Size", sums), 1))
        return builder.cast(op("Div", sums, op("Max", count, 1)), dtype_of(data))
    shape = shape_of(data) or ()
    if (
        node.type_name == "float32"
        and len(shape) == 4
        and 0 not in shape
        and np.array_equal(np.asarray(constant_of(axes)), [1, 2])
    ):
        # onnxruntime keeps its blocked layout through this op, and not through a mean.
        pooled = builder.channels_first(data, lambda planes: op("GlobalAveragePool", planes))
        return pooled if _keeps(node) else op("Squeeze", pooled, [1, 2])
    mean = _reduce(node, "ReduceMean", data)
    return op("Where", op("Equal", op("Size", data), 0), np.nan, mean) if _may_reduce_nothing(node) else mean


@takes_over("Max", "Min")
def _extreme(node: TfNode) -> ir.Value:
    op, data, dtype = node.op, node.inputs[0], dtype_of(node.inputs[0])
    if dtype.kind in "iu":
        result = _reduce(node, f"Reduce{node.op_type}", widened(node.builder, data))
        # That of no elements is the limit of the type.
        if dtype_of(result) != dtype:
            result = op("Clip", result, np.iinfo(dtype).min, np.iinfo(dtype).max)
        return node.builder.cast(result, dtype)
    # onnxruntime passes over a NaN. A sum of magnitudes is NaN only if there is one.
    total = _reduce(node, "ReduceSum", op("Abs", data))
    return op("Where", op("Equal", total, total), _reduce(node, f"Reduce{node.op_type}", data), total)


@takes_over("All", "Any")
def _quantifier(node: TfNode) -> ir.Value:
    op, data = node.op, node.inputs[0]
    witnesses = node.builder.cast(op("Not", data) if node.op_type == "All" else data, np.float32)
    return op("Equal" if node.op_type == "All" else "Greater", _reduce(node, "ReduceSum", witnesses), 0)


@takes_over("Cumprod")
def _running_product(node: TfNode) -> ir.Value:
    """Each turn of a loop settles one more element, so that they are multiplied in TensorFlow's order."""
    op, builder, axis = node.op, node.builder, _axes(node)
    data = widened(builder, node.inputs[0])
    reverse = node.attributes["reverse"]
    sides = [op("Mul", op("Shape", data), 0)] * 2
    sides[reverse] = op("ScatterElements", sides[0], axis, [1])
    pads = op("Concat", *sides, axis=0)

    def shifted(scope: Builder, value: ir.Value) -> ir.Value:
        start, stop = (1, END) if reverse else (0, -1)
        return scope.op("Slice", scope.op("Pad", value, pads, 1), [start], [stop], axis)

    def turn(inner: Builder, _: ir.Value, carried: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        return None, [inner.op("Mul", shifted(inner, carried[0]), data)]

    turns = op("Squeeze", op("Gather", op("Shape", data), axis))
    (products,) = control.loop(builder, turns, [data], turn)
    result = shifted(builder, products) if node.attributes["exclusive"] else products
    return builder.cast(result, dtype_of(node.inputs[0]))


@takes_over("TopKV2", when=lambda node: node.type_name != "float32")
def _top_k(node: TfNode) -> list[ir.Value]:
    """tf2onnx sorts every type as float32."""
    builder, data = node.builder, node.inputs[0]
    _, indices = builder.ops("TopK", 2, comparable(builder, data), node.op("Reshape", node.int64(1), [1]))
    values = node.op("GatherElements", data, indices, axis=-1)
    return [values, builder.cast(indices, node.attributes.get("index_type", "int32"))]


@takes_over("SparseSoftmaxCrossEntropyWithLogits")
def _cross_entropy(node: TfNode) -> ir.Value:
    """tf2onnx takes the logarithm of a probability, which underflows."""
    op, labels = node.op, node.op("Unsqueeze", not_negative(node.builder, node.inputs[1]), [1])
    return op(
        "Neg", op("Squeeze", op("GatherElements", op("LogSoftmax", node.inputs[0]), labels, axis=1), [1])
    )
