"""Non-maximum suppression over classes."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over


@takes_over("CombinedNonMaxSuppression", when=lambda node: (node.input_shapes[0] or ())[2:3] == (1,))
def _combined_suppression(node: TfNode) -> list[ir.Value]:
    """For boxes that all classes share. tf2onnx ranks its padding above a score that is not positive."""
    op, builder, (boxes, scores, _, _, overlap, floor) = node.op, node.builder, node.inputs
    per_class, total = (op("Reshape", node.int64(position), [1]) for position in (2, 3))
    boxes, scores = op("Squeeze", boxes, [2]), builder.transpose(scores, [0, 2, 1])
    if node.attributes["pad_per_class"]:
        total = op("Min", total, op("Mul", per_class, builder.dimension(scores, 1)))
    # Each row is an image, a class and a box.
    found = op("NonMaxSuppression", boxes, scores, per_class, overlap, floor)
    images = op("Unsqueeze", op("Range", 0, builder.dimension(scores, 0), 1), [1])
    ranked = op(
        "Where", op("Equal", images, op("Gather", found, 0, axis=1)), op("GatherND", scores, found), -np.inf
    )
    best, places = builder.ops(
        "TopK", 2, op("Pad", ranked, op("Concat", [0, 0, 0], total, axis=0), -np.inf), total
    )
    is_valid = op("Greater", best, -np.inf)
    # Padding is read from a row of zeros at the end.
    places = op("Where", is_valid, places, -1)
    corners = op("GatherND", boxes, op("Gather", found, [0, 2], axis=1))
    if node.attributes["clip_boxes"]:
        corners = op("Clip", corners, 0, 1)
    classes = builder.cast(op("Gather", found, 1, axis=1), np.float32)
    return [
        op("Gather", op("Pad", corners, [0, 0, 1, 0]), places),
        op("Where", is_valid, best, 0),
        op("Gather", op("Pad", classes, [0, 1]), places),
        op("ReduceSum", builder.cast(is_valid, np.int32), [1], keepdims=0),
    ]
