"""Find the inputs of a finished model that hold image files, and adapt the model for onnxruntime."""

from collections.abc import Iterable, Mapping, Sequence

import onnx
from onnx import TensorProto, helper

from halfpixel.graph.builder import DOMAIN, DOMAIN_VERSION
from halfpixel.graph.catalog import FILE_OPS
from halfpixel.graph.protos import all_nodes, subgraphs
from halfpixel.sampling.decoding import CHANNELS

IMAGE_DECODER = "ImageDecoder"
_Functions = Mapping[tuple[str, str], onnx.FunctionProto]


def decodes(model: onnx.ModelProto) -> bool:
    """Whether any node, at any depth, decodes an image."""
    return bool(_decoders(model))


def accepted_formats(model: onnx.ModelProto) -> set[str]:
    """Which of "png", "jpeg", "gif" and "bmp" every decoder in the model takes, at its number of channels."""
    accepted = set(CHANNELS)
    for node in _decoders(model):
        attributes = {attribute.name: attribute for attribute in node.attribute}
        if node.op_type == "JpegShape":
            accepted &= {"jpeg"}
        elif "formats" in attributes and "channels" in attributes:
            listed = attributes["formats"].s.decode().split(",")
            accepted &= {name for name in listed if attributes["channels"].i in CHANNELS.get(name, ())}
    return accepted


def encoded_inputs(model: onnx.ModelProto) -> set[str]:
    """The names of the `uint8[n]` and string inputs that reach a decoder."""
    functions = {(function.domain, function.name): function for function in model.functions}
    reaching = _reaching_decoders(model.graph.node, (), functions)
    return {value.name for value in model.graph.input if value.name in reaching and _can_hold_file(value)}


def adopt_image_decoders(model: onnx.ModelProto) -> bool:
    """Move ONNX's ImageDecoder, for which onnxruntime has no kernel, to our domain. True if there was one."""
    found = False
    for owner, nodes in ((model, model.graph.node), *((each, each.node) for each in model.functions)):
        decoders = [node for node in all_nodes(nodes) if _is_decoder(node) and node.domain != DOMAIN]
        for node in decoders:
            node.domain = DOMAIN
            if not node.attribute:
                node.attribute.append(helper.make_attribute("pixel_format", "RGB"))
        for importer in (owner, model) if decoders else ():
            found = True
            if all(opset.domain != DOMAIN for opset in importer.opset_import):
                importer.opset_import.append(helper.make_opsetid(DOMAIN, DOMAIN_VERSION))
    return found


def split_string_input(model: onnx.ModelProto, name: str) -> tuple[str, str]:
    """Replace a string input by a sequence of its elements and its shape, and return those inputs' names.

    onnxruntime's Python binding passes binary strings only in arrays of one item size, so the files of a
    batch keep their own lengths only when each travels in its own array.
    """
    elements, shape, flat = (f"{name}/halfpixel/{part}" for part in ("elements", "shape", "flat"))
    graph = model.graph
    del graph.input[[value.name for value in graph.input].index(name)]
    graph.input.append(helper.make_tensor_sequence_value_info(elements, TensorProto.STRING, [None]))
    graph.input.append(helper.make_tensor_value_info(shape, TensorProto.INT64, [None]))
    graph.node.insert(0, helper.make_node("Reshape", [flat, shape], [name]))
    graph.node.insert(0, helper.make_node("ConcatFromSequence", [elements], [flat], axis=0))
    return elements, shape


def _decoders(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    owners = (model.graph, *model.functions)
    return [node for owner in owners for node in all_nodes(owner.node) if _is_decoder(node)]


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
        for graph in subgraphs(node):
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
