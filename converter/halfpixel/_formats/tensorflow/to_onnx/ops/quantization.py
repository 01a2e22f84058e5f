"""Ops that round floats to a few levels, in TensorFlow's own order of operations, which settles the ties.

QuantizeLinear will not do: it has 256 levels, and rounds halves to even.
"""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.nn.dims import along_axis
from halfpixel._graph.values import dtype_of, shape_of


@takes_over("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
def _fake_quantize(node: TfNode) -> ir.Value:
    """The range is nudged so that zero is one of the levels."""
    op, builder, (data, *bounds) = node.op, node.builder, node.inputs
    low, high = bounds or (builder.constant(node.attributes[name], np.float32) for name in ("min", "max"))
    first, last = int(node.attributes["narrow_range"]), 2 ** node.attributes["num_bits"] - 1
    # A range from 0 to 0 gives zeros.
    is_unset = op("And", op("Equal", low, 0), op("Equal", high, 0))
    width = op("Where", is_unset, 1, op("Sub", high, low))
    step, inverse = op("Div", width, last - first), op("Div", last - first, width)
    zero = _round_half_up(node, op("Clip", op("Sub", first, op("Div", low, step)), first, last))
    low, high = (op("Mul", op("Sub", level, zero), step) for level in (first, last))
    shifted = op("Sub", _clamp(node, data, low, op("Where", is_unset, 0, high)), low)
    zero_level = op("Floor", op("Add", op("Mul", op("Neg", low), inverse), 0.5))
    # Of the three kernels, one divides.
    divides = node.op_type == "FakeQuantWithMinMaxVars"
    level = op("Div", shifted, step) if divides else op("Mul", shifted, inverse)
    return op("Mul", op("Floor", op("Add", op("Sub", level, zero_level), 0.5)), step)


@takes_over("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")
def _quantize_and_dequantize(node: TfNode) -> ir.Value:
    """The levels lie evenly about zero, as far apart as the wider side of the range needs."""
    op, data, settings = node.op, node.inputs[0], node.attributes
    (bits,) = [settings["num_bits"]] if "num_bits" in settings else node.integers(3, "its number of bits")
    last = 2 ** (bits - settings["signed_input"]) - 1
    first = -last - 1 + settings["narrow_range"] if settings["signed_input"] else 0
    low, high = _range(node)
    from_low, from_high = (
        op(
            "Where",
            op("Greater", op("Mul", bound, level), 0),
            op("Div", level, bound),
            np.finfo(dtype_of(data)).max,
        )
        for bound, level in ((low, first), (high, last))
    )
    low_decides = op("Less", from_low, from_high)
    scale = op("Where", low_decides, from_low, from_high)
    step = op("Where", low_decides, op("Div", low, first or 1), op("Div", high, last))
    if settings["range_given"]:
        low, high = (
            op("Where", low_decides, low, op("Mul", step, first)),
            op("Where", low_decides, op("Mul", step, last), high),
        )
        data = _clamp(node, data, low, high)
    scaled = op("Mul", data, scale)
    rounded = (
        op("Floor", op("Add", scaled, 0.5))
        if settings.get("round_mode") == "HALF_UP"
        else op("Round", scaled)
    )
    return op("Mul", rounded, step)


def _range(node: TfNode) -> list[ir.Value]:
    """The lowest and highest value, of the tensor or of each slice along the op's axis."""
    op, axis, is_given = node.op, node.attributes["axis"], node.attributes["range_given"]
    if axis == -1:
        return (
            [*node.inputs[1:3]]
            if is_given
            else [op(kind, node.inputs[0], keepdims=0) for kind in ("ReduceMin", "ReduceMax")]
        )
    if is_given:
        return [along_axis(node.builder, bound, node.inputs[0], axis) for bound in node.inputs[1:3]]
    others = [other for other in range(len(node.shape(0))) if other != axis]
    return [op(kind, node.inputs[0], others, noop_with_empty_axes=1) for kind in ("ReduceMin", "ReduceMax")]


def _clamp(node: TfNode, data: ir.Value, low: ir.Value, high: ir.Value) -> ir.Value:
    if shape_of(low) == shape_of(high) == ():
        return node.op("Clip", data, low, high)
    return node.op("Max", node.op("Min", data, high), low)


def _round_half_up(node: TfNode, value: ir.Value) -> ir.Value:
    """Adding a half first would round the sum."""
    whole = node.op("Floor", value)
    return node.op(
        "Add",
        whole,
        node.builder.cast(node.op("GreaterOrEqual", node.op("Sub", value, whole), 0.5), np.float32),
    )
