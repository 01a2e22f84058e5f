"""The crop ops."""

import onnx_ir as ir

from halfpixel.dialects.tensorflow_crops import CROP_AND_RESIZE, GLIMPSE_OPS, crop_and_resize_op, glimpse_op
from halfpixel.frontends.tensorflow.registry import TfNode, takes_over
from halfpixel.graph.crops import emit_box_crop, emit_windows


@takes_over(CROP_AND_RESIZE)
def _crop_and_resize(node: TfNode) -> ir.Value:
    op = crop_and_resize_op(node.name, node.op_type, node.attributes)
    return emit_box_crop(node.builder, node.name, op, *node.inputs)


@takes_over(*GLIMPSE_OPS)
def _glimpse(node: TfNode) -> ir.Value:
    image, size, offsets = node.inputs
    op = glimpse_op(node.name, node.op_type, node.attributes)
    return emit_windows(node.builder, node.name, op, image, offsets, size)
