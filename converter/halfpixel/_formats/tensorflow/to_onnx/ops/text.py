"""Ops that give text or its labels, where tf2onnx ignores the attributes."""

import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import SourceNode, TfNode, takes_over
from halfpixel.errors import UnsupportedError


def _is_formatted(node: SourceNode) -> bool:
    return node.attributes["width"] > 0 or not ("int" in node.type_name or node.type_name == "string")


@takes_over("AsString", when=_is_formatted)
def _refuse_formatting(node: TfNode) -> ir.Value:
    cause = "AsString has an ONNX form only for integers, with no width"
    raise UnsupportedError.at(node.name, cause, "Do that step outside the model")


def _has_another_blank(node: SourceNode) -> bool:
    classes = (node.input_shapes[0] or [None])[-1]
    return node.attributes["blank_index"] not in (-1, (classes or 0) - 1)


@takes_over("CTCGreedyDecoder", when=_has_another_blank)
def _refuse_blank(node: TfNode) -> ir.Value:
    cause = "CTCGreedyDecoder converts only with the last class as the blank"
    raise UnsupportedError.at(node.name, cause, "Move the blank's scores there")
