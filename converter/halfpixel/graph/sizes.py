"""Reads shape arithmetic backwards, to learn what can be known of a size before the model runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel.graph.values import constant_of, dtype_of, shape_of

_MAX_ENTRIES = 64
_MAX_DEPTH = 12


@dataclass(frozen=True)
class ScaledSide:
    """A whole multiple of one open dimension of a tensor."""

    tensor: ir.Value
    axis: int
    factor: int = 1


Entry = int | ScaledSide | None


def trace_entries(value: ir.Value | None, depth: int = _MAX_DEPTH) -> list[Entry] | None:
    """The entries of a short integer vector or scalar, each None where unknown. None if nothing is known."""
    if value is None or depth == 0 or value.dtype not in (ir.DataType.INT32, ir.DataType.INT64):
        return None
    shape = shape_of(value)
    if shape is not None and (len(shape) > 1 or any(side and side > _MAX_ENTRIES for side in shape)):
        return None
    if (constant := constant_of(value)) is not None:
        return [int(entry) for entry in constant.ravel()]
    node = value.producer()
    entries = _trace_node(node, depth - 1) if node is not None and node.domain == "" else None
    if entries is None and shape is not None and None not in shape:
        return [None] * int(np.prod(np.array(shape, int)))
    return entries


def known_array(value: ir.Value) -> np.ndarray | None:
    """The value of a size computation that only looks as if it depended on the input."""
    entries, shape = trace_entries(value), shape_of(value)
    if entries is None or shape is None or not all(isinstance(entry, int) for entry in entries):
        return None
    return np.array(entries, np.int64).astype(dtype_of(value)).reshape(-1 if shape else ())


def _trace_node(node: ir.Node, depth: int) -> list[Entry] | None:
    if node.op_type == "Shape":
        return _sides(node)
    if node.op_type not in ("Cast", "Concat", "Gather", "Identity", "Mul", "Reshape", "Slice", *_SQUEEZES):
        return None
    first = trace_entries(node.inputs[0], depth)
    if first is None or node.op_type in ("Cast", "Identity", "Reshape", *_SQUEEZES):
        return first
    others = [trace_entries(operand, depth) for operand in node.inputs[1:]]
    rest: list[list[Any]] = [entries for entries in others if entries is not None]
    if len(rest) != len(others):
        return None
    if node.op_type == "Concat":
        return [entry for part in (first, *rest) for entry in part]
    if node.op_type == "Mul":
        length = max(len(first), len(rest[0]))
        left, right = (side * length if len(side) == 1 else side for side in (first, rest[0]))
        return [_product(a, b) for a, b in zip(left, right, strict=True)] if len(left) == len(right) else None
    if not all(isinstance(entry, int) for entries in rest for entry in entries):
        return None
    if node.op_type == "Gather":
        return [first[i] for i in rest[0]] if all(-len(first) <= i < len(first) for i in rest[0]) else None
    if any(len(entries) != 1 for entries in rest) or (len(rest) == 4 and rest[3] != [1]):
        return None
    return first[rest[0][0] : rest[1][0]]


_SQUEEZES = ("Squeeze", "Unsqueeze")


def _sides(node: ir.Node) -> list[Entry] | None:
    tensor = node.inputs[0]
    shape = None if tensor is None else shape_of(tensor)
    if tensor is None or shape is None:
        return None
    sides: list[Entry] = [ScaledSide(tensor, i) if side is None else side for i, side in enumerate(shape)]
    return sides[node.attributes.get_int("start", 0) : node.attributes.get_int("end", len(sides))]


def _product(left: Entry, right: Entry) -> Entry:
    if isinstance(left, int) and isinstance(right, int):
        return left * right if abs(left * right) < 2**31 else None
    if isinstance(right, ScaledSide):
        left, right = right, left
    if isinstance(left, ScaledSide) and isinstance(right, int):
        return ScaledSide(left.tensor, left.axis, left.factor * right)
    return None
