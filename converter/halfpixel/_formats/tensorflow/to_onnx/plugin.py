"""Runs tf2onnx over a frozen graph, with the ops that we take over left in place as marked nodes.

tf2onnx's optimiser is never run: the builder folds sizes, and the layout pass removes Transposes.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import onnx
import tensorflow as tf
from tf2onnx import tf_loader, tf_utils, tfonnx, utils

from halfpixel._formats.handlers import load_handlers
from halfpixel._formats.tensorflow import preparing
from halfpixel._formats.tensorflow.decoded_ranks import restore_ranks
from halfpixel._formats.tensorflow.environment import cause_of, failing_as
from halfpixel._formats.tensorflow.frozen import Frozen, all_nodes
from halfpixel._formats.tensorflow.to_onnx.checked import CHECKED_OPS
from halfpixel._formats.tensorflow.to_onnx.list_uses import mark_sequences
from halfpixel._formats.tensorflow.to_onnx.loop_lists import mark_lists
from halfpixel._formats.tensorflow.to_onnx.ragged_rows import list_ragged_rows
from halfpixel._formats.tensorflow.to_onnx.registry import CONDITIONS, HANDLERS, SourceNode
from halfpixel._formats.tensorflow.to_onnx.rewriters import restrained_rewriters
from halfpixel._graph.builder import DEFAULT_OPSET
from halfpixel._graph.storage import stored_nodes
from halfpixel._shapes import as_shape
from halfpixel.errors import UnsupportedError

load_handlers(f"{__package__}.ops")

# The type of a node that is ours, and its attribute that holds its key in `Draft.taken`.
TAKEN_OVER = "halfpixel.TakenOver"
KEY = "_halfpixel_key"
# tf2onnx has no form for these, and hides that by folding one draw into a constant.
_RANDOM_YET_FOLDED = ("TruncatedNormal", "ParameterizedTruncatedNormal")
# tf2onnx fails on these, which hold shapes, even in a node that is ours or that it lacks.
_SHAPE_ATTRIBUTES = ("dense_shapes", "shapes")
_BODIES = ("then_branch", "else_branch", "cond", "body")
_NO_FORM = "neither halfpixel nor tf2onnx has an ONNX form for that"


@dataclass(frozen=True)
class Draft:
    """tf2onnx's graph. Its inputs and outputs have the names of TensorFlow's tensors."""

    graph: onnx.GraphProto
    taken: Mapping[int, SourceNode]
    unchecked_ops: frozenset[str]


def translate(frozen: Frozen) -> Draft:
    inputs, outputs = frozen.input_tensors, frozen.output_tensors
    with failing_as("TensorFlow cannot simplify the graph"):
        graph_def = preparing.simplified(frozen.graph_def, inputs, outputs)
        restore_ranks(graph_def)
        preparing.separate_bodies(graph_def)
        list_ragged_rows(graph_def)
        has_sequences = mark_sequences(graph_def)
        preparing.mark_sign_tests(graph_def, outputs)
        plugin = _Plugin(graph_def)
        # Outside a function's graph tf2onnx infers shapes by itself, which loops of Switch and Merge need.
        infers = any(node.op == "Merge" for node in graph_def.node)
        with (tf.Graph() if infers else tf.__internal__.FuncGraph("model")).as_default() as graph:
            tf.import_graph_def(graph_def, name="")
    try:
        with (
            _borrowed_tf2onnx(has_sequences),
            restrained_rewriters(plugin.survey, plugin.mark_lists),
            tf.Graph().as_default(),
        ):
            # A body finds the bodies nested in it through the default graph.
            tf.import_graph_def(tf.compat.v1.GraphDef(library=graph_def.library))
            converted = tfonnx.process_tf_graph(
                graph,
                opset=DEFAULT_OPSET,
                input_names=inputs,
                output_names=list(dict.fromkeys(outputs)),
                custom_rewriter=[plugin.rewrite],
            )
            proto = converted.make_graph("")
    except Exception as error:
        raise _refusal(plugin.unconverted(), f"tf2onnx failed with: {cause_of(error)}") from error
    # tf2onnx only logs an op that it does not know, and leaves it in the graph.
    unconverted = plugin.unconverted()
    left = {
        node.op_type: unconverted.get(node.op_type, node.name)
        for node in stored_nodes(proto.node)
        if node.op_type in unconverted or not (node.op_type == TAKEN_OVER or onnx.defs.has(node.op_type))
    }
    if left:
        raise _refusal(left)
    return Draft(proto, plugin.taken, frozenset(plugin.held_ops() - CHECKED_OPS))


class _Plugin:
    """A rewriter is the one hook of tf2onnx that registers nothing."""

    def __init__(self, graph_def: Any) -> None:
        self.taken: dict[int, SourceNode] = {}
        self._originals: list[tuple[str, str, dict[str, Any]]] = []
        self._left_to_tf2onnx: list[tuple[Any, str]] = []
        # For each function, and None for the main graph: its op types, and the functions that it calls.
        self._surveys: dict[str | None, tuple[set[str], set[str]]] = {}
        for node in all_nodes(graph_def):
            if node.op in _RANDOM_YET_FOLDED:
                raise _refusal({node.op: node.name})
            if node.op in HANDLERS or _is_binary_string(node):
                # Grappler lengthens the names in a body.
                name = node.name.partition("_tfg_inlined")[0]
                self._originals.append((name, node.op, preparing.plain_attributes(node)))
                node.attr[KEY].i = len(self._originals) - 1
                if node.op == "Const":
                    _hide_constant(node)

    def survey(self, graph: Any) -> None:
        """Note the ops that a graph's results need, before any patterns are fused."""
        nodes = graph.extract_sub_graph_nodes(graph.outputs)
        called = {node.get_attr_str(name) for node in nodes for name in _BODIES if name in node.attr}
        name = graph.graph_name if graph._is_subgraph else None
        # The bodies that tf2onnx cuts out of the main graph come by again.
        self._surveys.setdefault(name, ({node.type for node in nodes}, called))

    def held_ops(self, function: str | None = None) -> set[str]:
        op_types, called = self._surveys[function]
        return op_types.union(*map(self.held_ops, called))

    def mark_lists(self, graph: Any) -> None:
        for node in mark_lists(graph):
            node.set_attr(KEY, len(self._originals))
            self._originals.append((node.name, node.type, {}))

    def rewrite(self, graph: Any, nodes: list[Any]) -> list[Any]:
        graph.delete_unused_nodes(graph.outputs)
        for node in graph.get_nodes():
            if KEY not in node.attr or not self._take(graph, node):
                node.attr.pop(KEY, None)
                self._left_to_tf2onnx.append((node, node.type))
        return list(graph.get_nodes())

    def _take(self, graph: Any, node: Any) -> bool:
        key = node.get_attr_int(KEY)
        input_shapes, output_shapes = (
            [None if x is None else as_shape(x) for x in map(graph.get_shape, names)]
            for names in (node.input, node.output)
        )
        name, op_type, attributes = self._originals[key]
        source = SourceNode(name, op_type, attributes, input_shapes, output_shapes)
        if source.op_type in CONDITIONS and not CONDITIONS[source.op_type](source):
            return False
        self.taken[key] = source
        node.attr.clear()
        node.set_attr(KEY, key)
        node.type, node.skip_conversion = TAKEN_OVER, True
        return True

    def unconverted(self) -> dict[str, str]:
        """The types of the ops that tf2onnx lacks or failed on, each with the name of one such node."""
        return {
            op_type: node.name for node, op_type in reversed(self._left_to_tf2onnx) if not node.need_skip()
        }


