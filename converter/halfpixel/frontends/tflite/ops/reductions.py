"""Ops that work along axes: reductions, running sums and rankings."""

import numpy as np
import onnx_ir as ir

from halfpixel.frontends.tflite.node import Node
from halfpixel.frontends.tflite.reader import TYPE_NAMES
from halfpixel.frontends.tflite.registry import converts
from halfpixel.graph import layers
from halfpixel.graph.extents import declare_shape, vector

_SUMS = {"SUM": "ReduceSum", "REDUCE_PROD": "ReduceProd"}
_EXTREMES = {
    "REDUCE_MAX": "ReduceMax",
    "REDUCE_MIN": "ReduceMin",
    "REDUCE_ANY": "ReduceMax",
    "REDUCE_ALL": "ReduceMin",
}


@converts(*_SUMS)
def accumulate(node: Node) -> None:
    node.put_real(_reduce(node, _SUMS[node.operator.kind], node.real(0)))


@converts(*_EXTREMES)
def extreme(node: Node) -> None:
    node.put_widened(_reduce(node, _EXTREMES[node.operator.kind], node.numeric_codes(0)))


@converts("MEAN")
def mean(node: Node) -> None:
    image, target = node.coded(0), node.target()
    is_real = (image.quantization is not None and not image.quantization.scale.ndim) or node.dtype(
        0
    ).kind == "f"
    if not (is_real and node.rank(0) == 4 and _axes(node) == [1, 2]):
        node.put_real(_reduce(node, "ReduceMean", node.real(0)))
        return
    # Runtimes keep their fast layouts and integer kernels through a pool, and not through ReduceMean.
    pooled = layers.channels_first(
        node.builder, image, lambda x: layers.average_pool(node.builder, x, None, target)
    )
    node.put_widened(pooled if node.option("keep_dims") else node.op("Squeeze", pooled, [1, 2]))


def _axes(node: Node) -> list[int]:
    rank = node.rank(0)
    return sorted({node.axis(axis, rank) for axis in node.integers(1)}) if rank else []


def _reduce(node: Node, op_type: str, value: ir.Value) -> ir.Value:
    axes, keeps_sides = _axes(node), int(node.option("keep_dims"))
    return node.op(op_type, value, axes, keepdims=keeps_sides) if axes else value


@converts("ARG_MAX", "ARG_MIN")
def arg_extreme(node: Node) -> None:
    node.require(
        TYPE_NAMES.get(node.option("output_type")) == node.output_tensor().type, "its two output types differ"
    )
    axis, codes = node.axis(node.integers(1, 1)[0], node.rank(0)), node.numeric_codes(0)
    if node.operator.kind == "ARG_MAX":
        node.put_real(node.op("ArgMax", codes, axis=axis, keepdims=0))
    else:
        # onnxruntime 1.18 has no 8-bit ArgMin.
        node.put_real(node.op("ArgMin", node.widened(codes), axis=axis, keepdims=0))


@converts("TOPK_V2")
def top_k(node: Node) -> None:
    node.require(node.rank(0), "its input is a scalar")
    (count,) = node.sizes(1, 1)
    node.require(not isinstance(count, int) or count >= 0, "k is negative")
    results = node.builder.ops("TopK", 2, node.widened(node.codes(0)), vector(node.builder, [count]))
    values, indices = (declare_shape(result, [*node.shape(0)[:-1], count]) for result in results)
    node.put_widened(values)
    node.put_real(indices, position=1)


@converts("CUMSUM")
def cumulative_sum(node: Node) -> None:
    axis = node.axis(node.integers(1, 1)[0], node.rank(0))
    flags = {name: int(node.option(name)) for name in ("exclusive", "reverse")}
    node.put_real(node.op("CumSum", node.real(0), np.int64(axis), **flags))
