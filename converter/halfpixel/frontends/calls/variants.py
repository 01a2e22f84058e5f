"""Emits a resize whose rule depends on the sizes, or that clips between its two passes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel.frontends.calls.call import Site
from halfpixel.frontends.calls.planes import joined, resize_axes, sides
from halfpixel.graph.tracing import OnnxTracer
from halfpixel.graph.values import dtype_of, shape_of
from halfpixel.sampling.arrays import Array
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.passes import clips_first_pass, one_pass
from halfpixel.sampling.specs import Arithmetic, ResizeSpec

_CHOSEN_NOTE = "The library picks one of two rules by the sizes, so the model holds both, under an If."


def scaled_sides(
    site: Site,
    image: ir.Value,
    axes: tuple[int, int],
    factors: Sequence[float],
    rounded: Callable[[Array], Array],
) -> list[Array]:
    # A product of integers can be read back, which lets a doubling be a standard Resize at every size.
    return [
        side * int(factor)
        if factor.is_integer()
        else rounded(side.astype(np.float64) * factor).astype(np.int64)
        for side, factor in zip(sides(site, image, axes), factors, strict=True)
    ]


def resize_by_size(
    site: Site,
    ops: Sequence[ImageOp[ResizeSpec]],
    image: ir.Value,
    axes: tuple[int, int],
    size: Sequence[Array],
) -> ir.Value:
    """`ops` is one op, or the two of `ImageOp.split`. `size` is two int64 scalars."""
    if ops[0].condition is None:
        return _resize(site, ops[0], image, axes, size)
    holds = ops[0].condition(*map(Axis, sides(site, image, axes), size))
    if holds.is_known:
        return _resize(site, ops[0 if holds.numpy() else 1], image, axes, size)
    branches = {}
    for name, op in zip(("then_branch", "else_branch"), ops, strict=True):
        inner = replace(site, builder=site.builder.fork())
        targets = [replace(side, tracer=side.tracer and OnnxTracer(inner.builder)) for side in size]
        result = _resize(inner, replace(op, notes=(*op.notes, _CHOSEN_NOTE)), image, axes, targets)
        inner.builder.output(site.name, result)
        branches[name] = inner.builder.subgraph()
    return site.builder.declared_op("If", [holds.data], branches, [(dtype_of(result), shape_of(result))])[0]


def _resize(
    site: Site, op: ImageOp[ResizeSpec], image: ir.Value, axes: tuple[int, int], size: Sequence[Array]
) -> ir.Value:
    if not clips_first_pass(op.spec):
        return resize_axes(site, op, image, axes, joined(site, size))
    tracer, dtype = OnnxTracer(site.builder), dtype_of(image)
    first = int(op.spec.arithmetic is Arithmetic.HORIZONTAL_FIRST)
    halfway = sides(site, image, axes)
    halfway[first] = size[first]

    def resized(planes: ir.Value, axis: int, target: Sequence[Array], note: str) -> Array:
        single = replace(op, spec=one_pass(op.spec, axis), notes=(*op.notes, note))
        return tracer.array(resize_axes(site, single, planes, axes, joined(site, target)))

    limits = np.iinfo(dtype)
    between = resized(
        image, first, halfway, f"The first of two passes. Its result is clipped to {dtype}'s range."
    )
    real = resized(
        tracer.value(between.clip(limits.min, limits.max)), 1 - first, size, "The second of two passes."
    )
    return tracer.value(op.spec.requantization.stored(real, op.spec.rounding, dtype))
