"""Reads and writes at given indices, as TensorFlow and TFLite define them."""

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.nn.dtypes import widened, widened_op
from halfpixel._graph.nn.slicing import END
from halfpixel._graph.values import constant_of, dtype_of, shape_of


def not_negative(builder: Builder, indices: ir.Value) -> ir.Value:
    """The indices as int64. ONNX would count a negative one from the end, where the sources fail."""
    if (array := constant_of(indices)) is not None and (array >= 0).all():
        return builder.constant(array, np.int64)
    wide = builder.cast(indices, np.int64)
    return builder.require(builder.op("GreaterOrEqual", wide, 0), wide, "indices must not be negative")


def gather(builder: Builder, data: ir.Value, indices: ir.Value, axis: int, batch: int) -> ir.Value:
    """The first `batch` axes are shared. Both ranks must be known if others lie between them and `axis`."""
    if batch == 0:
        return builder.op("Gather", data, indices, axis=axis)
    tuples = builder.op("Unsqueeze", indices, [-1])
    if axis == batch:
        return builder.op("GatherND", data, tuples, batch_dims=batch)
    # GatherND indexes the axis that follows the batch, so bring ours there and take the result back.
    rank, index_rank = (len(shape_of(value) or ()) for value in (data, indices))
    source = builder.transpose(data, [*range(batch), axis, *range(batch, axis), *range(axis + 1, rank)])
    passed = index_rank + axis - batch
    perm = [
        *range(batch),
        *range(index_rank, passed),
        *range(batch, index_rank),
        *range(passed, passed + rank - axis - 1),
    ]
    return builder.transpose(builder.op("GatherND", source, tuples, batch_dims=batch), perm)


def nonzero_indices(builder: Builder, value: ir.Value) -> ir.Value:
    """One row for each element that is not zero."""
    return builder.transpose(builder.op("NonZero", value), [1, 0])


def indexed_dims(builder: Builder, data: ir.Value, tuples: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The dimensions that index tuples run over, and those of the slice at each."""
    shape, depth = builder.op("Shape", data), builder.op("Shape", tuples, start=-1)
    return builder.op("Slice", shape, [0], depth), builder.op("Slice", shape, depth, [END])


def scatter(
    builder: Builder,
    target: ir.Value,
    tuples: ir.Value,
    updates: ir.Value,
    reduction: str | None = None,
    kept: ir.Value | None = None,
) -> ir.Value:
    """ScatterND, with the updates applied in order. Those whose tuple is not `kept` are left out.

    onnxruntime's own lets threads race for a repeated index, and loses updates. Its ScatterElements does not.
    """
    op, dtype = builder.op, dtype_of(target)
    outer, inner = indexed_dims(builder, target, tuples)
    count, width = (op("ReduceProd", op("Concat", dims, [1], axis=0)) for dims in (outer, inner))
    tuples = builder.cast(tuples, np.int64)
    if kept is not None:
        tuples = op("Where", op("Unsqueeze", kept, [-1]), tuples, 0)
    numbers = op("Reshape", op("Range", 0, op("Squeeze", count), 1), outer, allowzero=1)
    rows = op("GatherND", numbers, not_negative(builder, tuples))
    start, terms = target, updates
    if reduction is not None:
        start, terms = (
            builder.cast(x, np.int32) if dtype.kind == "b" else widened(builder, x) for x in (start, terms)
        )
    table = op("Reshape", start, op("Concat", count, width, axis=0), allowzero=1)
    if kept is not None:
        # A spare row at the end takes what is left out.
        rows, table = op("Where", kept, rows, count), widened_op(builder, "Pad", table, [0, 0, 1, 0])
    shape = op("Concat", op("Unsqueeze", op("Size", rows), [0]), width, axis=0)
    places = op("Expand", op("Reshape", rows, [-1, 1]), shape)
    table = op(
        "ScatterElements", table, places, op("Reshape", terms, shape, allowzero=1), reduction=reduction
    )
    if kept is not None:
        table = op("Slice", table, [0], count, [0])
    result = op("Reshape", table, op("Shape", target), allowzero=1)
    return declare_shape(builder.cast(result, dtype), shape_of(target))


def filled(builder: Builder, value: float, dtype: np.dtype, shape: ir.Value) -> ir.Value:
    return widened_op(builder, "Expand", builder.constant(value, dtype), builder.cast(shape, np.int64))


def reduce_segments(
    builder: Builder,
    rows: ir.Value,
    ids: ir.Value,
    count: ir.Value,
    reduction: str,
    start: float | None = None,
) -> ir.Value:
    """Reduces the rows that share an id, and drops those with a negative one.

    Each segment begins at `start`: by default the finite number that leaves the others unchanged.
    """
    op, dtype, ids = builder.op, dtype_of(rows), builder.cast(ids, np.int64)
    if start is None:
        start = {"add": 0, "mul": 1}.get(reduction)
    if start is None:
        limits = np.iinfo(dtype) if dtype.kind in "iu" else np.finfo(dtype)
        start = limits.min if reduction == "max" else limits.max
    inner = op("Slice", op("Shape", rows), op("Shape", op("Shape", ids)), [END])
    shape = op("Concat", op("Reshape", builder.cast(count, np.int64), [1]), inner, axis=0)
    target = filled(builder, start, dtype, shape)
    return scatter(builder, target, op("Unsqueeze", ids, [-1]), rows, reduction, op("GreaterOrEqual", ids, 0))


def segment_sizes(builder: Builder, ids: ir.Value, count: ir.Value) -> ir.Value:
    return reduce_segments(builder, builder.op("Expand", 1, builder.op("Shape", ids)), ids, count, "add")


def length_to_hold(builder: Builder, indices: ir.Value) -> ir.Value:
    """One more than the largest of a vector of indices, or 0 if it has none."""
    return greatest_length(builder, builder.op("Add", builder.cast(indices, np.int64), 1))


def greatest_length(builder: Builder, lengths: ir.Value) -> ir.Value:
    """The largest of a vector of int64 lengths, or 0 if it has none, as a vector."""
    return builder.op("ReduceMax", builder.op("Concat", lengths, [0], axis=0))
