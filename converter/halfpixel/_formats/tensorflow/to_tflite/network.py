"""Runs TensorFlow's own converter, which passes the ops that TFLite lacks through as custom ops."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from halfpixel._dialects.tensorflow.nodes import SAMPLING_OPS
from halfpixel._files import silenced
from halfpixel._formats.quantization import FLOAT16
from halfpixel._formats.tensorflow.environment import cause_of, failing_as
from halfpixel._formats.tensorflow.frozen import Frozen, all_nodes, as_function
from halfpixel._formats.tensorflow.preparing import plain_attributes, simplified
from halfpixel._formats.tensorflow.to_tflite.rewriting import OPAQUE_COPY, SourceNodes
from halfpixel.errors import UnsupportedError

STDERR = 2
# Through these a size, scale or box no longer depends on the values before it.
_SHAPE_OPS = ("Shape", "ShapeN", "Size", "Rank")
_CONVOLUTIONS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative")
_KEEP_RANK = ("Identity", "Cast", "Mul", "RealDiv", "AddV2", "Sub")


def convert_network(frozen: Frozen, weights: str | None = None) -> tuple[bytes, SourceNodes]:
    """The draft of the model, and the nodes that it was made from. `weights` is DYNAMIC or FLOAT16."""
    inputs, outputs = frozen.input_tensors, frozen.output_tensors
    for each in (*frozen.inputs, *frozen.outputs):
        if each.dtype.name == "bfloat16":
            raise UnsupportedError(
                f"{each.name!r} is bfloat16, which TensorFlow's converter does not take. Make it float32, "
                "or convert the model to ONNX."
            )
    with failing_as("TensorFlow cannot simplify the graph"):
        graph_def = simplified(frozen.graph_def, inputs, outputs)
        source_nodes: SourceNodes = {}
        for node in all_nodes(graph_def):
            if node.op != "Const":
                source_nodes.setdefault(node.op, {})[node.name] = plain_attributes(node)
        for nodes in (graph_def.node, *(function.node_def for function in graph_def.library.function)):
            in_function = nodes is not graph_def.node
            _hide_divisors(nodes, in_function)
            _state_decoded_shapes(nodes, in_function)
            _spell_out_clips(nodes, in_function)
        _rename_functions(graph_def)
        _state_channels(graph_def)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([as_function(graph_def, inputs, outputs)])
    converter.allow_custom_ops = True
    if weights:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.target_spec.supported_types = [tf.float16] * (weights == FLOAT16)
    try:
        # It warns of custom ops that we go on to replace, and its log level is fixed at import.
        with silenced(STDERR):
            return converter.convert(), source_nodes
    except Exception as error:
        raise _refusal(error) from error


def _hide_divisors(nodes: Any, in_function: bool) -> None:
    """The converter makes x / c into x * (1 / c) wherever it can work out c, and TensorFlow does not.

    One last bit of a size, a scale or a box can move a whole pixel, so their divisors get a copy in front.
    """
    for node in list(_feeding_geometry(nodes)):
        if node.op in ("RealDiv", "Div") and node.attr["T"].type == tf.float32.as_datatype_enum:
            copy = nodes.add(name=f"{node.name}/halfpixel_divisor", op=OPAQUE_COPY, input=[node.input[1]])
            copy.attr["T"].CopyFrom(node.attr["T"])
            node.input[1] = f"{copy.name}:y:0" if in_function else copy.name


def _spell_out_clips(nodes: Any, in_function: bool) -> None:
    """The converter has no form for ClipByValue, which tf.saturate_cast is built on."""
    for node in [node for node in nodes if node.op == "ClipByValue"]:
        values, low, high = node.input[:3]
        capped = nodes.add(name=f"{node.name}/halfpixel_cap", op="Minimum", input=[values, high])
        raised = nodes.add(name=f"{node.name}/halfpixel_raise", op="Maximum")
        raised.input[:] = [f"{capped.name}:z:0" if in_function else capped.name, low]
        for each in (capped, raised):
            each.attr["T"].CopyFrom(node.attr["T"])
        # A body's other nodes read it by the name of its result, which Identity shares.
        node.op, node.input[:3] = "Identity", [f"{raised.name}:z:0" if in_function else raised.name]


def _state_channels(graph_def: Any) -> None:
    """A pad or a slice by computed amounts hides the channels, and the converter then writes no convolution.

    The filter's own count will do even for groups, since the statement is dropped again.
    """
    if not (convolutions := [node for node in graph_def.node if node.op in _CONVOLUTIONS]):
        return
    bare = type(graph_def)()
    bare.CopyFrom(graph_def)
    for node in bare.node:
        node.attr.pop("_output_shapes", None)
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(bare, name="")
    for node in convolutions:
        image, weights = graph.get_operation_by_name(node.name).inputs
        if weights.shape.rank and (image.shape.rank is None or image.shape[-1] is None):
            shape = [*[None] * (weights.shape.rank - 1), weights.shape[-2]]
            node.input[0] = _ensured(
                graph_def.node, f"{node.name}/halfpixel_channels", node.input[0], node.attr["T"], shape
            )


def _ensured(nodes: Any, name: str, tensor: str, dtype: Any, shape: list[int | None]) -> str:
    stated = nodes.add(name=name, op="EnsureShape", input=[tensor])
    stated.attr["T"].CopyFrom(dtype)
    stated.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
    return name


def _state_decoded_shapes(nodes: Any, in_function: bool) -> None:
    """DecodeImage's rank depends on the file, and freezing forgets the set_shape that says otherwise.

    Without the rank the channels are lost too, and the converter then writes no convolution.
    """
    for decode in _single_images(nodes):
        name = f"{decode.name}/halfpixel_shape"
        image = f"{decode.name}:image:0" if in_function else decode.name
        for node in nodes:
            node.input[:] = [
                (f"{name}:output:0" if in_function else name) if x in (image, f"{image}:0") else x
                for x in node.input
            ]
        _ensured(nodes, name, image, decode.attr["dtype"], [None, None, decode.attr["channels"].i or None])


def _single_images(nodes: Any) -> list[Any]:
    """The DecodeImage nodes that must give rank 3, since an image op takes it with one more axis."""
    by_name, found = {node.name: node for node in nodes}, {}
    for node in (node for node in nodes if node.op in SAMPLING_OPS):
        added = 0
        while node := by_name.get(node.input[0].partition(":")[0]):
            if node.op == "DecodeImage" and added == 1:
                found[node.name] = node
            if node.op == "StridedSlice" and not node.attr["shrink_axis_mask"].i:
                added += node.attr["new_axis_mask"].i.bit_count()
            elif node.op == "ExpandDims":
                added += 1
            elif node.op not in _KEEP_RANK:
                break
    return list(found.values())


def _feeding_geometry(nodes: Any) -> Iterator[Any]:
    """The nodes from which an image op's other inputs than its image are computed."""
    unseen = {node.name: node for node in nodes}
    tensors = [tensor for node in nodes if node.op in SAMPLING_OPS for tensor in node.input[1:]]
    while tensors:
        node = unseen.pop(tensors.pop().partition(":")[0], None)
        if node is not None and node.op not in _SHAPE_OPS:
            tensors.extend(node.input)
            yield node


