"""Non-maximum suppression, and the SSD post-processing op built on it."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tflite.node import Refusal, TfliteNode, converts, converts_custom
from halfpixel._graph.nn import suppression
from halfpixel._graph.nn.dims import reshape
from halfpixel._graph.nn.padding import filled_to, pad
from halfpixel._graph.nn.quantized import dequantize_now
from halfpixel._graph.values import constant_of, shape_of


@dataclass(frozen=True)
class _Settings:
    max_detections: int
    max_classes_per_detection: int
    num_classes: int
    nms_score_threshold: float
    nms_iou_threshold: float
    y_scale: float
    x_scale: float
    h_scale: float
    w_scale: float
    detections_per_class: int = 100
    use_regular_nms: bool = False


@converts_custom("TFLite_Detection_PostProcess")
def detection_postprocess(node: TfliteNode) -> None:
    """Offsets, scores and anchors to boxes, classes, scores and their count. Spare rows are zero."""
    builder, settings = node.builder, _settings(node)
    (batch, anchors, width), (_, rows, columns) = node.shape(0, 3), node.shape(1, 3)
    background = (columns or 0) - settings.num_classes
    counts = {anchors, rows, node.shape(2, 2)[0]} - {None}
    node.require(
        batch in (1, None) and (width or 4) >= 4 and len(counts) <= 1, "its inputs' shapes do not match"
    )
    node.require(background in (0, 1), "num_classes does not match its scores")
    boxes = _decode_boxes(node, settings)
    scores = node.op("Slice", node.op("Squeeze", node.real(1), [0]), [background], [columns or 0], [1])
    suppress = _suppress_each_class if settings.use_regular_nms else _suppress_best_class
    chosen, classes, chosen_scores, count = suppress(node, settings, boxes, scores)

    # Each result is [max_detections, classes reported for a box] until it is flattened and padded.
    limit, reported = settings.max_detections, (shape_of(classes) or (0, 0))[1] or 0
    found = node.op("Unsqueeze", node.op("Less", node.op("Range", 0, limit, 1), count), [1])
    chosen = node.op("Expand", node.op("Unsqueeze", chosen, [1]), [limit, reported])
    results = [
        node.op("Where", node.op("Unsqueeze", found, [2]), node.op("Gather", boxes, chosen), 0),
        node.op("Where", found, builder.cast(classes, np.float32), 0),
        node.op("Where", found, chosen_scores, 0),
    ]
    spare = settings.max_classes_per_detection - reported
    for position, result in enumerate(results):
        tail = [4] if position == 0 else []
        amounts = [(0, limit * spare), (0, 0)] if settings.use_regular_nms else [(0, 0), (0, spare)]
        result = pad(builder, result, [*amounts, *[(0, 0) for _ in tail]])
        node.put(reshape(builder, result, [1, limit * settings.max_classes_per_detection, *tail]), position)
    node.put(builder.cast(node.op("Unsqueeze", count, [0]), np.float32), 3)


def _settings(node: TfliteNode) -> _Settings:
    readers = {int: "AsInt", float: "AsFloat", bool: "AsBool"}
    stated = {}
    with node.custom_options() as root:
        options = root.AsMap
        for name, kind in _Settings.__annotations__.items():
            with contextlib.suppress(KeyError), np.errstate(over="ignore"):
                value = getattr(options[name], readers[kind])
                stated[name] = kind(np.float32(value) if kind is float else value)
        settings = _Settings(**stated)
    counts = [settings.max_detections, settings.max_classes_per_detection, settings.num_classes]
    counts += [settings.detections_per_class] if settings.use_regular_nms else []
    node.require(all(0 < count < 2**31 for count in counts), "a count among its options is out of range")
    node.require(0 < settings.nms_iou_threshold <= 1, "nms_iou_threshold lies outside (0, 1]")
    return settings


def _decode_boxes(node: TfliteNode, settings: _Settings) -> ir.Value:
    """[anchors, 4] corners, from offsets and anchors that both hold (y, x, height, width)."""
    op = node.op

    def halves(value: ir.Value) -> list[ir.Value]:
        array = constant_of(value)
        if array is not None:
            return [node.builder.constant(array[:, start : start + 2]) for start in (0, 2)]
        return [op("Slice", value, [start], [start + 2], [1]) for start in (0, 2)]

    def unscaled(value: ir.Value, rows: float, columns: float) -> ir.Value:
        # onnxruntime divides by a scalar several times faster than by a pair.
        return op("Div", value, rows if rows == columns else [rows, columns])

    shift, growth = halves(op("Squeeze", node.real(0), [0]))
    anchor_centre, anchor_size = halves(dequantize_now(node.builder, node.quantized(2)))
    shift = unscaled(shift, settings.y_scale, settings.x_scale)
    growth = unscaled(growth, settings.h_scale, settings.w_scale)
    centre = op("Add", op("Mul", shift, anchor_size), anchor_centre)
    half = op("Mul", op("Mul", op("Exp", growth), 0.5), anchor_size)
    return op("Concat", op("Sub", centre, half), op("Add", centre, half), axis=1)


def _suppress_best_class(
    node: TfliteNode, settings: _Settings, boxes: ir.Value, scores: ir.Value
) -> list[ir.Value]:
    """Fast NMS: boxes compete on their best score, and each winner reports its best classes."""
    best = node.op("Unsqueeze", node.op("ReduceMax", scores, [1], keepdims=0), [0])
    _, chosen = _suppress(node, settings, boxes, best, settings.max_detections)
    count = node.builder.dimension(chosen, 0)
    chosen = filled_to(node.builder, chosen, settings.max_detections)
    reported = min(settings.max_classes_per_detection, settings.num_classes)
    top_scores, classes = node.builder.ops("TopK", 2, node.op("Gather", scores, chosen), [reported])
    return [chosen, classes, top_scores, count]


def _suppress_each_class(
    node: TfliteNode, settings: _Settings, boxes: ir.Value, scores: ir.Value
) -> list[ir.Value]:
    """Regular NMS: boxes compete within each class, and the best winners of all classes are kept."""
    builder, op, limit = node.builder, node.op, settings.max_detections
    most = min(settings.detections_per_class, limit)
    classes, chosen = _suppress(node, settings, boxes, builder.transpose(scores, [1, 0]), most)
    count = op("Min", builder.dimension(chosen, 0), limit)
    flat = op("Add", op("Mul", chosen, settings.num_classes), classes)
    winners = op("Gather", op("Reshape", scores, [-1]), flat)
    top_scores, order = builder.ops("TopK", 2, op("Pad", winners, [0, limit], -math.inf), [limit])
    classes, chosen = (op("Gather", op("Pad", value, [0, limit]), order) for value in (classes, chosen))
    return [chosen, op("Unsqueeze", classes, [1]), op("Unsqueeze", top_scores, [1]), count]


@converts("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def non_max_suppression(node: TfliteNode) -> None:
    """The chosen indices padded with zeros, in V5 their scores, and their count."""
    builder, with_scores = node.builder, node.operator.kind.endswith("V5")
    (limit,), overlap = node.lengths(2, 1), node.scalar(3)
    node.require(node.shape(0, 2)[1] in (4, None) and node.shape(1, 1), "its boxes do not have four corners")
    if not 0 < overlap <= 1:
        raise Refusal("has an IoU threshold outside (0, 1]", "Export it with a threshold in that range")
    sigma = node.single(node.real(5)) if with_scores else builder.constant(0, np.float32)
    # LiteRT suppresses at the threshold, and ONNX only above it.
    bounds = builder.constant(_just_below(overlap), np.float32), node.single(node.real(4))
    found = suppression.of_one_class(
        builder, node.real(0), node.real(1), limit, *bounds, sigma, soft_drops=True
    )
    for position, result in enumerate(found[: 1 + with_scores]):
        node.put_real(filled_to(builder, result, limit), position=position)
    node.put_real(builder.dimension(found[0], 0), position=1 + with_scores)


def _suppress(
    node: TfliteNode, settings: _Settings, boxes: ir.Value, scores: ir.Value, limit: int
) -> list[ir.Value]:
    bounds = settings.nms_iou_threshold, _just_below(settings.nms_score_threshold)
    return suppression.hard(
        node.builder, boxes, scores, limit, *(node.builder.constant(x, np.float32) for x in bounds)
    )


def _just_below(threshold: float) -> float:
    """Turns ONNX's > into >=. It is never subnormal, since a runtime may flush those to zero."""
    with np.errstate(over="ignore"):
        below = np.nextafter(np.float32(threshold), np.float32(-np.inf))
    return float(below) if threshold else -float(np.finfo(np.float32).tiny)
