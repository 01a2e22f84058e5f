"""Finds a node at which one model gives two results: in another runtime, or in a fused kernel."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir

from halfpixel._graph.image.catalog import is_fused, own_op
from halfpixel._graph.image.fusion import unfused
from halfpixel._graph.values import ancestors, read_by
from halfpixel._runtime.other_runtimes import RuntimeProcess
from halfpixel._runtime.tapping import part_for, run_part, tapped
from halfpixel._verify import judging
from halfpixel.errors import RunError

# An inner tensor is wrong from this share of the outputs' own error on. Below it lies rounding.
_SHARE_OF_FAULT = 0.1
_UNLIKE_BODY = "with our library, node {!r} does not give the values of the nodes that it holds"


def fused_departure(proto: onnx.ModelProto, feeds: Iterable[Mapping[str, Any]]) -> str | None:
    """Every other check of single ops and steps sees a fused call's body, which the library does not run."""
    models = ir.from_proto(proto), unfused(proto)
    values = [ir.convenience.create_value_mapping(model.graph) for model in models]
    for feed, call in product(feeds, filter(is_fused, models[0].graph)):
        name = str(call.outputs[0].name)
        with suppress(RunError):
            kernel, body = (
                tapped(model, [x[name]], feed)[x[name]] for model, x in zip(models, values, strict=True)
            )
            if kernel.shape != body.shape or not np.array_equal(kernel, body, equal_nan=True):
                return _UNLIKE_BODY.format(call.name)
    return None


def runtime_departure(
    proto: onnx.ModelProto, feed: Mapping[str, np.ndarray], process: RuntimeProcess
) -> str | None:
    """By bisection, so that each part runs whole, with whatever the runtime fuses in it."""
    model, words = ir.from_proto(proto), process.runtime.words
    if ours := next((x for x in model.graph.all_nodes() if own_op(x) or is_fused(x)), None):
        return f"node {ours.name!r} is halfpixel's own {ours.op_type}, which {words} does not run"

    def error_of(value: ir.Value) -> float:
        """As a share of the largest value."""
        if (expected := tapped(model, [value], feed).get(value)) is None:
            return 0
        with suppress(RunError):
            actual = run_part(process, part_for(model, feed, [value]), feed)
            if actual.shape == expected.shape or actual.size == expected.size == 1:
                largest = np.abs(judging.finite_values(expected)).max(initial=judging.ABSOLUTE_FLOOR)
                return float(
                    judging.differences(actual.reshape(expected.shape), expected).max(initial=0) / largest
                )
        return np.inf

    with suppress(RunError):
        errors = {value: error_of(value) for value in model.graph.outputs}
        wrong = max(errors, key=errors.__getitem__)
        least = max(judging.NETWORK_TOLERANCE, _SHARE_OF_FAULT * min(errors[wrong], 1))
        if errors[wrong] <= judging.NETWORK_TOLERANCE or (culprit := wrong.producer()) is None:
            return None
        culprit = _first_wrong(culprit, model.graph, cache(lambda node: error_of(node.outputs[0]) > least))
        name = culprit.name or culprit.outputs[0].name
        return f"{words} first departs from onnxruntime at node {name!r} ({culprit.op_type})"
    return None


def _first_wrong(culprit: ir.Node, graph: ir.Graph, is_wrong: Callable[[ir.Node], bool]) -> ir.Node:
    """A wrong node whose own inputs are right. A right node clears those before it, but only at first."""
    nodes = [node for node in graph if node.op_type != "Constant"]
    suspects = _before(culprit, nodes)
    while suspects:
        middle = suspects[len(suspects) // 2]
        if is_wrong(middle):
            culprit, suspects = middle, _before(middle, suspects)
        else:
            cleared = {middle, *_before(middle, suspects)}
            suspects = [node for node in suspects if node not in cleared]
    feeder = next(filter(is_wrong, (x for x in culprit.predecessors() if x in nodes)), None)
    return culprit if feeder is None else _first_wrong(feeder, graph, is_wrong)


def _before(last: ir.Node, among: Iterable[ir.Node]) -> list[ir.Node]:
    """Those that it depends on, in their order."""
    needed = set(ancestors(read_by(last)))
    return [node for node in among if node in needed]
