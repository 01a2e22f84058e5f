"""What an ONNX model says of its inputs, for a pipeline that is put in front of it."""

from collections.abc import Iterator

import onnx_ir as ir

from halfpixel._formats.source import InputTraits
from halfpixel._graph.input_channels import channel_axis
from halfpixel._graph.values import constant_of

_MOVES = ("Identity", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Pad")


def input_traits(graph: ir.Graph) -> Iterator[InputTraits]:
    for value in (each for each in graph.inputs if not each.is_initializer()):
        named = (axis for axis, dim in enumerate(value.shape or ()) if "channel" in str(dim).lower())
        axis = channel_axis(graph, value) or next(named, None)
        yield InputTraits(
            _quantization(value), None if axis is None else axis != len(value.shape or "NCHW") - 1
        )


def _quantization(value: ir.Value) -> tuple[float, int] | None:
    """The scale and zero point with which the model reads an input."""
    for node, index in value.uses():
        if index == 0 and node.op_type in ("DequantizeLinear", "QLinearConv"):
            scale, zero_point = map(constant_of, (*node.inputs, None)[1:3])
            if scale is not None and scale.size == 1:
                return scale.item(), 0 if zero_point is None else zero_point.item()
        elif index == 0 and node.op_type in _MOVES and (found := _quantization(node.outputs[0])):
            return found
    return None
