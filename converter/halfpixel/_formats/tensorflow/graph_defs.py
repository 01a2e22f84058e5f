"""Reads a frozen GraphDef, and finds its inputs and outputs."""

import re
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._formats.tensorflow.environment import failing_as
from halfpixel._formats.tensorflow.frozen import Frozen, from_graph_def
from halfpixel._formats.tensorflow.messages import node_name
from halfpixel._spelling import first_few
from halfpixel.errors import InvalidInputError, InvalidModelError

# A graph may end in these without their being its results.
_NEVER_OUTPUTS = frozenset({"Const", "Placeholder", "PlaceholderWithDefault", "NoOp", "Assert"})
# A first-version loop leaves its unused results behind, and a branch its pivots.
_PLUMBING = re.compile(r".*/(Exit(_\d+)?|switch_[tf]|pred_id|control_dependency(_\d+)?)")
# These take a batch of images first, which tells the rank of an input that declares none.
_TAKE_RANK_4 = frozenset(
    {
        *("Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool", "CropAndResize", "ScaleAndTranslate"),
        *("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"),
    }
)
_MOST_LISTED = 8
# Before this version of the format, a Placeholder stated any shape that was not fully known as a scalar's.
_FIRST_WITH_PARTIAL_SHAPES = 22


def from_file(source: Source, options: Options) -> Frozen:
    content = source.read()
    with failing_as(f"{source} is not a frozen GraphDef, or is damaged"):
        graph_def = tf.compat.v1.GraphDef.FromString(content)
    if not graph_def.node or not all(node.name and node.op for node in graph_def.node):
        raise InvalidModelError(f"{source} is not a frozen GraphDef, or is damaged.")
    _date_placeholders(graph_def)
    outputs = {name: _tensor(graph_def, name) for name in options.outputs or _ends(graph_def)}
    graph_def = _needed_for(graph_def, list(outputs.values()), options.inputs)
    inputs = {name: _cut_at(graph_def, _tensor(graph_def, name)) for name in options.inputs}
    graph_def = _needed_for(graph_def, [*outputs.values(), *inputs.values()])
    placeholders = [f"{node.name}:0" for node in graph_def.node if node.op == "Placeholder"]
    inputs = inputs or {tensor: tensor for tensor in placeholders}
    if missing := [tensor for tensor in placeholders if tensor not in inputs.values()]:
        raise InvalidInputError(
            f"the outputs also depend on {first_few(missing, _MOST_LISTED)}. Add that to --inputs."
        )
    _state_ranks(graph_def)
    return from_graph_def(graph_def, inputs, outputs, options)


def _date_placeholders(graph_def: Any) -> None:
    """Many tools drop a graph's version. One partial shape shows that its scalars are scalars."""
    shapes = (
        node.attr["shape"].shape
        for node in graph_def.node
        if node.op == "Placeholder" and "shape" in node.attr
    )
    if any(shape.unknown_rank or any(dim.size < 0 for dim in shape.dim) for shape in shapes):
        graph_def.versions.producer = max(graph_def.versions.producer, _FIRST_WITH_PARTIAL_SHAPES)


def _tensor(graph_def: Any, name: str) -> str:
    node, _, index = name.partition(":")
    if not any(each.name == node for each in graph_def.node) or not (index or "0").isdecimal():
        raise InvalidInputError(f"the graph has no tensor {name!r}.")
    return f"{node}:{int(index or 0)}"


def _ends(graph_def: Any) -> list[str]:
    """The tensors that nothing reads, where they plainly are the results."""
    read = {node_name(name) for node in graph_def.node for name in node.input}
    ends = [node for node in graph_def.node if node.name not in read and node.op not in _NEVER_OUTPUTS]
    ends = [node for node in ends if not _PLUMBING.fullmatch(node.name)] or ends
    # Freezing a function marks each of its results with an Identity.
    if len(ends) == 1 or (ends and all(node.op == "Identity" for node in ends)):
        return [f"{node.name}:0" for node in ends]
    if not ends:
        raise InvalidInputError(
            "the graph computes nothing that looks like an output. Name one with --outputs."
        )
    listed = first_few([node.name for node in ends], _MOST_LISTED)
    raise InvalidInputError(f"the graph has several ends: {listed}. Choose with --outputs.")


def _needed_for(graph_def: Any, tensors: Sequence[str], others: Sequence[str] = ()) -> Any:
    names = [*tensors, *(_tensor(graph_def, name) for name in others)]
    return tf.compat.v1.graph_util.extract_sub_graph(graph_def, [node_name(name) for name in names])


def _cut_at(graph_def: Any, tensor: str) -> str:
    """Make a tensor an input, and return the Placeholder's tensor."""
    name, _, index = tensor.partition(":")
    node = next(each for each in graph_def.node if each.name == name)
    if node.op == "Placeholder":
        return tensor
    with tf.Graph().as_default():
        (found,) = tf.import_graph_def(graph_def, return_elements=[tensor], name="")
    placeholder = graph_def.node.add(name=f"{name}/fed_{index}", op="Placeholder")
    placeholder.attr["dtype"].type = found.dtype.as_datatype_enum
    placeholder.attr["shape"].shape.CopyFrom(found.shape.as_proto())
    for reader in graph_def.node:
        reader.input[:] = [
            placeholder.name if tensor in (read, f"{read}:0") else read for read in reader.input
        ]
    return f"{placeholder.name}:0"


def _state_ranks(graph_def: Any) -> None:
    images = {node_name(node.input[0]) for node in graph_def.node if node.op in _TAKE_RANK_4 and node.input}
    for node in graph_def.node:
        if node.op == "Placeholder" and node.name in images and not node.attr["shape"].shape.dim:
            node.attr["shape"].shape.CopyFrom(tf.TensorShape([None] * 4).as_proto())
            node.attr.pop("_output_shapes", None)
