"""A .tflite file's contents, as the reader checked them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfpixel._formats.tflite.sparse import Sparsity
from halfpixel._shapes import Shape

_PLAIN_TYPES = "FLOAT16 FLOAT32 FLOAT64 INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 BOOL"
# The types that convert. INT4 weights are widened as they are read.
ELEMENT_TYPES = {name: np.dtype(name.lower()) for name in _PLAIN_TYPES.split()}
ELEMENT_TYPES |= {"INT4": np.dtype(np.int8), "STRING": np.dtype(object)}


@dataclass(frozen=True, eq=False)
class Tensor:
    """One tensor. Its arrays are read-only views of the file."""

    name: str
    type: str
    """The schema's name for the element type, such as FLOAT32."""
    shape: Shape
    signature: Shape | None
    """The shape with None for each dynamic dimension, if the file has one."""
    data: NDArray[np.uint8] | None
    scales: NDArray[np.float32]
    """Empty unless the tensor is quantized."""
    zero_points: NDArray[np.int64]
    quantized_axis: int
    sparsity: Sparsity | None
    is_variable: bool
    """A recurrent op's state, which LiteRT keeps from one run to the next."""
    obstacle: str | None
    """What keeps the tensor from being converted, other than its type."""

    @property
    def stated_shape(self) -> Shape:
        return self.signature or self.shape

    @property
    def sure_shape(self) -> Shape:
        """Without a signature, writers put 1 for an unknown dimension, and nothing for such a rank."""
        return self.signature or tuple(None if dim == 1 else dim for dim in self.shape)


@dataclass(frozen=True, eq=False)
class Operator:
    kind: str
    """A builtin's name, such as CONV_2D, or a custom op's."""
    is_custom: bool
    inputs: tuple[int | None, ...]
    outputs: tuple[int, ...]
    options: Mapping[str, Any]
    """By the schema's field names, such as stride_w."""
    changed_options: frozenset[str]
    """The options that differ from the schema's defaults."""
    custom_options: bytes
    bodies: tuple["Subgraph", ...] = ()
    """The subgraphs that it names, such as then and else of an IF, or condition and body of a WHILE."""
    version: int = 1
    intermediates: tuple[int, ...] = ()
    """Tensors that only state how values within the op are quantized."""


@dataclass(frozen=True, eq=False)
class About:
    """What the file holds beside the graph."""

    description: str = ""
    signature: str | None = None
    """The key of the signature that runs the graph."""
    output_aliases: Mapping[str, int] = field(default_factory=dict)
    buffers: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Subgraph:
    tensors: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    input_aliases: Mapping[str, int]
    """The signature's own names for the input tensors."""

    def walk(self) -> Iterator["Subgraph"]:
        """This graph, and the bodies of its control flow at any depth."""
        yield self
        for operator in self.operators:
            for body in operator.bodies:
                yield from body.walk()
