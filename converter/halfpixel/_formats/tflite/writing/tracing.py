"""Writes sampling rules as TFLite builtins, for sizes that are known only at run time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from halfpixel._formats.tflite.own_options import FLOAT64_CODE, OwnOptions
from halfpixel._formats.tflite.writing.editing import GraphEditor
from halfpixel._sampling.arrays import Array, Tracer, arange, known
from halfpixel._shapes import Shape, broadcast_shape

# Any other primitive is the builtin of its own name.
_BUILTINS = {"subtract": "SUB", "multiply": "MUL", "divide": "DIV", "quotient": "FLOOR_DIV"}
_BUILTINS |= {"and": "LOGICAL_AND", "or": "LOGICAL_OR", "round_even": "ROUND", "where": "SELECT_V2"}


class TfliteTracer(Tracer):
    def __init__(self, graph: GraphEditor) -> None:
        self._graph = graph

    def array(self, tensor: int) -> Array:
        value = self._graph.value(tensor)
        return Array(tensor, self._graph.dtype(tensor), self) if value is None else known(value)

    def value(self, array: Array) -> int:
        return self._graph.constant(array.numpy()) if array.is_known else int(array.data)

    def require(self, holds: Array, value: Array, fault: str) -> Array:
        """An index past the end is TFLite's only assert, and nothing can name the fault."""
        misses = (1 - holds.astype(np.int32)).largest()
        if misses.is_known and not misses.numpy():
            return value
        return self.expanded(value, 0).take(misses)

    def expanded(self, array: Array, axis: int) -> Array:
        """With a new axis of length one."""
        tensor = self.value(array)
        shape = (*self._shape(tensor)[:axis], 1, *self._shape(tensor)[axis:])
        return Array(
            self._op("EXPAND_DIMS", [tensor, self._int(axis)], array.dtype, shape), array.dtype, self
        )

    def gather(self, table: Array, indices: Array, axis: int) -> int:
        whole, part = (self._shape(self.value(each)) for each in (table, indices))
        shape = (*whole[:axis], *part, *whole[axis + 1 :])
        if table.dtype == np.float64:
            return self._in_float64("take", [table, indices], shape, axis)
        tensors = [self.value(table), self.value(indices)]
        return self._op("GATHER", tensors, table.dtype, shape, schema.GatherOptionsT(axis))

    def concatenate(self, parts: Sequence[Array], axis: int) -> int:
        if all(part.is_known for part in parts):
            return self._graph.constant(np.concatenate([part.numpy() for part in parts], axis))
        if parts[0].dtype == np.float64 and len(parts) != 2:
            rest = [self.array(self.concatenate(parts[:2], axis)), *parts[2:]] if parts[1:] else []
            return self.concatenate(rest, axis) if rest else self.value(parts[0])
        tensors = [self.value(part) for part in parts]
        shape, lengths = list(self._shape(tensors[0])), [self._shape(each)[axis] for each in tensors]
        axis %= len(shape)
        shape[axis] = None if None in lengths else sum(filter(None, lengths))
        if parts[0].dtype == np.float64:
            return self._in_float64("join", parts, tuple(shape), axis)
        return self._op(
            "CONCATENATION", tensors, parts[0].dtype, tuple(shape), schema.ConcatenationOptionsT(axis)
        )

    def apply(self, primitive: str, operands: Sequence[Array], dtype: np.dtype) -> int:
        tensors = [self.value(operand) for operand in operands]
        shapes = [self._shape(tensor) for tensor in tensors]
        first, rank, computed = tensors[0], len(shapes[0]), operands[-1].dtype
        match primitive:
            case "arange" if dtype.itemsize == 8:
                return self.value(arange(operands[0].astype(np.int32)).astype(dtype))
            case "arange":
                start, step = (self._graph.constant(number, dtype) for number in (0, 1))
                return self._op("RANGE", [start, first, step], dtype, (None,))
            case "take":
                return self.gather(operands[0], operands[1], 0)
            case "component":
                return self.gather(operands[0], operands[1], rank - 1)
            case "column":
                return self.value(self.expanded(operands[0], rank))
            case "join":
                return self.concatenate(operands, -1)
            case "quotient" if dtype == np.int64:
                dividend, divisor = (each.astype(np.float64) for each in operands)
                return self.value((dividend / divisor).floor().astype(dtype))
            case _ if computed == np.float64 and primitive != "cast":
                shape = () if primitive == "largest" else broadcast_shape(shapes)
                return self.value(
                    self.array(self._in_float64(primitive, operands, shape, rank - 1)).astype(dtype)
                )
            case "running_sums":
                return self._op(
                    "CUMSUM", [first, self._int(rank - 1)], dtype, shapes[0], schema.CumsumOptionsT()
                )
            case "largest":
                return self._op(
                    "REDUCE_MAX", [first, self._int(range(rank))], dtype, (), schema.ReducerOptionsT()
                )
            case "row_sums":
                sums = self.apply("running_sums", operands, dtype)
                last = [self._int([0] * (rank - 1) + [-1]), self._int([0] * rank), self._int([1] * rank)]
                to_the_end = schema.StridedSliceOptionsT(endMask=(1 << rank) - 1)
                return self._op("STRIDED_SLICE", [sums, *last], dtype, (*shapes[0][:-1], 1), to_the_end)
        return self._op(_BUILTINS.get(primitive, primitive.upper()), tensors, dtype, broadcast_shape(shapes))

    def _in_float64(self, operation: str, operands: Sequence[Array], shape: Shape, axis: int) -> int:
        tensors = [self.value(each.astype(np.float64)) for each in operands]
        tensors += [self._graph.constant(0, np.float64)] * (3 - len(tensors))
        rule = None if None in shape else [length or 0 for length in shape]
        options = OwnOptions({"operation": operation, "axis": max(axis, 0)}, rule).pack()
        return self._graph.custom(FLOAT64_CODE, tensors, self._graph.new_tensor(np.float64, shape), options)

    def _op(
        self, kind: str, inputs: Sequence[int], dtype: np.dtype, shape: Shape, options: Any = None
    ) -> int:
        return self._graph.builtin(kind, inputs, self._graph.new_tensor(dtype, shape), options)

    def _int(self, numbers: int | Sequence[int]) -> int:
        return self._graph.constant(numbers, np.int32)

    def _shape(self, tensor: int) -> Shape:
        shape = self._graph.shape(tensor)
        assert shape is not None, "an image op's handler gives its inputs their ranks"
        return shape
