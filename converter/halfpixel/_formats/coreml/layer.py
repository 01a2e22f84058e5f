"""What a layer's function is given: its parameters, its inputs and its weights."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import OPS, Ints, MilNode
from halfpixel._formats.coreml.packing import unpacked
from halfpixel._formats.coreml.schema import Message, chosen, enum_name
from halfpixel._formats.handlers import Handlers
from halfpixel._graph.nn.dims import Dim, vector
from halfpixel._limits import MAX_RANK, check_limit


@dataclass(frozen=True, kw_only=True)
class NetworkLayer(MilNode):
    params: Message
    # Core ML holds shapes, indices and truth values as floats. Here each keeps its type while it can.
    operands: Sequence[ir.Value]

    @property
    def inputs(self) -> list[ir.Value]:
        return [self.builder.cast(operand, np.float32) for operand in self.operands]

    @property
    def x(self) -> ir.Value:
        return self.builder.cast(self.operands[0], np.float32)

    def mil(self, op_type: str, *operands: Any, **keywords: Any) -> ir.Value:
        """The first result of the MIL op of this name."""
        made = OPS[op_type](replace(self, op_type=op_type), *operands, **keywords)
        return made if isinstance(made, ir.Value) else made[0]

    def enum(self, key: str) -> str:
        return enum_name(self.params, key)

    def number(self, value: float) -> ir.Value:
        return self.builder.constant(value, np.float32)

    def integers(self, index: int, stated: Sequence[Dim] = ()) -> ir.Value:
        """An input if the layer has it, or else the parameter that it would replace."""
        if index < len(self.operands):
            return self.builder.cast(self.operands[index], np.int64)
        return vector(self.builder, list(stated))

    def weights(self, stored: Message, shape: Ints, axis: int = 0) -> np.ndarray:
        """Quantized ones have a scale and a bias along `axis`, or a table."""
        count = math.prod(shape)
        check_limit("the rank of a constant", len(shape), MAX_RANK)
        self.reserve(count)
        if stored.floatValue or not (stored.float16Value or stored.rawValue or stored.int8RawValue):
            return np.array(stored.floatValue, np.float32).reshape(shape)
        if data := stored.float16Value:
            return np.frombuffer(data, "<f2").astype(np.float32).reshape(shape)
        if data := stored.int8RawValue:
            levels = np.frombuffer(data, np.int8).reshape(shape)
        else:
            levels = unpacked(stored.rawValue, count, stored.quantization.numberOfBits, "big").reshape(shape)
        kind, rule = chosen(stored.quantization)
        if kind == "lookupTableQuantization":
            return np.asarray(np.array(rule.floatValue, np.float32)[levels])
        self.require(kind, "its weights are raw bytes without a quantization")
        along = [-1 if at == axis else 1 for at in range(len(shape))]
        scale, bias = (np.array(each or [0], np.float32).reshape(along) for each in (rule.scale, rule.bias))
        return np.asarray(levels * scale + bias).reshape(shape)

    def by_channel(self, stored: Message) -> np.ndarray:
        """Weights that are one for each channel or one for all, which only their number shows."""
        count = len(stored.floatValue) or len(stored.float16Value) // 2
        return self.weights(stored, [count or self.shape(self.x)[-3] or 0])

    def bias(self, count: int) -> ir.Value | None:
        return self.builder.constant(self.weights(self.params.bias, [count])) if self.params.hasBias else None


LAYERS: Handlers[Callable[[NetworkLayer], ir.Value | Sequence[ir.Value]]] = Handlers()
converts_layer = LAYERS.register
