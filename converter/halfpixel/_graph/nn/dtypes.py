"""The types for which onnxruntime, from 1.18 on, lacks an op, and the wider types that stand in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder, Operand
from halfpixel._graph.values import constant_of, dtype_of


def _widening(names: str, wider: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), wider)


# Each wider type holds every value, and the way back wraps as arithmetic in the narrow type does.
_FROM_16_BITS = _widening("uint16 int16", "int32") | {"uint32": "int64"}
_FROM_INT8 = _FROM_16_BITS | {"int8": "int32"}
_INTEGERS = _FROM_INT8 | {"uint8": "int32"}
_ARITHMETIC = "Abs Add Clip Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Neg Relu Sub"
_WIDER = {
    **dict.fromkeys([*_ARITHMETIC.split(), "CumSum", "ReduceProd", "ReduceSum"], _INTEGERS),
    **dict.fromkeys(["ArgMax", "ReduceMax", "ReduceMin"], _FROM_INT8 | {"bool": "uint8"}),
    **dict.fromkeys(["MaxPool", "Resize"], _widening("uint16 int16 float16", "float32")),
    "ArgMin": _INTEGERS | {"bool": "int32"},
    "Pad": _FROM_16_BITS,
    "Tile": _FROM_INT8,
    "Where": _FROM_INT8 | {"bool": "uint8", "uint64": "int64"},
}
# These only move elements or read the shape. No other op takes bfloat16.
_TAKE_ANY_TYPE = "Concat Flatten Gather Reshape Shape Size Slice Split Squeeze Transpose Unsqueeze"


def kernel_dtype(op_type: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which to run an op on `dtype`."""
    if dtype.name == "bfloat16" and op_type not in _TAKE_ANY_TYPE.split():
        return np.dtype(np.float32)
    return np.dtype(_WIDER.get(op_type, {}).get(dtype.name, dtype))


def widened(builder: Builder, value: ir.Value) -> ir.Value:
    """The same numbers in a type for which onnxruntime has all its arithmetic."""
    dtype = dtype_of(value)
    wider = np.dtype(np.float32) if dtype == np.float16 else kernel_dtype("Add", dtype)
    array = None if wider == dtype else constant_of(value)
    return builder.cast(value, wider) if array is None else builder.constant(array, wider)


def comparable(builder: Builder, value: ir.Value) -> ir.Value:
    """Numbers in the same order, in a type that onnxruntime compares and sorts."""
    if dtype_of(value) != np.uint64:
        return widened(builder, value)
    return builder.op("Add", builder.cast(value, np.int64), np.iinfo(np.int64).min)


def widened_ops(
    builder: Builder,
    op_type: str,
    count: int,
    inputs: Sequence[ir.Value | None],
    attributes: Mapping[str, Any],
) -> list[ir.Value]:
    """`Builder.ops`, between casts if onnxruntime lacks the op for the type of its data."""
    # Where's first input is its condition.
    start = int(op_type == "Where")
    dtype = next((dtype_of(value) for value in inputs[start:] if value is not None), None)
    if dtype is None or (wider := kernel_dtype(op_type, dtype)) == dtype:
        return builder.ops(op_type, count, *inputs, **attributes)
    data = [builder.cast(x, wider) if x is not None and dtype_of(x) == dtype else x for x in inputs[start:]]
    return [
        builder.cast(result, dtype) if dtype_of(result) == wider and not op_type.startswith("Arg") else result
        for result in builder.ops(op_type, count, *inputs[:start], *data, **attributes)
    ]


def widened_op(builder: Builder, op_type: str, *inputs: Operand, **attributes: Any) -> ir.Value:
    return widened_ops(builder, op_type, 1, builder.promote(op_type, inputs), attributes)[0]
