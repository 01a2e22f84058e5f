"""Convolutions and pools that tf2onnx pads in ways that onnxruntime refuses or gets wrong."""

from collections.abc import Mapping, Sequence

import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import layers
from halfpixel._graph.nn.quantized import OutputStage, QTensor
from halfpixel._graph.values import shape_of


def repadded(
    builder: Builder, op_type: str, inputs: Sequence[ir.Value | None], attributes: Mapping[str, ir.Attr]
) -> ir.Value | None:
    """The op's result, if its padding needs another form."""
    if "kernel_shape" not in attributes or "strides" not in attributes:
        return None
    kernel, strides = (attributes[name].as_ints() for name in ("kernel_shape", "strides"))
    image, *operands = (value for value in inputs if value is not None)
    if len(shape_of(image) or ()) != len(kernel) + 2:
        return None
    dilations = attributes["dilations"].as_ints() if "dilations" in attributes else None
    groups = attributes["group"].as_int() if "group" in attributes else 1
    window = layers.SlidingWindow(kernel, strides, "same", dilations)
    bias = operands[1] if len(operands) > 1 else None
    is_same = "auto_pad" in attributes and attributes["auto_pad"].as_string() == "SAME_UPPER"
    if not is_same or window.suits_auto_pad:
        return None
    if op_type == "Conv":
        return layers.convolution(
            builder, QTensor(image), QTensor(operands[0]), bias, window, OutputStage(), groups
        )
    return layers.max_pool(builder, image, window, OutputStage())
