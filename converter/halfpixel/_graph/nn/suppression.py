"""Non-maximum suppression: ONNX's own, and a loop for the kinds that it lacks. Boxes are [n, 4] corners."""

from collections.abc import Callable

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import control
from halfpixel._graph.nn.dims import Dim, scalar, vector

# The scores that are left once the box of this index has won. -inf drops a box.
Rescoring = Callable[[Builder, ir.Value, ir.Value], ir.Value]


def hard(
    builder: Builder, boxes: ir.Value, scores: ir.Value, limit: Dim, overlap: ir.Value, floor: ir.Value
) -> list[ir.Value]:
    """The class and the box of each winner, from scores that are [classes, boxes]. Both bounds are strict."""
    op = builder.op
    batched = [op("Unsqueeze", value, [0]) for value in (boxes, scores)]
    bounds = [op("Reshape", value, [1]) for value in (overlap, floor)]
    winners = op("NonMaxSuppression", *batched, vector(builder, [limit]), *bounds)
    return [op("Gather", winners, column, axis=1) for column in (1, 2)]


def of_one_class(
    builder: Builder,
    boxes: ir.Value,
    scores: ir.Value,
    limit: Dim,
    overlap: ir.Value,
    floor: ir.Value,
    sigma: ir.Value,
    soft_drops: bool,
) -> list[ir.Value]:
    """The winners' indices and scores. With a positive `sigma`, a winner lowers the scores around it.

    If `soft_drops`, it also drops the boxes past `overlap`, as without a sigma.
    """

    def plain(inner: Builder) -> list[ir.Value]:
        _, winners = hard(inner, boxes, inner.op("Unsqueeze", scores, [0]), limit, overlap, floor)
        return [winners, inner.op("Gather", scores, winners)]

    def lowered(inner: Builder, winner: ir.Value, current: ir.Value) -> ir.Value:
        op, shared = inner.op, _overlaps(inner, boxes, winner)
        left = op("Mul", current, op("Exp", op("Mul", op("Mul", op("Div", -0.5, sigma), shared), shared)))
        return op("Where", op("Greater", shared, overlap), -np.inf, left) if soft_drops else left

    is_soft = builder.op("Greater", sigma, 0)
    return control.branch(builder, is_soft, lambda inner: greedy(inner, scores, limit, floor, lowered), plain)


def greedy(
    builder: Builder, scores: ir.Value, limit: Dim, floor: ir.Value, rescore: Rescoring
) -> list[ir.Value]:
    """The winners' indices and scores, best first. Of equal scores the first wins."""
    indices = builder.op("Range", 0, builder.dimension(scores, 0), 1)

    def any_left(inner: Builder, current: ir.Value) -> ir.Value:
        best = inner.op("ReduceMax", inner.op("Concat", current, [-np.inf], axis=0), keepdims=0)
        return inner.op("Greater", best, floor)

    def turn(inner: Builder, _: ir.Value, carried: list[ir.Value]) -> tuple[ir.Value, list[ir.Value]]:
        op, (current,) = inner.op, carried
        # A negative score rises as it decays. The sources see that only once the box is first in line.
        winner = op("ArgMax", op("Min", current, scores), axis=0, keepdims=0)
        stays = op("And", op("Greater", current, floor), op("Not", op("Equal", indices, winner)))
        left = op("Where", stays, rescore(inner, winner, current), -np.inf)
        return any_left(inner, left), [left, winner, op("Gather", current, winner)]

    first = builder.op("Where", builder.op("Greater", scores, floor), scores, -np.inf)
    return control.loop(builder, scalar(builder, limit), [first], turn, any_left(builder, first))[1:]


def _overlaps(builder: Builder, boxes: ir.Value, index: ir.Value) -> ir.Value:
    """Each box's intersection over union with one of them."""
    op, corners = builder.op, builder.ops("Split", 2, boxes, [2, 2], axis=1)
    low, high = op("Min", *corners), op("Max", *corners)

    def area(first: ir.Value, last: ir.Value) -> ir.Value:
        return op("ReduceProd", op("Relu", op("Sub", last, first)), [1], keepdims=0)

    areas = area(low, high)
    shared = area(op("Max", low, op("Gather", low, index)), op("Min", high, op("Gather", high, index)))
    union = op("Sub", op("Add", areas, op("Gather", areas, index)), shared)
    return op("Where", op("Greater", shared, 0), op("Div", shared, union), 0)
