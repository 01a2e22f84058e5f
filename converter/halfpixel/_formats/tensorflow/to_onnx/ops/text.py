"""Ops that give text or its labels, where tf2onnx ignores the attributes."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import SourceNode, TfNode, takes_over
from halfpixel._graph.nn.indexing import length_to_hold, nonzero_indices
from halfpixel.errors import UnsupportedError


def _is_formatted(node: SourceNode) -> bool:
    return node.attributes["width"] > 0 or not ("int" in node.type_name or node.type_name == "string")


@takes_over("AsString", when=_is_formatted)
def _refuse_formatting(node: TfNode) -> ir.Value:
    cause = "AsString has an ONNX form only for integers, with no width"
    raise UnsupportedError.at(node.name, cause, "Do that step outside the model")


@takes_over("CTCGreedyDecoder")
def _decode_greedily(node: TfNode) -> list[ir.Value]:
    """The best class of each step, less blanks and repeats, as the rows of a sparse matrix."""
    op, builder, blank = node.op, node.builder, node.attributes["blank_index"]
    scores = builder.transpose(node.inputs[0], [1, 0, 2])
    best = op("ArgMax", scores, axis=2, keepdims=0)
    is_read = op("Less", op("Range", 0, builder.dimension(scores, 1), 1), op("Unsqueeze", node.int64(1), [1]))
    is_blank = op("Equal", best, op("Add", builder.dimension(scores, 2), blank) if blank < 0 else blank)
    kept = op("And", is_read, op("Not", is_blank))
    if node.attributes["merge_repeated"]:
        before = op("Slice", op("Pad", best, [0, 1, 0, 0], -1), [0], [-1], [1])
        kept = op("And", kept, op("Not", op("Equal", best, before)))
    steps = nonzero_indices(builder, kept)
    columns = op("GatherND", op("CumSum", builder.cast(kept, np.int64), np.int64(1), exclusive=1), steps)
    return [
        op("Concat", op("Gather", steps, [0], axis=1), op("Unsqueeze", columns, [1]), axis=1),
        op("GatherND", best, steps),
        op("Concat", op("Shape", best, end=1), length_to_hold(builder, columns), axis=0),
        op("Neg", op("ReduceSum", op("Where", is_read, op("ReduceMax", scores, [2], keepdims=0), 0), [1])),
    ]
