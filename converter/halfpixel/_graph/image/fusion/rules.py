"""Restates the nodes that work out tables as the rule that a fused kernel follows: see docs/ops.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import onnx_ir as ir

from halfpixel._graph.tracing import retraced
from halfpixel._graph.values import attributes_of, dtype_of, shape_of
from halfpixel._sampling.arrays import Array, Tracer, known

# Those that float64 holds, as long as they are lengths and positions.
_TYPES = ("bool", "int32", "int64", "float32", "float64")
_SPELLINGS = {"and": "minimum", "or": "maximum", "quotient": "divide"}
_ROUNDS_FLOATS = ("add", "subtract", "multiply", "divide", "cast")
# More would make the model much larger.
_MOST_CONSTANTS = 1 << 17


class UnfitError(Exception):
    """A fused kernel cannot do this node, or not with the same bits."""


@dataclass(frozen=True, eq=False)
class _Step:
    """An operation and its axis, or a constant."""

    words: str
    rank: int
    operands: tuple["_Step", ...] = ()
    fault: str = ""


class RuleTracer(Tracer):
    def __init__(self) -> None:
        self._first = _Step("lengths", 1)
        self._steps: dict[tuple[object, ...], _Step] = {}
        # Of the image that comes in: N, H, W and C.
        self.lengths = Array(self._first, np.dtype(np.int64), self)

    def apply(self, primitive: str, operands: Sequence[Array], dtype: np.dtype) -> _Step:
        steps = [self._step_of(each) for each in operands]
        rank = max(step.rank for step in steps)
        # Each library rounds sin and exp of float32 in its own way.
        if dtype.name not in _TYPES or (dtype == np.float32 and primitive in ("sin", "exp")):
            raise UnfitError
        match primitive:
            case "cast" if dtype.kind == "b":
                return self.apply("less", [known(0, operands[0].dtype), abs(operands[0])], dtype)
            case "cast":
                result = steps[0]
            case "take":
                return self._take(steps, 0)
            case "column":
                return self._added("expand", rank, rank + 1, steps)
            case "join":
                return self._joined(steps, rank - 1)
            case "running_sums" if dtype == np.float32:
                return self._added("running_sums_float32", rank - 1, rank, steps)
            case "running_sums":
                return self._added(primitive, rank - 1, rank, steps)
            case _:
                rank = {"arange": 1, "largest": 0}.get(primitive, rank)
                result = self._added(_SPELLINGS.get(primitive, primitive), 0, rank, steps)
        if dtype == np.float32 and primitive in _ROUNDS_FLOATS:
            return self._added("to_float32", 0, rank, [result])
        if dtype.kind == "i" and (primitive == "quotient" or operands[0].dtype.kind == "f"):
            return self._added("truncate", 0, rank, [result])
        return result

    def result_of(self, node: ir.Node, inputs: Sequence[Array]) -> Array:
        if (result := retraced(node, inputs)) is not None:
            return result
        (x, *others), attributes = inputs, attributes_of(node)
        step, given = self._step_of(x), [each.numpy().tolist() for each in others if each.is_known]
        shape, are_known = shape_of(node.inputs[0]) if node.inputs[0] else None, len(given) == len(others)
        match node.op_type:
            case "Gather":
                # The name of a check is its message.
                fault = " ".join(str(node.name).split()) if ": " in str(node.name) else ""
                step = self._take(
                    [step, self._step_of(others[0])], attributes.get("axis", 0) % step.rank, fault
                )
            case "Concat":
                step = self._joined([self._step_of(each) for each in inputs], attributes["axis"] % step.rank)
            case "Unsqueeze" if are_known and len(given[0]) == 1:
                step = self._added("expand", given[0][0] % (step.rank + 1), step.rank + 1, [step])
            case "Squeeze" if shape == (1,):
                return x.take(known(0))
            case "Slice" if are_known and shape and len(shape) == 1 and shape[0] and given[3:] in ([], [[1]]):
                return x.take(known(np.arange(shape[0])[given[0][0] : given[1][0]]))
            case "ReduceSum" if (
                not others and attributes == {"keepdims": 0} and step.rank <= 1 and x.dtype.kind == "i"
            ):
                return x.running_sums().take(known(-1)) if step.rank else x
            case _:
                raise UnfitError
        return Array(step, dtype_of(node.outputs[0]), self)

    def length_of(self, table: Array) -> Array:
        if table.is_known:
            return known(len(table.numpy()), np.int64)
        return Array(self._added("length", 0, 0, [table.data]), np.dtype(np.int64), self)

    def text(self, results: Sequence[Array]) -> str:
        """Of only the steps that these need."""
        last = [self._step_of(each) for each in results]
        needed = set(last)
        for step in reversed(self._steps.values()):
            needed.update(step.operands if step in needed else ())
        steps = [step for step in self._steps.values() if step in needed]
        numbers = {step: str(number) for number, step in enumerate([self._first, *steps])}
        lines = (
            " ".join(
                [step.words, *map(numbers.__getitem__, step.operands), *["#", step.fault] * bool(step.fault)]
            )
            for step in [*steps, _Step("results", 0, tuple(last))]
        )
        return "\n".join(lines)

    def _step_of(self, array: Array) -> _Step:
        if not array.is_known:
            step: _Step = array.data
            return step
        values = array.numpy().astype(np.float64)
        if not values.ndim and np.isinf(values):
            return self.apply("divide", [known(np.sign(values)), known(0.0)], values.dtype)
        if (
            array.dtype.name not in _TYPES
            or not 0 < values.size <= _MOST_CONSTANTS
            or not np.isfinite(values).all()
        ):
            raise UnfitError
        numbers = (repr(each).removesuffix(".0") for each in values.ravel().tolist())
        words = " ".join(["constant", *map(str, (values.ndim, *values.shape)), *numbers])
        return self._steps.setdefault((words,), _Step(words, values.ndim))

    def _added(
        self, operation: str, axis: int, rank: int, operands: Sequence[_Step], fault: str = ""
    ) -> _Step:
        step = _Step(f"{operation} {axis}", rank, tuple(operands), fault)
        return self._steps.setdefault((step.words, *operands, fault), step)

    def _take(self, steps: Sequence[_Step], axis: int, fault: str = "") -> _Step:
        return self._added("take", axis, steps[0].rank + steps[1].rank - 1, steps, fault)

    def _joined(self, steps: Sequence[_Step], axis: int) -> _Step:
        return reduce(lambda a, b: self._added("join", axis, a.rank, [a, b]), steps)
