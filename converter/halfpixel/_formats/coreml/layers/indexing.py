"""Reductions, gathers, scatters, sorting and suppression."""

import onnx_ir as ir

from halfpixel._formats.coreml.layer import NetworkLayer, converts_layer
from halfpixel._formats.coreml.ops import indexing, suppression

_REDUCTIONS = {"L1": "l1_norm", "L2": "l2_norm", "LogSum": "log_sum", "LogSumExp": "log_sum_exp"}
_REDUCTIONS |= {name: name.lower() for name in ("Max", "Min", "Sum", "Prod", "Mean")} | {
    "SumSquare": "sum_square"
}
_MODES = {name.upper(): op_type for name, op_type in _REDUCTIONS.items()} | {"AVG": "mean"}
_SCATTERS = {"scatter": "scatter", "scatterAlongAxis": "scatter_along_axis", "scatterND": "scatter_nd"}
_GATHERS = {"gather": "gather", "gatherAlongAxis": "gather_along_axis", "gatherND": "gather_nd"}


@converts_layer(*(f"reduce{name}" for name in _REDUCTIONS))
def reduce_nd(layer: NetworkLayer) -> ir.Value:
    params, op_type = layer.params, _REDUCTIONS[layer.op_type.removeprefix("reduce")]
    return layer.mil(
        f"reduce_{op_type}", layer.x, [] if params.reduceAll else list(params.axes), params.keepDims
    )


@converts_layer("reduce")
def reduce_planes(layer: NetworkLayer) -> ir.Value:
    x, mode, axes = layer.x, layer.enum("mode"), ["CHW".index(axis) - 3 for axis in layer.enum("axis")]
    if mode == "ARGMAX":
        layer.require(len(axes) == 1, "ARGMAX takes one axis")
        return layer.mil("reduce_argmax", x, axes[0], True)
    if mode == "LOGSUM":
        # Unlike the newer layer's, it is a sum of logarithms.
        x, mode = layer.mil("log", x, layer.params.epsilon or 1e-6), "SUM"
    return layer.mil(f"reduce_{_MODES[mode]}", x, axes, True)


@converts_layer("argMax", "argMin")
def arg_extreme(layer: NetworkLayer) -> ir.Value:
    return layer.mil(
        f"reduce_{layer.op_type.lower()}", layer.x, layer.params.axis, not layer.params.removeDim
    )


@converts_layer("cumSum")
def cumsum(layer: NetworkLayer) -> ir.Value:
    params = layer.params
    axis = int(layer.constant(layer.integers(1, [params.axis]), "axis").item())
    return layer.mil("cumsum", layer.x, axis, params.excludeFinalSum, params.reverse)


@converts_layer(*_GATHERS)
def gather(layer: NetworkLayer) -> ir.Value:
    data, indices = layer.operands
    return layer.mil(_GATHERS[layer.op_type], data, indices, getattr(layer.params, "axis", 0))


@converts_layer(*_SCATTERS)
def scatter(layer: NetworkLayer) -> ir.Value:
    (data, _, updates), mode = layer.inputs, layer.enum("mode").removeprefix("SCATTER_").lower()
    axis = {"axis": layer.params.axis} if layer.op_type != "scatterND" else {}
    return layer.mil(_SCATTERS[layer.op_type], data, layer.integers(1), updates, mode=mode, **axis)


@converts_layer("topK")
def top_k(layer: NetworkLayer) -> list[ir.Value]:
    params = layer.params
    return indexing.topk(layer, layer.x, layer.integers(1, [params.K]), params.axis, params.useBottomK)


@converts_layer("argSort")
def argsort(layer: NetworkLayer) -> ir.Value:
    return layer.mil("argsort", layer.x, layer.params.axis, not layer.params.descending)


@converts_layer("whereNonZero")
def non_zero(layer: NetworkLayer) -> ir.Value:
    return layer.mil("non_zero", layer.operands[0])


@converts_layer("oneHot")
def one_hot(layer: NetworkLayer) -> ir.Value:
    params = layer.params
    depth, levels = (
        layer.integers(1, [params.oneHotVectorSize]),
        map(layer.number, (params.onValue, params.offValue)),
    )
    return layer.mil("one_hot", layer.integers(0), depth, params.axis, *levels)


@converts_layer("NonMaximumSuppression")
def suppress(layer: NetworkLayer) -> list[ir.Value]:
    """Further inputs replace the two thresholds and the number of boxes."""
    params, (boxes, scores, *given) = layer.params, layer.inputs
    stated = [layer.number(each) for each in (params.iouThreshold, params.scoreThreshold)]
    overlap, floor, *_ = *given, *stated[len(given) :]
    most = int(layer.constant(layer.integers(4, [params.maxBoxes]), "number of boxes").item())
    return suppression.non_maximum_suppression(
        layer, boxes, scores, overlap, most, floor, params.perClassSuppression
    )
