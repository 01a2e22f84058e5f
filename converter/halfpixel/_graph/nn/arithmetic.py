"""Ops that the sources define alike, and that ONNX lacks or defines otherwise."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder, Operand
from halfpixel._graph.nn.dtypes import widened, widened_op
from halfpixel._graph.values import constant_of, dtype_of


def divide(builder: Builder, dividend: ir.Value, divisor: ir.Value) -> ir.Value:
    """Div, which rounds integers toward zero."""
    op, dtype, known = partial(widened_op, builder), dtype_of(dividend), constant_of(dividend)
    if dtype == np.float16:
        # Left to widen it, onnxruntime would not round the quotient.
        return builder.cast(op("Div", widened(builder, dividend), widened(builder, divisor)), dtype)
    if known is None or known.size != 1 or known != 1:
        return op("Div", dividend, divisor)
    # onnxruntime would turn 1 / x * y into y / x, which flips ties, and is another number for integers.
    if dtype.kind in "iu":
        return op("Mul", divisor, builder.cast(op("Equal", op("Abs", divisor), dividend), dtype))
    return op("Mul", op("Reciprocal", divisor), dividend) if known.ndim else op("Reciprocal", divisor)


def floor_div(builder: Builder, dividend: ir.Value, divisor: ir.Value) -> ir.Value:
    op = partial(widened_op, builder)
    quotient = divide(builder, dividend, divisor)
    if dtype_of(dividend).kind not in "iu":
        return builder.cast(op("Floor", widened(builder, quotient)), dtype_of(dividend))
    # Div rounds towards zero, which is one too high where the remainder's sign opposes the divisor's.
    remainder = op("Sub", dividend, op("Mul", quotient, divisor))
    return op("Sub", quotient, builder.cast(_opposes(builder, remainder, divisor), dtype_of(quotient)))


def floor_mod(builder: Builder, dividend: ir.Value, divisor: ir.Value) -> ir.Value:
    op = partial(widened_op, builder)
    if dtype_of(dividend).kind in "iu":
        return op("Mod", dividend, divisor)
    remainder = op("Mod", dividend, divisor, fmod=1)
    return op("Where", _opposes(builder, remainder, divisor), op("Add", remainder, divisor), remainder)


def exact_sum(builder: Builder, integers: ir.Value, axes: Operand, keeps: int) -> ir.Value:
    """The sum as int64, which wraps. onnxruntime adds integers as doubles, so wide ones go in halves."""
    op, wide = builder.op, builder.cast(integers, np.int64)

    def total(terms: ir.Value) -> ir.Value:
        return op("ReduceSum", terms, axes, keepdims=keeps, noop_with_empty_axes=1)

    if dtype_of(integers).itemsize < 8:
        return total(wide)
    high = op("Div", wide, 2**32)
    return op("Add", op("Mul", total(high), 2**32), total(op("Sub", wide, op("Mul", high, 2**32))))


def gelu(builder: Builder, value: ir.Value, by_tanh: bool) -> ir.Value:
    """In the pattern that onnxruntime fuses."""
    op = builder.op
    if by_tanh:
        cubic = op("Add", value, op("Mul", op("Mul", op("Mul", value, value), value), 0.044715))
        curve = op("Tanh", op("Mul", cubic, math.sqrt(2 / math.pi)))
    else:
        curve = op("Erf", op("Div", value, math.sqrt(2)))
    return op("Mul", op("Mul", value, op("Add", curve, 1)), 0.5)


def is_sign_set(builder: Builder, value: ir.Value) -> ir.Value:
    """True for -0.0 too."""
    return builder.op("Less", builder.op("Add", value, builder.op("Reciprocal", value)), 0)


def atan2(builder: Builder, y: ir.Value, x: ir.Value) -> ir.Value:
    op, dtype = builder.op, dtype_of(y)
    y, x = widened(builder, y), widened(builder, x)
    rise, run = op("Abs", y), op("Abs", x)
    # Two zeros, or two infinities, have no quotient.
    angle = op("Atan", op("Where", op("Equal", rise, run), op("Sign", rise), op("Div", rise, run)))
    angle = op("Where", is_sign_set(builder, x), op("Sub", math.pi, angle), angle)
    return builder.cast(op("Where", is_sign_set(builder, y), op("Neg", angle), angle), dtype)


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


def bucketize(builder: Builder, values: ir.Value, boundaries: Sequence[float]) -> ir.Value:
    """How many of the boundaries do not exceed each value, as int32."""
    dtype = np.float64 if dtype_of(values) == np.float64 else np.float32
    column = builder.op("Unsqueeze", builder.cast(values, dtype), [-1])
    passed = builder.op("Not", builder.op("Less", column, np.array(boundaries, dtype)))
    return builder.op("ReduceSum", builder.cast(passed, np.int32), [-1], keepdims=0)
