"""TensorFlow's tensor lists as ONNX sequences. An item that was never written reads as zeros."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt
import onnx_ir as ir

from halfpixel._graph.builder import Builder, Operand
from halfpixel._graph.nn import control
from halfpixel._graph.nn.slicing import END
from halfpixel._graph.values import dtype_of
from halfpixel._limits import MAX_RANK

# What stands for an item that was never written has a rank that no tensor has.
_UNWRITTEN_RANK = MAX_RANK + 1
# Takes a builder and an int64 index.
ItemAt = Callable[[Builder, ir.Value], ir.Value]


def empty(builder: Builder, dtype: npt.DTypeLike) -> ir.Value:
    element = ir.DataType.from_numpy(np.dtype(dtype))
    declared = [(ir.SequenceType(ir.TensorType(element)), None)]
    return builder.declared_op("SequenceEmpty", [], {"dtype": int(element)}, declared)[0]


def length(builder: Builder, items: ir.Value) -> ir.Value:
    return builder.op("SequenceLength", items)


def inserted(builder: Builder, items: ir.Value, item: ir.Value, *position: ir.Value) -> ir.Value:
    return _edited(builder, "SequenceInsert", items, item, *position)


def extended(builder: Builder, items: ir.Value, count: ir.Value, item_at: ItemAt) -> ir.Value:
    def turn(inner: Builder, index: ir.Value, carried: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        return None, [inserted(inner, carried[0], item_at(inner, index))]

    return control.loop(builder, count, [items], turn)[0]


def of_rows(builder: Builder, tensor: ir.Value) -> ir.Value:
    count, start = builder.dimension(tensor, 0), empty(builder, dtype_of(tensor))
    return extended(builder, start, count, lambda inner, index: inner.op("Gather", tensor, index))


def grown(builder: Builder, items: ir.Value, least: ir.Value) -> ir.Value:
    """With unwritten items at the end, up to this length."""
    unwritten = builder.constant(np.zeros((0,) * _UNWRITTEN_RANK, dtype_of(items)))
    return extended(builder, items, builder.op("Sub", least, length(builder, items)), lambda *_: unwritten)


def shortened(builder: Builder, items: ir.Value, most: ir.Value) -> ir.Value:
    def turn(inner: Builder, _: ir.Value, carried: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        return None, [_edited(inner, "SequenceErase", carried[0])]

    return control.loop(builder, builder.op("Sub", length(builder, items), most), [items], turn)[0]


def written(builder: Builder, items: ir.Value, index: ir.Value, item: ir.Value) -> ir.Value:
    """A write past the end extends the list."""
    long_enough = grown(builder, items, builder.op("Add", index, 1))
    return _edited(
        builder, "SequenceErase", inserted(builder, long_enough, item, index), builder.op("Add", index, 1)
    )


def scattered(builder: Builder, items: ir.Value, indices: ir.Value, rows: ir.Value) -> ir.Value:
    def turn(inner: Builder, row: ir.Value, carried: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        return None, [written(inner, carried[0], *(inner.op("Gather", x, row) for x in (indices, rows)))]

    return control.loop(builder, builder.dimension(indices, 0), [items], turn)[0]


def read(
    builder: Builder, items: ir.Value, index: ir.Value, shape: Callable[[Builder], ir.Value]
) -> ir.Value:
    """`shape` gives that of the zeros, if it comes to those."""
    item, zero = _at(builder, items, index), "" if dtype_of(items) == np.object_ else 0

    def zeros(inner: Builder) -> list[ir.Value]:
        return [_of_any_rank(inner.op("Expand", inner.constant(zero, dtype_of(items)), shape(inner)))]

    return control.branch(builder, _is_written(builder, item), lambda _: [item], zeros)[0]


def item_shape(builder: Builder, items: ir.Value, stated: ir.Value) -> ir.Value:
    """That of the last item written. Without one, `stated`, in which an unknown dimension is -1."""

    def turn(inner: Builder, index: ir.Value, carried: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        op, item, (known,) = inner.op, _at(inner, items, index), carried
        is_written, cut = _is_written(inner, item), op("Shape", known)
        both = op("Concat", known, op("Shape", item), axis=0)
        return None, [op("Slice", both, op("Where", is_written, cut, 0), op("Where", is_written, END, cut))]

    fallback = builder.op("Max", builder.op("Reshape", builder.cast(stated, np.int64), [-1]), 0)
    return control.loop(builder, length(builder, items), [fallback], turn, shapes=[(None,)])[0]


def stacked(builder: Builder, items: ir.Value, stated: ir.Value, indices: ir.Value | None = None) -> ir.Value:
    """All items, or those at some indices. `stated` is as in `item_shape`."""
    op, shape = builder.op, item_shape(builder, items, stated)
    count = length(builder, items) if indices is None else builder.dimension(indices, 0)

    def turn(inner: Builder, row: ir.Value, _: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        index = row if indices is None else inner.op("Gather", indices, row)
        return None, [inner.op("Reshape", read(inner, items, index, lambda _: shape), [-1])]

    (rows,) = control.loop(builder, count, [], turn)
    return op("Reshape", rows, op("Concat", op("Unsqueeze", count, [0]), shape, axis=0), allowzero=1)


def joined(builder: Builder, items: ir.Value, stated: ir.Value) -> list[ir.Value]:
    """The items end to end along their first axis, and the length of each."""
    op, count, shape = builder.op, length(builder, items), item_shape(builder, items, stated)

    def turn(inner: Builder, index: ir.Value, carried: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        item = read(inner, items, index, lambda _: shape)
        return None, [inserted(inner, carried[0], item), inner.dimension(item, 0)]

    no_rows = op("Concat", [0], op("Slice", shape, [1], [END]), axis=0)
    nothing = op("Reshape", np.zeros(0, dtype_of(items)), no_rows, allowzero=1)
    start = inserted(builder, empty(builder, dtype_of(items)), _of_any_rank(nothing))
    parts, lengths = control.loop(builder, count, [start], turn)
    return [op("ConcatFromSequence", parts, axis=0), lengths]


def _at(builder: Builder, items: ir.Value, index: ir.Value) -> ir.Value:
    return builder.declared_op("SequenceAt", [items, index], {}, [(dtype_of(items), None)])[0]


def _is_written(builder: Builder, item: ir.Value) -> ir.Value:
    return builder.op("Less", builder.op("Size", builder.op("Shape", item)), _UNWRITTEN_RANK)


def _of_any_rank(value: ir.Value) -> ir.Value:
    value.shape = None
    return value


def _edited(builder: Builder, op_type: str, items: ir.Value, *operands: Operand) -> ir.Value:
    return builder.declared_op(op_type, [items, *operands], {}, [(items.type, None)])[0]
