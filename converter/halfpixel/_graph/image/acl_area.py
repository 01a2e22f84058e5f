"""Writes a resize by whole-number window means, and reports it."""

from dataclasses import replace
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.acl.area import OVERREACH, NEScaleAreaSpec, shrinks
from halfpixel._graph.builder import DOMAIN, Builder
from halfpixel._graph.image.catalog import OWN_OPS
from halfpixel._graph.image.onnx_emitter import OnnxEmitter, emit_op
from halfpixel._graph.nn.dims import declare_shape, dims, reshape, scalar, vector
from halfpixel._graph.nn.padding import pad
from halfpixel._graph.values import shape_of
from halfpixel._report import OpReport
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.samplers import Edge


def emit_acl_area(
    builder: Builder, name: str, op: ImageOp[NEScaleAreaSpec], image: ir.Value, size: tuple[int, int]
) -> ir.Value:
    """Resize an NCHW image that has a dimension which shrinks, or is dynamic."""
    spec, emitter = op.spec, OnnxEmitter.of(builder, name)
    at, inputs = emitter.prepare(op, emitter.traced(image), emitter.arrays([size]))
    enlarging: ImageOp[Any] = replace(op, spec=spec.enlarging)  # type: ignore[arg-type]
    shrinking = emitter.tracer.value(shrinks(*inputs.axes))
    if any(length and length > new for length, new in zip(at.input_sides, size, strict=True)):
        result = _means(builder, name, op, image, size)
    elif not spec.can_shrink:
        checked = builder.require(builder.op("Not", shrinking), image, "this resize cannot shrink")
        result = emit_op(builder, name, enlarging, declare_shape(checked, at.input_shape or ()), size)
        builder.reports[-1] = replace(builder.reports[-1], op=op)
        return result
    else:
        averaging, picking = builder.fork(), builder.fork()
        picking.reports = []
        averaging.output("means", _means(averaging, name, op, image, size))
        picking.output("picked", emit_op(picking, name, enlarging, image, size))
        branches = {"then_branch": averaging.subgraph(), "else_branch": picking.subgraph()}
        (result,) = builder.declared_op("If", [shrinking], branches, [(np.uint8, at.output_shape)])
    builder.reports.append(
        OpReport.of(at, builder.exact, f"{DOMAIN}.ResizeWindowMean", {}, spec.why_not_resize)
    )
    return declare_shape(result, at.output_shape or ())


def _means(
    builder: Builder, name: str, op: ImageOp[NEScaleAreaSpec], image: ir.Value, size: tuple[int, int]
) -> ir.Value:
    spec, emitter, channels = op.spec, OnnxEmitter.of(builder, name), dims(builder, image)[1]
    at, inputs = emitter.prepare(op, emitter.traced(image), emitter.arrays([size]))
    if spec.margin(inputs.axes) == OVERREACH:
        plane = _as_stored(builder, spec, image)
    else:
        plane = _bordered(builder, spec, _first_channel(builder, image))
    at, call = replace(at, output_shape=((at.input_shape or ())[0], 1, *size)), spec.kernel_call(inputs)
    means: ir.Value = emitter.own_node(at, OWN_OPS[call.op_type], call, emitter.traced(plane))[0].data
    return means if channels == 1 else builder.op("Expand", means, vector(builder, [channels, 1, 1]))


def _first_channel(builder: Builder, image: ir.Value) -> ir.Value:
    return image if (shape_of(image) or ())[1] == 1 else builder.op("Gather", image, [0], axis=1)


def _bordered(builder: Builder, spec: NEScaleAreaSpec, image: ir.Value) -> ir.Value:
    amounts = [(0, 0), (0, 0), (1, 1), (1, 1)]
    if spec.edge is Edge.CLAMP:
        return pad(builder, image, amounts, mode="edge")
    return pad(builder, image, amounts, builder.constant(spec.border_value, np.uint8))


def _as_stored(builder: Builder, spec: NEScaleAreaSpec, image: ir.Value) -> ir.Value:
    """Channel 0 in its border, after one more row and column of whatever precedes it in memory."""
    op, bordered = builder.op, _bordered(builder, spec, image)
    count, channels, height, width = dims(builder, bordered)
    rows_per_image = channels * height
    rows = reshape(builder, bordered, [count * rows_per_image, width])
    rows = pad(builder, rows, [(OVERREACH, 0), (0, 0)], builder.constant(spec.border_value, np.uint8))
    starts = op(
        "Mul",
        op("Unsqueeze", op("Range", 0, scalar(builder, count), 1), [1, 2]),
        scalar(builder, rows_per_image),
    )
    above = op("Add", starts, op("Range", 0, scalar(builder, height + 1), 1))
    row_ends = op("Gather", op("Gather", rows, [-1], axis=1), above)
    return op("Concat", row_ends, op("Gather", rows, op("Add", above, 1)), axis=3)
