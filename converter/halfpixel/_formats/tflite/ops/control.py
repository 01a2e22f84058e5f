"""Branches, loops and composites, whose bodies are subgraphs."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import onnx_ir as ir

from halfpixel import _limits as limits
from halfpixel._formats.tflite.model import Subgraph, Tensor
from halfpixel._formats.tflite.node import Refusal, TfliteNode, converts
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import control
from halfpixel._graph.nn.dims import reshape
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._shapes import Shape, common_shape, shapes_agree


@converts("IF")
def branch(node: TfliteNode) -> None:
    node.require(len(node.operator.bodies) == 2, "it names no branches")
    condition, *operands = (node.typed(position) for position in node.positions)
    count = len(node.operator.outputs)
    arms = (partial(_call, node, body=body, operands=operands, count=count) for body in node.operator.bodies)
    node.put_all(control.branch(node.builder, _flag(node, node.builder, condition), *arms))


@converts("STABLEHLO_CASE")
def case(node: TfliteNode) -> None:
    """An index out of range takes the last branch."""
    node.require(node.operator.bodies, "it names no branches")
    index, operands = node.single(node.indices(0)), [node.typed(at) for at in node.positions[1:]]

    def from_branch(builder: Builder, at: int) -> list[ir.Value]:
        own = partial(
            _call, node, body=node.operator.bodies[at], operands=operands, count=len(node.operator.outputs)
        )
        if at + 1 == len(node.operator.bodies):
            return own(builder)
        return control.branch(builder, builder.op("Equal", index, at), own, partial(from_branch, at=at + 1))

    limits.check_limit("the number of a case's branches", len(node.operator.bodies), limits.MAX_NESTING)
    node.put_all(from_branch(node.builder, 0))


@converts("STABLEHLO_COMPOSITE")
def composite(node: TfliteNode) -> None:
    """Its decomposition says what it means."""
    node.require(len(node.operator.bodies) == 1, "it names no decomposition")
    body, count = node.operator.bodies[0], len(node.operator.outputs)
    node.put_all(_call(node, node.builder, body, node.typed_inputs(), count))


@converts("WHILE")
def loop(node: TfliteNode) -> None:
    node.require(len(node.operator.bodies) == 2, "it names no body")
    (test, body), initial = node.operator.bodies, [node.typed(position) for position in node.positions]
    node.require(len(body.inputs) == len(body.outputs) == len(initial), "its body does not fit its inputs")
    # ONNX tests before the loop and again at the end of the body, which would double at each level.
    if any(operator.bodies for operator in test.operators):
        raise Refusal("has control flow in its condition", "Compute the condition in the loop's body")
    # What the body only hands on is read from outside, and so keeps its shape.
    changing = [index for index in range(len(initial)) if body.inputs[index] != body.outputs[index]]

    def turn(inner: Builder, _: ir.Value, carried: list[ir.Value]) -> tuple[ir.Value, list[ir.Value]]:
        state = dict(enumerate(initial)) | dict(zip(changing, carried, strict=True))
        results = _call(node, inner, body, list(state.values()), len(state))
        for index in changing:
            if not shapes_agree(shape_of(state[index]), shape_of(results[index])):
                raise Refusal(
                    "changes a shape that the file stores as fixed", "Export it with shape invariants"
                )
        goes_on = _flag(node, inner, _call(node, inner, test, results, 1)[0])
        return goes_on, [results[index] for index in changing]

    starts = _flag(node, node.builder, _call(node, node.builder, test, initial, 1)[0])
    shapes = [_carried_shape(initial[index], body.tensors[body.inputs[index]]) for index in changing]
    finals = control.loop(node.builder, None, [initial[index] for index in changing], turn, starts, shapes)
    node.put_all((dict(enumerate(initial)) | dict(zip(changing, finals, strict=True))).values())


def _call(
    node: TfliteNode, builder: Builder, body: Subgraph, operands: Sequence[ir.Value], count: int
) -> list[ir.Value]:
    node.require(
        (len(body.inputs), len(body.outputs)) == (len(operands), count), "a subgraph does not fit it"
    )
    return node.write_subgraph(body, builder, operands)


def _flag(node: TfliteNode, builder: Builder, value: ir.Value) -> ir.Value:
    node.require(dtype_of(value) == np.bool_, "its condition is not boolean")
    return reshape(builder, value, [])


def _carried_shape(initial: ir.Value, stored: Tensor) -> Shape | None:
    shape = shape_of(initial)
    return None if shape is None else common_shape(shape, stored.sure_shape) or (None,) * len(shape)
