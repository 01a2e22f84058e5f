"""Replaces each image op in the converter's draft, and refuses what would need TensorFlow's runtime."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from halfpixel._dialects import tflite
from halfpixel._dialects.tensorflow.nodes import OPS
from halfpixel._formats.tensorflow.to_tflite import images, plain_crops
from halfpixel._formats.tflite.own_options import CODE_PREFIX, OwnOptions
from halfpixel._formats.tflite.writing.editing import GraphEditor, ModelEditor
from halfpixel._report import OpReport
from halfpixel.errors import UnsupportedError

# Op type, then node name, to plain attributes.
SourceNodes = dict[str, dict[str, dict[str, Any]]]

# An identity that the converter cannot see through.
OPAQUE_COPY = "DeepCopy"
COPIES = (OPAQUE_COPY, "EnsureShape")


def rewrite_image_ops(
    editor: ModelEditor, source_nodes: SourceNodes, exact: bool, inline: bool
) -> Iterator[OpReport]:
    lacking: dict[str, str] = {}
    source_nodes = {op_type: dict(nodes) for op_type, nodes in source_nodes.items()}
    for graph in editor.graphs:
        for operator in graph.take_operators():
            kind = graph.kind(operator)
            # The converter writes its two resize builtins whether or not they are faithful.
            op_type = tflite.TENSORFLOW_OPS.get(kind, kind)
            if op_type in OPS:
                (output,), attributes = operator.outputs, _attributes(graph, operator)
                graph.prefix = _claim(source_nodes.get(op_type, {}), graph.name(output), attributes)
                yield images.write_image_op(graph, operator, op_type, attributes, exact, inline)
            elif kind in COPIES:
                graph.bypass(operator)
            elif not (kind in _SIMPLIFIERS and _SIMPLIFIERS[kind](graph, operator)):
                graph.keep(operator)
        for operator in graph.live_operators():
            kind = graph.kind(operator)
            if graph.is_custom(operator) and not kind.startswith(CODE_PREFIX):
                lacking.setdefault(kind, next(iter(source_nodes.get(kind, ())), kind))
    if lacking:
        listed = ", ".join(f"{op_type} (node {name!r})" for op_type, name in sorted(lacking.items()))
        raise UnsupportedError(
            f"cannot convert {listed} to TFLite: it has no such builtin for these types, and Flex ops need "
            "TensorFlow's runtime. Use other ops, do that step outside the model, or convert it to ONNX."
        )


def _attributes(graph: GraphEditor, operator: Any) -> dict[str, Any]:
    if not graph.is_custom(operator):
        flags = operator.builtinOptions
        return {"align_corners": bool(flags.alignCorners), "half_pixel_centers": bool(flags.halfPixelCenters)}
    stored = {} if operator.customOptions is None else flexbuffers.Loads(bytes(operator.customOptions))
    # Types are stored as numbers or not at all, and the tensors have them anyway.
    attributes = {key: value for key, value in stored.items() if key not in ("T", "output_type")}
    return attributes | {"dtype": graph.dtype(operator.outputs[0]).name}


def _claim(unclaimed: dict[str, dict[str, Any]], tensor_name: str, attributes: dict[str, Any]) -> str:
    """The source's name for a node. The converter names a tensor after its node, unless it is an output."""
    alike = [
        name
        for name, own in unclaimed.items()
        if all(own.get(key, value) == value for key, value in attributes.items())
    ]
    if not alike:
        return tensor_name
    name = next((name for name in alike if name in tensor_name.split(";")), alike[0])
    del unclaimed[name]
    return name


def _fold_division(graph: GraphEditor, division: Any) -> bool:
    """With its divisor hidden, the converter could not."""
    dividend, divisor = map(graph.value, division.inputs)
    if dividend is None or divisor is None or divisor.dtype != np.float32:
        return False
    if division.builtinOptions.fusedActivationFunction:
        return False
    with np.errstate(all="ignore"):
        graph.make_constant(division.outputs[0], np.asarray(dividend / divisor))
    return True


def _write_prefix_test(graph: GraphEditor, comparison: Any) -> bool:
    """TFLite cannot cut a string, but a file's first bytes can be compared, as tf.io.is_jpeg does."""
    for cut, other in (comparison.inputs, comparison.inputs[::-1]):
        substring, text = graph.producer(cut, "Substr"), graph.value(other)
        if substring is None or text is None or text.shape != () or graph.shape(cut) not in ((), None):
            continue
        file, start, length = substring.inputs
        prefix = text.item()
        is_prefix = [np.asarray(graph.value(x)).tolist() for x in (start, length)] == [0, len(prefix)]
        if not (prefix and is_prefix and _attributes(graph, substring).get("unit", "BYTE") == "BYTE"):
            continue
        head, matches = (graph.new_tensor(dtype, (len(prefix),)) for dtype in (np.int32, np.bool_))
        graph.custom(
            f"{CODE_PREFIX}FileHead", [file], head, OwnOptions({"length": len(prefix)}, [len(prefix)]).pack()
        )
        kind = graph.kind(comparison)
        graph.builtin(kind, [head, graph.constant(list(prefix), np.int32)], matches)
        reduction = "REDUCE_ALL" if kind == "EQUAL" else "REDUCE_ANY"
        operands = [matches, graph.constant([0], np.int32)]
        graph.builtin(reduction, operands, comparison.outputs[0], schema.ReducerOptionsT())
        return True
    return False


# Each says whether it replaced the operator.
_SIMPLIFIERS = {
    "ExtractJpegShape": images.write_jpeg_shape,
    "DIV": _fold_division,
    "CAST": plain_crops.write_lookup,
    **dict.fromkeys(("Pad", "Slice"), plain_crops.write_copy),
    **dict.fromkeys(("EQUAL", "NOT_EQUAL"), _write_prefix_test),
}
