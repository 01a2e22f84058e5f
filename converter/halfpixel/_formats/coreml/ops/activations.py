"""Activations."""

from typing import Literal

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import MilNode, converts
from halfpixel._graph.nn import arithmetic
from halfpixel._graph.values import constant_of, maker

GeluMode = Literal["EXACT", "TANH_APPROXIMATION", "SIGMOID_APPROXIMATION"]


@converts("relu6")
def relu6(node: MilNode, x: ir.Value) -> ir.Value:
    return clip(node, x, 0, 6)


@converts("clip")
def clip(node: MilNode, x: ir.Value, alpha: float, beta: float) -> ir.Value:
    return node.op("Clip", x, alpha, beta)


@converts("threshold")
def threshold(node: MilNode, x: ir.Value, alpha: float) -> ir.Value:
    return node.op("Clip", x, alpha)


@converts("linear_activation")
def linear_activation(node: MilNode, x: ir.Value, alpha: float, beta: float = 0) -> ir.Value:
    if (alpha, beta) == (-1, 0):
        return _negated(node, x)
    scaled = x if alpha == 1 else node.op("Mul", x, alpha)
    return node.op("Add", scaled, beta) if beta else scaled


@converts("leaky_relu", "elu")
def sloped(node: MilNode, x: ir.Value, alpha: float) -> ir.Value:
    return node.op("Elu" if node.op_type == "elu" else "LeakyRelu", x, alpha=alpha)


@converts("clamped_relu")
def clamped_relu(node: MilNode, x: ir.Value, alpha: float, beta: float) -> ir.Value:
    return node.op("Clip", node.op("LeakyRelu", x, alpha=alpha), None, beta)


@converts("thresholded_relu")
def thresholded_relu(node: MilNode, x: ir.Value, alpha: float) -> ir.Value:
    """Core ML keeps a value that equals alpha, and ONNX does not."""
    return node.op("ThresholdedRelu", x, alpha=float(np.nextafter(np.float32(alpha), np.float32(-np.inf))))


@converts("sigmoid_hard")
def sigmoid_hard(node: MilNode, x: ir.Value, alpha: float = 0.2, beta: float = 0.5) -> ir.Value:
    return node.op("HardSigmoid", x, alpha=alpha, beta=beta)


@converts("prelu")
def prelu(node: MilNode, x: ir.Value, alpha: np.ndarray) -> ir.Value:
    return node.op("PRelu", x, alpha.reshape(-1, *[1] * (node.rank(x) - 2)))


@converts("scaled_tanh")
def scaled_tanh(node: MilNode, x: ir.Value, alpha: float = 1, beta: float = 1) -> ir.Value:
    return node.op("Mul", node.op("Tanh", node.op("Mul", x, beta)), alpha)


@converts("softplus_parametric")
def softplus_parametric(node: MilNode, x: ir.Value, alpha: np.ndarray, beta: np.ndarray) -> ir.Value:
    alpha, beta = (each.reshape(-1, *[1] * (node.rank(x) - 2)) for each in (alpha, beta))
    return node.op("Mul", node.op("Softplus", node.op("Mul", x, beta)), alpha)


@converts("silu")
def silu(node: MilNode, x: ir.Value) -> ir.Value:
    return node.op("Mul", x, node.op("Sigmoid", x))


@converts("gelu")
def gelu(node: MilNode, x: ir.Value, mode: GeluMode = "EXACT") -> ir.Value:
    if mode == "SIGMOID_APPROXIMATION":
        return node.op("Mul", x, node.op("Sigmoid", node.op("Mul", x, 1.702)))
    return arithmetic.gelu(node.builder, x, mode == "TANH_APPROXIMATION")


@converts("softmax")
def softmax(node: MilNode, x: ir.Value, axis: int = -1) -> ir.Value:
    return node.op("Softmax", x, axis=node.axis(x, axis))


def hard_swish(node: MilNode, x: ir.Value, y: ir.Value) -> ir.Value | None:
    """x * y, where that is Apple's spelling of hard-swish: it first zeroes what the sigmoid would zero."""
    for cut, gate in ((x, y), (y, x)):
        zeroing, sigmoid = maker(cut, "ThresholdedRelu"), maker(gate, "HardSigmoid")
        if zeroing and sigmoid and sigmoid.inputs[0] in (cut, source := zeroing.inputs[0]):
            slope, middle = (sigmoid.attributes[key].as_float() for key in ("alpha", "beta"))
            # A sixth in float16 is 2.4e-4 too small.
            if slope > 0 and abs(zeroing.attributes["alpha"].as_float() * slope + middle) < 2e-4:
                return node.op("Mul", source, node.op("HardSigmoid", source, alpha=slope, beta=middle))
    return None


def _negated(node: MilNode, x: ir.Value) -> ir.Value:
    """A NeuralNetwork spells min(y, top) as -max(-y, -top). As one Clip, it fuses with a convolution."""
    floor = maker(x, "Clip")
    negation = maker(floor.inputs[0], "Neg") if floor and len(floor.inputs) == 2 else None
    if floor is None or negation is None or (bound := constant_of(floor.inputs[1])) is None:
        return node.op("Neg", x)
    source, bottom = negation.inputs[0], None
    if (before := maker(source, "Relu", "Clip")) and len(before.inputs) < 3:
        source, bottom = before.inputs[0], before.inputs[1] if before.op_type == "Clip" else 0
    return node.op("Clip", source, bottom, -bound)
