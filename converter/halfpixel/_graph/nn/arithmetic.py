"""Ops that TensorFlow and TFLite define alike, and ONNX otherwise."""

from functools import partial

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dtypes import widened_op
from halfpixel._graph.values import dtype_of


def floor_div(builder: Builder, dividend: ir.Value, divisor: ir.Value) -> ir.Value:
    op = partial(widened_op, builder)
    quotient = op("Div", dividend, divisor)
    if dtype_of(dividend).kind not in "iu":
        return op("Floor", quotient)
    # Div rounds towards zero, which is one too high where the remainder's sign opposes the divisor's.
    remainder = op("Sub", dividend, op("Mul", quotient, divisor))
    return op("Sub", quotient, builder.cast(_opposes(builder, remainder, divisor), dtype_of(quotient)))


def floor_mod(builder: Builder, dividend: ir.Value, divisor: ir.Value) -> ir.Value:
    op = partial(widened_op, builder)
    if dtype_of(dividend).kind in "iu":
        return op("Mod", dividend, divisor)
    remainder = op("Mod", dividend, divisor, fmod=1)
    return op("Where", _opposes(builder, remainder, divisor), op("Add", remainder, divisor), remainder)


def one_hot(
    builder: Builder, labels: ir.Value, depth: ir.Value, on: ir.Value, off: ir.Value, axes_after: int
) -> ir.Value:
    """A label outside the depth, a negative one too, is off everywhere. ONNX's OneHot would wrap it."""
    classes = builder.op("Range", 0, builder.cast(depth, np.int64), 1)
    if axes_after:
        classes = builder.op("Unsqueeze", classes, list(range(1, axes_after + 1)))
    column = builder.op("Unsqueeze", builder.cast(labels, np.int64), [-1 - axes_after])
    return widened_op(builder, "Where", builder.op("Equal", column, classes), on, off)


def _opposes(builder: Builder, remainder: ir.Value, divisor: ir.Value) -> ir.Value:
    op = partial(widened_op, builder)
    signs = op("Mul", op("Sign", remainder), op("Sign", divisor))
    return op("Less", signs, builder.constant(0, dtype_of(signs)))
