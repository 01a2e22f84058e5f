"""Elementwise arithmetic, comparisons, casts and quantization."""

from typing import Literal

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import MilNode, converts
from halfpixel._formats.coreml.ops.activations import hard_swish
from halfpixel._formats.coreml.tensors import computed_dtype
from halfpixel._graph.nn import arithmetic
from halfpixel._graph.nn.dtypes import widened_op
from halfpixel._graph.values import constant_of, dtype_of

_SAME_NAMED = "abs acos asin atan atanh ceil cos cosh erf exp floor relu round sigmoid sign sin sinh softplus"
UNARY = {name: name.title() for name in f"{_SAME_NAMED} softsign sqrt tan tanh".split()} | {
    "logical_not": "Not"
}
BINARY = {"add": "Add", "sub": "Sub", "maximum": "Max", "minimum": "Min"}
BINARY |= {"equal": "Equal", "less": "Less", "greater": "Greater"}
BINARY |= {"less_equal": "LessOrEqual", "greater_equal": "GreaterOrEqual"}
BINARY |= {"logical_and": "And", "logical_or": "Or", "logical_xor": "Xor"}
_CastType = Literal["fp16", "fp32", "fp64", "int8", "uint8", "int16", "uint16", "int32", "int64", "bool"]


@converts(*UNARY)
def unary(node: MilNode, x: ir.Value) -> ir.Value:
    is_whole = node.op_type in ("ceil", "floor", "round") and dtype_of(x).kind != "f"
    return x if is_whole else node.op(UNARY[node.op_type], x)


@converts(*BINARY)
def binary(node: MilNode, x: ir.Value, y: ir.Value) -> ir.Value:
    return node.op(BINARY[node.op_type], x, y)


@converts("identity")
def identity(node: MilNode, x: ir.Value) -> ir.Value:
    return x


@converts("classify")
def classify(node: MilNode, probabilities: ir.Value, classes: np.ndarray) -> list[ir.Value]:
    """The scores stand for both the label and the dictionary."""
    return [probabilities] * 2


@converts("mul")
def mul(node: MilNode, x: ir.Value, y: ir.Value) -> ir.Value:
    return hard_swish(node, x, y) or node.op("Mul", x, y)


@converts("real_div")
def real_div(node: MilNode, x: ir.Value, y: ir.Value) -> ir.Value:
    return arithmetic.divide(node.builder, *(node.builder.cast(each, np.float32) for each in (x, y)))


@converts("floor_div")
def floor_div(node: MilNode, x: ir.Value, y: ir.Value) -> ir.Value:
    return arithmetic.floor_div(node.builder, x, _divisor(node, y))


@converts("mod")
def mod(node: MilNode, x: ir.Value, y: ir.Value) -> ir.Value:
    return arithmetic.floor_mod(node.builder, x, _divisor(node, y))


@converts("pow")
def power(node: MilNode, x: ir.Value, y: ir.Value) -> ir.Value:
    return node.op("Pow", x, y)


@converts("not_equal")
def not_equal(node: MilNode, x: ir.Value, y: ir.Value) -> ir.Value:
    return node.op("Not", node.op("Equal", x, y))


@converts("select")
def select(node: MilNode, cond: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    return widened_op(node.builder, "Where", node.builder.cast(cond, np.bool_), a, b)


@converts("square")
def square(node: MilNode, x: ir.Value) -> ir.Value:
    return node.op("Mul", x, x)


@converts("exp2")
def exp2(node: MilNode, x: ir.Value) -> ir.Value:
    return node.op("Pow", np.array(2, dtype_of(x)), x)


@converts("inverse")
def inverse(node: MilNode, x: ir.Value, epsilon: float = 1e-4) -> ir.Value:
    return node.op("Reciprocal", _nudged(node, x, epsilon))


@converts("rsqrt")
def rsqrt(node: MilNode, x: ir.Value, epsilon: float = 1e-12) -> ir.Value:
    return node.op("Reciprocal", node.op("Sqrt", _nudged(node, x, epsilon)))


@converts("log")
def log(node: MilNode, x: ir.Value, epsilon: float = 1e-45) -> ir.Value:
    return node.op("Log", _nudged(node, x, epsilon))


@converts("cast")
def cast(node: MilNode, x: ir.Value, dtype: _CastType) -> ir.Value:
    return node.builder.cast(x, computed_dtype(np.dtype(dtype.replace("fp", "float").replace("64", "32"))))


@converts("quantize")
def quantize(
    node: MilNode,
    input: ir.Value,
    scale: np.ndarray,
    output_dtype: Literal["int8", "uint8"],
    zero_point: np.ndarray | None = None,
    axis: int = 0,
) -> ir.Value:
    """Not as QuantizeLinear: between those, onnxruntime would quantize float weights on its own."""
    steps = node.op("Round", node.op("Div", input, _along(node, input, axis, scale)))
    shifted = steps if zero_point is None else node.op("Add", steps, _along(node, input, axis, zero_point))
    return node.builder.saturating_cast(shifted, output_dtype)


@converts("dequantize")
def dequantize(
    node: MilNode, input: ir.Value, scale: np.ndarray, zero_point: np.ndarray | None = None, axis: int = 0
) -> ir.Value:
    steps = node.builder.cast(input, np.float32)
    shifted = steps if zero_point is None else node.op("Sub", steps, _along(node, input, axis, zero_point))
    return node.op("Mul", shifted, _along(node, input, axis, scale))


def _along(node: MilNode, x: ir.Value, axis: int, numbers: np.ndarray) -> np.ndarray:
    shape = [-1, *[1] * (node.rank(x) - 1 - node.axis(x, axis))] if numbers.ndim else []
    return numbers.astype(np.float32).reshape(shape)


def _nudged(node: MilNode, x: ir.Value, epsilon: float) -> ir.Value:
    return node.op("Add", x, epsilon) if epsilon else x


def _divisor(node: MilNode, y: ir.Value) -> ir.Value:
    known = constant_of(y)
    node.require(known is None or known.dtype.kind == "f" or known.all(), "it divides an integer by zero")
    return y
