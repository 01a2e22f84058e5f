"""Comparisons, logic and selection."""

import numpy as np

from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._graph.nn.dtypes import widened_op
from halfpixel._graph.nn.indexing import nonzero_indices

_COMPARISONS = {
    "EQUAL": "Equal",
    "GREATER": "Greater",
    "GREATER_EQUAL": "GreaterOrEqual",
    "LESS": "Less",
    "LESS_EQUAL": "LessOrEqual",
    "LOGICAL_AND": "And",
    "LOGICAL_OR": "Or",
}


@converts(*_COMPARISONS)
def compare(node: TfliteNode) -> None:
    node.put(node.op(_COMPARISONS[node.operator.kind], node.real(0), node.real(1)))


@converts("NOT_EQUAL")
def not_equal(node: TfliteNode) -> None:
    node.put(node.op("Not", node.op("Equal", node.real(0), node.real(1))))


@converts("BITWISE_XOR")
def bitwise_xor(node: TfliteNode) -> None:
    node.put(node.op("BitwiseXor", node.typed(0), node.typed(1)))


@converts("LOGICAL_NOT")
def logical_not(node: TfliteNode) -> None:
    node.put(node.op("Not", node.typed(0)))


@converts("SELECT", "SELECT_V2")
def select(node: TfliteNode) -> None:
    condition = node.typed(0)
    if node.operator.kind == "SELECT" and node.rank(0) == 1 and node.rank(1) > 1:
        # The older op matches a vector with the first axis, not the last.
        condition = node.op("Unsqueeze", condition, list(range(1, node.rank(1))))
    node.put_widened(widened_op(node.builder, "Where", condition, node.raw(1), node.raw(2)))


@converts("WHERE")
def where(node: TfliteNode) -> None:
    node.require(node.rank(0), "its input is a scalar")
    node.put(nonzero_indices(node.builder, node.builder.cast(node.typed(0), np.bool_)))
