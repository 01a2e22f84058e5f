"""Quantized tensors as QDQ, in the patterns that onnxruntime fuses into its integer kernels.

A tensor's *raw* form holds its elements without their scale. In that form int8 is uint8, 128 higher: on x86,
onnxruntime fuses every uint8 pattern and only some int8 ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.movement import transposed
from halfpixel._graph.values import constant_of, dtype_of

INT16_OPSET = 21
_SIGN_BIT = np.uint8(128)

# The lowest and highest value that a fused activation lets through.
Bounds = tuple[float, float]
UNBOUNDED: Bounds = (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class QuantParams:
    """real = scale * (quantized - zero_point). Both are scalars, or both vectors along `axis`."""

    scale: NDArray[np.float32]
    # Has the dtype that the source declares.
    zero_point: NDArray[Any]
    axis: int = 0

    @property
    def raw_zero_point(self) -> NDArray[Any]:
        return _unsigned(self.zero_point)


@dataclass(frozen=True)
class QTensor:
    """Raw integers with their scale and zero point, or floats with none."""

    value: ir.Value
    quantization: QuantParams | None = None

    def transposed(self, builder: Builder, perm: Sequence[int]) -> "QTensor":
        value = transposed(builder, self.value, perm)
        if self.quantization is None:
            return QTensor(value)
        return QTensor(value, replace(self.quantization, axis=list(perm).index(self.quantization.axis)))


@dataclass(frozen=True)
class OutputStage:
    """What becomes of an op's real result: it is clamped, and quantized if there is a quantization."""

    quantization: QuantParams | None = None
    bounds: Bounds = UNBOUNDED


def to_raw(builder: Builder, value: ir.Value) -> ir.Value:
    """Only int8 changes."""
    if dtype_of(value) != np.int8:
        return value
    if (array := constant_of(value)) is not None:
        return builder.constant(_unsigned(array))
    return shifted(builder, value, np.uint8)


def from_raw(builder: Builder, raw: ir.Value, dtype: np.dtype[Any]) -> ir.Value:
    """The inverse of `to_raw`, for a tensor of `dtype`."""
    if dtype_of(raw) == dtype:
        return raw
    if (array := constant_of(raw)) is not None:
        return builder.constant(_signed(array))
    return shifted(builder, raw, np.int8)


def shifted(builder: Builder, value: ir.Value, dtype: type[np.uint8 | np.int8]) -> ir.Value:
    """By arithmetic: other runtimes clamp where onnxruntime's Cast wraps, and its BitwiseXor is slow."""
    shift = np.iinfo(dtype).min - np.iinfo(dtype_of(value)).min
    return builder.cast(builder.op("Add", builder.cast(value, np.int32), shift), dtype)


def dequantize(builder: Builder, tensor: QTensor) -> ir.Value:
    if tensor.quantization is None:
        return tensor.value
    return _dequantize_linear(builder, tensor.value, tensor.quantization, tensor.quantization.raw_zero_point)


def dequantize_now(builder: Builder, tensor: QTensor) -> ir.Value:
    """As `dequantize`, but a constant becomes a float constant, which runtimes can lay out ahead of time."""
    array, quantization = constant_of(tensor.value), tensor.quantization
    if array is None or quantization is None:
        return dequantize(builder, tensor)
    shape = [-1 if axis == quantization.axis else 1 for axis in range(array.ndim)]
    real = array.astype(np.float32)
    real -= quantization.raw_zero_point.reshape(shape)
    with np.errstate(all="ignore"):
        real *= quantization.scale.reshape(shape)
    return builder.constant(real)


def dequantize_weights(
    builder: Builder, weights: QTensor, source: QTensor, *, depthwise: bool = False
) -> ir.Value:
    """Weights that multiply `source`.

    Without VNNI, x86 sums pairs of uint8 x int8 products in 16 bits, which saturate. So weights stay uint8,
    except in depthwise kernels: those widen first, and are faster with int8. See also
    tuning/signed_weights.py.
    """
    if weights.quantization is None or source.quantization is None:
        return dequantize_now(builder, weights)
    array = constant_of(weights.value)
    if depthwise and array is not None and array.dtype == np.uint8:
        zero_point = _signed(weights.quantization.raw_zero_point)
        return _dequantize_linear(builder, builder.constant(_signed(array)), weights.quantization, zero_point)
    return dequantize(builder, weights)


