"""What a graph's file says of each tensor, and what follows from that for the commonest ops."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfpixel._formats.tensorflow.messages import DTYPES
from halfpixel._graph.nn.slicing import masked_index
from halfpixel._shapes import Shape, as_shape, broadcast_shape

# Enough for sizes, scales and a few boxes.
_SMALL = 64
_KEEP_SHAPE = (
    "Identity", "Cast", "StopGradient", "BiasAdd", "Relu", "Relu6", "LeakyRelu", "Elu", "Sigmoid", "Tanh",
    "Softmax", "Round", "Floor", "ClipByValue", "FusedBatchNorm", "FusedBatchNormV3",
)  # fmt: skip
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "AddV2": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "RealDiv": np.divide,
    "FloorDiv": np.floor_divide,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
}
_WINDOWED = ("Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool")


@dataclass(frozen=True)
class Fact:
    shape: Shape | None = None
    # Of a small tensor. In a shape's value, each dynamic dimension is masked.
    value: np.ndarray | None = None

    @property
    def constant(self) -> np.ndarray | None:
        return None if self.value is None or np.ma.is_masked(self.value) else np.asarray(self.value)


def attributes_of(holder: Any) -> dict[str, Any]:
    """A node's attributes as plain values, with types by name. Tensors and functions stay messages."""
    plain = {}
    for entry in holder.attr:
        for field, value in entry.value.ListFields():
            if field.name == "list":
                named = (_READERS[kind](each) for kind in _READERS for each in getattr(value, kind))
                value = [*value.i, *value.f, *named, *value.func]
            elif field.name in _READERS:
                value = _READERS[field.name](value)
            plain[entry.key] = value
    return plain


def shape_of(shape: Any) -> Shape | None:
    return None if shape.unknown_rank else as_shape(dim.size for dim in shape.dim)


_READERS: dict[str, Callable[[Any], object]] = {
    "s": lambda text: text.decode(errors="replace"),
    "type": lambda number: DTYPES.get(number, "object"),
    "shape": shape_of,
}


def derive(op: str, attributes: Mapping[str, Any], inputs: Sequence[Fact]) -> Fact:
    """The first result of a node."""
    try:
        with np.errstate(all="ignore"):
            value = _value(op, attributes, inputs)
        return (
            Fact(_shape(op, attributes, inputs))
            if value is None
            else Fact(np.shape(value), np.ma.asarray(value))
        )
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # A node that is not as TensorFlow writes it tells nothing.
        return Fact()


def _value(op: str, attributes: Mapping[str, Any], inputs: Sequence[Fact]) -> Any:
    if op == "Const":
        return _constant(attributes["value"])
    if op == "Shape" and (shape := inputs[0].shape) is not None:
        return np.ma.masked_less(np.array([-1 if dim is None else dim for dim in shape], np.int32), 0)
    values: list[Any] = [fact.value for fact in inputs]
    if not values or any(value is None or value.size > _SMALL for value in values):
        return None
    if op in ("Identity", "Cast"):
        return values[0].astype(attributes.get("DstT", values[0].dtype))
    if op in _ARITHMETIC:
        return _ARITHMETIC[op](*values)
    if op == "Pack":
        return np.ma.stack(values, attributes.get("axis", 0))
    if op == "StridedSlice":
        starts, stops, steps = (value.tolist() for value in values[1:])
        index = masked_index(starts, stops, steps, attributes)
        # With an ellipsis, one masked element stays an array of its own type.
        return values[0][tuple(index if ... in index else [*index, ...])]
    return None


def _constant(tensor: Any) -> np.ndarray | None:
    shape, dtype = [dim.size for dim in tensor.tensor_shape.dim], DTYPES.get(tensor.dtype)
    if dtype not in ("float32", "int32", "int64") or not 0 <= math.prod(shape) <= _SMALL:
        return None
    if tensor.tensor_content:
        return np.frombuffer(tensor.tensor_content, dtype).reshape(shape)
    listed = [*tensor.float_val, *tensor.int_val, *tensor.int64_val] or [0]
    # The last value stands for all that follow it.
    return np.array(listed + listed[-1:] * (math.prod(shape) - len(listed)), dtype).reshape(shape)


def _shape(op: str, attributes: Mapping[str, Any], inputs: Sequence[Fact]) -> Shape | None:
    if op == "Placeholder":
        # Early graphs wrote an unknown shape as a scalar's.
        return attributes.get("shape") or None
    if op == "Const":
        return shape_of(attributes["value"].tensor_shape)
    shapes: list[Any] = [fact.shape for fact in inputs]
    if not shapes or shapes[0] is None or op in _KEEP_SHAPE:
        return shapes[0] if shapes else None
    dims = list(shapes[0])
    if op in _ARITHMETIC:
        return broadcast_shape(shapes)
    if op == "ExpandDims":
        dims.insert(int(inputs[1].value) % (len(dims) + 1), 1)  # type: ignore[arg-type]
    elif op == "Squeeze" and attributes["squeeze_dims"]:
        dropped = {axis % len(dims) for axis in attributes["squeeze_dims"]}
        dims = [dim for axis, dim in enumerate(dims) if axis not in dropped]
    elif op == "ConcatV2":
        axis = int(inputs[-1].value)  # type: ignore[arg-type]
        parts = [shape[axis] for shape in shapes[:-1]]
        dims[axis] = None if None in parts else sum(parts)
    elif (
        op in _WINDOWED
        and attributes["padding"] == "SAME"
        and attributes.get("data_format", "NHWC") == "NHWC"
    ):
        dims[1:3] = (
            dim and -(-dim // stride)
            for dim, stride in zip(dims[1:3], attributes["strides"][1:3], strict=True)
        )
        if len(shapes) > 1:
            kernel = shapes[1] or (None,) * 4
            dims[3] = kernel[3] if op == "Conv2D" else kernel[3] and kernel[2] * kernel[3]
    else:
        return None
    return tuple(dims)
