"""Reads shape arithmetic backwards, to learn what can be known of a size before the model runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._graph.values import constant_of, dtype_of, shape_of, size_of

_MAX_ENTRIES = 64
_MAX_DEPTH = 12
KEEP_ENTRIES = ("Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze")


@dataclass(frozen=True)
class ScaledDim:
    """A whole multiple of one dynamic dimension of a tensor."""

    tensor: ir.Value
    axis: int
    factor: int = 1


Entry = int | ScaledDim | None


def trace_entries(value: ir.Value | None, depth: int = _MAX_DEPTH) -> list[Entry] | None:
    """The entries of a short integer vector or scalar, each None where unknown. None if nothing is known."""
    if value is None or depth == 0 or value.dtype not in (ir.DataType.INT32, ir.DataType.INT64):
        return None
    shape = shape_of(value)
    if shape is not None and (len(shape) > 1 or any(dim and dim > _MAX_ENTRIES for dim in shape)):
        return None
    if (constant := constant_of(value)) is not None:
        return [int(entry) for entry in constant.ravel()]
    node = value.producer()
    entries = _trace_node(node, depth - 1) if node is not None and node.domain == "" else None
    if entries is None and (count := size_of(value)) is not None:
        return [None] * count
    return entries


def known_array(value: ir.Value) -> np.ndarray | None:
    """The value of a size computation that only looks as if it depended on the input."""
    entries, shape = trace_entries(value), shape_of(value)
    if entries is None or shape is None or not all(isinstance(entry, int) for entry in entries):
        return None
    return np.array(entries, np.int64).astype(dtype_of(value)).reshape(-1 if shape else ())


def growth(entry: Entry, tensor: ir.Value, axis: int) -> int | None:
    """The positive whole factor by which a size is known to exceed a dynamic dimension of a tensor."""
    if not isinstance(entry, ScaledDim) or entry.factor <= 0:
        return None
    return entry.factor if _origin(entry.tensor, entry.axis) == _origin(tensor, axis) else None


def _origin(tensor: ir.Value, axis: int) -> tuple[ir.Value, int]:
    """The earliest tensor and axis that plainly have the same length."""
    for _ in range(_MAX_DEPTH):
        node = tensor.producer()
        if node is None or node.domain or not node.inputs or (source := node.inputs[0]) is None:
            break
        other = constant_of(node.inputs[1]) if len(node.inputs) == 2 else None
        if node.op_type == "Transpose" and "perm" in node.attributes:
            axis = node.attributes["perm"].as_ints()[axis]
        elif node.op_type == "Unsqueeze" and other is not None and other.tolist() == [0] and axis:
            axis -= 1
        elif node.op_type in ("Add", "Sub", "Mul", "Div"):
            if other is None or other.ndim:
                break
        elif node.op_type not in ("Cast", "Identity"):
            break
        tensor = source
    return tensor, axis


def _trace_node(node: ir.Node, depth: int) -> list[Entry] | None:
    if node.op_type == "Shape":
        return _dims(node)
    if node.op_type not in ("Concat", "Gather", "Mul", "Slice", *KEEP_ENTRIES):
        return None
    if node.op_type == "Cast" and (whole := _whole_floats(node.inputs[0], depth)) is not None:
        return whole
    first = trace_entries(node.inputs[0], depth)
    if first is None or node.op_type in KEEP_ENTRIES:
        return first
    others = [trace_entries(operand, depth) for operand in node.inputs[1:]]
    rest: list[list[Any]] = [entries for entries in others if entries is not None]
    if len(rest) != len(others):
        return None
    if node.op_type == "Concat":
        return [entry for part in (first, *rest) for entry in part]
    if node.op_type == "Mul":
        return _products(first, rest[0])
    if not all(isinstance(entry, int) for entries in rest for entry in entries):
        return None
    if node.op_type == "Gather":
        return [first[i] for i in rest[0]] if all(-len(first) <= i < len(first) for i in rest[0]) else None
    if any(len(entries) != 1 for entries in rest) or (len(rest) == 4 and rest[3] != [1]):
        return None
    return first[rest[0][0] : rest[1][0]]


def _dims(node: ir.Node) -> list[Entry] | None:
    tensor = node.inputs[0]
    shape = None if tensor is None else shape_of(tensor)
    if tensor is None or shape is None:
        return None
    dims: list[Entry] = [ScaledDim(tensor, i) if dim is None else dim for i, dim in enumerate(shape)]
    return dims[node.attributes.get_int("start", 0) : node.attributes.get_int("end", len(dims))]


def _whole_floats(value: ir.Value | None, depth: int) -> list[Entry] | None:
    """Dynamic dimensions scaled in float32 by a power of two, which rounds nothing up to MAX_DIM."""
    node = None if value is None or value.dtype != ir.DataType.FLOAT else value.producer()
    if node is None or node.domain or node.op_type != "Mul":
        return None
    for scaled, factor in (node.inputs, node.inputs[::-1]):
        cast, factors = scaled.producer() if scaled is not None else None, constant_of(factor)
        if cast is None or cast.op_type != "Cast" or factors is None or factors.ndim > 1:
            continue
        dims = trace_entries(cast.inputs[0], depth)
        if dims is not None and np.isin(factors, 2 ** np.arange(8)).all():
            products = _products(dims, [int(each) for each in factors.ravel()])
            return products and [each if isinstance(each, ScaledDim) else None for each in products]
    return None


def _products(first: list[Entry], second: list[Entry]) -> list[Entry] | None:
    length = max(len(first), len(second))
    left, right = (each * length if len(each) == 1 else each for each in (first, second))
    return [_product(a, b) for a, b in zip(left, right, strict=True)] if len(left) == len(right) else None


def _product(left: Entry, right: Entry) -> Entry:
    if isinstance(left, int) and isinstance(right, int):
        return left * right if abs(left * right) < 2**31 else None
    if isinstance(right, ScaledDim):
        left, right = right, left
    if isinstance(left, ScaledDim) and isinstance(right, int):
        return ScaledDim(left.tensor, left.axis, left.factor * right)
    return None
