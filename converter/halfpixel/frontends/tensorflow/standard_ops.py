"""Writes a standard op in a form, and a type, that onnxruntime runs well from version 1.18 on."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx_ir as ir

from halfpixel.frontends.tensorflow.repeats import repeated_pixels
from halfpixel.frontends.tensorflow.windows import repadded
from halfpixel.graph.builder import Builder
from halfpixel.graph.nn.layers import keep_padding_apart
from halfpixel.graph.values import constant_of, dtype_of, shape_of

# Each wider type holds every value, and the way back rounds or wraps as TensorFlow's own arithmetic does.
_WIDER: dict[str, type[np.generic]] = {
    "uint8": np.int32,
    "int8": np.int32,
    "uint16": np.int32,
    "int16": np.int32,
    "uint32": np.int64,
}
_COMPUTING = """Abs Add ArgMax ArgMin Clip Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Neg
Pad ReduceMax ReduceMin ReduceProd ReduceSum Relu Sub Tile Where"""
_NEED_WIDER_INTEGERS = frozenset(_COMPUTING.split())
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
    if (result := _shortcut(builder, op_type, inputs, attributes)) is not None:
        return [result]
    if op_type == "MaxPool" and inputs[0] is not None:
        keep_padding_apart(builder, inputs[0])
    # Where's first input is its condition.
    start = int(op_type == "Where")
    operands = [value for value in inputs[start:] if value is not None]
    if not operands or (wider := _wider_type(op_type, (dtype := dtype_of(operands[0])).name)) is None:
        return builder.ops(op_type, count, *inputs, **attributes)
    widened = [
        builder.cast(x, wider) if x is not None and dtype_of(x) == dtype else x for x in inputs[start:]
    ]
    return [
        builder.cast(result, dtype) if dtype_of(result) == wider and not op_type.startswith("Arg") else result
        for result in builder.ops(op_type, count, *inputs[:start], *widened, **attributes)
    ]


def _shortcut(
    builder: Builder, op_type: str, inputs: Sequence[ir.Value | None], attributes: Mapping[str, ir.Attr]
) -> ir.Value | None:
    """The op's result in a form that is smaller or faster, where there is one."""
    match op_type, inputs:
        case "Identity", [ir.Value() as data, *_]:
            return data
        case "Cast", [ir.Value() as data]:
            return builder.saturating_cast(data, ir.DataType(attributes["to"].as_int()).numpy())
        case "Transpose", [ir.Value() as data] if _is_weight(data) and "perm" in attributes:
            moved = np.transpose(np.asarray(constant_of(data)), attributes["perm"].as_ints())
            return builder.constant(np.ascontiguousarray(moved))
        case "Reshape", [ir.Value() as data, ir.Value() as shape]:
            if _is_weight(data) and (sides := constant_of(shape)) is not None and sides.all():
                return builder.constant(np.reshape(np.asarray(constant_of(data)), sides))
            return repeated_pixels(builder, data, shape)
        case "ReduceMean", [ir.Value() as data, ir.Value() as axes] if _spans_image(data, axes):
            # onnxruntime keeps its blocked layout through this op, and not through a mean.
            pooled = builder.channels_first(data, lambda planes: builder.op("GlobalAveragePool", planes))
            keeps = "keepdims" not in attributes or attributes["keepdims"].as_int()
            return pooled if keeps else builder.op("Squeeze", pooled, [1, 2])
        case "ReduceMean", [ir.Value() as data, *axes] if dtype_of(data).kind in "iu":
            # TensorFlow sums in 64 bits, and rounds toward zero.
            (sums,) = builder.ops("ReduceSum", 1, builder.cast(data, np.int64), *axes, **attributes)
            count = builder.op(
                "Div", builder.op("Size", data), builder.op("Max", builder.op("Size", sums), 1)
            )
            return builder.cast(builder.op("Div", sums, builder.op("Max", count, 1)), dtype_of(data))
        case "Conv" | "ConvTranspose" | "MaxPool" | "AveragePool", _:
            return repadded(builder, op_type, inputs, attributes)
    return None


def _is_weight(value: ir.Value) -> bool:
    return value.const_value is not None and dtype_of(value).kind == "f" and bool(shape_of(value))


def _spans_image(data: ir.Value, axes: ir.Value) -> bool:
    is_image = data.dtype == ir.DataType.FLOAT and len(shape_of(data) or ()) == 4
    return is_image and np.array_equal(np.asarray(constant_of(axes)), [1, 2])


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
