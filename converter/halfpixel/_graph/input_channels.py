"""States the channel count of an input that leaves it dynamic, where a convolution takes only one."""

import onnx_ir as ir

from halfpixel._graph.layout.rules import ELEMENTWISE, RANK
from halfpixel._graph.layout.transposes import perm_of
from halfpixel._graph.values import shape_of

_CONVOLUTIONS = ("Conv", "ConvInteger", "QLinearConv")


def declare_input_channels(graph: ir.Graph) -> None:
    """So that `run` and `verify` feed a gray network gray images, and others get a clear error."""
    for node in graph:
        image, weights = node.inputs[:2] if node.op_type == "Conv" and not node.domain else (None, None)
        filters = None if weights is None else shape_of(weights)
        if image is None or filters is None or len(filters) != RANK or filters[1] is None:
            continue
        source, axis = _channel_source(image)
        shape = shape_of(source)
        if source.is_graph_input() and source.shape is not None and shape and shape[axis] is None:
            dims = list(source.shape)
            dims[axis] = filters[1] * (node.attributes.get_int("group") or 1)
            source.shape = ir.Shape(dims)


def channel_axis(graph: ir.Graph, image: ir.Value) -> int | None:
    """Which axis of an input the first convolution that it reaches takes for its channels."""
    convolved = (node.inputs[0] for node in graph if node.op_type in _CONVOLUTIONS and node.inputs)
    sources = (_channel_source(value) for value in convolved if value is not None)
    return next((axis for source, axis in sources if source is image), None)


def _channel_source(image: ir.Value) -> tuple[ir.Value, int]:
    """The earliest value, and its axis, from which a channels-first image has its channels unchanged."""
    axis = 1
    while (node := image.producer()) is not None and node.inputs and node.inputs[0] is not None:
        if perm := perm_of(node):
            axis = perm[axis]
        elif node.domain or node.op_type not in ELEMENTWISE:
            break
        image = node.inputs[0]
    return image, axis
