"""Ops that work along axes: reductions, running sums and rankings."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._formats.tflite.reader import TYPE_NAMES
from halfpixel._graph.nn import layers, movement
from halfpixel._graph.nn.arithmetic import exact_sum
from halfpixel._graph.nn.dtypes import widened, widened_op
from halfpixel._graph.values import dtype_of

_SUMS = {"SUM": "ReduceSum", "REDUCE_PROD": "ReduceProd"}
_EXTREMES = {
    "REDUCE_MAX": "ReduceMax",
    "REDUCE_MIN": "ReduceMin",
    "REDUCE_ANY": "ReduceMax",
    "REDUCE_ALL": "ReduceMin",
}


@converts(*_SUMS)
def accumulate(node: TfliteNode) -> None:
    node.put_real(_reduce(node, _SUMS[node.operator.kind], node.real(0)))


@converts(*_EXTREMES)
def extreme(node: TfliteNode) -> None:
    node.put_widened(_reduce(node, _EXTREMES[node.operator.kind], node.raw(0)))


@converts("MEAN")
def mean(node: TfliteNode) -> None:
    image, stage = node.quantized(0), node.output_stage()
    is_real = node.dtype(0).kind == "f" if image.quantization is None else not image.quantization.scale.ndim
    if not (is_real and node.rank(0) == 4 and _axes(node) == [1, 2]):
        node.put_real(_reduce(node, "ReduceMean", node.real(0)))
        return
    # Runtimes keep their fast layouts and integer kernels through a pool, and not through ReduceMean.
    pooled = layers.channels_first(
        node.builder, image, lambda x: layers.average_pool(node.builder, x, None, stage)
    )
    node.put_widened(pooled if node.option("keep_dims") else node.op("Squeeze", pooled, [1, 2]))


def _axes(node: TfliteNode) -> list[int]:
    rank = node.rank(0)
    return sorted({node.axis(axis, rank) for axis in node.integers(1)}) if rank else []


def _reduce(node: TfliteNode, op_type: str, value: ir.Value) -> ir.Value:
    axes, keeps = _axes(node), int(node.option("keep_dims"))
    if not axes:
        return value
    if op_type == "ReduceSum" and dtype_of(value).kind in "iu":
        return exact_sum(node.builder, value, axes, keeps)
    return widened_op(node.builder, op_type, value, axes, keepdims=keeps)


@converts("ARG_MAX", "ARG_MIN")
def arg_extreme(node: TfliteNode) -> None:
    node.require(
        TYPE_NAMES.get(node.option("output_type")) == node.output_tensor().type, "its two output types differ"
    )
    axis = node.axis(node.integers(1, 1)[0], node.rank(0))
    op_type = "ArgMax" if node.operator.kind == "ARG_MAX" else "ArgMin"
    node.put_real(widened_op(node.builder, op_type, node.raw(0), axis=axis, keepdims=0))


@converts("TOPK_V2")
def top_k(node: TfliteNode) -> None:
    node.require(node.rank(0), "its input is a scalar")
    (count,) = node.lengths(1, 1)
    values, indices = movement.top_k(node.builder, widened(node.builder, node.raw(0)), -1, count)
    node.put_widened(values)
    node.put_real(indices, position=1)


@converts("CUMSUM")
def cumulative_sum(node: TfliteNode) -> None:
    axis = node.axis(node.integers(1, 1)[0], node.rank(0))
    flags = {name: int(node.option(name)) for name in ("exclusive", "reverse")}
    node.put_real(node.op("CumSum", node.real(0), np.int64(axis), **flags))
