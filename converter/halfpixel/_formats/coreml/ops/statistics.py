"""Reductions and normalizations."""

import math

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import Ints, MilNode, converts
from halfpixel._graph.nn.dims import product, reshape
from halfpixel._graph.nn.dtypes import widened_op

REDUCTIONS = {"reduce_l1_norm": "ReduceL1", "reduce_l2_norm": "ReduceL2"} | {
    f"reduce_{name}": f"Reduce{name.title().replace('_', '')}"
    for name in ("log_sum", "log_sum_exp", "max", "mean", "min", "prod", "sum", "sum_square")
}


@converts(*REDUCTIONS)
def reduce(node: MilNode, x: ir.Value, axes: Ints = (), keep_dims: bool = False) -> ir.Value:
    axes = sorted({node.axis(x, axis) for axis in axes})
    if (
        node.op_type == "reduce_mean"
        and axes == [2, 3]
        and node.rank(x) == 4
        and x.dtype == ir.DataType.FLOAT
    ):
        # onnxruntime pools in the layout in which it convolves.
        pooled = node.op("GlobalAveragePool", x)
        return pooled if keep_dims else node.op("Flatten", pooled)
    return widened_op(node.builder, REDUCTIONS[node.op_type], x, axes or None, keepdims=int(keep_dims))


@converts("reduce_argmax", "reduce_argmin")
def reduce_arg(
    node: MilNode, x: ir.Value, axis: int = -1, keep_dims: bool = False, output_dtype: str = "int32"
) -> ir.Value:
    op_type = "ArgMax" if node.op_type == "reduce_argmax" else "ArgMin"
    return widened_op(node.builder, op_type, x, axis=node.axis(x, axis), keepdims=int(keep_dims))


@converts("cumsum")
def cumsum(
    node: MilNode, x: ir.Value, axis: int = 0, exclusive: bool = False, reverse: bool = False
) -> ir.Value:
    return node.op("CumSum", x, node.axis(x, axis), exclusive=int(exclusive), reverse=int(reverse))


@converts("batch_norm")
def batch_norm(
    node: MilNode,
    x: ir.Value,
    mean: np.ndarray,
    variance: np.ndarray,
    gamma: np.ndarray | None = None,
    beta: np.ndarray | None = None,
    epsilon: float = 1e-5,
) -> ir.Value:
    node.require(node.shape(x)[1] in (None, mean.size), "its statistics do not fit its channels")
    statistics = (*_affine(mean.shape, gamma, beta), mean, variance.reshape(mean.size))
    return node.op("BatchNormalization", x, *statistics, epsilon=epsilon)


@converts("instance_norm")
def instance_norm(
    node: MilNode,
    x: ir.Value,
    gamma: np.ndarray | None = None,
    beta: np.ndarray | None = None,
    epsilon: float = 1e-5,
) -> ir.Value:
    channels = node.shape(x)[1] or next((each.size for each in (gamma, beta) if each is not None), None)
    if channels is None:
        return layer_norm(node, x, range(2, node.rank(x)), epsilon=epsilon)
    node.reserve(2 * channels)
    return node.op("InstanceNormalization", x, *_affine([channels], gamma, beta), epsilon=epsilon)


@converts("layer_norm")
def layer_norm(
    node: MilNode,
    x: ir.Value,
    axes: Ints = (),
    gamma: np.ndarray | None = None,
    beta: np.ndarray | None = None,
    epsilon: float = 1e-5,
) -> ir.Value:
    rank = node.rank(x)
    axes = sorted({node.axis(x, axis) for axis in axes or range(rank)})
    stated = next((each.shape for each in (gamma, beta) if each is not None and each.ndim == len(axes)), ())
    lengths = [node.shape(x)[axis] or (stated[at] if stated else 0) for at, axis in enumerate(axes)]
    if not all(lengths):
        centered = node.op("Sub", x, node.op("ReduceMean", x, axes))
        variance = node.op("ReduceMean", node.op("Mul", centered, centered), axes)
        node.require(gamma is None and beta is None, "its gamma or beta does not fit its axes")
        return node.op("Div", centered, node.op("Sqrt", node.op("Add", variance, epsilon)))
    node.reserve(2 * math.prod(lengths))
    order = [*(axis for axis in range(rank) if axis not in axes), *axes]
    moved = node.builder.transpose(x, order)
    normalized = node.op(
        "LayerNormalization", moved, *_affine(lengths, gamma, beta), axis=-len(axes), epsilon=epsilon
    )
    return node.builder.transpose(normalized, np.argsort(order).tolist())


@converts("l2_norm")
def l2_norm(node: MilNode, x: ir.Value, epsilon: float = 1e-6) -> ir.Value:
    squares = node.op("ReduceSumSquare", x, [-3, -2, -1])
    return node.op("Div", x, node.op("Sqrt", node.op("Add", squares, epsilon)))


@converts("local_response_norm")
def local_response_norm(
    node: MilNode, x: ir.Value, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1
) -> ir.Value:
    if size % 2 == 0:
        raise node.unsupported("has an even size, and Apple does not say on which side its window is longer")
    node.require(size > 0 and alpha > 0 and beta > 0, "its size, alpha and beta must be positive")
    lengths = node.dims(x)
    planes = x if len(lengths) == 4 else reshape(node.builder, x, [*lengths[:2], product(lengths[2:]), 1])
    return reshape(
        node.builder, node.op("LRN", planes, size=size, alpha=alpha, beta=beta, bias=float(k)), lengths
    )


def _affine(shape: Ints, gamma: np.ndarray | None, beta: np.ndarray | None) -> list[np.ndarray]:
    return [
        np.full(shape, neutral, np.float32) if given is None else given.reshape(shape)
        for given, neutral in ((gamma, 1), (beta, 0))
    ]