def _is_binary_string(node: Any) -> bool:
    return node.op == "Const" and not all(
        text.isascii() and b"\0" not in text for text in node.attr["value"].tensor.string_val
    )


def _hide_constant(node: Any) -> None:
    """tf2onnx reads every string as text. It would also fold an ordinary stand-in."""
    node.op = "Placeholder"
    node.attr["shape"].shape.CopyFrom(node.attr["value"].tensor.tensor_shape)
    del node.attr["value"]


def _refusal(nodes: Mapping[str, str], cause: str = _NO_FORM) -> UnsupportedError:
    listed = ", ".join(f"{op_type} (node {name!r})" for op_type, name in sorted(nodes.items()))
    return UnsupportedError(
        f"cannot convert {listed or 'the graph'}: {cause}. "
        "Use other ops there, or do that step outside the model."
    )


@contextmanager
def _borrowed_tf2onnx(has_sequences: bool) -> Iterator[None]:
    """Puts back the module variables that a conversion changes."""
    bfloat16 = onnx.TensorProto.BFLOAT16
    # It hands a list on unchanged if it takes that for a number.
    lists = {tf.variant.as_datatype_enum: onnx.TensorProto.FLOAT} if has_sequences else {}
    with (
        # Restarted, so that a conversion names its nodes alike every time.
        patch.object(utils, "INTERNAL_NAME", 1),
        patch.dict(tf_loader._FUNCTIONS),
        patch.object(
            tf_utils, "TF_IGNORED_NODE_ATTRS", {*tf_utils.TF_IGNORED_NODE_ATTRS, *_SHAPE_ATTRIBUTES}
        ),
        # tf2onnx would make bfloat16 float16.
        patch.dict(tf_utils.TF_TO_ONNX_DTYPE, {tf.bfloat16.as_datatype_enum: bfloat16} | lists),
        patch.dict(utils.ONNX_TO_NUMPY_DTYPE, {bfloat16: tf.bfloat16.as_numpy_dtype}),
    ):
        yield
