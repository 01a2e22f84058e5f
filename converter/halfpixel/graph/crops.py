"""Turns a source's crop into a standard Resize or one of our ops, and reports which and why."""

import numpy as np
import onnx_ir as ir

from halfpixel.dialects.onnx import ResizeAttributes
from halfpixel.errors import InvalidModelError
from halfpixel.graph.builder import Builder
from halfpixel.graph.equivalence import find_resize
from halfpixel.graph.functions import DOMAIN
from halfpixel.graph.images import before_cast
from halfpixel.graph.kernel_calls import INTERPOLATED_INPUTS
from halfpixel.graph.reporting import report_op
from halfpixel.graph.sizes import trace_entries
from halfpixel.graph.standard_resize import write_resize
from halfpixel.graph.tracing import OnnxTracer
from halfpixel.graph.values import Shape, constant_of, dtype_of, shape_of
from halfpixel.limits import MAX_SIDE, MAX_STORED_TABLE_SIDE, check_limit, check_tensor_size
from halfpixel.sampling.crops import BoxCropSpec, WindowSpec
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.ops import ImageOp


def emit_box_crop(
    builder: Builder,
    name: str,
    op: ImageOp[BoxCropSpec],
    image: ir.Value,
    boxes: ir.Value,
    indices: ir.Value,
    size: ir.Value,
) -> ir.Value:
    """`boxes` is float32 [K, 4], `indices` int32 [K] and `size` int32 (height, width). Gives float32."""
    with builder.converting(name):
        batch, *lengths, channels = _image_shape(name, image)
        sides = _sides(name, size, least=1)
        counts = [shape[0] for shape in map(shape_of, (indices, boxes)) if shape and shape[0] is not None]
        shape = (counts[0] if counts else None, *sides, channels)
        check_tensor_size(name, shape, np.dtype(np.float32).itemsize)
        verdict = _verdict(builder, op.spec, constant_of(boxes), constant_of(indices), batch, lengths, sides)
        if not isinstance(verdict, str):
            chosen = image if batch == 1 else builder.op("Gather", image, indices)
            target = [builder.constant(side or 0) for side in sides]
            result = write_resize(builder, builder.cast(chosen, np.float32), target, verdict, False)
            emitted, attributes = "Resize", verdict.stated()
        else:
            op_type = "CropAndResizeNearest" if op.spec.nearest else "CropAndResizeBilinear"
            emitted, attributes = f"{DOMAIN}.{op_type}", {"extrapolation_value": op.spec.extrapolation_value}
            is_read = dtype_of(image).name in INTERPOLATED_INPUTS
            pixels = before_cast(builder, image) if is_read else builder.cast(image, np.float32)
            operands = [pixels, boxes, indices, size]
            (result,) = builder.declared_op(op_type, operands, attributes, [(np.float32, shape)], DOMAIN)
    reason = verdict if isinstance(verdict, str) else None
    result.shape = ir.Shape(shape)
    report_op(builder, name, op, image, result, emitted, attributes, reason, placement=constant_of(boxes))
    return result


def emit_windows(
    builder: Builder, name: str, op: ImageOp[WindowSpec], image: ir.Value, offsets: ir.Value, size: ir.Value
) -> ir.Value:
    """`offsets` is float32 [N, 2] and `size` int32 (height, width). Keeps the image's type."""
    with builder.converting(name):
        batch, _, _, channels = _image_shape(name, image)
        shape = (batch, *_sides(name, size, least=0), channels)
        check_tensor_size(name, shape, dtype_of(image).itemsize)
        is_pair = builder.op("Equal", builder.dimension(offsets, -1), 2)
        size = builder.require(is_pair, size, "each offset must be a pair (y, x)")
        lengths = builder.cast(builder.op("Shape", image, start=1, end=3), np.int32)
        tracer = OnnxTracer(builder)
        corners = tracer.value(op.spec.corners(*(tracer.array(value) for value in (offsets, lengths, size))))
        results = [(dtype_of(image), shape)]
        (result,) = builder.declared_op("CropWindows", [image, corners, size], {}, results, DOMAIN)
    report_op(builder, name, op, image, result, f"{DOMAIN}.CropWindows", {}, placement=constant_of(offsets))
    return result


def _verdict(
    builder: Builder,
    spec: BoxCropSpec,
    boxes: np.ndarray | None,
    indices: np.ndarray | None,
    batch: int | None,
    lengths: list[int | None],
    sides: list[int | None],
) -> ResizeAttributes | str:
    if builder.exact:
        return "the exact level runs our kernel"
    if boxes is None or indices is None:
        return "its boxes are not known until the model runs"
    if boxes.shape != (1, 4) or indices.shape != (1,):
        return "one Resize takes exactly one box"
    if not (np.isfinite(boxes).all() and indices[0] >= 0 and (batch is None or indices[0] < batch)):
        return "its box is not valid, which our op reports when the model runs"
    pairs = [(length or 0, side or 0) for length, side in zip(lengths, sides, strict=True)]
    if not all(0 < number <= MAX_STORED_TABLE_SIDE for pair in pairs for number in pair):
        return "its sizes are not known, or too large to compare tap by tap"
    return find_resize(spec.as_resize(boxes[0]), [Axis.of(*pair) for pair in pairs], np.dtype(np.float32))


def _image_shape(name: str, image: ir.Value) -> Shape:
    if image.shape is None:
        image.shape = ir.Shape([None] * 4)
    shape = shape_of(image) or ()
    if len(shape) != 4:
        raise InvalidModelError(f"node {name!r} crops a tensor of rank {len(shape)}, not 4.")
    return shape


def _sides(name: str, size: ir.Value, least: int) -> list[int | None]:
    """What is known of the output's height and width."""
    sides = [entry if isinstance(entry, int) else None for entry in trace_entries(size) or [None, None]]
    if len(sides) != 2:
        raise InvalidModelError(f"node {name!r} needs a size of two numbers: height and width.")
    for side in sides:
        if side is not None and side < least:
            raise InvalidModelError(f"node {name!r} has an output side of {side}: sizes must be positive.")
        check_limit(f"an output side of node {name!r}", side or 0, MAX_SIDE)
    return sides
