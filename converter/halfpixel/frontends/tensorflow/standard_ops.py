"""Writes a standard op in a type for which onnxruntime has a kernel, from version 1.18 on."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx_ir as ir

from halfpixel.graph.builder import Builder
from halfpixel.graph.layers import keep_padding_apart
from halfpixel.graph.values import dtype_of

# Each wider type holds every value, and the way back rounds or wraps as TensorFlow's own arithmetic does.
_WIDER = {
    "uint8": np.int32,
    "int8": np.int32,
    "uint16": np.int32,
    "int16": np.int32,
    "uint32": np.int64,
}
_SUMS = """Abs Add Clip Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Neg Pad ReduceMax ReduceMin
ReduceProd ReduceSum Relu Sub Tile Where ArgMax ArgMin"""
_NEED_WIDER_INTEGERS = frozenset(_SUMS.split())
# These only move elements or read the shape.
_TAKE_ANY_TYPE = frozenset(
    {
        "Concat",
        "Flatten",
        "Gather",
        "Reshape",
        "Shape",
        "Size",
        "Slice",
        "Split",
        "Squeeze",
        "Transpose",
        "Unsqueeze",
    }
)
_HAVE_KERNELS = frozenset({("Pad", "uint8"), ("Pad", "int8"), ("Where", "uint8"), ("Tile", "uint8")})


def standard_op(
    builder: Builder,
    op_type: str,
    inputs: Sequence[ir.Value | None],
    attributes: Mapping[str, ir.Attr] = {},
    count: int = 1,
) -> Sequence[ir.Value]:
    first = inputs[0] if inputs else None
    if first is not None and op_type == "Identity":
        return [first]
    if first is not None and op_type == "Cast":
        return [builder.cast(first, ir.DataType(attributes["to"].as_int()).numpy())]
    if first is not None and op_type == "MaxPool":
        keep_padding_apart(builder, first)
    data = inputs[1] if op_type == "Where" else first
    if data is None or (wider := _wider_type(op_type, dtype_of(data).name)) is None:
        return builder.ops(op_type, count, *inputs, **attributes)
    if op_type == "Where" and data.dtype == ir.DataType.BOOL:
        operands = [first, *(builder.cast(x, wider) for x in inputs[1:] if x is not None)]
    else:
        operands = [builder.cast(x, wider) if x is not None and x.dtype == data.dtype else x for x in inputs]
    return [
        builder.cast(result, dtype_of(data))
        if dtype_of(result) == wider and not op_type.startswith("Arg")
        else result
        for result in builder.ops(op_type, count, *operands, **attributes)
    ]


def _wider_type(op_type: str, dtype: str) -> type[np.generic] | None:
    if op_type == "Where" and dtype in ("bool", "uint64"):
        return np.uint8 if dtype == "bool" else np.int64
    if dtype == "bfloat16":
        return None if op_type in _TAKE_ANY_TYPE else np.float32
    return (
        _WIDER.get(dtype)
        if op_type in _NEED_WIDER_INTEGERS and (op_type, dtype) not in _HAVE_KERNELS
        else None
    )
