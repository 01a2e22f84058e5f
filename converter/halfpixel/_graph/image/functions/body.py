"""The builder with which function bodies are written.

Each op name has one body for all types and attributes: onnxruntime 1.18 ignores a function's `overload`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder, Operand, plain_dtype
from halfpixel._graph.values import fresh_name, new_constant


class Body(Builder):
    """Builds a function body, whose values have no types. A Python number is a float32 or an int64."""

    def __init__(self, attributes: Mapping[str, ir.AttributeType], opset: int) -> None:
        super().__init__(opset=opset)
        self._attribute_types = attributes
        self._constants: dict[tuple[object, ...], ir.Value] = {}

    def ops(self, op_type: str, count: int, /, *operands: Operand, **attributes: Any) -> list[ir.Value]:
        inputs = [self._operand(operand) for operand in operands]
        outputs = [ir.val(fresh_name(op_type)) for _ in range(count)]
        references = {
            key: ir.RefAttr(key, value[1:], self._attribute_types[value[1:]])
            for key, value in attributes.items()
            if isinstance(value, str) and value.startswith("@")
        }
        self.nodes.append(self._node(op_type, inputs, attributes | references, outputs))
        return outputs

    def fork(self) -> "Body":
        return Body(self._attribute_types, self.opset)

    def attribute(self, name: str) -> ir.Value:
        """The calling node's int or float attribute, as a scalar. To hand one on to an op, write "@name"."""
        key = "value_int" if self._attribute_types[name] == ir.AttributeType.INT else "value_float"
        return self.op("Constant", **{key: f"@{name}"})

    def _operand(self, operand: Operand) -> ir.Value | None:
        if operand is None or (isinstance(operand, ir.Value) and operand.const_value is None):
            return operand
        if not isinstance(operand, ir.Value):
            is_typed = isinstance(operand, np.ndarray | np.generic)
            operand = new_constant(operand, None if is_typed else plain_dtype(operand))  # type: ignore[arg-type]
        # A function has no initializers. Its nodes are copied for each call, so equal constants share one.
        tensor = operand.const_value
        assert tensor is not None
        key = (tensor.dtype, tensor.numpy().shape, tensor.tobytes())
        if key not in self._constants:
            # Without its provisional name, which differs from one conversion to the next.
            self._constants[key] = self.op("Constant", value=ir.tensor(tensor.numpy()))
        return self._constants[key]
