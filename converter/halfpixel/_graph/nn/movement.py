"""Ops that reorder, join, part and repeat, with the shapes that ONNX's inference would lose."""

from collections.abc import Iterable, Sequence

import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import Dim, declare_shape, vector
from halfpixel._graph.nn.dtypes import widened_op
from halfpixel._graph.values import constant_of, shape_of


def transposed(builder: Builder, value: ir.Value, perm: Sequence[int]) -> ir.Value:
    """A constant of any size is rearranged now, without a node."""
    array = constant_of(value)
    return builder.transpose(value, perm) if array is None else builder.constant(array.transpose(perm))


def last_two_swapped(rank: int) -> list[int]:
    return [*range(rank - 2), rank - 1, rank - 2]


def stack(builder: Builder, values: Iterable[ir.Value], axis: int) -> ir.Value:
    return builder.op("Concat", *(builder.op("Unsqueeze", x, [axis]) for x in values), axis=axis)


def split(builder: Builder, value: ir.Value, axis: int, lengths: Sequence[Dim]) -> list[ir.Value]:
    parts = builder.ops("Split", len(lengths), value, vector(builder, lengths), axis=axis)
    return [_with_length(part, value, axis, length) for part, length in zip(parts, lengths, strict=True)]


def top_k(builder: Builder, value: ir.Value, axis: int, count: Dim, largest: bool = True) -> list[ir.Value]:
    """The values and their indices."""
    results = builder.ops("TopK", 2, value, vector(builder, [count]), axis=axis, largest=int(largest))
    return [_with_length(result, value, axis, count) for result in results]


def tile(builder: Builder, value: ir.Value, counts: Sequence[Dim]) -> ir.Value:
    if not counts:
        return value
    shape = [
        length * count if length is not None and isinstance(count, int) else None
        for length, count in zip(shape_of(value) or (), counts, strict=True)
    ]
    return declare_shape(widened_op(builder, "Tile", value, vector(builder, counts)), shape)


def _with_length(result: ir.Value, source: ir.Value, axis: int, length: Dim) -> ir.Value:
    shape: list[Dim | None] = list(shape_of(source) or ())
    shape[axis] = length
    return declare_shape(result, shape)
