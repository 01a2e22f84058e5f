"""Writes our ops as builtins, for a model that is to run without our delegate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tflite.own_options import CODE_PREFIX
from halfpixel._formats.tflite.writing.editing import GraphEditor, ModelEditor
from halfpixel._formats.tflite.writing.from_onnx import NodeWriter
from halfpixel._formats.tflite.writing.tracing import TfliteTracer
from halfpixel._graph.builder import DOMAIN, Builder
from halfpixel._graph.image.catalog import FILE_OPS, OwnOp, own_op
from halfpixel._graph.image.inlining import FIX_THE_SIZES, inline_at_fixed_sizes
from halfpixel._graph.layout import minimize_transposes
from halfpixel._graph.naming import source_name
from halfpixel._graph.target import Target
from halfpixel._sampling.arrays import Array
from halfpixel._sampling.ops import LocatedOp
from halfpixel.errors import UnsupportedError

_DELEGATE = "or drop --inline and use our delegate"
# LiteRT gathers none of these.
_CARRIERS = {"uint16": "int32", "uint32": "int64", "float16": "float32"}


def write_inlined(builder: Builder, graph: GraphEditor, tensors: dict[ir.Value, int]) -> list[int]:
    """The builder's outputs. `tensors` has those of its inputs."""
    nodes = ir.Graph(builder.inputs, [value for _, value in builder.outputs], nodes=builder.nodes)
    inline_at_fixed_sizes(nodes, builder)
    for node in filter(own_op, nodes.all_nodes()):
        raise _refusal(source_name(node), node.op_type)
    minimize_transposes(nodes)
    return NodeWriter(graph, dict(tensors)).write(nodes, nodes.outputs)


def write_inlined_op(
    graph: GraphEditor, at: LocatedOp, op: OwnOp, attributes: Mapping[str, Any], inputs: Sequence[int]
) -> int:
    """In the place of `write_own_node`."""
    tracer, dtype = TfliteTracer(graph), graph.dtype(inputs[0]).name
    carrier = op.output_dtype if dtype == "float64" else _CARRIERS.get(dtype, dtype)
    if carrier is None:
        raise UnsupportedError.at(
            at.name, "no builtin gathers float64", f"Cast the image to float32, {_DELEGATE}"
        )
    image = tracer.value(Array(inputs[0], np.dtype(dtype), tracer).astype(carrier))
    builder, tensors, values = Builder(target=Target(inline=True)), {}, list[ir.Value]()
    for tensor in (image, *inputs[1:]):
        if values and (constant := graph.value(tensor)) is not None:
            values.append(builder.constant(constant))
        else:
            values.append(builder.input(str(len(values)), graph.dtype(tensor), graph.shape(tensor)))
            tensors[values[-1]] = tensor
    with builder.converting(at.name):
        results = [(op.output_dtype or carrier, at.output_shape)]
        builder.output("result", builder.declared_op(op.name, values, dict(attributes), results, DOMAIN)[0])
    (result,) = write_inlined(builder, graph, tensors)
    return tracer.value(tracer.array(result).astype(op.output_dtype or dtype))


def check_only_builtins(editor: ModelEditor) -> None:
    """Ops of ours also read files' headers, and work out open sizes in float64."""
    for graph in editor.graphs:
        for operator in graph.live_operators():
            if (kind := graph.kind(operator)).startswith(CODE_PREFIX):
                name = graph.name(operator.outputs[0]).rpartition("/")[0] or kind
                raise _refusal(name, kind.removeprefix(CODE_PREFIX))


def _refusal(name: str, op_type: str) -> UnsupportedError:
    if op_type in FILE_OPS:
        return UnsupportedError.at(
            name, "no builtin reads an image file", f"Read it outside the model, {_DELEGATE}"
        )
    cause = "its sizes are known only at run time, where it takes an op of ours"
    return UnsupportedError.at(name, cause, f"{FIX_THE_SIZES}, {_DELEGATE}")
