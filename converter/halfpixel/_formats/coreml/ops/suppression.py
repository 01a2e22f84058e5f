"""Non-maximum suppression, as an op and as a pipeline's stage. A box is centre x, centre y, width, height."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import MilNode, converts
from halfpixel._graph.nn import suppression
from halfpixel._graph.nn.dims import Dim, declare_shape
from halfpixel._graph.nn.movement import stack
from halfpixel._graph.nn.padding import filled_to
from halfpixel._graph.nn.slicing import slice_axes

_MOST_IMAGES = 256


@converts("non_maximum_suppression")
def non_maximum_suppression(
    node: MilNode,
    boxes: ir.Value,
    scores: ir.Value,
    iou_threshold: ir.Value,
    max_boxes: int,
    score_threshold: ir.Value | None = None,
    per_class_suppression: bool = False,
) -> list[ir.Value]:
    """For each image: boxes, scores, indices and their count. iOS 17 has no floor, and its boxes last."""
    builder, batch = node.builder, node.shape(boxes)[0]
    if batch is None or batch > _MOST_IMAGES:
        raise node.unsupported("takes a batch that is dynamic or huge", "Give --shape")
    node.require(max_boxes > 0, "its max_boxes is not positive")
    order = [0, 2, 1] if score_threshold is None else [0, 1, 2]
    floor = score_threshold or builder.constant(np.finfo(np.float32).min)
    rows = []
    for image in range(batch):
        own = [node.op("Gather", builder.transpose(each, order), image) for each in (boxes, scores)]
        # By Apple's tests, the best box stays even if it is under the floor.
        lowered = node.op("Min", floor, node.op("ReduceMax", own[1], keepdims=0))
        kept = winners(node, own[0], own[1], iou_threshold, lowered, per_class_suppression, max_boxes)
        count = builder.dimension(kept, 0)
        found = [filled_to(builder, node.op("Gather", each, kept), max_boxes) for each in own]
        rows.append([*found, filled_to(builder, kept, max_boxes, -1), count])
    results = [stack(builder, column, 0) for column in zip(*rows, strict=True)]
    return [*(builder.transpose(each, order) for each in results[:2]), *results[2:]]


def winners(
    node: MilNode,
    boxes: ir.Value,
    scores: ir.Value,
    overlap: ir.Value,
    floor: ir.Value,
    per_class: bool,
    most: int | None,
) -> ir.Value:
    """The rows to keep, best first. A row has the score of its best class, and that is its class."""
    op, builder = node.op, node.builder
    node.require(node.rank(scores) == 2 and node.shape(boxes)[1:] in ((4,), (None,)), "it needs N x 4 boxes")
    centers, sizes = builder.ops("Split", 2, boxes, [2, 2], axis=1)
    reach = op("Mul", sizes, 0.5)
    corners = op("Concat", op("Sub", centers, reach), op("Add", centers, reach), axis=1)
    best = op("ReduceMax", scores, [1], keepdims=0)
    # ONNX would drop a score that equals the floor.
    entered = op("Unsqueeze", op("GreaterOrEqual", best, floor), [0])
    if per_class:
        classes = op("Unsqueeze", op("Range", 0, builder.dimension(scores, 1), 1), [1])
        entered = op("And", entered, op("Equal", classes, op("ArgMax", scores, axis=1, keepdims=0)))
    never = builder.constant(-np.inf, np.float32)
    limit: Dim = node.dims(boxes)[0] if most is None else most
    _, kept = suppression.hard(builder, corners, op("Where", entered, best, never), limit, overlap, never)
    if per_class:
        kept = op("Gather", kept, builder.ops("TopK", 2, op("Gather", best, kept), op("Shape", kept))[1])
        kept = slice_axes(builder, kept, {0: slice(most)})
    return declare_shape(kept, [None])
