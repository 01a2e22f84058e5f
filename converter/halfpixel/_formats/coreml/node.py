"""One MIL op or layer on its way into the graph, and the table of MIL's ops."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.package import Package
from halfpixel._formats.handlers import Handlers
from halfpixel._graph.builder import Builder, Operand
from halfpixel._graph.nn.dims import Dim, dims, entries, product, reshape
from halfpixel._graph.values import constant_of, shape_of
from halfpixel._limits import MAX_RANK, check_limit, check_tensor_size
from halfpixel._shapes import Shape
from halfpixel._spelling import shortened
from halfpixel.errors import InvalidModelError, UnsupportedError

Ints = Sequence[int]
OPS: Handlers[Callable[..., ir.Value | Sequence[ir.Value]]] = Handlers()
_Function = TypeVar("_Function")
# What operands of the wrong number, shape or type make NumPy and Python raise.
_MISFITS = (ArithmeticError, LookupError, TypeError, ValueError)


def converts(*op_types: str) -> Callable[[_Function], _Function]:
    """As `OPS.register`, but each function keeps its own signature, so that others can call it."""
    return OPS.register(*op_types)  # type: ignore[return-value]


@dataclass(frozen=True)
class MilNode:
    builder: Builder
    name: str
    # The source's own name for the op.
    op_type: str
    package: Package | None = None
    # The shapes that the file states for its results.
    stated: Sequence[Shape | None] = ()

    @contextmanager
    def converting(self) -> Iterator[None]:
        try:
            with self.builder.converting(self.name), np.errstate(all="ignore"):
                yield
        except _MISFITS as error:
            raise self.invalid(f"its operands do not fit {self.op_type}: {shortened(str(error))}") from error

    def op(self, op_type: str, *operands: Operand, **attributes: Any) -> ir.Value:
        return self.builder.op(op_type, *operands, **attributes)

    def invalid(self, fault: str) -> InvalidModelError:
        return InvalidModelError.at(self.name, fault.rstrip("."))

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            raise self.invalid(fault)

    def unsupported(self, cause: str, remedy: str = "") -> UnsupportedError:
        remedy = remedy or "Convert the model that this one was made from"
        return UnsupportedError.at(self.name, f"its {self.op_type} {cause}", remedy)

    def reserve(self, count: int) -> None:
        """Before a constant of so many floats is made."""
        assert self.package is not None
        self.package.reserve(4 * count)

    def check_size(self, shape: Shape) -> None:
        check_limit(f"the rank of {self.name!r}", len(shape), MAX_RANK)
        check_tensor_size(self.name, shape, 4)

    def shape(self, value: ir.Value) -> Shape:
        if (shape := shape_of(value)) is None:
            raise self.unsupported("takes a tensor whose rank shows only at run time", "Give --shape")
        return shape

    def rank(self, value: ir.Value) -> int:
        return len(self.shape(value))

    def dims(self, value: ir.Value) -> list[Dim]:
        self.shape(value)
        return dims(self.builder, value)

    def axis(self, value: ir.Value, axis: int) -> int:
        """Counted from the front."""
        rank = self.rank(value)
        self.require(-rank <= axis < rank, f"a tensor of rank {rank} has no axis {axis}")
        return axis % rank

    def constant(self, value: ir.Value, role: str) -> np.ndarray:
        if (array := constant_of(value)) is None:
            raise self.unsupported(f"takes its {role} at run time")
        return array

    def entries(self, integers: ir.Value) -> list[Dim]:
        """Of a short vector, such as a shape."""
        count = np.prod(np.array(self.shape(integers), float))
        self.require(count <= 2 * MAX_RANK, "a list of sizes has no fixed length, or is too long")
        return entries(self.builder, integers, int(count))

    def with_rank(self, value: ir.Value, rank: int, apply: Callable[[ir.Value], ir.Value]) -> ir.Value:
        """Apply an op that takes this rank alone. All the axes in front count as its batch."""
        extra = self.rank(value) - rank
        if extra < 0:
            added = list(range(-extra))
            return self.op("Squeeze", apply(self.op("Unsqueeze", value, added)), added)
        if extra == 0:
            return apply(value)
        lengths = self.dims(value)
        result = apply(reshape(self.builder, value, [product(lengths[: extra + 1]), *lengths[extra + 1 :]]))
        return reshape(self.builder, result, [*lengths[: extra + 1], *self.dims(result)[1:]])
