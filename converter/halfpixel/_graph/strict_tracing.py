"""Writes the float32 arithmetic of positions so that it keeps its bits outside a function.

onnxruntime's quantizer takes every Add, Mul, Concat, CumSum and Gather of a table for a layer. OpenVINO fuses
a Mul with an Add, reorders constant factors, and divides by multiplying. One last bit can move a whole pixel.
"""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._sampling.arrays import Array, exact_product, halves, known, where

_SHORT = 1 << 10


def position_tracer(builder: Builder) -> OnnxTracer:
    """For sizes, positions and weights, as opposed to pixels."""
    return (_StrictTracer if builder.target.inline else OnnxTracer)(builder)


class _StrictTracer(OnnxTracer):
    has_float64 = False

    def apply(self, primitive: str, operands: Sequence[Array], dtype: np.dtype) -> ir.Value:
        op, first, last = self._builder.op, operands[0], operands[-1]
        if primitive == "floor" and dtype == np.float64:
            # onnxslim takes whatever follows from a shape for a whole number, and so x - Floor(x) for 0.
            return op("Neg", op("Ceil", op("Neg", self.value(first))))
        match primitive if dtype == np.float32 else None:
            case "add":
                return op("Sum", *map(self.value, operands))
            case "multiply" if _is_power_of_two(first) or _is_power_of_two(last):
                other, factor = (last, first) if first.is_known else (first, last)
                return op("Div", self.value(other), self.value(1 / factor))
            case "multiply":
                # Without keepdims, OpenVINO would fuse the next op into it and broadcast that wrongly.
                product = op("ReduceProd", self.value(_joined([x.column() for x in operands])), [-1])
                return op("Squeeze", product, [-1])
            case "divide" if not _is_power_of_two(last):
                return self.value(self._quotient(first, last))
            case "abs":
                # OpenVINO moves an Abs before a Concat, even for that node's other readers.
                return op("Max", self.value(first), op("Neg", self.value(first)))
            case "join":
                return self.value(_joined(operands))
            case "row_sums":
                # Along a leading axis the terms are added in order.
                return op("Transpose", op("ReduceSum", op("Transpose", self.value(first)), [0]))
            case "take" if first.is_known:
                return op("GatherND", self.value(first), self.value(last.astype(np.int64).column()))
        return super().apply(primitive, operands, dtype)

    def _quotient(self, dividend: Array, divisor: Array) -> Array:
        """A runtime's own quotient, corrected by its exact remainder."""

        def divided(x: Array) -> Array:
            return self.array(OnnxTracer.apply(self, "divide", [x, divisor], x.dtype), x.dtype)

        if divisor.is_known and not divisor.numpy().ndim and divisor.numpy() in range(1, _SHORT):
            # Half the bits multiply exactly, and no such quotient lies so near a tie that the rest could err.
            high = halves(divided(dividend))[0]
            return high + divided(dividend - high * divisor)
        if self._builder.target.runtime.divides_exactly:
            return divided(dividend)
        product, lost = exact_product(rough := divided(dividend), divisor)
        change = divided(dividend - product - lost)
        return where(abs(change) < np.inf, rough + change, rough)


def _joined(columns: Sequence[Array]) -> Array:
    table = columns[0]
    for place, column in enumerate(columns[1:], 1):
        table = where(known(np.arange(len(columns)) == place), column, table)
    return table


def _is_power_of_two(x: Array) -> bool:
    return x.is_known and not x.numpy().ndim and abs(np.frexp(x.numpy())[0]) == 0.5
