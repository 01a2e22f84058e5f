"""Elementwise layers, normalizations and reductions."""

from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.arm_tensors import LAYOUTS
from halfpixel._formats.armnn.node import ArmnnNode, converts
from halfpixel._graph.values import constant_of
from halfpixel._limits import MAX_RANK

# Each in the order of its numbers in a file.
_ACTIVATIONS = (
    *("Sigmoid", "Tanh", "Linear", "Relu", "Clip", "SoftReLu"),
    *("LeakyRelu", "Abs", "Sqrt", "Square", "Elu", "HardSwish"),
)
_UNARY = ("Abs", "Rsqrt", "Sqrt", "Exp", "Neg", "Not", "Log", "Sin", "Ceil")
_BINARY = ("Add", "Div", "Max", "Min", "Mul", "Sub", "SquaredDifference", "Pow")
_BINARY_LAYERS = {
    "Addition": "Add",
    "Division": "Div",
    "Maximum": "Max",
    "Minimum": "Min",
    "Multiplication": "Mul",
    "Subtraction": "Sub",
}


@converts("Activation")
def activation(node: ArmnnNode) -> None:
    op, x, function = node.op, node.real(), node.choice(0, _ACTIVATIONS)
    match function:
        case "Tanh":
            result = _scaled(node, op("Tanh", _scaled(node, x, node.number(2))), node.number(1))
        case "Linear":
            result = op("Add", _scaled(node, x, node.number(1)), node.number(2))
        case "Clip":
            top, bottom = node.descriptor.scalar(1, "f"), node.descriptor.scalar(2, "f")
            result = op("Clip", x, min(bottom, top), top)
        case "LeakyRelu" | "Elu":
            result = op(function, x, alpha=float(node.number(1)))
        case "SoftReLu":
            raise node.refuse("is a SoftReLu, which Arm NN reads as a Sigmoid", "Use another activation")
        case "Square":
            result = op("Mul", x, x)
        case _:
            result = op(function, x)
    node.put_real(result)


@converts("ElementwiseUnary", "Abs", "Floor", "Rsqrt")
def unary(node: ArmnnNode) -> None:
    function = node.choice(0, _UNARY) if node.layer.kind == "ElementwiseUnary" else node.layer.kind
    if function == "Not":
        node.put(node.op("Not", node.input().value))
    elif function == "Rsqrt":
        node.put_real(node.op("Reciprocal", node.op("Sqrt", node.real())))
    else:
        node.put_real(node.op(function, node.real()))


@converts("ElementwiseBinary", *_BINARY_LAYERS)
def binary(node: ArmnnNode) -> None:
    function = _BINARY_LAYERS.get(node.layer.kind) or node.choice(0, _BINARY)
    left, right = node.input(0), node.input(1)
    if left.info.data_type == "Signed32" and function in ("Add", "Max", "Min", "Mul", "Sub"):
        node.put(node.op(function, left.value, right.value))
    elif function == "SquaredDifference":
        difference = node.op("Sub", node.real(left), node.real(right))
        node.put_real(node.op("Mul", difference, difference))
    else:
        node.put_real(node.op(function, node.real(left), node.real(right)))


@converts("Prelu")
def prelu(node: ArmnnNode) -> None:
    x, slope = node.real(), node.real(node.input(1))
    node.put_real(node.op("Where", node.op("Less", x, 0), node.op("Mul", x, slope), x))


@converts("Quantize", "Dequantize")
def requantize(node: ArmnnNode) -> None:
    node.put_real(node.real())


@converts("Softmax", "LogSoftmax")
def softmax(node: ArmnnNode) -> None:
    if node.layer.kind == "Softmax" and node.output.data_type == "QAsymmU8":
        # Arm NN's optimiser does the same.
        node.outputs[0] = replace(node.output, scales=np.array([1 / 256], np.float32), offset=0)
    beta = node.number(0, default=int(node.layer.kind == "LogSoftmax"))
    axis = node.axis(node.descriptor.scalar(1, "i", -1), len(node.input().shape))
    node.put_real(node.op(node.layer.kind, _scaled(node, node.real(), beta), axis=axis))


@converts("BatchNormalization")
def batch_normalization(node: ArmnnNode) -> None:
    axis = node.choice(1, LAYOUTS).index("C")
    channels = node.input(rank=4).shape[axis]
    arrays = [np.asarray(constant_of(node.real(node.constant(slot)))) for slot in range(2, 6)]
    node.require(all(array.size == channels for array in arrays), "it needs one value for each channel")
    mean, variance, beta, gamma = (array.reshape(-1, *[1] * (3 - axis)) for array in arrays)
    with np.errstate(all="ignore"):
        factor = gamma / np.sqrt(variance + np.float32(node.number(0)))
        shift = beta - factor * mean
    node.put_real(node.op("Add", node.op("Mul", node.real(), factor), shift))


@converts("Mean")
def mean(node: ArmnnNode) -> None:
    rank = len(node.input().shape)
    axes = sorted({node.axis(axis, rank) for axis in node.descriptor.numbers(0, "I", MAX_RANK)})
    keeps = int(node.descriptor.scalar(1, "?"))
    node.put_real(node.op("ReduceMean", node.real(), axes or None, keepdims=keeps))


@converts("ArgMinMax")
def arg_min_max(node: ArmnnNode) -> None:
    tensor = node.input()
    axis = node.axis(node.descriptor.scalar(1, "i"), len(tensor.shape))
    node.require(node.output.data_type in ("Signed32", "Signed64"), "its output is not an integer")
    values = tensor.value if tensor.info.data_type == "Signed32" else node.real()
    indices = node.op(node.choice(0, ("ArgMin", "ArgMax")), values, axis=axis, keepdims=0)
    node.put(node.builder.cast(indices, node.output.dtype))


def _scaled(node: ArmnnNode, value: ir.Value, factor: float) -> ir.Value:
    return value if factor == 1 else node.op("Mul", value, factor)
