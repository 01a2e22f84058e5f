"""The TensorFlow ops that halfpixel converts itself, and what their handlers are given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._formats.handlers import Handlers
from halfpixel._graph.builder import Builder
from halfpixel._graph.values import constant_of
from halfpixel._shapes import Shape


@dataclass(frozen=True)
class SourceNode:
    """A node as TensorFlow knows it."""

    name: str
    op_type: str
    # Plain values: text for strings, a name such as "uint8" for a type, an array for a tensor.
    attributes: Mapping[str, Any]
    input_shapes: Sequence[Shape | None]
    output_shapes: Sequence[Shape | None]


@dataclass(frozen=True)
class TfNode(SourceNode):
    """A node on its way into the ONNX graph. Its results get TensorFlow's shapes afterwards."""

    builder: Builder
    inputs: Sequence[ir.Value]

    @property
    def constants(self) -> list[np.ndarray | None]:
        """The value of each input that is known."""
        return [constant_of(value) for value in self.inputs]


Handler = Callable[[TfNode], ir.Value | Sequence[ir.Value]]

HANDLERS = Handlers[Handler]()
# Ops that are taken over only at this value of their type attribute, T.
ONLY_TYPE: dict[str, str] = {}


def takes_over(*op_types: str, only_type: str | None = None) -> Callable[[Handler], Handler]:
    """Register a function that writes the node and returns its results, in tf2onnx's place."""
    if only_type:
        ONLY_TYPE.update(dict.fromkeys(op_types, only_type))
    return HANDLERS.register(*op_types)
