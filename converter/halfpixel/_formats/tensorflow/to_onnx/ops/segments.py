"""Ops that reduce the rows which share an id. Each family has its own value for a segment with no rows."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.nn.dims import along_axis
from halfpixel._graph.nn.indexing import length_to_hold, not_negative, reduce_segments, segment_sizes
from halfpixel._graph.values import dtype_of

_REDUCTIONS = {"Sum": "add", "Prod": "mul", "Max": "max", "Min": "min"}
_SPARSE = [
    f"SparseSegment{kind}{end}" for kind in ("Sum", "Mean", "SqrtN") for end in ("", "WithNumSegments")
]


@takes_over(*(f"UnsortedSegment{kind}" for kind in _REDUCTIONS))
def _unsorted(node: TfNode) -> ir.Value:
    rows, ids, count = node.inputs
    reduction = _REDUCTIONS[node.op_type.removeprefix("UnsortedSegment")]
    return reduce_segments(node.builder, rows, ids, count, reduction)


@takes_over(*(f"Segment{kind}" for kind in (*_REDUCTIONS, "Mean")))
def _sorted(node: TfNode) -> ir.Value:
    rows, ids = node.inputs
    return _reduced(node, node.op_type.removeprefix("Segment"), rows, ids, length_to_hold(node.builder, ids))


@takes_over(*_SPARSE)
def _sparse(node: TfNode) -> ir.Value:
    data, indices, ids, *stated = node.inputs
    kind = node.op_type.removeprefix("SparseSegment").removesuffix("WithNumSegments")
    rows = node.op("Gather", data, not_negative(node.builder, indices))
    return _reduced(node, kind, rows, ids, stated[0] if stated else length_to_hold(node.builder, ids))


@takes_over("Bincount", when=lambda node: 0 in (node.input_shapes[2] or ()))
def _bincount(node: TfNode) -> ir.Value:
    """Without weights. tf2onnx counts each row of a matrix apart."""
    ids = not_negative(node.builder, node.op("Reshape", node.inputs[0], [-1]))
    size = node.int64(1)
    counts = segment_sizes(node.builder, node.op("Where", node.op("Less", ids, size), ids, -1), size)
    return node.builder.cast(counts, node.type_name)


def _reduced(node: TfNode, kind: str, rows: ir.Value, ids: ir.Value, count: ir.Value) -> ir.Value:
    """A segment with no rows is 0, or 1 in a product."""
    op, builder, dtype = node.op, node.builder, dtype_of(rows)
    start = None if dtype.kind in "iu" else {"Max": -np.inf, "Min": np.inf}.get(kind)
    result = reduce_segments(builder, rows, ids, count, _REDUCTIONS.get(kind, "add"), start)
    if kind in ("Sum", "Prod"):
        return result
    sizes = along_axis(builder, segment_sizes(builder, ids, count), rows, 0)
    if kind in ("Max", "Min"):
        return op("Where", op("Equal", sizes, 0), 0, result)
    divisor = builder.cast(op("Max", sizes, 1), dtype)
    return op("Div", result, op("Sqrt", divisor) if kind == "SqrtN" else divisor)
