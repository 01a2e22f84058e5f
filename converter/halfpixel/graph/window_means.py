"""Writes a resize by whole-number window means, and reports it."""

from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel.graph.builder import Builder
from halfpixel.graph.functions import DOMAIN
from halfpixel.graph.images import emit_resize
from halfpixel.graph.nn.dims import Extent, compute, declare_shape, extents, pad, reshape, vector
from halfpixel.graph.reporting import report_op
from halfpixel.graph.tracing import OnnxTracer
from halfpixel.graph.values import shape_of
from halfpixel.limits import MAX_STORED_TABLE_SIDE, check_tensor_size
from halfpixel.sampling.arrays import Array, known
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.samplers import Edge
from halfpixel.sampling.window_means import OVERREACH, WindowMeanSpec, shrinks

_OP_TYPE = "ResizeWindowMean"


def emit_window_mean(
    builder: Builder, name: str, op: ImageOp[WindowMeanSpec], image: ir.Value, size: tuple[int, int]
) -> ir.Value:
    """Resize an NCHW image that has a side which shrinks, or is open."""
    spec, input_shape = op.spec, shape_of(image)
    assert input_shape is not None
    shape = (*input_shape[:2], *size)
    check_tensor_size(name, shape, 1)
    enlarging = ImageOp(op.framework, op.op_type, op.settings, spec.enlarging, op.evidence, op.notes)
    if any(source and source > target for source, target in zip(input_shape[2:], size, strict=True)):
        result = _means(builder, spec, image, size)
    else:
        shrinking = OnnxTracer(builder).value(shrinks(*_axes(builder, image, size)))
        if not spec.can_shrink:
            checked = builder.require(builder.op("Not", shrinking), image, "this resize cannot shrink")
            result = emit_resize(builder, name, enlarging, declare_shape(checked, input_shape), size)
            builder.reports[-1] = replace(builder.reports[-1], source=op)
            return result
        averaging, picking = builder.fork(), builder.fork()
        picking.reports = []
        averaging.output("means", _means(averaging, spec, image, size))
        picking.output("picked", emit_resize(picking, name, enlarging, image, size))
        branches = {"then_branch": averaging.subgraph(), "else_branch": picking.subgraph()}
        (result,) = builder.declared_op("If", [shrinking], branches, [(np.uint8, shape)])
    why_not_resize = "no Resize takes truncated means of overlapping windows"
    report_op(
        builder, name, op, image, declare_shape(result, shape), f"{DOMAIN}.{_OP_TYPE}", {}, why_not_resize
    )
    return result


def _axes(builder: Builder, image: ir.Value, size: tuple[int, int]) -> list[Axis]:
    tracer = OnnxTracer(builder)

    def length(side: Extent) -> Array:
        if not isinstance(side, int):
            return tracer.array(builder.cast(side, np.int32))
        if side > MAX_STORED_TABLE_SIDE:
            return Array(builder.constant(side, np.int32), np.dtype(np.int32), tracer)
        return known(side, np.int32)

    return [Axis(length(n), length(m)) for n, m in zip(extents(builder, image)[2:], size, strict=True)]


def _means(builder: Builder, spec: WindowMeanSpec, image: ir.Value, size: tuple[int, int]) -> ir.Value:
    count, channels = extents(builder, image)[:2]
    tables = [spec.windows(axis) for axis in _axes(builder, image, size)]
    if all(table.is_known and table.numpy().min() > -OVERREACH for table in tables):
        plane, margin = _bordered(builder, spec, _first_channel(builder, image)), 1
    else:
        plane, margin = _as_stored(builder, spec, image), OVERREACH
    operands = [plane, *(OnnxTracer(builder).value(table + margin) for table in tables)]
    shape = (count if isinstance(count, int) else None, 1, *size)
    axes = {"height_axis": 2, "width_axis": 3}
    (means,) = builder.declared_op(_OP_TYPE, operands, axes, [(np.uint8, shape)], DOMAIN)
    return means if channels == 1 else builder.op("Expand", means, vector(builder, [channels, 1, 1]))


def _first_channel(builder: Builder, image: ir.Value) -> ir.Value:
    return image if (shape_of(image) or ())[1] == 1 else builder.op("Gather", image, [0], axis=1)


def _bordered(builder: Builder, spec: WindowMeanSpec, image: ir.Value) -> ir.Value:
    amounts = [(0, 0), (0, 0), (1, 1), (1, 1)]
    if spec.edge is Edge.CLAMP:
        return pad(builder, image, amounts, mode="edge")
    return pad(builder, image, amounts, builder.constant(spec.border_value, np.uint8))


def _as_stored(builder: Builder, spec: WindowMeanSpec, image: ir.Value) -> ir.Value:
    """Channel 0 in its border, after one more row and column of whatever precedes it in memory."""
    op, bordered = builder.op, _bordered(builder, spec, image)
    count, channels, height, width = extents(builder, bordered)
    rows_per_image = compute(builder, "Mul", channels, height)
    rows = reshape(builder, bordered, [compute(builder, "Mul", count, rows_per_image), width])
    rows = pad(builder, rows, [(OVERREACH, 0), (0, 0)], builder.constant(spec.border_value, np.uint8))
    starts = op("Mul", op("Unsqueeze", op("Range", 0, count, 1), [1, 2]), rows_per_image)
    above = op("Add", starts, op("Range", 0, compute(builder, "Add", height, 1), 1))
    row_ends = op("Gather", op("Gather", rows, [-1], axis=1), above)
    return op("Concat", row_ends, op("Gather", rows, op("Add", above, 1)), axis=3)
