"""Flex ops, and the builtins that mean just what a TensorFlow op does. Our TensorFlow rules convert both."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx_ir as ir

from halfpixel._formats.handlers import load_handlers
from halfpixel._formats.tensorflow.environment import failing_as, require, tensorflow_at_work
from halfpixel._formats.tensorflow.to_onnx.ops.lists import AS_SEQUENCE
from halfpixel._formats.tensorflow.to_onnx.registry import CONDITIONS, HANDLERS, TfNode
from halfpixel._formats.tflite.flex import FLEX_PREFIX, FlexNode
from halfpixel._formats.tflite.node import FIX_SHAPES, Refusal, TfliteNode, converts, converts_custom
from halfpixel._formats.tflite.reader import TYPE_NAMES
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.values import is_list, shape_of
from halfpixel.errors import MissingDependencyError

_Attributes = Callable[[TfliteNode], Mapping[str, Any]]
# Each builtin's op, and the attributes that it has beside its type.
_SAME_OPS: dict[str, tuple[str, _Attributes]] = {
    "BUCKETIZE": ("Bucketize", lambda node: {"boundaries": node.option("boundaries") or []}),
    "MATRIX_DIAG": ("MatrixDiag", lambda node: {}),
    "MATRIX_SET_DIAG": ("MatrixSetDiag", lambda node: {}),
    "RIGHT_SHIFT": ("RightShift", lambda node: {}),
    "SEGMENT_SUM": ("SegmentSum", lambda node: {}),
    "SPARSE_TO_DENSE": ("SparseToDense", lambda node: {}),
    "STABLEHLO_SHIFT_LEFT": ("LeftShift", lambda node: {}),
    "UNIQUE": (
        "Unique",
        lambda node: {"out_idx": TYPE_NAMES.get(node.option("idx_out_type") or 2, "").lower()},
    ),
}


@converts(*_SAME_OPS)
def same_op(node: TfliteNode) -> None:
    op_type, attributes = _SAME_OPS[node.operator.kind]
    results = _by_our_rule(node, op_type, {"T": node.output_dtype().name, **attributes(node)})
    if results is None:
        raise Refusal("has an input of unknown rank", FIX_SHAPES)
    _put(node, results)


@converts_custom(FLEX_PREFIX)
def flex(node: TfliteNode) -> None:
    """Only an op that tf2onnx converts needs TensorFlow."""
    stored = FlexNode.of(node.operator)
    if (results := _by_our_rule(node, stored.op_type, stored.attributes | {AS_SEQUENCE: True})) is None:
        results = _by_tf2onnx(node, stored.definition)
    _put(node, results)


def _by_our_rule(node: TfliteNode, op_type: str, attributes: Mapping[str, Any]) -> Sequence[ir.Value] | None:
    load_handlers("halfpixel._formats.tensorflow.to_onnx.ops")
    inputs, outputs = node.typed_inputs(), [None] * len(node.operator.outputs)
    source = TfNode(
        node.name, op_type, attributes, list(map(shape_of, inputs)), outputs, node.builder, inputs
    )
    # The rules rely on TensorFlow to have checked a node.
    with failing_as(f"node {node.name!r} ({node.operator.kind}) is not valid"):
        if (
            op_type not in HANDLERS
            or op_type in ("Substr", "Equal", "NotEqual")
            or not CONDITIONS[op_type](source)
        ):
            return None
        results = HANDLERS[op_type](source)
    return [results] if isinstance(results, ir.Value) else results


def _by_tf2onnx(node: TfliteNode, definition: bytes) -> Sequence[ir.Value]:
    inputs = node.typed_inputs()
    if any(map(is_list, inputs)):
        raise Refusal("takes a tensor list", "Stack the list first")
    try:
        with tensorflow_at_work(), failing_as(f"node {node.name!r} ({node.operator.kind}) is not valid"):
            require("tf2onnx")
            from halfpixel._formats.tensorflow.to_onnx import single_nodes

            return single_nodes.write(node.builder, definition, inputs, len(node.operator.outputs))
    except MissingDependencyError as error:
        raise MissingDependencyError(f"node {node.name!r} is a {node.operator.kind}, and {error}") from error


def _put(node: TfliteNode, results: Sequence[ir.Value]) -> None:
    for position, value in enumerate(results[: len(node.operator.outputs)]):
        # A rule may leave the rank to TensorFlow's inference. A stored 1 may stand for an unknown length.
        stored = node.output_tensor(position).stated_shape
        node.put(declare_shape(value, [None] * len(stored)) if stored else value, position)
