"""Arithmetic on sides that may be known now or only at run time. Known sides cost no nodes."""

import operator
from collections.abc import Callable, Sequence

import numpy as np
import onnx_ir as ir

from halfpixel.graph.builder import Builder
from halfpixel.graph.values import constant_of, shape_of

# A number, or an int64 scalar.
Extent = int | ir.Value

_KNOWN: dict[str, Callable[[int, int], int]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.floordiv,
    "Max": max,
}


def extents(builder: Builder, value: ir.Value) -> list[Extent]:
    """The sides of a tensor whose rank is known."""
    shape = shape_of(value)
    assert shape is not None
    return [builder.dimension(value, axis) if side is None else side for axis, side in enumerate(shape)]


def entries(builder: Builder, integers: ir.Value, count: int) -> list[Extent]:
    """The `count` entries of an integer tensor."""
    if (array := constant_of(integers)) is not None:
        return [int(entry) for entry in array.ravel()]
    flat = builder.cast(integers, np.int64)
    if shape_of(flat) != (count,):
        flat = builder.op("Reshape", flat, [count])
    picked = [builder.op("Gather", flat, index) for index in range(count)]
    return [value if (known := constant_of(value)) is None else int(known) for value in picked]


def compute(builder: Builder, op_type: str, left: Extent, right: Extent) -> Extent:
    """Add, Sub, Mul, Max, or Div of numbers that are not negative."""
    if isinstance(left, int) and isinstance(right, int):
        return _KNOWN[op_type](left, right)
    return builder.op(op_type, left, right)


def vector(builder: Builder, sides: Sequence[Extent]) -> ir.Value:
    if all(isinstance(side, int) for side in sides):
        return builder.constant(np.array(sides, np.int64))
    parts = [[side] if isinstance(side, int) else builder.op("Unsqueeze", side, [0]) for side in sides]
    return builder.op("Concat", *parts, axis=0)


def declare_shape(value: ir.Value, sides: Sequence[Extent | None]) -> ir.Value:
    """Record sides of a result that ONNX's own inference cannot see."""
    inferred = shape_of(value) or (None,) * len(sides)
    if len(inferred) == len(sides) and (value.shape is None or None in inferred):
        stated = [side if isinstance(side, int) and side >= 0 else None for side in sides]
        value.shape = ir.Shape(
            [new if old is None else old for old, new in zip(inferred, stated, strict=True)]
        )
    return value


def reshape(builder: Builder, value: ir.Value, sides: Sequence[Extent]) -> ir.Value:
    """Reshape, where 0 means an empty side and -1 the remainder."""
    if shape_of(value) == tuple(sides):
        return value
    may_be_empty = any(not isinstance(side, int) or side == 0 for side in sides)
    result = builder.op("Reshape", value, vector(builder, sides), allowzero=1 if may_be_empty else None)
    return declare_shape(result, sides)


def pad(
    builder: Builder,
    value: ir.Value,
    amounts: Sequence[tuple[Extent, Extent]],
    fill: ir.Value | None = None,
    mode: str | None = None,
) -> ir.Value:
    """Pad each axis by (before, after). A negative amount crops."""
    if all(pair == (0, 0) for pair in amounts):
        return value
    pads = vector(builder, [pair[end] for end in (0, 1) for pair in amounts])
    result = builder.op("Pad", value, pads, *([] if fill is None else [fill]), mode=mode)
    sides = [
        side + before + after
        if side is not None and isinstance(before, int) and isinstance(after, int)
        else None
        for side, (before, after) in zip(shape_of(value) or (), amounts, strict=False)
    ]
    return declare_shape(result, sides) if sides else result
