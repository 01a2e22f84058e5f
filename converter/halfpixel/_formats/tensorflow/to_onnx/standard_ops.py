"""Writes a standard op in a form, and a type, that onnxruntime runs well from version 1.18 on."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.repeats import repeated_pixels
from halfpixel._formats.tensorflow.to_onnx.windows import repadded
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.blocks import depth_to_space, space_to_depth
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.nn.dtypes import widened_ops
from halfpixel._graph.values import constant_of, dtype_of, shape_of


def standard_op(
    builder: Builder,
    op_type: str,
    inputs: Sequence[ir.Value | None],
    attributes: Mapping[str, ir.Attr],
    count: int,
) -> Sequence[ir.Value]:
    if op_type == "Transpose" and "perm" in attributes:
        # TensorFlow's axes may count from the end.
        perm = attributes["perm"].as_ints()
        attributes = {"perm": ir.AttrInt64s("perm", [axis % len(perm) for axis in perm])}
    if (result := _shortcut(builder, op_type, inputs, attributes)) is not None:
        return [result]
    # onnxruntime widens float16 by itself, and then does not round between ops.
    if inputs and inputs[0] is not None and inputs[0].dtype == ir.DataType.FLOAT16:
        return builder.ops(op_type, count, *inputs, **attributes)
    return widened_ops(builder, op_type, count, inputs, attributes)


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
            if _is_weight(data) and (dims := constant_of(shape)) is not None and dims.all():
                return builder.constant(np.reshape(np.asarray(constant_of(data)), dims))
            return repeated_pixels(builder, data, shape)
        case "DepthToSpace" | "SpaceToDepth", [ir.Value() as data] if dtype_of(data).kind != "f":
            move = depth_to_space if op_type == "DepthToSpace" else space_to_depth
            return move(builder, declare_shape(data, [None] * 4), attributes["blocksize"].as_int(), "NCHW")
        case "Conv" | "MaxPool", _:
            return repadded(builder, op_type, inputs, attributes)
    return None


def _is_weight(value: ir.Value) -> bool:
    return value.const_value is not None and dtype_of(value).kind == "f" and bool(shape_of(value))
