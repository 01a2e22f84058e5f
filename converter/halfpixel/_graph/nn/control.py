"""If and Loop, from functions that write their bodies. A body may read every value around it."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.values import constant_of, dtype_of, shape_of
from halfpixel._shapes import Shape, common_shape

Arm = Callable[[Builder], Sequence[ir.Value]]
# Takes the turn's number and the carried values. Gives whether to go on, or None for yes, and then the
# values to carry, followed by those to stack.
Turn = Callable[[Builder, ir.Value, list[ir.Value]], tuple[ir.Value | None, Sequence[ir.Value]]]


def branch(builder: Builder, condition: ir.Value, if_true: Arm, if_false: Arm) -> list[ir.Value]:
    # The other arm may not be valid for the shapes that decide the condition.
    if (known := constant_of(condition)) is not None:
        return list((if_true if known.all() else if_false)(builder))
    arms = {}
    for name, write in (("then_branch", if_true), ("else_branch", if_false)):
        inner = builder.fork()
        for value in write(inner):
            inner.output("result", value)
        arms[name] = inner.subgraph()
    pairs = zip(*(arm.outputs for arm in arms.values()), strict=True)
    declared = [(one.type, common_shape(shape_of(one), shape_of(other))) for one, other in pairs]
    return builder.declared_op("If", [condition], dict(arms), declared)


def loop(
    builder: Builder,
    count: ir.Value | None,
    initial: Sequence[ir.Value],
    turn: Turn,
    starts: ir.Value | None = None,
    shapes: Sequence[Shape | None] | None = None,
) -> list[ir.Value]:
    """The carried values at the end, and the stacks. `shapes` hold on every turn; by default the first."""
    inner, shapes = builder.fork(), list(map(shape_of, initial)) if shapes is None else shapes
    number, going_on = inner.input("turn", np.int64, ()), inner.input("going_on", np.bool_, ())
    carried = [(value.type, shape) for value, shape in zip(initial, shapes, strict=True)]
    goes_on, results = turn(inner, number, [inner.input("carried", *each) for each in carried])
    for value in (going_on if goes_on is None else goes_on, *results):
        inner.output("result", value)
    stacked = [
        (dtype_of(value), None if (shape := shape_of(value)) is None else (None, *shape))
        for value in results[len(carried) :]
    ]
    operands = [count, builder.constant(True) if starts is None else starts, *initial]
    return builder.declared_op("Loop", operands, {"body": inner.subgraph()}, [*carried, *stacked])