def _rename_functions(graph_def: Any) -> None:
    """TensorFlow has one namespace for a process's functions, in which the originals of these still live."""
    suffix = hashlib.sha256(graph_def.library.SerializeToString(deterministic=True)).hexdigest()[:8]
    names = {each.signature.name: f"{each.signature.name}_{suffix}" for each in graph_def.library.function}
    del graph_def.library.gradient[:]
    for function in graph_def.library.function:
        function.signature.name = names[function.signature.name]
    for node in all_nodes(graph_def):
        node.op = names.get(node.op, node.op)
        for attribute in node.attr.values():
            for reference in (attribute.func, *attribute.list.func):
                if reference.name in names:
                    reference.name = names[reference.name]


def _refusal(error: Exception) -> UnsupportedError:
    # The first diagnostic is the cause. Notes and Python stacks follow it.
    found = re.search(r"error: (?:loc\(.*\): )?(.+)", str(error))
    cause = cause_of(Exception(found[1]) if found else error)
    remedy = (
        "Give map_fn's results a fixed shape" if "TensorList" in cause else "Do that step outside the model"
    )
    return UnsupportedError(
        f"TensorFlow's converter cannot write this model with TFLite's builtins: {cause}. {remedy}, "
        "fix the input shapes with --shape, or convert it to ONNX."
    )
