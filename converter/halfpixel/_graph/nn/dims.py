"""Dimensions and indices that may be known now or only at run time. Known ones cost no nodes."""

from collections.abc import Sequence
from functools import reduce
from operator import mul

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import constant_of, is_list, shape_of
from halfpixel._sampling.arrays import Array, known, where
from halfpixel._shapes import as_shape, merged_shape

# A number, or an int64 scalar that exists at run time. Python's operators work on any mix of the two.
Dim = int | Array


def as_dim(array: Array) -> Dim:
    return int(array.numpy()) if array.is_known else array


def dim(builder: Builder, value: ir.Value, axis: int) -> Dim:
    """The length of an axis. The rank need not be known."""
    shape = shape_of(value) or ()
    length = shape[axis] if -len(shape) <= axis < len(shape) else None
    return as_dim(OnnxTracer(builder).array(builder.dimension(value, axis))) if length is None else length


def dims(builder: Builder, value: ir.Value) -> list[Dim]:
    assert value.shape is not None
    return [dim(builder, value, axis) for axis in range(len(value.shape))]


def entries(builder: Builder, integers: ir.Value, count: int) -> list[Dim]:
    """The `count` entries of an integer tensor."""
    if (array := constant_of(integers)) is not None:
        return [int(entry) for entry in array.ravel()]
    flat = reshape(builder, builder.cast(integers, np.int64), [count])
    return [as_dim(OnnxTracer(builder).array(builder.op("Gather", flat, index))) for index in range(count)]


def choose(condition: bool | Array, if_true: Dim, if_false: Dim) -> Dim:
    if isinstance(condition, bool):
        return if_true if condition else if_false
    return where(condition, known(if_true, np.int64) if isinstance(if_true, int) else if_true, if_false)


def equals(number: Dim, other: int) -> bool | Array:
    return number == other if isinstance(number, int) else number.equals(other)


def product(numbers: Sequence[Dim]) -> Dim:
    return reduce(mul, numbers, 1)


def is_negative(*numbers: Dim) -> bool:
    """Whether any is known to be."""
    return any(isinstance(number, int) and number < 0 for number in numbers)


def scalar(builder: Builder, number: Dim) -> ir.Value:
    return (
        builder.constant(number, np.int64) if isinstance(number, int) else OnnxTracer(builder).value(number)
    )


def vector(builder: Builder, numbers: Sequence[Dim]) -> ir.Value:
    if all(isinstance(number, int) for number in numbers):
        return builder.constant(np.array(numbers, np.int64))
    parts = [
        vector(builder, [n]) if isinstance(n, int) else builder.op("Unsqueeze", n.data, [0]) for n in numbers
    ]
    return builder.op("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]


def declare_shape(value: ir.Value, shape: Sequence[Dim | None] | None) -> ir.Value:
    """Record dimensions of a result that ONNX's own inference cannot see."""
    inferred = shape_of(value)
    # TensorFlow takes a list for a scalar.
    if is_list(value):
        return value
    if shape is not None and (inferred is None or (len(inferred) == len(shape) and None in inferred)):
        value.shape = ir.Shape(merged_shape(inferred, as_shape(shape)) or ())
    return value


def reshape(builder: Builder, value: ir.Value, shape: Sequence[Dim]) -> ir.Value:
    """Reshape, where 0 means an empty dimension and -1 the remainder."""
    if shape_of(value) == tuple(shape):
        return value
    may_be_empty = any(not isinstance(length, int) or length == 0 for length in shape)
    result = builder.op("Reshape", value, vector(builder, shape), allowzero=1 if may_be_empty else None)
    return declare_shape(result, shape)


def expand(builder: Builder, value: ir.Value, shape: Sequence[Dim]) -> ir.Value:
    return declare_shape(builder.op("Expand", value, vector(builder, shape)), shape) if shape else value


def along_axis(builder: Builder, numbers: ir.Value, like: ir.Value, axis: int) -> ir.Value:
    """A vector, shaped to broadcast along an axis of `like`, whose rank need not be known."""
    op = builder.op
    ones = op("Expand", 1, op("Shape", op("Shape", like, start=axis + 1)))
    return op("Reshape", numbers, op("Concat", [-1], ones, axis=0))
