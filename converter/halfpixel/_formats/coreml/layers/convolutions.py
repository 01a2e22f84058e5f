"""Convolutions, pools, dense layers and normalizations."""

from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.layer import NetworkLayer, converts_layer
from halfpixel._formats.coreml.ops.movement import reshaped
from halfpixel._formats.coreml.schema import Message, chosen, enum_name
from halfpixel._graph.nn.dims import product, reshape

_POOLS = {"MAX": "max_pool", "AVERAGE": "avg_pool", "L2": "l2_pool"}
_REDUCTIONS = {"MAX": "reduce_max", "AVERAGE": "reduce_mean", "L2": "reduce_l2_norm"}
_VOLUME_AXES = ("Depth", "Height", "Width")


@converts_layer("convolution")
def convolution(layer: NetworkLayer) -> ir.Value:
    """A second input holds the weights, as [outputs, inputs / groups, H, W]."""
    params, groups = layer.params, layer.params.nGroups or 1
    kernel, outputs, inputs = list(params.kernelSize) or [3, 3], params.outputChannels, params.kernelChannels
    keys = {"strides": list(params.stride), "dilations": list(params.dilationFactor), "groups": groups}
    keys |= _padding(params)
    if params.isDeconvolution:
        keys["output_shape"] = list(params.outputShape)
    shape = [inputs, outputs // groups, *kernel] if params.isDeconvolution else [outputs, inputs, *kernel]
    given = layer.inputs[1:] if not params.isDeconvolution else []
    weight = (
        given[0]
        if given
        else layer.builder.constant(layer.weights(params.weights, shape, params.isDeconvolution))
    )
    op_type = "conv_transpose" if params.isDeconvolution else "conv"
    layer.require(len(layer.operands) == 1 + len(given[:1]), "it has too many inputs")
    return layer.with_rank(layer.x, 4, lambda x: layer.mil(op_type, x, weight, layer.bias(outputs), **keys))


@converts_layer("convolution3d")
def convolution3d(layer: NetworkLayer) -> ir.Value:
    params, groups = layer.params, layer.params.nGroups or 1
    if params.isDeconvolution:
        raise layer.unsupported(
            "is a deconvolution, whose weights' order Apple does not state", "Save an ML Program"
        )
    shape = [params.outputChannels, params.inputChannels // groups, *_volume(params, "kernel")]
    weight, bias = layer.builder.constant(layer.weights(params.weights, shape)), layer.bias(shape[0])
    keys = {"strides": _volume(params, "stride"), "dilations": _volume(params, "dilation"), "groups": groups}
    return layer.mil("conv", layer.x, weight, bias, **keys, **_volume_padding(params))


@converts_layer("pooling")
def pooling(layer: NetworkLayer) -> ir.Value:
    params, kind = layer.params, layer.enum("type")
    if params.globalPooling:
        return layer.mil(_REDUCTIONS[kind], layer.x, [-2, -1], True)
    keys = _padding(params) | {"exclude_padding_from_average": params.avgPoolExcludePadding}
    kernel, strides = list(params.kernelSize) or [3, 3], list(params.stride)
    return layer.with_rank(layer.x, 4, lambda x: layer.mil(_POOLS[kind], x, kernel, strides, **keys))


@converts_layer("pooling3d")
def pooling3d(layer: NetworkLayer) -> ir.Value:
    params = layer.params
    keys = _volume_padding(params) | {"exclude_padding_from_average": params.countExcludePadding}
    return layer.mil(
        _POOLS[layer.enum("type")], layer.x, _volume(params, "kernel"), _volume(params, "stride"), **keys
    )


@converts_layer("globalPooling3d")
def global_pooling3d(layer: NetworkLayer) -> ir.Value:
    return layer.mil(_REDUCTIONS[layer.enum("type")], layer.x, [-3, -2, -1], True)


@converts_layer("innerProduct")
def inner_product(layer: NetworkLayer) -> ir.Value:
    """From rank 4 on it takes the last three axes as one, and gives [..., outputs, 1, 1]."""
    builder, params, lengths = layer.builder, layer.params, layer.dims(layer.x)
    outputs, inputs = params.outputChannels, params.inputChannels
    weight = builder.constant(_dense_weights(layer, [outputs, inputs]))
    if len(lengths) < 4:
        return layer.mil("linear", layer.x, weight, layer.bias(outputs))
    rows = reshaped(layer, layer.x, [product(lengths[:-3]), inputs])
    return reshape(
        builder, layer.mil("linear", rows, weight, layer.bias(outputs)), [*lengths[:-3], outputs, 1, 1]
    )


@converts_layer("batchedMatmul")
def batched_matmul(layer: NetworkLayer) -> ir.Value:
    params, inputs = layer.params, layer.inputs
    if inputs[1:]:
        return layer.mil("matmul", *inputs, params.transposeA, params.transposeB)
    shape = [params.weightMatrixSecondDimension, params.weightMatrixFirstDimension]
    return layer.mil(
        "linear", layer.x, layer.builder.constant(_dense_weights(layer, shape)), layer.bias(shape[0])
    )


@converts_layer("embeddingND")
def embedding(layer: NetworkLayer) -> ir.Value:
    params = layer.params
    table = layer.weights(params.weights, [params.embeddingSize, params.vocabSize]).T
    rows = layer.op("Gather", table, layer.op("Squeeze", layer.integers(0), [-1]))
    return rows if (bias := layer.bias(params.embeddingSize)) is None else layer.op("Add", rows, bias)


@converts_layer("dot")
def dot(layer: NetworkLayer) -> ir.Value:
    x, y = layer.inputs
    if layer.params.cosineSimilarity:
        x, y = (layer.op("Div", each, layer.op("ReduceL2", each, [-3])) for each in (x, y))
    return layer.op("ReduceSum", layer.op("Mul", x, y), [-3])


@converts_layer("batchnorm")
def batchnorm(layer: NetworkLayer) -> ir.Value:
    params, epsilon = layer.params, layer.params.epsilon or 1e-5
    affine = [layer.weights(each, [params.channels]) for each in (params.gamma, params.beta)]
    if not params.computeMeanVar:
        moments = [layer.weights(each, [params.channels]) for each in (params.mean, params.variance)]
        return layer.with_rank(layer.x, 4, lambda x: layer.mil("batch_norm", x, *moments, *affine, epsilon))
    if not params.instanceNormalization:
        raise layer.unsupported("takes the statistics of the whole batch, which Core ML does not implement")
    return layer.with_rank(layer.x, 4, lambda x: layer.mil("instance_norm", x, *affine, epsilon))


@converts_layer("mvn")
def mean_variance(layer: NetworkLayer) -> ir.Value:
    params, axes = layer.params, [-3, -2, -1] if layer.params.acrossChannels else [-2, -1]
    if params.normalizeVariance:
        return layer.mil("layer_norm", layer.x, axes, epsilon=params.epsilon or 1e-6)
    return layer.op("Sub", layer.x, layer.op("ReduceMean", layer.x, axes))


@converts_layer("layerNormalization")
def layer_normalization(layer: NetworkLayer) -> ir.Value:
    params, shape = layer.params, list(layer.params.normalizedShape)
    affine = (layer.weights(each, shape) for each in (params.gamma, params.beta))
    return layer.mil("layer_norm", layer.x, range(-len(shape), 0), *affine, params.eps)


@converts_layer("l2normalize")
def l2_normalize(layer: NetworkLayer) -> ir.Value:
    return layer.mil("l2_norm", layer.x, layer.params.epsilon or 1e-6)


@converts_layer("lrn")
def local_response(layer: NetworkLayer) -> ir.Value:
    params = layer.params
    numbers = params.localSize, params.alpha, params.beta, params.k or 1
    return layer.with_rank(layer.x, 4, lambda x: layer.mil("local_response_norm", x, *numbers))


def border_amounts(stated: Message) -> list[int]:
    """Top, bottom, left and right."""
    return [n for edge in stated.borderAmounts for n in (edge.startEdgeSize, edge.endEdgeSize)] or [0] * 4


def _dense_weights(layer: NetworkLayer, shape: list[int]) -> np.ndarray:
    if layer.params.int8DynamicQuantize:
        layer.builder.notes.append("Layers that quantize their input while they run compute in float32 here.")
    return layer.weights(layer.params.weights, shape)


def _padding(params: Message) -> dict[str, Any]:
    kind, stated = chosen(params)
    if kind == "same":
        return {
            "pad_type": "same_lower" if enum_name(stated, "asymmetryMode") == "TOP_LEFT_HEAVY" else "same"
        }
    if kind == "includeLastPixel":
        return {"pad_type": "custom", "pad": np.repeat(stated.paddingAmounts, 2).tolist(), "ceil_mode": True}
    amounts = border_amounts(params.valid.paddingAmounts)
    return {"pad_type": "custom" if any(amounts) else "valid", "pad": amounts}


def _volume(params: Message, stem: str) -> list[int]:
    return [getattr(params, stem + axis) for axis in _VOLUME_AXES]


def _volume_padding(params: Message) -> dict[str, Any]:
    sides = ("Front", "Back", "Top", "Bottom", "Left", "Right")
    amounts = [getattr(params, f"customPadding{side}") for side in sides]
    return {"pad_type": enum_name(params, "paddingType").lower(), "pad": amounts}
