"""Padding, of any type, by amounts that may be known only at run time."""

from collections.abc import Sequence
from typing import TypeVar

import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import Dim, choose, declare_shape, dim, vector
from halfpixel._graph.nn.dtypes import widened_op
from halfpixel._graph.nn.slicing import END, slice_axes
from halfpixel._graph.values import dtype_of, shape_of

# (before, after) for each axis.
Pads = Sequence[tuple[Dim, Dim]]
_Amount = TypeVar("_Amount", bound=Dim)


def paired(amounts: Sequence[_Amount]) -> list[tuple[_Amount, _Amount]]:
    """From a flat list, in which each axis has its two amounts in a row."""
    return list(zip(amounts[::2], amounts[1::2], strict=True))


def pad(
    builder: Builder, value: ir.Value, amounts: Pads, fill: ir.Value | None = None, mode: str | None = None
) -> ir.Value:
    """A negative amount crops."""
    if all(pair == (0, 0) for pair in amounts):
        return value
    pads = vector(builder, [pair[end] for end in (0, 1) for pair in amounts])
    result = widened_op(builder, "Pad", value, pads, *([] if fill is None else [fill]), mode=mode)
    shape = [
        length + a + b if length is not None and isinstance(a, int) and isinstance(b, int) else None
        for length, (a, b) in zip(shape_of(value) or (), amounts, strict=False)
    ]
    return declare_shape(result, shape or None)


def filled_to(
    builder: Builder, rows: ir.Value, count: Dim, fill: int = 0, may_exceed: bool = False
) -> ir.Value:
    """With rows of `fill` at the end, up to `count` rows."""
    missing, inner = count - dim(builder, rows, 0), (shape_of(rows) or ())[1:]
    amounts = [(0, choose(missing > 0, missing, 0) if may_exceed else missing), *[(0, 0)] * len(inner)]
    filled = pad(builder, rows, amounts, builder.constant(fill, dtype_of(rows)) if fill else None)
    return declare_shape(filled, [None if may_exceed else count, *inner])


def can_mirror(value: ir.Value, amounts: Pads, repeats_edge: bool) -> bool:
    """False if an amount is known to exceed what its axis has to mirror."""
    return all(
        length is None or not isinstance(amount, int) or amount == 0 or amount < length + repeats_edge
        for length, pair in zip(shape_of(value) or (), amounts, strict=True)
        for amount in pair
    )


def mirror_pad(builder: Builder, value: ir.Value, amounts: Pads, repeats_edge: bool) -> ir.Value:
    """Turns abc into cb|abc|ba, or if it `repeats_edge` into ba|abc|cb."""
    if not repeats_edge:
        return pad(builder, value, amounts, mode="reflect")
    for axis, (before, after) in enumerate(amounts):
        # An amount that turns out to be 0 starts the head before the first element, so that it is empty.
        head = slice(choose(before > 0, before - 1, -END), None, -1)
        spans = [head] * (before != 0) + [slice(None)] + [slice(None, -1 - after, -1)] * (after != 0)
        if len(spans) > 1:
            parts = [slice_axes(builder, value, {axis: span}) for span in spans]
            value = builder.op("Concat", *parts, axis=axis)
    return value
