"""The TensorFlow ops that halfpixel converts itself, and what their handlers are given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._formats.handlers import Handlers
from halfpixel._graph.builder import Builder, Operand
from halfpixel._graph.nn.dtypes import widened_op
from halfpixel._graph.values import constant_of, shape_of
from halfpixel._shapes import Shape
from halfpixel.errors import UnsupportedError


@dataclass(frozen=True)
class SourceNode:
    """A node as TensorFlow knows it."""

    name: str
    op_type: str
    # Plain values: text for strings, a name such as "uint8" for a type, an array for a tensor.
    attributes: Mapping[str, Any]
    input_shapes: Sequence[Shape | None]
    output_shapes: Sequence[Shape | None]

    @property
    def type_name(self) -> str:
        """The type of its data, which most ops state as T."""
        return str(self.attributes["T"])


@dataclass(frozen=True)
class TfNode(SourceNode):
    """A node on its way into the ONNX graph. Its results get TensorFlow's shapes afterwards."""

    builder: Builder
    inputs: Sequence[ir.Value]

    @property
    def constants(self) -> list[np.ndarray | None]:
        """The value of each input that is known."""
        return [constant_of(value) for value in self.inputs]

    def op(self, op_type: str, *operands: Operand, **attributes: Any) -> ir.Value:
        """A standard op, in a wider type if onnxruntime lacks it for this one."""
        return widened_op(self.builder, op_type, *operands, **attributes)

    def int64(self, position: int) -> ir.Value:
        return self.builder.cast(self.inputs[position], np.int64)

    def integers(self, position: int, what: str) -> list[int]:
        """The entries of an input that ONNX needs to know beforehand."""
        if (array := self.constants[position]) is None:
            raise UnsupportedError.at(
                self.name, f"{self.op_type} computes {what} at run time", "Use a constant"
            )
        return [int(entry) for entry in array.ravel()]

    def shape(self, position: int) -> Shape:
        if (shape := shape_of(self.inputs[position])) is None:
            cause = f"the rank of {self.op_type}'s input is not known"
            raise UnsupportedError.at(self.name, cause, "Give the input's shape")
        return shape


# Marks a Bitcast of which only the sign bit is read.
ONLY_SIGN = "_halfpixel_only_sign"
Handler = Callable[[TfNode], ir.Value | Sequence[ir.Value]]
Condition = Callable[[SourceNode], bool]

HANDLERS = Handlers[Handler]()
# Which nodes of each op are ours. The others are left to tf2onnx.
CONDITIONS: dict[str, Condition] = {}


def takes_over(*op_types: str, when: Condition = lambda node: True) -> Callable[[Handler], Handler]:
    """Register a function that writes the node and returns its results, in tf2onnx's place."""
    CONDITIONS.update(dict.fromkeys(op_types, when))
    return HANDLERS.register(*op_types)
