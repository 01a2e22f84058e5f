"""Resizes any two axes of a tensor, by way of the rank-4 form that the core works in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import onnx_ir as ir

from halfpixel.frontends.calls.call import Site
from halfpixel.graph.images import emit_resize
from halfpixel.graph.tracing import OnnxTracer
from halfpixel.graph.values import shape_of
from halfpixel.sampling.arrays import Array
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.specs import ResizeSpec

Layout = Literal["NHWC", "NCHW", "HWC", "CHW", "HW"]


def spatial_axes(site: Site, image: ir.Value, layout: str) -> tuple[int, int]:
    rank = len(site.shape(image))
    if rank != len(layout):
        raise site.invalid(f"the layout {layout} has {len(layout)} axes, but the image has {rank}")
    return layout.index("H"), layout.index("W")


def usual_layout(site: Site, image: ir.Value) -> str:
    """Channels last, as NumPy holds images."""
    return {2: "HW", 3: "HWC"}.get(len(site.shape(image)), "NHWC")


def sides(site: Site, image: ir.Value, axes: Sequence[int]) -> list[Array]:
    """The lengths of some axes, as int64 scalars."""
    return [OnnxTracer(site.builder).array(site.builder.dimension(image, axis)) for axis in axes]


def joined(site: Site, scalars: Sequence[Array]) -> ir.Value:
    tracer = OnnxTracer(site.builder)
    return site.builder.op("Concat", *(tracer.value(each.column()) for each in scalars), axis=0)


def required(site: Site, holds: Array, value: Array, fault: str) -> Array:
    """`value`, once `holds` is checked: now if it is known, or else whenever the model runs."""
    if holds.is_known and not holds.numpy():
        raise site.invalid(fault)
    if holds.is_known:
        return value
    tracer = OnnxTracer(site.builder)
    return tracer.array(site.builder.require(tracer.value(holds), tracer.value(value), fault))


def resize_axes(
    site: Site,
    op: ImageOp[ResizeSpec],
    image: ir.Value,
    axes: tuple[int, int],
    size: ir.Value | tuple[int, int],
    *,
    scales: ir.Value | None = None,
    offsets: ir.Value | None = None,
) -> ir.Value:
    """`emit_resize`, with the rows and the columns along `axes`, in rising order."""
    builder, shape = site.builder, site.shape(image)
    others = [axis for axis in range(len(shape)) if axis not in axes]
    channels_last = len(shape) <= 4 and axes == (len(shape) - 3, len(shape) - 2)
    order = list(range(len(shape))) if channels_last else [*others, *axes]
    planes = moved = builder.transpose(image, order)
    added = list(range(4 - len(shape)))
    if added:
        planes = builder.op("Unsqueeze", moved, added)
    elif len(shape) > 4:
        sizes = builder.op("Concat", [-1, 1], builder.op("Shape", moved, start=-2), axis=0)
        planes = builder.op("Reshape", moved, sizes)
        planes.shape = ir.Shape([None, 1, *(shape[axis] for axis in axes)])
    op = replace(op, spec=replace(op.spec, channels_first=not channels_last))
    result = resized = emit_resize(builder, site.name, op, planes, size, scales=scales, offsets=offsets)
    if added:
        result = builder.op("Squeeze", resized, added)
    elif len(shape) > 4:
        parts = builder.op("Shape", moved, end=-2), builder.op("Shape", resized, start=2)
        result = builder.op("Reshape", resized, builder.op("Concat", *parts, axis=0))
        result.shape = ir.Shape([*(shape[axis] for axis in others), *(shape_of(resized) or ())[2:]])
    return builder.transpose(result, [order.index(axis) for axis in range(len(shape))])
