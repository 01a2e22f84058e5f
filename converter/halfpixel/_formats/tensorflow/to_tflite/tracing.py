"""Writes sampling rules as TFLite builtins, for sizes that are known only at run time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from halfpixel._formats.tensorflow.to_tflite.editing import GraphEditor
from halfpixel._sampling.arrays import Array, known
from halfpixel._shapes import Shape, broadcast_shape

# Any other primitive is the builtin of its own name.
_BUILTINS = {"subtract": "SUB", "multiply": "MUL", "divide": "DIV", "quotient": "FLOOR_DIV"}
_BUILTINS |= {"and": "LOGICAL_AND", "or": "LOGICAL_OR", "round_even": "ROUND", "where": "SELECT_V2"}


class TfliteTracer:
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
        tensor = self.value(value)
        stacked = self._op("EXPAND_DIMS", [tensor, self._int(0)], value.dtype, (1, *self._shape(tensor)))
        return Array(stacked, value.dtype, self).take(misses)

    def apply(self, primitive: str, operands: Sequence[Array], dtype: np.dtype) -> int:
        assert dtype != np.float64, "TFLite has no arithmetic in float64"
        tensors = [self.value(operand) for operand in operands]
        shapes = [self._shape(tensor) for tensor in tensors]
        first, rank = tensors[0], len(shapes[0])
        match primitive:
            case "arange":
                start, step = (self._graph.constant(number, dtype) for number in (0, 1))
                return self._op("RANGE", [start, first, step], dtype, (None,))
            case "take":
                return self._op(
                    "GATHER", tensors, dtype, (*shapes[1], *shapes[0][1:]), schema.GatherOptionsT()
                )
            case "column":
                return self._op("EXPAND_DIMS", [first, self._int(rank)], dtype, (*shapes[0], 1))
            case "join":
                shape = (*shapes[0][:-1], sum(each[-1] or 0 for each in shapes))
                return self._op(
                    "CONCATENATION", tensors, dtype, shape, schema.ConcatenationOptionsT(rank - 1)
                )
            case "largest":
                return self._op(
                    "REDUCE_MAX", [first, self._int(range(rank))], dtype, (), schema.ReducerOptionsT()
                )
            case "row_sums":
                sums = self._op(
                    "CUMSUM", [first, self._int(rank - 1)], dtype, shapes[0], schema.CumsumOptionsT()
                )
                last = [self._int([0] * (rank - 1) + [-1]), self._int([0] * rank), self._int([1] * rank)]
                to_the_end = schema.StridedSliceOptionsT(endMask=(1 << rank) - 1)
                return self._op("STRIDED_SLICE", [sums, *last], dtype, (*shapes[0][:-1], 1), to_the_end)
        return self._op(_BUILTINS.get(primitive, primitive.upper()), tensors, dtype, broadcast_shape(shapes))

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
