"""Arithmetic that tf2onnx lacks, or rounds toward zero where TensorFlow rounds down."""

import numpy as np
import onnx_ir as ir

from halfpixel.errors import UnsupportedError
from halfpixel.frontends.tensorflow.preparing import ONLY_SIGN
from halfpixel.frontends.tensorflow.registry import TfNode, takes_over
from halfpixel.frontends.tensorflow.standard_ops import standard_op
from halfpixel.graph.values import dtype_of


def _op(node: TfNode, op_type: str, *inputs: ir.Value) -> ir.Value:
    return standard_op(node.builder, op_type, inputs)[0]


@takes_over("FloorDiv")
def _floor_div(node: TfNode) -> ir.Value:
    dividend, divisor = node.inputs
    if dtype_of(dividend).kind not in "iu":
        return _op(node, "Floor", _op(node, "Div", dividend, divisor))
    quotient = _op(node, "Div", dividend, divisor)
    remainder = _op(node, "Sub", dividend, _op(node, "Mul", quotient, divisor))
    too_high = node.builder.cast(_signs_differ(node, remainder, divisor), dtype_of(dividend))
    return _op(node, "Sub", quotient, too_high)


@takes_over("FloorMod")
def _floor_mod(node: TfNode) -> ir.Value:
    dividend, divisor = node.inputs
    if dtype_of(dividend).kind in "iu":
        return _op(node, "Mod", dividend, divisor)
    (remainder,) = standard_op(node.builder, "Mod", node.inputs, {"fmod": ir.AttrInt64("fmod", 1)})
    wrapped = _op(node, "Add", remainder, divisor)
    return _op(node, "Where", _signs_differ(node, remainder, divisor), wrapped, remainder)


@takes_over("Erfc")
def _erfc(node: TfNode) -> ir.Value:
    """Keras's GELU is built on this."""
    (x,) = node.inputs
    return _op(node, "Sub", node.builder.constant(1, dtype_of(x)), _op(node, "Erf", x))


@takes_over("Bitcast")
def _sign_bit(node: TfNode) -> ir.Value:
    """Keras's argmax and argmin look for -0 in this way. ONNX cannot give a float's other bits."""
    if not node.attributes.get(ONLY_SIGN):
        raise UnsupportedError.at(node.name, "Bitcast has no ONNX form", "Use other ops there")
    op, (x,) = node.builder.op, node.inputs
    negative = op("Or", op("Less", x, 0.0), op("Less", op("Reciprocal", x), 0.0))
    return op("Neg", node.builder.cast(negative, np.int32))


def _signs_differ(node: TfNode, remainder: ir.Value, divisor: ir.Value) -> ir.Value:
    """False for a remainder of zero."""
    zero = node.builder.constant(0, dtype_of(divisor))
    below, above = (_op(node, comparison, remainder, zero) for comparison in ("Less", "Greater"))
    negative = _op(node, "Less", divisor, zero)
    return _op(
        node, "Or", _op(node, "And", above, negative), _op(node, "And", below, _op(node, "Not", negative))
    )
