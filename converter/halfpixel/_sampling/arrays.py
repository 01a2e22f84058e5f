"""The arrays in which sampling rules are written.

An operation on known arrays runs in NumPy. As soon as one operand is known only at run time, the operation is
handed to that operand's tracer, which writes it into a model. So a rule is written once for both cases.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import numpy.typing as npt

# What a tracer must be able to write. Binary ones broadcast, and their operands have one dtype.
PRIMITIVES: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "quotient": np.floor_divide,  # of non-negative integers
    "minimum": np.minimum,
    "maximum": np.maximum,
    "less": np.less,
    "less_equal": np.less_equal,
    "equal": np.equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "abs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "round_even": np.rint,
    "sin": np.sin,
    "exp": np.exp,
    "where": np.where,
    "cast": np.asarray,  # to the result's dtype
    # Far less than a float32 unit, so that only a tie moves.
    "half_away": lambda x: np.asarray(x, np.float64) * (1 + 2.0**-40),
    "arange": np.arange,
    "take": lambda table, indices: table[indices],
    "component": lambda x, index: x[..., index],
    "column": lambda x: x[..., None],
    "join": lambda *columns: np.concatenate(columns, axis=-1),
    "largest": np.max,
    # Left to right, since NumPy's own sum pairs terms up and so rounds differently.
    "row_sums": lambda x: np.cumsum(x, axis=-1, dtype=x.dtype)[..., -1:],
    "running_sums": lambda x: np.cumsum(x, axis=-1, dtype=x.dtype),
}


class Tracer(Protocol):
    has_float64: bool = True

    def apply(self, primitive: str, operands: Sequence["Array"], dtype: np.dtype) -> object:
        """Write one primitive into the model, and return a handle to its result."""


@dataclass(frozen=True, eq=False)
class Array:
    """A NumPy array, or a tracer's handle. A Python number beside it takes its dtype."""

    data: Any
    dtype: np.dtype
    tracer: Tracer | None = None

    @property
    def is_known(self) -> bool:
        return self.tracer is None

    @property
    def has_float64(self) -> bool:
        """False in a model for runtimes that lack it."""
        return self.tracer is None or self.tracer.has_float64

    def numpy(self) -> np.ndarray:
        assert self.is_known, "this array exists only at run time"
        return np.asarray(self.data)

    def __add__(self, other: "Term") -> "Array":
        return self if _is_literal(other, 0) else _arithmetic("add", self, other)

    def __radd__(self, other: float) -> "Array":
        return self + other

    def __sub__(self, other: "Term") -> "Array":
        return self if _is_literal(other, 0) else _arithmetic("subtract", self, other)

    def __rsub__(self, other: float) -> "Array":
        return _arithmetic("subtract", other, self)

    def __mul__(self, other: "Term") -> "Array":
        return self if _is_literal(other, 1) else _arithmetic("multiply", self, other)

    def __rmul__(self, other: float) -> "Array":
        return self * other

    def __truediv__(self, other: "Term") -> "Array":
        return self if _is_literal(other, 1) else _arithmetic("divide", self, other)

    def __rtruediv__(self, other: float) -> "Array":
        return _arithmetic("divide", other, self)

    def __floordiv__(self, other: "Term") -> "Array":
        return _arithmetic("quotient", self, other)

    def __neg__(self) -> "Array":
        return self * -1

    def __abs__(self) -> "Array":
        return applied("abs", [self], self.dtype)

    def __lt__(self, other: "Term") -> "Array":
        return applied("less", _alike(self, other), bool)

    def __le__(self, other: "Term") -> "Array":
        return applied("less_equal", _alike(self, other), bool)

    def __gt__(self, other: "Term") -> "Array":
        return applied("less", _alike(other, self), bool)

    def __ge__(self, other: "Term") -> "Array":
        return applied("less_equal", _alike(other, self), bool)

    def __and__(self, other: "Array") -> "Array":
        return applied("and", [self, other], bool)

    def __or__(self, other: "Array") -> "Array":
        return applied("or", [self, other], bool)

    def __bool__(self) -> bool:
        raise TypeError("a sampling rule cannot branch on an array: use where()")

    def equals(self, other: "Term") -> "Array":
        return applied("equal", _alike(self, other), bool)

    def astype(self, dtype: npt.DTypeLike) -> "Array":
        return self if np.dtype(dtype) == self.dtype else applied("cast", [self], dtype)

    def half_away(self) -> "Array":
        """As float16, with ties rounded away from zero."""
        return applied("half_away", [self], np.float16)

    def floor(self) -> "Array":
        return applied("floor", [self], self.dtype)

    def ceil(self) -> "Array":
        return applied("ceil", [self], self.dtype)

    def round_even(self) -> "Array":
        return applied("round_even", [self], self.dtype)

    def sin(self) -> "Array":
        return applied("sin", [self], self.dtype)

    def exp(self) -> "Array":
        return applied("exp", [self], self.dtype)

    def at_least(self, low: "Term") -> "Array":
        return _arithmetic("maximum", self, low)

    def at_most(self, high: "Term") -> "Array":
        return _arithmetic("minimum", self, high)

    def clip(self, low: "Term", high: "Term") -> "Array":
        return self.at_least(low).at_most(high)

    def take(self, indices: "Array") -> "Array":
        return applied("take", [self, indices], self.dtype)

    def component(self, index: int) -> "Array":
        """One entry of the last axis."""
        return applied("component", [self, known(index, np.int32)], self.dtype)

    def column(self) -> "Array":
        """With a last axis of length one, ready to broadcast against a row of taps."""
        return applied("column", [self], self.dtype)

    def along(self, axis: int, rank: int) -> "Array":
        """Its last axis, ready to broadcast against that one of a tensor."""
        return self if axis == rank - 1 else self.column().along(axis + 1, rank)

    def largest(self) -> "Array":
        return applied("largest", [self], self.dtype)

    def row_sums(self) -> "Array":
        return applied("row_sums", [self], self.dtype)

    def running_sums(self) -> "Array":
        return applied("running_sums", [self], self.dtype)


