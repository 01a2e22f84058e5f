"""One layer as its handler sees it: checked inputs and descriptor fields, and a place for its results."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import onnx_ir as ir

from halfpixel import _limits as limits
from halfpixel._formats.armnn.reader import ArmnnModel, Layer, SlotInfo, read_constant
from halfpixel._formats.armnn.tables import FlatTable
from halfpixel._formats.handlers import CheckedNode, Handlers
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import reshape
from halfpixel._graph.nn.quantized import (
    OutputStage,
    QTensor,
    QuantParams,
    dequantize_now,
    from_raw,
    quantize,
    to_raw,
)
from halfpixel._graph.values import constant_of, dtype_of, shape_of
from halfpixel._shapes import shape_text
from halfpixel.errors import InvalidModelError, UnsupportedError

T = TypeVar("T")
HANDLERS = Handlers[Callable[["ArmnnNode"], None]]()
converts = HANDLERS.register


@dataclass(frozen=True)
class ArmnnTensor:
    """A value of known shape. An int8 one may be held as uint8: see _graph/nn/quantized.py."""

    builder: Builder
    info: SlotInfo
    value: ir.Value

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(dim or 0 for dim in shape_of(self.value) or ())

    @cached_property
    def raw(self) -> ir.Value:
        return to_raw(self.builder, self.value)

    @cached_property
    def typed(self) -> ir.Value:
        return from_raw(self.builder, self.value, self.info.dtype)


class ArmnnNode(CheckedNode):
    """A handler computes in float32 and ends with `put_real`, or moves raw elements and ends with `put`."""

    def __init__(
        self, builder: Builder, model: ArmnnModel, layer: Layer, inputs: Sequence[ArmnnTensor]
    ) -> None:
        self.builder, self.op, self.model, self.layer = builder, builder.op, model, layer
        self.name = layer.name or f"{layer.kind}_{layer.index}"
        self.inputs, self.outputs = inputs, list(layer.outputs)
        self.results: list[ArmnnTensor] = []

    def invalid(self, cause: str) -> InvalidModelError:
        return InvalidModelError(f"layer {self.name!r} ({self.layer.kind}) is not valid: {cause}.")

    def refuse(self, cause: str, remedy: str) -> UnsupportedError:
        return UnsupportedError.at(self.name, f"this {self.layer.kind} layer {cause}", remedy)

    @cached_property
    def descriptor(self) -> FlatTable:
        return self.layer.table.table(1, f"the descriptor of layer {self.name!r}")

    def choice(self, slot: int, options: Sequence[T], default: int = 0) -> T:
        """What an enum field of the descriptor stands for."""
        number: int = self.descriptor.scalar(slot, "B", default)
        if number >= len(options):
            raise self.refuse(f"has the unknown mode {number}", "Use the modes that docs/arm.md lists")
        return options[number]

    def number(self, slot: int, default: float = 0) -> float:
        value: float = self.descriptor.scalar(slot, "f", default)
        self.require(math.isfinite(value), f"its descriptor holds {value}")
        return value

    def input(self, position: int = 0, rank: int | None = None) -> ArmnnTensor:
        self.require(position < len(self.inputs), f"it has no input {position}")
        tensor = self.inputs[position]
        self.require(rank in (None, len(tensor.shape)), f"input {position} does not have {rank} dimensions")
        return tensor

    def constant(self, slot: int) -> ArmnnTensor:
        info, array = read_constant(self.layer.table.table(slot, f"a constant of layer {self.name!r}"))
        return ArmnnTensor(self.builder, info, self.builder.constant(array))

    def parameter(self, position: int) -> ArmnnTensor:
        """Weights (1) or a bias (2): part of the layer in early releases, and inputs in later ones."""
        return self.constant(position + 1) if self.layer.table.has(position + 1) else self.input(position)

    @property
    def output(self) -> SlotInfo:
        """The next result's description."""
        self.require(len(self.results) < len(self.outputs), "it has too few outputs")
        return self.outputs[len(self.results)]

    def quantization(self, info: SlotInfo, shape: Sequence[int] = ()) -> QuantParams | None:
        """Scales along an axis are taken only where the tensor's `shape` is given."""
        if not info.is_quantized:
            return None
        scales, stored, axis = info.scales, np.iinfo(info.dtype), info.quantized_axis
        self.require(np.isfinite(scales).all() and (scales > 0).all(), "a scale is not a positive number")
        self.require(stored.min <= info.offset <= stored.max, f"{info.data_type} has no offset {info.offset}")
        if len(scales) == 1:
            return QuantParams(scales.reshape(()), np.array(info.offset, info.dtype))
        self.require(tuple(shape[axis : axis + 1]) == scales.shape, "its scales do not fit their tensor")
        return QuantParams(scales, np.full(scales.shape, info.offset, info.dtype), axis)

    def quantized(self, tensor: ArmnnTensor) -> QTensor:
        """Quantized values with their scale, or float32."""
        if tensor.info.is_quantized:
            return QTensor(tensor.raw, self.quantization(tensor.info, tensor.shape))
        if tensor.info.dtype.kind != "f":
            raise self.refuse(f"computes on {tensor.info.data_type}", "Use a float or quantized tensor")
        if (array := constant_of(tensor.value)) is not None and array.dtype != np.float32:
            return QTensor(self.builder.constant(array, np.float32))
        return QTensor(self.builder.cast(tensor.value, np.float32))

    def real(self, tensor: ArmnnTensor | None = None) -> ir.Value:
        """What a tensor's numbers mean, as float32. The default is the first input."""
        return dequantize_now(self.builder, self.quantized(tensor or self.input()))

    @property
    def output_stage(self) -> OutputStage:
        self.require(
            self.output.is_quantized or self.output.dtype.kind == "f", "its output holds no real numbers"
        )
        return OutputStage(self.quantization(self.output))

    def put_real(self, real: ir.Value) -> None:
        self.put_quantized(quantize(self.builder, real, self.output_stage))

    def put_quantized(self, result: ir.Value) -> None:
        """A result that has been through `output_stage`."""
        self.put(result if self.output.is_quantized else self.builder.cast(result, self.output.dtype))

    def put_moved(self, raw: ir.Value) -> None:
        """Elements of the first input, which Arm NN copies whatever the output's quantization."""
        self.require(self.output.dtype == self.input().info.dtype, "its input and output differ in type")
        self.put(raw)

    def put(self, value: ir.Value) -> None:
        info, shape = self.output, shape_of(value)
        is_unsigned = info.dtype == np.int8 and dtype_of(value) == np.uint8
        self.require(is_unsigned or dtype_of(value) == info.dtype, f"its output cannot be {info.data_type}")
        self.require(shape is not None and all(shape), "its output is empty")
        limits.check_tensor_size(self.name, shape or (), info.dtype.itemsize)
        tensor = ArmnnTensor(self.builder, info, value)
        if info.shape is not None and None not in info.shape:
            dims = [dim or 0 for dim in info.shape]
            # Arm NN has no scalars in most layers, and keeps a dimension of 1 instead.
            self.require(
                [dim for dim in dims if dim != 1] == [dim for dim in tensor.shape if dim != 1],
                f"it gives {shape_text(shape)} where the file stores {shape_text(info.shape)}",
            )
            tensor = ArmnnTensor(self.builder, info, reshape(self.builder, value, dims))
        self.results.append(tensor)
