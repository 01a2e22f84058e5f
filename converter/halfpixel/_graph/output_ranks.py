"""States a rank for each output that has one only at run time, since ONNX's checker insists on it."""

from contextlib import suppress

import onnx
import onnx_ir as ir

from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.inference import infer_outputs
from halfpixel._graph.layout.transposes import append
from halfpixel._graph.values import shape_of, subgraphs_of

RANK_NOTE = "Its rank depends on the input. The stated one is the usual one."
# Of a decoded file that is no GIF.
_STILL_IMAGE_RANK = 3


def declare_output_ranks(graph: ir.Graph, opset: int) -> None:
    """onnxruntime returns a result of another rank all the same, with a warning."""
    if all(value.shape is not None for value in graph.outputs):
        return
    unknown = [value for node in graph.all_nodes() for value in node.outputs if value.shape is None]
    _assume_ranks(graph, opset)
    ranks = [len(value.shape or ()) for value in graph.outputs]
    for value in unknown:
        value.shape = None
    for index, (value, rank) in enumerate(zip(list(graph.outputs), ranks, strict=True)):
        if value.shape is None:
            # No other node may learn the rank, or the optimiser would build on it.
            graph.outputs[index] = stated = append(graph, "Identity", [value], value)
            stated.shape, stated.doc_string = ir.Shape([None] * rank), RANK_NOTE


def _assume_ranks(graph: ir.Graph, opset: int) -> None:
    for node in graph:
        bodies = subgraphs_of(node)
        for body in bodies:
            _assume_ranks(body, opset)
        if all(value.shape is not None for value in node.outputs):
            continue
        if not node.domain and not bodies:
            known = {value: value.shape for value in node.outputs if value.shape is not None}
            with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
                infer_outputs(node, opset)
            for value, shape in known.items():
                value.shape = shape
        for position, value in enumerate(node.outputs):
            if value.shape is None:
                value.shape = ir.Shape([None] * _usual_rank(node, position, bodies))


def _usual_rank(node: ir.Node, position: int, bodies: list[ir.Graph]) -> int:
    if node.domain == DOMAIN:
        return _STILL_IMAGE_RANK
    if node.op_type == "If":
        return len(bodies[0].outputs[position].shape or ())
    if node.op_type == "Loop" and position >= len(node.inputs) - 2:
        return len(bodies[0].outputs[position + 1].shape or ()) + 1
    source = node.inputs[position + 2 if node.op_type == "Loop" else 0] if node.inputs else None
    dims = (None if source is None else shape_of(source)) or ()
    if node.op_type.startswith("Reduce") and node.attributes.get_int("keepdims") == 0:
        axes = node.inputs[1] if len(node.inputs) > 1 else None
        return 0 if axes is None else len(dims) - ((shape_of(axes) or [1])[0] or 1)
    return len(dims) - (dims.count(1) if node.op_type == "Squeeze" else 0)
