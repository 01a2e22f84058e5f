"""Elementwise arithmetic."""

import math

import onnx_ir as ir

from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._graph.nn.arithmetic import floor_div, floor_mod
from halfpixel._graph.nn.dtypes import widened
from halfpixel._graph.values import constant_of, dtype_of

_EXTREMES = {"MAXIMUM": "Max", "MINIMUM": "Min"}


@converts("ABS", "CEIL", "COS", "EXP", "FLOOR", "LOG", "NEG", "ROUND", "SIGN", "SIN", "SQRT")
def unary(node: TfliteNode) -> None:
    node.put_real(node.op(node.operator.kind.title(), node.real(0)))


@converts("ADD", "SUB", "MUL", "DIV", "POW")
def binary(node: TfliteNode) -> None:
    kind, left, right = node.operator.kind, node.real(0), node.real(1)
    dividend = constant_of(left) if kind == "DIV" and dtype_of(left).kind == "f" else None
    # onnxruntime would fuse Div(1, s) with a following Mul, which flips ties in a table of taps.
    inverts = dividend is not None and dividend.tolist() == 1
    node.put_real(
        node.op("Reciprocal", right) if inverts else node.op(kind.title(), left, right), node.fused_bounds()
    )


@converts(*_EXTREMES)
def extreme(node: TfliteNode) -> None:
    """LiteRT compares the raw values, whatever their scales."""
    operands = [widened(node.builder, node.raw(position)) for position in (0, 1)]
    node.put_widened(node.op(_EXTREMES[node.operator.kind], *operands))


@converts("ADD_N")
def add_n(node: TfliteNode) -> None:
    total, *terms = (node.real(position) for position in node.positions)
    for term in terms:
        total = node.op("Add", total, term)
    node.put_real(total)


@converts("RSQRT")
def rsqrt(node: TfliteNode) -> None:
    node.put_real(node.op("Reciprocal", node.op("Sqrt", node.real(0))))


@converts("SQUARE")
def square(node: TfliteNode) -> None:
    value = node.real(0)
    node.put_real(node.op("Mul", value, value))


@converts("SQUARED_DIFFERENCE")
def squared_difference(node: TfliteNode) -> None:
    difference = node.op("Sub", node.real(0), node.real(1))
    node.put_real(node.op("Mul", difference, difference))


@converts("FLOOR_DIV", "FLOOR_MOD")
def floored(node: TfliteNode) -> None:
    divide = floor_div if node.operator.kind == "FLOOR_DIV" else floor_mod
    node.put_real(divide(node.builder, node.real(0), node.real(1)))


@converts("ATAN2")
def atan2(node: TfliteNode) -> None:
    op, y, x = node.op, node.real(0), node.real(1)

    def is_negative(value: ir.Value) -> ir.Value:
        """True for -0.0 too."""
        return op("Less", op("Add", value, op("Reciprocal", value)), 0)

    angle = op("Where", op("Equal", y, 0), 0, op("Atan", op("Abs", op("Div", y, x))))
    angle = op("Where", is_negative(x), op("Sub", math.pi, angle), angle)
    node.put_real(op("Where", is_negative(y), op("Neg", angle), angle))
