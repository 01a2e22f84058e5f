"""Elementwise ops that tf2onnx lacks, or that it gets wrong for some signs, sizes or types."""

from functools import partial, reduce

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import ONLY_SIGN, SourceNode, TfNode, takes_over
from halfpixel._graph.nn.arithmetic import atan2, divide, floor_div, floor_mod, is_sign_set
from halfpixel._graph.nn.dtypes import comparable, widened
from halfpixel._graph.values import dtype_of
from halfpixel.errors import UnsupportedError

# Of the fraction.
_FLOAT_BITS = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}
_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _on_integers(node: SourceNode) -> bool:
    return "int" in node.type_name


@takes_over("FloorDiv", "FloorMod")
def _floored(node: TfNode) -> ir.Value:
    return (floor_div if node.op_type == "FloorDiv" else floor_mod)(node.builder, *node.inputs)


@takes_over("Div", "RealDiv", "TruncateDiv")
def _divide(node: TfNode) -> ir.Value:
    op, quotient = node.op, divide(node.builder, *node.inputs)
    if node.op_type != "TruncateDiv" or _on_integers(node):
        return quotient
    wide = widened(node.builder, quotient)
    whole = op("Where", op("Less", wide, 0), op("Ceil", wide), op("Floor", wide))
    return node.builder.cast(whole, dtype_of(quotient))


@takes_over("Less", "Greater", when=_on_integers)
def _compare(node: TfNode) -> ir.Value:
    """tf2onnx compares integers as floats. It also makes a loop's counter, or its limit, int64."""
    operands = node.inputs if len(set(map(dtype_of, node.inputs))) == 1 else map(node.int64, (0, 1))
    return node.op(node.op_type, *(comparable(node.builder, value) for value in operands))


@takes_over("AddN", when=_on_integers)
def _add_all(node: TfNode) -> ir.Value:
    return reduce(partial(node.op, "Add"), node.inputs)


@takes_over("Round", when=_on_integers)
def _round(node: TfNode) -> ir.Value:
    return node.inputs[0]


@takes_over("IsInf", "IsFinite", when=lambda node: node.type_name == "float16")
def _test_magnitude(node: TfNode) -> ir.Value:
    magnitude = node.op("Abs", widened(node.builder, node.inputs[0]))
    return node.op("Equal" if node.op_type == "IsInf" else "Less", magnitude, np.inf)


@takes_over("ClipByValue")
def _clip(node: TfNode) -> ir.Value:
    """Unlike ONNX's, the bounds may be tensors, and the lower one wins where they cross."""
    value, low, high = node.inputs
    return node.op("Max", node.op("Min", value, high), low)


@takes_over("Pow", when=_on_integers)
def _integer_power(node: TfNode) -> ir.Value:
    """By repeated squaring, since onnxruntime goes through doubles, which neither wrap nor hold 64 bits."""
    op, builder, dtype = node.op, node.builder, dtype_of(node.inputs[0])
    base, exponent, known = node.int64(0), node.int64(1), node.constants[1]
    exponent = builder.require(
        op("GreaterOrEqual", exponent, 0), exponent, "an integer's power must not be negative"
    )
    power = builder.constant(1, np.int64)
    for bit in range(int(np.iinfo(dtype).max if known is None else known.max(initial=1)).bit_length()):
        is_set = builder.cast(op("BitwiseAnd", exponent, 1 << bit), np.bool_)
        power, base = op("Mul", power, op("Where", is_set, base, 1)), op("Mul", base, base)
    return builder.cast(power, dtype)


@takes_over("LeftShift", "RightShift")
def _shift(node: TfNode) -> ir.Value:
    """TensorFlow keeps the distance within the type's width, and shifts the sign in from the left."""
    op, cast, (value, distance) = node.op, node.builder.cast, node.inputs
    dtype = dtype_of(value)
    distance = cast(op("Clip", distance, 0, 8 * dtype.itemsize - 1), np.uint64)
    if node.op_type == "LeftShift" or dtype.kind == "u":
        direction = node.op_type.removesuffix("Shift").upper()
        return cast(op("BitShift", cast(value, np.uint64), distance, direction=direction), dtype)
    sign = op("Neg", cast(op("Less", value, 0), dtype))
    shifted = op("BitShift", cast(op("BitwiseXor", value, sign), np.uint64), distance, direction="RIGHT")
    return op("BitwiseXor", cast(shifted, dtype), sign)


@takes_over("Atan2")
def _atan2(node: TfNode) -> ir.Value:
    return atan2(node.builder, *node.inputs)


@takes_over("Log", when=lambda node: node.type_name != "float32")
def _log(node: TfNode) -> ir.Value:
    """tf2onnx takes it in single precision, or not at all."""
    return node.op("Log", *node.inputs)


@takes_over("Sign", when=lambda node: node.type_name == "float16")
def _sign(node: TfNode) -> ir.Value:
    """onnxruntime gives 0 for a NaN of this type."""
    return node.builder.cast(node.op("Sign", widened(node.builder, node.inputs[0])), np.float16)


@takes_over("Softplus", when=lambda node: node.type_name != "float32")
def _softplus(node: TfNode) -> ir.Value:
    """In the other types, onnxruntime's overflows."""
    op, (x,) = node.op, node.inputs
    return op("Add", op("Relu", x), op("Log", op("Add", op("Exp", op("Neg", op("Abs", x))), 1)))


@takes_over("Selu", when=lambda node: node.type_name == "float64")
def _selu(node: TfNode) -> ir.Value:
    """ONNX's has constants of single precision."""
    op, (x,) = node.op, node.inputs
    below = op("Mul", op("Sub", op("Exp", x), 1), _SELU_ALPHA)
    return op("Mul", op("Where", op("Less", x, 0), below, x), _SELU_SCALE)


@takes_over("Erfc")
def _erfc(node: TfNode) -> ir.Value:
    """Keras's GELU is built on this."""
    return node.op("Sub", 1, node.op("Erf", *node.inputs))


@takes_over("Cast", when=lambda node: node.attributes.get("Truncate", False))
def _truncating_cast(node: TfNode) -> ir.Value:
    source, target = node.attributes["SrcT"], node.attributes["DstT"]
    if source in _FLOAT_BITS and _FLOAT_BITS.get(target, 64) < _FLOAT_BITS[source]:
        raise UnsupportedError.at(
            node.name, "ONNX's Cast rounds a float, and cannot cut it", "Use Truncate=False"
        )
    return node.builder.saturating_cast(node.inputs[0], target)


@takes_over("Bitcast")
def _sign_bit(node: TfNode) -> ir.Value:
    """Keras's argmax and argmin look for -0 in this way. ONNX cannot give a float's other bits."""
    if not node.attributes.get(ONLY_SIGN):
        raise UnsupportedError.at(node.name, "Bitcast has no ONNX form", "Use other ops there")
    return node.op("Neg", node.builder.cast(is_sign_set(node.builder, *node.inputs), np.int32))
