"""The resize ops."""

import numpy as np
import onnx_ir as ir

from halfpixel.frontends.tensorflow.image_ops import RESIZE_OPS, resize_op
from halfpixel.frontends.tensorflow.registry import TfNode, takes_over
from halfpixel.graph.images import emit_resize


@takes_over(*RESIZE_OPS)
def _resize(node: TfNode) -> ir.Value:
    op = resize_op(node.name, node.op_type, node.attributes, node.constants)
    image, size, *placement = node.inputs
    if not placement:
        return emit_resize(node.builder, node.name, op, image, size)
    builder, (scales, offsets) = node.builder, placement
    usable = builder.op("And", builder.op("Greater", scales, 0.0), builder.op("Less", scales, np.inf))
    scales = builder.require(usable, scales, "scales must be positive")
    finite = builder.op("Less", builder.op("Abs", offsets), np.inf)
    offsets = builder.require(finite, offsets, "translations must be finite")
    return emit_resize(builder, node.name, op, image, size, scales=scales, offsets=offsets)