Term = Array | float


def known(data: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Array:
    array = np.asarray(data, dtype)
    return Array(array, array.dtype)


class _NoModel(Tracer):
    def apply(self, primitive: str, operands: Sequence[Array], dtype: np.dtype) -> None:
        return None


def unknown(dtype: npt.DTypeLike) -> Array:
    """A run-time value of no model: what follows from it is unknown too, and nothing is written."""
    return Array(None, np.dtype(dtype), _NoModel())


def arange(count: Array) -> Array:
    return applied("arange", [count], count.dtype)


def where(condition: Array, if_true: Term, if_false: Term) -> Array:
    branches = _alike(if_true, if_false)
    if condition.is_known and condition.numpy().ndim == 0:
        return branches[0 if condition.numpy() else 1]
    return applied("where", [condition, *branches], branches[0].dtype)


def stack(vectors: Sequence[Array]) -> Array:
    """Vectors of one length as the columns of a table."""
    return applied("join", [vector.column() for vector in vectors], vectors[0].dtype)


def fused_multiply_add(a: Array, b: Array, c: Term) -> Array:
    """a * b + c in float32, with the product unrounded: float64 holds it whole."""
    if not all(x.has_float64 for x in (a, b, c) if isinstance(x, Array)):
        product, lost = exact_product(a, b)
        total = product + c
        kept = total - product
        return total + ((product - (total - kept)) + (c - kept) + lost)
    addend = c.astype(np.float64) if isinstance(c, Array) else c
    return (a.astype(np.float64) * b.astype(np.float64) + addend).astype(np.float32)


def exact_product(a: Array, b: Array) -> tuple[Array, Array]:
    """The float32 product and what its rounding lost, after Dekker: halves of 12 bits multiply exactly."""
    (a_high, a_low), (b_high, b_low), product = halves(a), halves(b), a * b
    lost = a_high * b_high - product + a_low * b_high
    # A length has no second half.
    is_short = b_low.is_known and not b_low.numpy().any()
    return product, lost if is_short else lost + a_high * b_low + a_low * b_low


def halves(x: Array) -> tuple[Array, Array]:
    """The upper 12 bits of a float32, and the rest."""
    scaled = x * 4096 + x
    high = scaled - (scaled - x)
    return high, x - high


def _is_literal(term: Term, number: float) -> bool:
    return not isinstance(term, Array) and term == number


def _alike(*terms: Term) -> list[Array]:
    (dtype,) = {term.dtype for term in terms if isinstance(term, Array)}
    return [term if isinstance(term, Array) else known(term, dtype) for term in terms]


def _arithmetic(primitive: str, left: Term, right: Term) -> Array:
    operands = _alike(left, right)
    return applied(primitive, operands, operands[0].dtype)


def applied(primitive: str, operands: Sequence[Array], dtype: npt.DTypeLike) -> Array:
    for operand in operands:
        if operand.tracer is not None:
            return Array(
                operand.tracer.apply(primitive, operands, np.dtype(dtype)), np.dtype(dtype), operand.tracer
            )
    # Both sides of a where() are computed, so the unused one may divide by zero.
    with np.errstate(all="ignore"):
        return known(np.asarray(PRIMITIVES[primitive](*(x.data for x in operands))).astype(dtype, copy=False))
