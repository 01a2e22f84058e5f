"""Writes sampling rules as ONNX nodes, for sizes that are known only at run time, and reads them back."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import onnx_ir as ir

from halfpixel._graph.builder import DOMAIN, Builder
from halfpixel._graph.values import attributes_of, constant_of, dtype_of, shape_of
from halfpixel._sampling.arrays import Array, Tracer, applied, arange, known

# By primitive.
ELEMENTWISE_OPS = {"subtract": "Sub", "multiply": "Mul", "divide": "Div", "round_even": "Round"}
ELEMENTWISE_OPS |= {"minimum": "Min", "maximum": "Max", "less_equal": "LessOrEqual"}
ELEMENTWISE_OPS |= {name: name.title() for name in ("add", "less", "equal", "and", "or", "where")}
ELEMENTWISE_OPS |= {name: name.title() for name in ("abs", "floor", "ceil", "sin", "exp")}
_OPS = ELEMENTWISE_OPS | {"quotient": "Div", "take": "Gather"}
_PRIMITIVES = {op_type: primitive for primitive, op_type in ELEMENTWISE_OPS.items()} | {"Sum": "add"}


class OnnxTracer(Tracer):
    def __init__(self, builder: Builder) -> None:
        self._builder = builder

    def array(self, value: ir.Value, dtype: npt.DTypeLike | None = None) -> Array:
        """`value` for use in a rule. `dtype` is its type where it has none, as in a function body."""
        if (constant := constant_of(value)) is not None:
            return known(constant)
        return Array(value, dtype_of(value) if dtype is None else np.dtype(dtype), self)

    def value(self, array: Array) -> ir.Value:
        value: ir.Value = self._builder.constant(array.numpy()) if array.is_known else array.data
        return value

    def vector(self, scalars: Sequence[Array]) -> ir.Value:
        return self._builder.op("Concat", *(self.value(each.column()) for each in scalars), axis=0)

    def require(self, holds: Array, value: Array, fault: str) -> Array:
        if holds.is_known and holds.numpy().all():
            return value
        return self.array(self._builder.require(self.value(holds), self.value(value), fault))

    def apply(self, primitive: str, operands: Sequence[Array], dtype: np.dtype) -> ir.Value:
        op = self._builder.op
        values = [self.value(operand) for operand in operands]
        match primitive:
            case "divide" if operands[0].is_known and operands[0].numpy().tolist() == 1:
                # onnxruntime would fuse Div(1, s) with a following Mul, which flips ties.
                return op("Reciprocal", values[1])
            case "half_away" if self._builder.exact:
                results = [(dtype, shape_of(values[0]))]
                return self._builder.declared_op("CastHalfAway", values, {}, results, DOMAIN)[0]
            case "cast" | "half_away":
                return self._builder.cast(values[0], dtype)
            case "arange":
                return op("Range", np.zeros((), dtype), values[0], np.ones((), dtype))
            case "component":
                return op("Gather", *values, axis=-1)
            case "column":
                return op("Unsqueeze", values[0], [-1])
            case "join":
                return op("Concat", *values, axis=-1)
            case "largest":
                return op("ReduceMax", values[0], keepdims=0)
            case "running_sums":
                return op("CumSum", values[0], np.int64(-1))
            case "row_sums":
                return op("Gather", op("CumSum", values[0], np.int64(-1)), [-1], axis=-1)
        return op(_OPS[primitive], *values)


def retraced(node: ir.Node, inputs: Sequence[Array]) -> Array | None:
    """A standard node's result from these inputs, if rules have its operation and it moves no axes."""
    (x, *others), kind, dtype = inputs, node.op_type, dtype_of(node.outputs[0])
    match kind:
        case "Identity" | "Cast":
            return x.astype(dtype)
        case "Div" if dtype.kind != "f":
            return x // others[0]
        case "Min" | "Max" | "Sum" if len(inputs) != 2:
            return None
        case _ if kind in _PRIMITIVES:
            return applied(_PRIMITIVES[kind], inputs, dtype)
        case "Greater" | "GreaterOrEqual":
            return x > others[0] if kind == "Greater" else x >= others[0]
        case "Neg":
            return -x
        case "Clip" if len(inputs) == 3:
            return x.clip(*others)
        case "Reciprocal":
            return 1 / x
        case "Not":
            return x.astype(np.int32).equals(0)
        case "Range" if [each.numpy() for each in inputs[::2] if each.is_known] == [0, 1]:
            return arange(others[0])
        case "ReduceMax" if not others and attributes_of(node) == {"keepdims": 0}:
            return x.largest()
        case "CumSum" if (
            others[0].is_known and others[0].numpy() == -1 and not any(attributes_of(node).values())
        ):
            return x.running_sums()
    return None
