"""Colour ops that tf2onnx lacks or gets wrong."""

import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.values import dtype_of


@takes_over("AdjustSaturation")
def _adjust_saturation(node: TfNode) -> ir.Value:
    """With hue and value kept, each channel's distance from the largest scales as the saturation does."""
    op, (image, factor) = node.builder.op, node.inputs
    value = op("ReduceMax", image, [-1])
    spread = op("Sub", value, op("ReduceMin", image, [-1]))
    wanted = op("Mul", spread, node.builder.cast(factor, dtype_of(image)))
    # The saturation stays between 0 and 1, and is 0 where no channel is positive.
    allowed = op("Max", op("Min", wanted, value), 0.0)
    gain = op("Where", op("Greater", spread, 0.0), op("Div", allowed, spread), 0.0)
    return op("Sub", value, op("Mul", op("Sub", value, image), gain))


@takes_over("AdjustHue")
def _adjust_hue(node: TfNode) -> ir.Value:
    """tf2onnx cannot turn back by more than a full circle."""
    op, (image, delta) = node.builder.op, node.inputs
    high, low = op("ReduceMax", image, [-1]), op("ReduceMin", image, [-1])
    spread = op("Sub", high, low)
    hue = op("Add", _hue(node, high, spread), node.builder.cast(delta, dtype_of(image)))
    return op("Add", low, op("Mul", spread, _pure_color(node, op("Sub", hue, op("Floor", hue)))))


@takes_over("RGBToHSV")
def _to_hsv(node: TfNode) -> ir.Value:
    op, (image,) = node.builder.op, node.inputs
    value = op("ReduceMax", image, [-1])
    spread = op("Sub", value, op("ReduceMin", image, [-1]))
    saturation = op("Where", op("Greater", value, 0.0), op("Div", spread, value), 0.0)
    return op("Concat", _hue(node, value, spread), saturation, value, axis=-1)


@takes_over("HSVToRGB")
def _from_hsv(node: TfNode) -> ir.Value:
    op = node.builder.op
    hue, saturation, value = _channels(node)
    tinted = op("Add", op("Sub", 1.0, saturation), op("Mul", saturation, _pure_color(node, hue)))
    return op("Mul", tinted, value)


def _hue(node: TfNode, value: ir.Value, spread: ir.Value) -> ir.Value:
    op = node.builder.op
    red, green, blue = _channels(node)
    sixth = op("Mul", op("Reciprocal", spread), 1 / 6)
    near_red, near_green, near_blue = (
        op("Add", op("Mul", sixth, op("Sub", ahead, behind)), third / 3)
        for third, (ahead, behind) in enumerate([(green, blue), (blue, red), (red, green)])
    )
    hue = op("Where", op("Equal", green, value), near_green, near_blue)
    hue = op("Where", op("Greater", spread, 0.0), op("Where", op("Equal", red, value), near_red, hue), 0.0)
    return op("Where", op("Less", hue, 0.0), op("Add", hue, 1.0), hue)


def _pure_color(node: TfNode, hue: ir.Value) -> ir.Value:
    op = node.builder.op
    distances = op("Abs", op("Sub", op("Mul", hue, 6.0), [3.0, 2.0, 4.0]))
    return op("Clip", op("Add", op("Mul", distances, [1.0, -1.0, -1.0]), [-1.0, 2.0, 2.0]), 0.0, 1.0)


def _channels(node: TfNode) -> list[ir.Value]:
    return node.builder.ops("Split", 3, node.inputs[0], [1, 1, 1], axis=-1)
