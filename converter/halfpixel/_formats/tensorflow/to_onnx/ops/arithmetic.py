"""Arithmetic that tf2onnx lacks, or rounds toward zero where TensorFlow rounds down."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.preparing import ONLY_SIGN
from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.nn.arithmetic import floor_div, floor_mod
from halfpixel._graph.nn.dtypes import widened_op
from halfpixel._graph.values import dtype_of
from halfpixel.errors import UnsupportedError


@takes_over("FloorDiv", "FloorMod")
def _floored(node: TfNode) -> ir.Value:
    return (floor_div if node.op_type == "FloorDiv" else floor_mod)(node.builder, *node.inputs)


@takes_over("Erfc")
def _erfc(node: TfNode) -> ir.Value:
    """Keras's GELU is built on this."""
    builder, (x,) = node.builder, node.inputs
    return widened_op(builder, "Sub", builder.constant(1, dtype_of(x)), widened_op(builder, "Erf", x))


@takes_over("Bitcast")
def _sign_bit(node: TfNode) -> ir.Value:
    """Keras's argmax and argmin look for -0 in this way. ONNX cannot give a float's other bits."""
    if not node.attributes.get(ONLY_SIGN):
        raise UnsupportedError.at(node.name, "Bitcast has no ONNX form", "Use other ops there")
    op, (x,) = node.builder.op, node.inputs
    negative = op("Or", op("Less", x, 0.0), op("Less", op("Reciprocal", x), 0.0))
    return op("Neg", node.builder.cast(negative, np.int32))
