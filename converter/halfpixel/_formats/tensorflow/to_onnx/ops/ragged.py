"""Ragged and sparse tensors, where tf2onnx slips on rows that are empty."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.nn.arithmetic import floor_div
from halfpixel._graph.nn.indexing import greatest_length, nonzero_indices, segment_sizes
from halfpixel._graph.nn.movement import stack
from halfpixel._graph.nn.slicing import END
from halfpixel._graph.values import dtype_of


@takes_over("RaggedRange")
def _ranges(node: TfNode) -> list[ir.Value]:
    op, builder = node.op, node.builder
    shape = op("Shape", op("Reshape", op("Max", *node.inputs), [-1]))
    starts, limits, steps = (op("Expand", value, shape) for value in node.inputs)
    counts = op("Neg", floor_div(builder, op("Sub", starts, limits), steps))
    ends = op("CumSum", op("Max", builder.cast(counts, np.int64), 0), np.int64(0))
    splits = op("Concat", [0], ends, axis=0)
    rows, columns = _places(node, splits)
    offsets = op("Mul", builder.cast(columns, dtype_of(steps)), op("Gather", steps, rows))
    return [builder.cast(splits, node.attributes["Tsplits"]), op("Add", op("Gather", starts, rows), offsets)]


@takes_over("RaggedTensorToSparse", when=lambda node: len(node.input_shapes[-1] or ()) == 1)
def _to_sparse(node: TfNode) -> list[ir.Value]:
    op, levels, values = node.op, list(map(node.int64, range(len(node.inputs) - 1))), node.inputs[-1]
    at, indices = op("Range", 0, op("Size", values), 1), []
    for splits in reversed(levels):
        rows, columns = _places(node, splits)
        indices.append(op("Gather", columns, at))
        at = op("Gather", rows, at)
    lengths = [
        op("Sub", op("Slice", splits, [1], [END]), op("Slice", splits, [0], [-1])) for splits in levels
    ]
    longest = [greatest_length(node.builder, each) for each in lengths]
    return [
        stack(node.builder, (at, *reversed(indices)), 1),
        values,
        op("Concat", op("Shape", lengths[0]), *longest, axis=0),
    ]


@takes_over(
    "RaggedTensorToTensor", when=lambda node: node.attributes["row_partition_types"] == ["ROW_SPLITS"]
)
def _to_padded(node: TfNode) -> ir.Value:
    """The rows are cut or padded to the first two lengths of a shape, in which -1 is their own."""
    op, builder, (_, values, fill, _), splits = node.op, node.builder, node.inputs, node.int64(3)
    starts, ends = op("Slice", splits, [0], [-1]), op("Slice", splits, [1], [END])
    longest = greatest_length(builder, op("Sub", ends, starts))
    places = op("Add", op("Unsqueeze", starts, [1]), op("Range", 0, op("Squeeze", longest), 1))
    places = op("Where", op("Less", places, op("Unsqueeze", ends, [1])), places, -1)
    stated = op("Slice", op("Concat", op("Reshape", node.int64(0), [-1]), [-1], axis=0), [0], [2])
    own = op("Shape", places)
    rows, columns = (
        op("Range", 0, op("Gather", op("Where", op("Less", stated, 0), own, stated), at), 1) for at in (0, 1)
    )
    # Past the rows and columns that there are lies the spare value.
    places = op("Pad", places, [0, 0, 1, 1], -1)
    for axis, wanted in enumerate((rows, columns)):
        places = op("Gather", places, op("Min", wanted, op("Gather", own, axis)), axis=axis)
    spare = op("Expand", fill, op("Concat", [1], op("Shape", values, start=1), axis=0))
    return op("Gather", op("Concat", values, spare, axis=0), places)


@takes_over("SparseFillEmptyRows")
def _fill_empty_rows(node: TfNode) -> list[ir.Value]:
    """The entries come out by row, and in their own order within one."""
    op, builder, (indices, values, shape, fill) = node.op, node.builder, node.inputs
    is_empty = op(
        "Equal", segment_sizes(node.builder, op("Gather", indices, 0, axis=1), op("Gather", shape, 0)), 0
    )
    rows = nonzero_indices(builder, is_empty)
    added = op("Pad", rows, op("Concat", [0, 0, 0], op("Sub", op("Shape", shape), 1), axis=0))
    indices = op("Concat", indices, added, axis=0)
    filler = op("Expand", fill, op("Shape", rows, end=1))
    keys = op("Gather", indices, 0, axis=1)
    _, order = builder.ops("TopK", 2, keys, op("Shape", keys), largest=0)
    moves = op("ScatterElements", order, order, op("Range", 0, op("Size", order), 1))
    return [
        op("Gather", indices, order),
        op("Gather", op("Concat", values, filler, axis=0), order),
        is_empty,
        op("Slice", moves, [0], op("Shape", values)),
    ]


def _places(node: TfNode, splits: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The row and the column of each element, where row i runs from splits[i] to splits[i + 1]."""
    op, size = node.op, node.op("Gather", splits, -1)
    ended = segment_sizes(node.builder, op("Slice", splits, [1], [END]), op("Add", size, 1))
    rows = op("Slice", op("CumSum", ended, np.int64(0)), [0], [-1])
    return rows, op("Sub", op("Range", 0, size, 1), op("Gather", splits, rows))
