"""Non-maximum suppression, and boxes drawn into an image."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import control, suppression
from halfpixel._graph.nn.dims import declare_shape, entries
from halfpixel._graph.nn.padding import filled_to
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._sampling.arrays import arange

_LOWEST = np.finfo(np.float32).min
# TensorFlow's own colours for boxes, as RGBA in halves.
_HALVES = "2202 0022 2002 0202 1012 1102 1002 0012 0222 2022"
_COLORS = np.array([list(map(int, color)) for color in _HALVES.split()], np.float32) / 2


@takes_over("NonMaxSuppression", *(f"NonMaxSuppressionV{version}" for version in range(2, 6)))
def _suppression(node: TfNode) -> list[ir.Value]:
    """Each version adds an input. tf2onnx ignores the last one, the sigma of soft suppression."""
    builder, (limit,) = node.builder, entries(node.builder, node.inputs[2], 1)
    boxes, scores, *given = (builder.cast(x, np.float32) for x in (*node.inputs[:2], *node.inputs[3:]))
    defaults = [
        builder.constant(x, np.float32) for x in (node.attributes.get("iou_threshold", 0), _LOWEST, 0)
    ]
    overlap, floor, sigma = (*given, *defaults[len(given) :])
    boxes, scores = declare_shape(boxes, [None, 4]), declare_shape(scores, [None])
    found = suppression.of_one_class(builder, boxes, scores, limit, overlap, floor, sigma, soft_drops=False)
    count = builder.cast(builder.dimension(found[0], 0), np.int32)
    if node.attributes.get("pad_to_max_output_size"):
        found = [filled_to(builder, each, limit) for each in found]
    indices, best = builder.cast(found[0], np.int32), builder.cast(found[1], dtype_of(node.inputs[1]))
    return [indices, best, count] if node.op_type.endswith("5") else [indices, count]


@takes_over("NonMaxSuppressionWithOverlaps")
def _suppression_by_overlaps(node: TfNode) -> ir.Value:
    overlaps, scores, limit, overlap, floor = node.inputs

    def dropped(inner: Builder, winner: ir.Value, current: ir.Value) -> ir.Value:
        is_near = inner.op("Greater", inner.op("Gather", overlaps, winner, axis=1), overlap)
        return inner.op("Where", is_near, -np.inf, current)

    (most,), scores = entries(node.builder, limit, 1), declare_shape(scores, [None])
    return node.builder.cast(suppression.greedy(node.builder, scores, most, floor, dropped)[0], np.int32)


@takes_over("CombinedNonMaxSuppression")
def _combined_suppression(node: TfNode) -> list[ir.Value]:
    """tf2onnx ranks its padding above a score that is not positive."""
    op, builder, (boxes, scores, _, _, overlap, floor) = node.op, node.builder, node.inputs
    per_class, total = (op("Reshape", node.int64(position), [1]) for position in (2, 3))
    scores = builder.transpose(scores, [0, 2, 1])
    class_count = builder.dimension(scores, 1)
    if node.attributes["pad_per_class"]:
        total = op("Min", total, op("Mul", per_class, class_count))
    # Each row of `found` is an image, a class and a box.
    if (shape_of(boxes) or ())[2:3] == (1,):
        boxes = op("Squeeze", boxes, [2])
        found = op("NonMaxSuppression", boxes, scores, per_class, overlap, floor)
        corners = op("GatherND", boxes, op("Gather", found, [0, 2], axis=1))
    else:
        # Each class has boxes of its own, and so counts as an image.
        boxes = op(
            "Expand", builder.transpose(boxes, [0, 2, 1, 3]), op("Concat", op("Shape", scores), [4], axis=0)
        )
        apart = op("Unsqueeze", op("Flatten", scores, axis=2), [1])
        sizes = op("Concat", op("Shape", apart, end=1), op("Shape", boxes, start=2), axis=0)
        winners = op(
            "NonMaxSuppression", op("Reshape", boxes, sizes, allowzero=1), apart, per_class, overlap, floor
        )
        pair, _, box = builder.ops("Split", 3, winners, [1, 1, 1], axis=1)
        found = op("Concat", op("Div", pair, class_count), op("Mod", pair, class_count), box, axis=1)
        corners = op("GatherND", boxes, found)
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
    if node.attributes["clip_boxes"]:
        corners = op("Clip", corners, 0, 1)
    classes = builder.cast(op("Gather", found, 1, axis=1), np.float32)
    return [
        op("Gather", op("Pad", corners, [0, 0, 1, 0]), places),
        op("Where", is_valid, best, 0),
        op("Gather", op("Pad", classes, [0, 1]), places),
        op("ReduceSum", builder.cast(is_valid, np.int32), [1], keepdims=0),
    ]


@takes_over("DrawBoundingBoxes", "DrawBoundingBoxesV2")
def _draw(node: TfNode) -> ir.Value:
    """One pixel wide, in the colours by turns. A side outside the image is left out."""
    op, builder, (images, boxes, *given) = node.op, node.builder, node.inputs
    depth = op("Shape", images, start=3)
    colors = op("Where", op("Equal", depth, 1), np.float32(1), _COLORS)
    if given:
        colors = control.branch(
            builder, op("Equal", op("Size", given[0]), 0), lambda _: [colors], lambda _: given
        )[0]
    palette = builder.cast(op("Slice", colors, [0], depth, [1]), dtype_of(images))

    def turn(inner: Builder, number: ir.Value, carried: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        tracer = OnnxTracer(inner)
        box, lines = tracer.array(inner.op("Gather", boxes, number, axis=1)), []
        for axis in (0, 1):
            length = tracer.array(inner.dimension(images, 1 + axis))
            first, last = (
                (box.component(axis + end) * (length - 1).astype(np.float32)).astype(np.int64).column()
                for end in (0, 2)
            )
            pixels = arange(length)
            masks = (pixels >= first) & (pixels <= last), pixels.equals(first) | pixels.equals(last)
            lines.append([tracer.array(inner.op("Unsqueeze", tracer.value(x), [2 - axis, 3])) for x in masks])
        (in_rows, on_rows), (in_columns, on_columns) = lines
        outline = tracer.value(in_rows & in_columns & (on_rows | on_columns))
        color = inner.op("Gather", palette, inner.op("Mod", number, inner.dimension(palette, 0)))
        return None, [inner.op("Where", outline, color, carried[0])]

    return control.loop(builder, builder.dimension(boxes, 1), [images], turn)[0]
