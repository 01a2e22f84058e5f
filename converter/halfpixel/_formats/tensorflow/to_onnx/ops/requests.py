"""The ops with which a serving signature unwraps a request: Base64, tf.Example and raw bytes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.catalog import OWN_OPS
from halfpixel._graph.nn.dims import reshape
from halfpixel._graph.nn.indexing import greatest_length, nonzero_indices
from halfpixel._graph.values import constant_of, shape_of
from halfpixel._shapes import Shape
from halfpixel.errors import UnsupportedError


def _own(node: TfNode, name: str, shape: Shape, **attributes: Any) -> ir.Value:
    result = [(OWN_OPS[name].output_dtype, shape)]
    return node.builder.declared_op(name, node.inputs[:1], attributes, result, DOMAIN)[0]


def _count(node: TfNode) -> int | None:
    shape = node.input_shapes[0]
    return None if shape is None or None in shape else math.prod(dim or 0 for dim in shape)


def _per_string(node: TfNode, values: ir.Value, *rest: ir.Value | list[int]) -> ir.Value:
    """With the input's dimensions in front."""
    shape = node.op("Concat", node.op("Shape", node.inputs[0]), *rest, axis=0)
    return node.op("Reshape", values, shape, allowzero=1)


@takes_over("DecodeBase64")
def _base64(node: TfNode) -> ir.Value:
    return _per_string(node, _own(node, "DecodeBase64", (_count(node),)))


@takes_over("DecodeRaw")
def _raw(node: TfNode) -> ir.Value:
    op, dtype = node.op, np.dtype(node.attributes["out_type"])
    if dtype.kind not in "iu" or dtype.itemsize > 4:
        raise UnsupportedError.at(
            node.name, f"DecodeRaw gives {dtype.name}", "Send integers of up to 32 bits"
        )
    rows = _own(node, "DecodeRaw", (_count(node), None))
    length = op("Div", op("Shape", rows, start=1), dtype.itemsize)
    if dtype.itemsize > 1:
        places = 256 ** np.arange(dtype.itemsize)[:: 1 if node.attributes["little_endian"] else -1]
        digits = _per_string(node, node.builder.cast(rows, np.int64), length, [dtype.itemsize])
        rows = op("ReduceSum", op("Mul", digits, places), [-1], keepdims=0)
    return _per_string(node, node.builder.cast(rows, dtype), length)


@takes_over("ParseExampleV2", "ParseExample", "ParseSingleExample")
def _parse(node: TfNode) -> list[ir.Value]:
    stated, shapes = node.attributes, node.attributes["dense_shapes"]
    sparse_types, dense_types = stated["sparse_types"], stated["Tdense"]
    defaults = node.inputs[len(node.inputs) - len(dense_types) :]
    if node.op_type == "ParseSingleExample":
        keys = iter([*stated["sparse_keys"], *stated["dense_keys"]])
    else:
        keys = iter(_keys(node, node.inputs[2 : len(node.inputs) - len(defaults)]))
    sparse = [_Feature(node, next(keys), dtype).sparse() for dtype in sparse_types]
    dense = [
        _Feature(node, next(keys), dtype).dense(shape, default)
        for dtype, shape, default in zip(dense_types, shapes, defaults, strict=True)
    ]
    ragged = [
        _Feature(node, next(keys), dtype).ragged(split_type)
        for dtype, split_type in zip(
            stated.get("ragged_value_types", ()), stated.get("ragged_split_types", ()), strict=True
        )
    ]
    return [*_by_part(sparse), *dense, *_by_part(ragged)]


def _by_part(features: Sequence[Sequence[ir.Value]]) -> list[ir.Value]:
    return [value for part in zip(*features, strict=True) for value in part]


def _keys(node: TfNode, values: Sequence[ir.Value]) -> list[str]:
    arrays = [constant_of(value) for value in values if shape_of(value) != (0,)]
    if any(array is None for array in arrays):
        raise UnsupportedError.at(node.name, f"{node.op_type} computes its keys at run time", "Use constants")
    keys = (key for array in arrays if array is not None for key in array.flat)
    return [key.decode() if isinstance(key, bytes) else str(key) for key in keys]


class _Feature:
    """One key's values in all the Examples, in a row."""

    def __init__(self, node: TfNode, key: str, dtype: str) -> None:
        self._node, self._key = node, key
        self._values = _own(node, f"Example{dtype.title()}", (None,), key=key)
        # -1 where it is absent.
        self._stated = _own(node, "ExampleCounts", (_count(node),), key=key)
        self._counts = node.op("Max", self._stated, 0)

    def ragged(self, split_type: str) -> list[ir.Value]:
        node = self._node
        splits = node.op("Concat", [0], node.op("CumSum", self._counts, np.int64(0)), axis=0)
        return [self._values, node.builder.cast(splits, split_type)]

    def sparse(self) -> list[ir.Value]:
        node, op = self._node, self._node.op
        longest, _, is_held = self._columns()
        indices = nonzero_indices(node.builder, _per_string(node, is_held, longest))
        return [indices, self._values, op("Concat", op("Shape", node.inputs[0]), longest, axis=0)]

    def dense(self, shape: Shape, default: ir.Value) -> ir.Value:
        """With an open first dimension, the default pads. An empty default requires the feature."""
        node, op, builder = self._node, self._node.op, self._node.builder
        known = [dim for dim in shape if dim is not None]
        size, is_padded = math.prod(known), None in shape
        lengths: list[ir.Value | list[int]]
        if is_padded:
            longest, columns, is_held = self._columns()
            fits, lengths = op("Equal", op("Mod", self._counts, size), 0), [op("Div", longest, size), known]
        else:
            columns = op("Range", 0, size, 1)
            is_held = op("Unsqueeze", op("Less", -1, self._stated), [1])
            fits, lengths = op("Equal", self._stated, size), [known]
            if size and 0 not in (shape_of(default) or ()):
                fits = op("Or", fits, op("Less", self._stated, 0))
        fill = reshape(builder, default, [-1])
        starts = op("Add", op("CumSum", self._counts, np.int64(0), exclusive=1), op("Size", fill))
        starts = builder.require(fits, starts, f"the feature {self._key!r} is absent, or has another length")
        places = op(
            "Where", is_held, op("Add", op("Unsqueeze", starts, [1]), columns), 0 if is_padded else columns
        )
        return _per_string(node, op("Gather", op("Concat", fill, self._values, axis=0), places), *lengths)

    def _columns(self) -> tuple[ir.Value, ir.Value, ir.Value]:
        """The longest list's length, its positions, and which of them each Example holds."""
        op = self._node.op
        longest = greatest_length(self._node.builder, self._counts)
        columns = op("Range", 0, op("Squeeze", longest), 1)
        return longest, columns, op("Less", columns, op("Unsqueeze", self._counts, [1]))
