"""The builders with which the bodies of our ops are written.

Each op name has one body for all types and attributes: onnxruntime 1.18 ignores a function's `overload`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx_ir as ir

from halfpixel._graph.builder import Builder, Operand, plain_dtype
from halfpixel._graph.target import Target
from halfpixel._graph.values import constant_of, dtype_of, fresh_name, new_constant, size_of


class Body(Builder):
    """Builds a function body, whose values have no types. A Python number is a float32 or an int64."""

    def __init__(self, attributes: Mapping[str, ir.AttributeType], opset: int, target: Target) -> None:
        super().__init__(opset=opset, target=target)
        self._attribute_types = attributes
        self._constants: dict[object, ir.Value] = {}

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
        return Body(self._attribute_types, self.opset, self.target)

    def graph_of(
        self, inputs: Sequence[ir.Value], results: Sequence[tuple[ir.Value, npt.DTypeLike]]
    ) -> ir.Graph:
        """What a fork holds, as the body of an If, a Loop or a Scan."""
        for value, dtype in results:
            value.dtype = ir.DataType.from_numpy(np.dtype(dtype))
        return ir.Graph(inputs, [value for value, _ in results], nodes=self.nodes, name="body")

    def reshaped(self, value: ir.Value, *dims: Operand) -> ir.Value:
        """To these vectors of lengths, of which any may be 0."""
        return self.op("Reshape", value, self.op("Concat", *dims, axis=0), allowzero=1)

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
        if (key := _identity(operand)) not in self._constants:
            # Without its provisional name, which differs from one conversion to the next.
            self._constants[key] = self.op("Constant", value=ir.tensor(np.asarray(constant_of(operand))))
        return self._constants[key]


class InlineBody(Body):
    """Writes a body in the place of one call. Its attributes and shapes are known, so much of it folds."""

    def __init__(self, attributes: Mapping[str, Any], opset: int, target: Target) -> None:
        super().__init__({}, opset, target)
        self.attributes = attributes
        self._results: dict[tuple[object, ...], list[ir.Value]] = {}
        self._checks: list[tuple[ir.Value, str]] = []

    def ops(self, op_type: str, count: int, /, *operands: Operand, **attributes: Any) -> list[ir.Value]:
        if op_type == "CastLike":
            value, like = self.promote(op_type, operands)
            assert value is not None and like is not None
            return [self.cast(value, dtype_of(like))]
        given = {
            key: self.attributes[value[1:]] if isinstance(value, str) and value.startswith("@") else value
            for key, value in attributes.items()
        }
        inputs = self.promote(op_type, operands)
        if op_type == "Size" and (size := size_of(inputs[0])) is not None:
            return [self.constant(size, np.int64)]
        # A rule may ask for the same positions more than once.
        key = (op_type, repr(given), *(_identity(x) for x in inputs))
        if key not in self._results:
            self._results[key] = Builder.ops(self, op_type, count, *inputs, **given)
        return self._results[key]

    def attribute(self, name: str) -> ir.Value:
        return self.constant(self.attributes[name], plain_dtype(self.attributes[name]))

    def require(self, holds: ir.Value, value: ir.Value, fault: str) -> ir.Value:
        """A constant stays one: its check waits for the result."""
        if value.const_value is None or holds.const_value is not None:
            return super().require(holds, value, fault)
        self._checks.append((holds, fault))
        return value

    def checked(self, result: ir.Value) -> ir.Value:
        for holds, fault in self._checks:
            result = super().require(holds, result, fault)
        return result


def _identity(value: ir.Value | None) -> object:
    """Equal constants are one value."""
    tensor = None if value is None else value.const_value
    return value if tensor is None else (tensor.dtype, tensor.numpy().shape, tensor.tobytes())