def dequantize_bias(builder: Builder, bias: ir.Value, source: QTensor, weights: QTensor) -> ir.Value:
    """An integer bias counts in steps of the products that it is added to."""
    if source.quantization is None or weights.quantization is None or dtype_of(bias).kind == "f":
        return bias
    with np.errstate(over="ignore"):
        scale = np.asarray(source.quantization.scale * weights.quantization.scale)
    if dtype_of(bias) != np.int32:
        return builder.op("Mul", builder.cast(bias, np.float32), scale)
    zero_point = np.zeros(scale.shape, np.int32)
    return _dequantize_linear(builder, bias, QuantParams(scale, zero_point), zero_point)


def quantize(builder: Builder, real: ir.Value, stage: OutputStage) -> ir.Value:
    """Clamp a result, and quantize it if the stage has a quantization."""
    quantization = stage.quantization
    if quantization is None:
        return _clamp(builder, real, stage.bounds)
    if quantization.zero_point.itemsize > 1 or quantization.scale.ndim:
        return _quantize_linear(builder, _clamp(builder, real, stage.bounds), quantization)
    return clamp_raw(builder, _quantize_linear(builder, real, quantization), stage)


def clamp_raw(builder: Builder, raw: ir.Value, stage: OutputStage) -> ir.Value:
    """Apply the stage's bounds to raw values, unless their type's range does so already."""
    if stage.quantization is None:
        return _clamp(builder, raw, stage.bounds)
    scale, zero = float(stage.quantization.scale), stage.quantization.raw_zero_point
    info = np.iinfo(zero.dtype)
    steps = np.array(stage.bounds) / scale
    low, high = np.clip(int(zero) + np.trunc(steps + np.copysign(0.5, steps)), info.min, info.max).tolist()
    return raw if (low, high) == (info.min, info.max) else builder.op("Clip", raw, low, high)


def _clamp(builder: Builder, value: ir.Value, bounds: Bounds) -> ir.Value:
    if bounds == UNBOUNDED:
        return value
    if bounds[1] != math.inf:
        return builder.op("Clip", value, *bounds)
    if bounds[0] == 0 and dtype_of(value).kind == "f":
        return builder.op("Relu", value)
    return builder.op("Max", value, bounds[0])


def _quantize_linear(builder: Builder, real: ir.Value, quantization: QuantParams) -> ir.Value:
    scale, zero = quantization.scale, quantization.raw_zero_point
    source = real.producer()
    if source is not None and source.op_type == "DequantizeLinear":
        raw, (old_scale, old_zero) = source.inputs[0], map(constant_of, source.inputs[1:])
        assert raw is not None and old_scale is not None and old_zero is not None
        if old_scale.ndim == scale.ndim == 0:
            if (old_scale, old_zero, old_zero.dtype) == (scale, zero, zero.dtype):
                return raw
            # onnxruntime would merge Q, DQ, Q, DQ into one pair with a scale of its own choosing.
            real = builder.op("Mul", builder.op("DequantizeLinear", raw, np.float32(1), old_zero), old_scale)
    return builder.op("QuantizeLinear", real, scale, zero, axis=_axis(quantization))


def _dequantize_linear(
    builder: Builder, raw: ir.Value, quantization: QuantParams, zero: NDArray[Any]
) -> ir.Value:
    return builder.op("DequantizeLinear", raw, quantization.scale, zero, axis=_axis(quantization))


def _axis(quantization: QuantParams) -> int | None:
    return quantization.axis if quantization.scale.ndim else None


def _unsigned(array: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(array.view(np.uint8) ^ _SIGN_BIT) if array.dtype == np.int8 else array


def _signed(raw: NDArray[Any]) -> NDArray[np.int8]:
    return np.asarray(raw ^ _SIGN_BIT).view(np.int8)
