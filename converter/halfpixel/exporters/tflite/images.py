"""Writes TensorFlow's resizes, crops and decodes as TFLite builtins or as our ops."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from halfpixel.dialects import tflite
from halfpixel.dialects.tensorflow_crops import crop_and_resize_op, glimpse_op
from halfpixel.dialects.tensorflow_decoding import decode_op
from halfpixel.exporters.tflite.builtin_resize import find_builtin
from halfpixel.exporters.tflite.node import Node
from halfpixel.exporters.tflite.tracing import TfliteTracer
from halfpixel.frontends.tensorflow.image_ops import resize_op
from halfpixel.frontends.tflite.own_options import CODE_PREFIX, OwnOptions, ShapeRule
from halfpixel.graph.decoding import decode_call
from halfpixel.graph.encoded import SHAPE_OP
from halfpixel.graph.kernel_calls import resize_call
from halfpixel.limits import MAX_SIDE, MAX_STORED_TABLE_SIDE
from halfpixel.report import OpReport
from halfpixel.sampling.arrays import Array, known
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.specs import ResizeSpec

_IMAGE = (None,) * 4
_BATCH, _CHANNELS = (0, 0), (0, 3)


def write_resize(node: Node) -> OpReport:
    graph, tracer = node.graph, TfliteTracer(node.graph)
    op = resize_op(node.name, node.op_type, node.attributes, [graph.value(x) for x in node.inputs])
    dtype, lengths, size = graph.dtype(node.inputs[0]), node.shape(0, _IMAGE)[1:3], node.size(1)
    # So that a small model cannot make us build huge tables.
    is_huge = any((side or 0) > MAX_STORED_TABLE_SIDE for side in (*lengths, *(size or ())))
    is_placed = all(graph.value(pair) is not None for pair in node.inputs[2:])
    known_axes = [
        Axis.of(length, size[index]) if length and size and is_placed and not is_huge else None
        for index, length in enumerate(lengths)
    ]
    builtin = find_builtin(op.spec, known_axes, dtype, node.exact)
    if not isinstance(builtin, str):
        return _write_builtin(node, op, builtin)

    image = node.pixels() if op.spec.to_float32 else node.inputs[0]
    rows, columns = _axes(node, tracer, image, is_huge)
    call = resize_call(op.spec, rows, columns, dtype)
    tables = [tracer.tensor(table) for table in call.tables]
    # The tables of the rows come first, then as many of the columns.
    output_shape = [_BATCH, (1, 0), (1 + len(tables) // 2, 0), _CHANNELS]
    # Tables made for one length would silently sample a resized input in the wrong places.
    input_shape: ShapeRule = [_BATCH, lengths[0] or (0, 1), lengths[1] or (0, 2), _CHANNELS]
    return node.emit(op, call.op_type, [image, *tables], call.attributes, output_shape, input_shape, builtin)


def write_box_crop(node: Node) -> OpReport:
    op = crop_and_resize_op(node.name, node.op_type, node.attributes)
    node.shape(0, _IMAGE)
    size = node.size(3)
    return node.emit(
        op,
        "CropAndResizeNearest" if op.spec.nearest else "CropAndResizeBilinear",
        [node.pixels(), *node.inputs[1:]],
        {"extrapolation_value": op.spec.extrapolation_value},
        None if size is None else [(2, 0), *size, _CHANNELS],
    )


def write_glimpse(node: Node) -> OpReport:
    op, tracer = glimpse_op(node.name, node.op_type, node.attributes), TfliteTracer(node.graph)
    image, size_tensor, offsets = node.inputs
    node.shape(0, _IMAGE)
    node.shape(2, (None, 2))
    size = node.size(1, least=0)
    lengths = tracer.array(node.graph.sides(image)).take(known([1, 2], np.int32))
    corners = tracer.tensor(op.spec.corners(tracer.array(offsets), lengths, tracer.array(size_tensor)))
    operands = [image, corners, size_tensor]
    return node.emit(op, "CropWindows", operands, {}, None if size is None else [_BATCH, *size, _CHANNELS])


def write_decode(node: Node) -> OpReport:
    op = decode_op(node.name, node.op_type, node.attributes)
    op_type, attributes = decode_call(op.spec)
    return node.emit(op, op_type, node.inputs, attributes)


def write_jpeg_shape(node: Node) -> None:
    graph = node.graph
    is_wide = graph.dtype(node.output) != np.int32
    shape = graph.new_tensor(np.int32, (3,)) if is_wide else node.output
    graph.custom(CODE_PREFIX + SHAPE_OP, node.inputs, shape, OwnOptions({}, [3]).pack())
    if is_wide:
        graph.builtin("CAST", [shape], node.output)


def _write_builtin(node: Node, op: ImageOp[ResizeSpec], builtin: ImageOp[ResizeSpec]) -> OpReport:
    graph, (image, size, *_) = node.graph, node.inputs
    if graph.dtype(image) != graph.dtype(node.output):
        image = graph.builtin("CAST", [image], graph.new_tensor(graph.dtype(node.output), graph.shape(image)))
    is_bilinear = builtin.op_type == tflite.BILINEAR
    options = (schema.ResizeBilinearOptionsT if is_bilinear else schema.ResizeNearestNeighborOptionsT)(
        alignCorners=builtin.settings["align_corners"],
        halfPixelCenters=builtin.settings["half_pixel_centers"],
    )
    tracer = TfliteTracer(graph)
    graph.builtin(builtin.op_type, [image, tracer.tensor(_checked_size(tracer, size))], node.output, options)
    return node.report(op, builtin.op_type, builtin.settings)


def _checked_size(tracer: TfliteTracer, tensor: int) -> Array:
    size = tracer.array(tensor)
    return tracer.require((size > 0) & (size <= MAX_SIDE), size)


def _axes(node: Node, tracer: TfliteTracer, image: int, is_huge: bool) -> list[Axis]:
    size = _checked_size(tracer, node.inputs[1])
    if is_huge:
        size = Array(tracer.tensor(size), size.dtype, tracer)
    placement = []
    for position, lowest in zip(range(2, len(node.inputs)), (0, -np.inf), strict=False):
        node.shape(position, (2,))
        pair = tracer.array(node.inputs[position])
        placement.append(tracer.require((pair > lowest) & (pair < np.inf), pair))
    sides = tracer.array(node.graph.sides(image))
    return [
        Axis(
            known(length, np.int32) if length else sides.take(known(index + 1, np.int32)),
            *(pair.take(known(index, np.int32)) for pair in (size, *placement)),
        )
        for index, length in enumerate(node.shape(0, _IMAGE)[1:3])
    ]
