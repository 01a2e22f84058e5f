"""Writes one of tf2onnx's standard ops, in a type for which onnxruntime has a kernel."""

from collections.abc import Sequence

import onnx
import onnx_ir as ir

from halfpixel.graph.builder import Builder


def write_op(builder: Builder, node: onnx.NodeProto, inputs: Sequence[ir.Value | None]) -> Sequence[ir.Value]:
    attributes = {each.name: ir.serde.deserialize_attribute(each) for each in node.attribute}
    first = inputs[0] if inputs else None
    if first is not None and node.op_type == "Identity":
        return [first]
    if first is not None and node.op_type == "Cast":
        return [builder.cast(first, ir.DataType(attributes["to"].as_int()).numpy())]
    return builder.ops(node.op_type, len(node.output), *inputs, **attributes)
