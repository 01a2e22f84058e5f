"""Find the inputs of a finished model that hold image files."""

from collections.abc import Iterable, Mapping, Sequence

import onnx
from onnx import TensorProto

from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.catalog import FILE_OPS
from halfpixel._graph.storage import stored_nodes

IMAGE_DECODER = "ImageDecoder"
_Functions = Mapping[tuple[str, str], onnx.FunctionProto]


def decoders(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    owners = (model.graph, *model.functions)
    return [node for owner in owners for node in stored_nodes(owner.node) if _is_decoder(node)]


def encoded_inputs(model: onnx.ModelProto) -> set[str]:
    """The names of the `uint8[n]` and string inputs that reach a decoder."""
    functions = {(function.domain, function.name): function for function in model.functions}
    reaching = _reaching_decoders(model.graph.node, (), functions)
    return {value.name for value in model.graph.input if value.name in reaching and _can_hold_file(value)}


def _is_decoder(node: onnx.NodeProto) -> bool:
    if node.op_type == IMAGE_DECODER:
        return node.domain in ("", "ai.onnx", DOMAIN)
    return node.domain == DOMAIN and node.op_type in FILE_OPS


def _can_hold_file(value: onnx.ValueInfoProto) -> bool:
    tensor = value.type.tensor_type
    return tensor.elem_type == TensorProto.STRING or (
        tensor.elem_type == TensorProto.UINT8 and len(tensor.shape.dim) <= 1
    )


def _reaching_decoders(
    nodes: Sequence[onnx.NodeProto], reaching: Iterable[str], functions: _Functions
) -> set[str]:
    """Grow `reaching` by every value from which it, or a decoder's file, is computed."""
    names = set(reaching)
    for node in reversed(nodes):
        if _is_decoder(node):
            names.update(node.input[:1])
            continue
        wanted = not names.isdisjoint(node.output)
        if wanted:
            names.update(node.input)
        # Loop, Scan, SequenceMap and calls all pass their inputs to the body by position.
        for graph in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            inner = _reaching_decoders(graph.node, [out.name for out in graph.output if wanted], functions)
            names |= inner - {value.name for value in graph.input}
            names.update(
                a for a, formal in zip(node.input, graph.input, strict=False) if formal.name in inner
            )
        if function := functions.get((node.domain, node.op_type)):
            others = {key: each for key, each in functions.items() if each is not function}
            inner = _reaching_decoders(function.node, (), others)
            names.update(a for a, formal in zip(node.input, function.input, strict=False) if formal in inner)
    return names
