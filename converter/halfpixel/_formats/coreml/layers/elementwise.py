"""Activations, arithmetic and comparisons."""

from functools import reduce

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.layer import NetworkLayer, converts_layer
from halfpixel._formats.coreml.node import Ints
from halfpixel._formats.coreml.schema import Message, chosen

_ACTIVATIONS = {
    "linear": "linear_activation",
    "ReLU": "relu",
    "leakyReLU": "leaky_relu",
    "thresholdedReLU": "thresholded_relu",
    "PReLU": "prelu",
    "scaledTanh": "scaled_tanh",
    "sigmoidHard": "sigmoid_hard",
    "ELU": "elu",
    "parametricSoftplus": "softplus_parametric",
} | {name: name for name in ("tanh", "sigmoid", "softsign", "softplus")}
_SAME_NAMED = "acos asin atan atanh ceil cos cosh erf exp2 floor round sign sin sinh tan tanh"
_BINARY = {
    f"{name}Broadcastable": op_type
    for name, op_type in (
        *((name, name) for name in ("add", "mod", "pow")),
        ("subtract", "sub"),
        ("multiply", "mul"),
        ("divide", "real_div"),
        ("floorDiv", "floor_div"),
        ("min", "minimum"),
        ("max", "maximum"),
    )
} | {"min": "minimum", "max": "maximum", "add": "add", "multiply": "mul", "average": "add"}
_BINARY |= {"equal": "equal", "notEqual": "not_equal", "lessThan": "less", "lessEqual": "less_equal"}
_BINARY |= {"greaterThan": "greater", "greaterEqual": "greater_equal"}
_LOGICAL = {f"logical{name}": f"logical_{name.lower()}" for name in ("And", "Or", "Xor", "Not")}


@converts_layer("activation")
def activation(layer: NetworkLayer) -> ir.Value:
    kind, params = chosen(layer.params)
    layer.require(kind, "it names no activation")
    numbers = [getattr(params, key) for key in ("alpha", "beta") if hasattr(params, key)]
    if kind in ("PReLU", "parametricSoftplus"):
        weights = list(map(layer.by_channel, numbers))
        return layer.with_rank(layer.x, 4, lambda x: layer.mil(_ACTIVATIONS[kind], x, *weights))
    is_copy = kind == "linear" and numbers == [1, 0]
    return layer.operands[0] if is_copy else layer.mil(_ACTIVATIONS[kind], layer.x, *numbers)


@converts_layer("unary")
def unary(layer: NetworkLayer) -> ir.Value:
    params, kind = layer.params, layer.enum("type").lower()
    x = layer.mil("linear_activation", layer.x, params.scale or 1, params.shift)
    if kind == "power":
        return layer.mil("pow", x, layer.number(params.alpha))
    epsilon = params.epsilon or 1e-6
    numbers = {"threshold": [params.alpha], "rsqrt": [epsilon], "inverse": [epsilon], "log": [0]}
    return layer.mil(kind, x, *numbers.get(kind, []))


@converts_layer(*_SAME_NAMED.split())
def same_named(layer: NetworkLayer) -> ir.Value:
    return layer.mil(layer.op_type, layer.x)


@converts_layer("asinh", "acosh")
def area_function(layer: NetworkLayer) -> ir.Value:
    return layer.op(layer.op_type.title(), layer.x)


@converts_layer("copy")
def copy(layer: NetworkLayer) -> ir.Value:
    return layer.operands[0]


@converts_layer("clip")
def clip(layer: NetworkLayer) -> ir.Value:
    return layer.mil("clip", layer.x, layer.params.minVal, layer.params.maxVal)


@converts_layer("clampedReLU")
def clamped_relu(layer: NetworkLayer) -> ir.Value:
    return layer.mil("clamped_relu", layer.x, layer.params.alpha, layer.params.beta)


@converts_layer("gelu")
def gelu(layer: NetworkLayer) -> ir.Value:
    return layer.mil("gelu", layer.x, layer.enum("mode"))


@converts_layer("softmax", "softmaxND")
def softmax(layer: NetworkLayer) -> ir.Value:
    return layer.mil("softmax", layer.x, getattr(layer.params, "axis", -3))


@converts_layer(*_BINARY)
def binary(layer: NetworkLayer) -> ir.Value:
    """A lone input goes with `alpha`."""
    terms = layer.inputs
    if len(terms) == 1 and hasattr(layer.params, "alpha"):
        terms.append(layer.number(layer.params.alpha))
    result = reduce(lambda x, y: layer.mil(_BINARY[layer.op_type], x, y), terms)
    return layer.op("Div", result, len(terms)) if layer.op_type == "average" else result


@converts_layer(*_LOGICAL)
def logical(layer: NetworkLayer) -> ir.Value:
    return layer.mil(_LOGICAL[layer.op_type], *(layer.builder.cast(x, np.bool_) for x in layer.operands))


@converts_layer("whereBroadcastable")
def where(layer: NetworkLayer) -> ir.Value:
    return layer.mil("select", layer.operands[0], *layer.inputs[1:])


@converts_layer("scale")
def scale(layer: NetworkLayer) -> ir.Value:
    params = layer.params
    scaled = layer.op("Mul", layer.x, _planes(layer, params.scale, params.shapeScale))
    return (
        layer.op("Add", scaled, _planes(layer, params.bias, params.shapeBias)) if params.hasBias else scaled
    )


@converts_layer("bias")
def bias(layer: NetworkLayer) -> ir.Value:
    return layer.op("Add", layer.x, _planes(layer, layer.params.bias, layer.params.shape))


def _planes(layer: NetworkLayer, stored: Message, shape: Ints) -> np.ndarray:
    """[C, H, W], of which a lone length is the channels'."""
    weights = layer.weights(stored, list(shape))
    return weights.reshape(-1, 1, 1) if len(shape) == 1 else weights
