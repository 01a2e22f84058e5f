"""Puts the items that a loop writes to a tensor list at their indices. `loop_lists.py` adds these nodes."""

import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import control
from halfpixel._graph.nn.indexing import filled, length_to_hold
from halfpixel._graph.values import dtype_of

ITEM, STACK = "HalfpixelListItem", "HalfpixelListStack"
# Keys of a value's `meta`: an item's index, and those of a loop's stacked items.
INDEX, INDICES = "list index", "list indices"


@takes_over(ITEM)
def _item(node: TfNode) -> ir.Value:
    # A value of its own, since the same one may be written to two lists.
    item = node.builder.op("Identity", node.inputs[0])
    item.meta[INDEX] = node.inputs[1]
    return item


@takes_over(STACK)
def _stack(node: TfNode) -> ir.Value:
    """The last write to an index wins, a write past the end extends the list, and the gaps are zeros."""
    op, builder, items = node.op, node.builder, node.inputs[0]
    if (indices := items.meta.get(INDICES)) is None:
        return items
    indices = op("Reshape", indices, [-1])
    length = op("Max", length_to_hold(builder, indices), node.int64(1))
    turns = op("ScatterElements", op("Expand", -1, length), indices, op("Range", 0, op("Size", indices), 1))

    def with_gaps(inner: Builder) -> list[ir.Value]:
        shape = inner.op("Concat", [1], inner.op("Shape", items, start=1), axis=0)
        spare = filled(inner, 0, dtype_of(items), shape)
        return [inner.op("Gather", inner.op("Concat", items, spare, axis=0), turns)]

    # Most loops leave no gap, and are spared a copy.
    has_gaps = op("Less", op("ReduceMin", op("Concat", turns, [0], axis=0), keepdims=0), 0)
    return control.branch(builder, has_gaps, with_gaps, lambda inner: [inner.op("Gather", items, turns)])[0]
