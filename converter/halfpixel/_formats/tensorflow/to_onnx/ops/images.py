"""The image ops, and those that read a file and give no pixels: a JPEG's shape, and its first bytes."""

from collections.abc import Iterable

import onnx_ir as ir

from halfpixel._dialects.tensorflow.nodes import OPS, image_op
from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.image import decoding
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.values import constant_of, shape_of, subgraphs_of
from halfpixel.errors import UnsupportedError

_OTHER_FORMATS = {"DecodeJxl": "JPEG XL"}
# ONNX cannot cut a string, so this node only stands in until a comparison has taken its place.
_SUBSTRING = "Substr"
_ONLY_PREFIXES = (
    "one string can only be compared with a constant, or cut to test its first bytes as tf.io.is_jpeg does",
    "Do that step outside the model",
)


@takes_over(*_OTHER_FORMATS)
def _refuse_format(node: TfNode) -> ir.Value:
    raise UnsupportedError.at(
        node.name,
        f"{node.op_type} reads {_OTHER_FORMATS[node.op_type]}, which halfpixel does not decode",
        "Decode the image outside the model",
    )


@takes_over("ExtractJpegShape")
def _jpeg_shape(node: TfNode) -> ir.Value:
    shape = decoding.jpeg_shape(node.builder, node.inputs[0])
    return node.builder.cast(shape, node.attributes.get("output_type", "int32"))


@takes_over("Substr")
def _substring(node: TfNode) -> ir.Value:
    _, start, length = node.constants
    is_prefix = start is not None and length is not None and start.shape == () and start == 0 and length > 0
    if (
        not is_prefix
        or node.input_shapes[0] not in ((), None)
        or node.attributes.get("unit", "BYTE") != "BYTE"
    ):
        raise UnsupportedError.at(node.name, *_ONLY_PREFIXES)
    return node.builder.declared_op(_SUBSTRING, node.inputs, {"source": node.name}, [(object, ())])[0]


@takes_over("Equal", "NotEqual", when=lambda node: node.type_name == "string")
def _compare_prefix(node: TfNode) -> ir.Value:
    for value, other in (node.inputs, reversed(node.inputs)):
        cut, text = value.producer(), other.const_value
        if cut is not None and cut.op_type == _SUBSTRING and isinstance(text, ir.StringTensor):
            file, _, length = cut.inputs
            prefix = text.string_data()[0]
            if file is not None and text.shape.rank() == 0 and len(prefix) == constant_of(length):
                equal = decoding.starts_with(node.builder, file, prefix)
                return equal if node.op_type == "Equal" else node.builder.op("Not", equal)
        elif isinstance(text, ir.StringTensor) and shape_of(value) == shape_of(other) == ():
            equal = decoding.starts_with(node.builder, value, text.string_data()[0], ends_there=True)
            return equal if node.op_type == "Equal" else node.builder.op("Not", equal)
    raise UnsupportedError.at(node.name, *_ONLY_PREFIXES)


def refuse_used_substrings(nodes: Iterable[ir.Node], outputs: Iterable[ir.Value]) -> None:
    """Call once the graph is written. A substring that something still reads has no ONNX form."""
    read = list(outputs)
    for node in nodes:
        read += [value for value in node.inputs if value is not None]
        for graph in subgraphs_of(node):
            refuse_used_substrings(graph, ())
    for value in read:
        if (cut := value.producer()) is not None and cut.op_type == _SUBSTRING:
            raise UnsupportedError.at(cut.attributes["source"].as_string(), *_ONLY_PREFIXES)


@takes_over(*OPS)
def _image_op(node: TfNode) -> ir.Value:
    op = image_op(node.name, node.op_type, node.attributes, node.constants)
    return emit_op(node.builder, node.name, op, *node.inputs)
