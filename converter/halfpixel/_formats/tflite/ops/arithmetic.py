"""Elementwise arithmetic."""

from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._graph.nn.arithmetic import atan2, divide, floor_div, floor_mod
from halfpixel._graph.nn.dtypes import widened

_EXTREMES = {"MAXIMUM": "Max", "MINIMUM": "Min"}


@converts("ABS", "CEIL", "COS", "EXP", "FLOOR", "LOG", "NEG", "ROUND", "SIGN", "SIN", "SQRT")
def unary(node: TfliteNode) -> None:
    node.put_real(node.op(node.operator.kind.title(), node.real(0)))


@converts("ADD", "SUB", "MUL", "DIV", "POW")
def binary(node: TfliteNode) -> None:
    kind, left, right = node.operator.kind, node.real(0), node.real(1)
    result = divide(node.builder, left, right) if kind == "DIV" else node.op(kind.title(), left, right)
    node.put_real(result, node.fused_bounds())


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
    apply = floor_div if node.operator.kind == "FLOOR_DIV" else floor_mod
    node.put_real(apply(node.builder, node.real(0), node.real(1)))


@converts("ATAN2")
def atan2_op(node: TfliteNode) -> None:
    node.put_real(atan2(node.builder, node.real(0), node.real(1)))
