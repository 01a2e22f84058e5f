"""The ONNX value of each TFLite tensor, made when it is first needed."""

import math
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from halfpixel import _limits as limits
from halfpixel._formats.tflite.model import ELEMENT_TYPES, Tensor
from halfpixel._formats.tflite.sparse import densify
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.quantized import QuantParams, from_raw, to_raw
from halfpixel._graph.values import is_list
from halfpixel.errors import InvalidModelError

# Sparse and shared weights grow as they are written out. These bound how far a small file can take that.
_FREE_WEIGHT_BYTES = 64 << 20
_MAX_WEIGHT_GROWTH = 256


class Scope:
    """Holds each tensor typed as in the file, raw (see _graph/nn/quantized.py), or both."""

    def __init__(self, builder: Builder, tensors: tuple[Tensor, ...], file_bytes: int) -> None:
        self.builder = builder
        self.tensors = tensors
        self._typed: dict[int, ir.Value] = {}
        self._raw: dict[int, ir.Value] = {}
        self._weight_bytes = 0
        self._outermost = self
        self._weight_limit = _FREE_WEIGHT_BYTES + _MAX_WEIGHT_GROWTH * file_bytes

    def inner(self, builder: Builder, tensors: tuple[Tensor, ...]) -> "Scope":
        """The scope of a subgraph, whose weights count towards this one's limit."""
        scope = Scope(builder, tensors, 0)
        scope._outermost = self._outermost
        return scope

    def dtype(self, index: int) -> np.dtype[Any]:
        return ELEMENT_TYPES[self.tensors[index].type]

    def put(self, index: int, value: ir.Value) -> None:
        """Give a tensor its value, in either form."""
        self._typed.pop(index, None)
        self._raw.pop(index, None)
        is_typed = is_list(value) or value.dtype == ir.DataType.from_numpy(self.dtype(index))
        (self._typed if is_typed else self._raw)[index] = value

    def any_form(self, index: int) -> ir.Value:
        """The tensor in the form that costs no node: enough to learn its shape."""
        if index not in self._raw and index not in self._typed:
            self._typed[index] = self.builder.constant(self._array(self.tensors[index]))
        return self._raw[index] if index in self._raw else self._typed[index]

    def typed(self, index: int) -> ir.Value:
        value = self.any_form(index)
        if index not in self._typed:
            self._typed[index] = from_raw(self.builder, value, self.dtype(index))
        return self._typed[index]

    def raw(self, index: int) -> ir.Value:
        value = self.any_form(index)
        if index not in self._raw:
            self._raw[index] = to_raw(self.builder, value)
        return self._raw[index]

    def holds(self, index: int) -> bool:
        return index in self._raw or index in self._typed

    def count_use(self, index: int) -> None:
        """Each node that reads a constant may write a copy of its own."""
        if self.tensors[index].is_variable:
            return
        if (constant := self.any_form(index).const_value) is not None:
            self._count(constant.nbytes)

    def quantization(self, index: int, must_be_finite: bool = True) -> QuantParams | None:
        tensor, dtype = self.tensors[index], self.dtype(index)
        scales, zero_points, axis = tensor.scales, tensor.zero_points, tensor.quantized_axis
        if (
            dtype not in (np.int8, np.uint8, np.int16)
            or not len(scales)
            or (len(scales) == 1 and not scales[0])
        ):
            return None
        self._count(scales.nbytes)
        info = np.iinfo(dtype)
        per_axis = len(scales) > 1
        if (
            (scales < 0).any()
            or (must_be_finite and not np.isfinite(scales).all())
            or len(zero_points) not in (1, len(scales))
            or not info.min <= zero_points.min() <= zero_points.max() <= info.max
            or (per_axis and not (0 <= axis < len(tensor.shape) and tensor.shape[axis] == len(scales)))
        ):
            raise InvalidModelError(
                f"the quantization of tensor {tensor.name!r} does not fit its type and shape."
            )
        if not per_axis:
            return QuantParams(scales.reshape(()), zero_points.astype(dtype).reshape(()))
        return QuantParams(scales, np.broadcast_to(zero_points, scales.shape).astype(dtype), axis)

    def _array(self, tensor: Tensor) -> NDArray[Any]:
        is_stored = tensor.data is not None or tensor.sparsity is not None or 0 in tensor.shape
        if not is_stored or tensor.type not in ELEMENT_TYPES:
            raise InvalidModelError(f"tensor {tensor.name!r} is read before anything gives it a value.")
        dtype, shape = ELEMENT_TYPES[tensor.type], tuple(dim or 0 for dim in tensor.shape)
        limits.check_tensor_size(tensor.name, [dim or 1 for dim in shape], dtype.itemsize)
        self._count(math.prod(shape) * dtype.itemsize)
        data = np.empty(0, np.uint8) if tensor.data is None else tensor.data
        if tensor.type == "INT4":
            nibbles = np.stack([data << 4, data], axis=1).view(np.int8) >> 4
            values = nibbles.ravel()[: math.prod(shape)]
        else:
            values = data != 0 if dtype == np.bool_ else data.view(dtype)
        if tensor.sparsity is None:
            return values.reshape(shape)
        return densify(tensor.name, values, shape, tensor.sparsity)

    def _count(self, size: int) -> None:
        whole = self._outermost
        whole._weight_bytes += size
        limits.check_limit(
            "the size in bytes of this file's expanded weights", whole._weight_bytes, whole._weight_limit
        )
