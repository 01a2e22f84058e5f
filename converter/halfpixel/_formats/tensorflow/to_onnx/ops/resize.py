"""The ops that resize, crop or decode an image."""

import onnx_ir as ir

from halfpixel._dialects.tensorflow.nodes import OPS, image_op
from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.image.onnx_emitter import emit_op


@takes_over(*OPS)
def _image_op(node: TfNode) -> ir.Value:
    op = image_op(node.name, node.op_type, node.attributes, node.constants)
    return emit_op(node.builder, node.name, op, *node.inputs)
