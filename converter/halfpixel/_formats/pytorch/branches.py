"""An `if` on a dynamic size is traced along one branch, and PyTorch's exporter drops its condition."""

import operator
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._formats.pytorch.environment import require
from halfpixel._graph.builder import Builder
from halfpixel._graph.editing import replace_node
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._sampling.arrays import Array, known
from halfpixel._spelling import first_few, shown
from halfpixel.errors import UnsupportedError

_LISTED = 3
# By SymPy's and PyTorch's class names. Sizes are whole float64s, and none is negative.
_BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Max": Array.at_least,
    "Min": Array.at_most,
    "FloorDiv": lambda a, b: (a / b).floor(),
    **dict.fromkeys(("Mod", "PythonMod"), lambda a, b: a - (a / b).floor() * b),
    **dict.fromkeys(("CleanDiv", "IntTrueDiv", "FloatTrueDiv"), operator.truediv),
    "Equality": Array.equals,
    "LessThan": operator.le,
    "GreaterThan": operator.ge,
    "StrictLessThan": operator.lt,
    "StrictGreaterThan": operator.gt,
    "And": operator.and_,
    "Or": operator.or_,
}
_UNARY: dict[str, Callable[[Array], Array]] = {"CeilToInt": Array.ceil, "RoundToInt": Array.round_even}
_UNARY |= {"FloorToInt": Array.floor, "TruncToInt": Array.floor, "ToFloat": lambda size: size}


@dataclass(frozen=True)
class Branches:
    conditions: tuple[Any, ...]
    # Each symbol's input, by its name, and its axis.
    symbols: Mapping[Any, tuple[str, int]]

    @classmethod
    def of(cls, inputs: Mapping[str, Any]) -> "Branches":
        """From a program's fake inputs. What PyTorch's own ops ask of sizes is no branch of the module's."""
        tensors = {name: value for name, value in inputs.items() if hasattr(value, "fake_mode")}
        symbols = {
            dim.node.expr: (name, axis)
            for name, tensor in tensors.items()
            for axis, dim in enumerate(tensor.shape)
            if not isinstance(dim, int) and not dim.node.expr.is_number
        }
        homes = tuple(str(Path(file).parent) + os.sep for file in (require().__file__, __file__))
        guards = next(iter(tensors.values())).fake_mode.shape_env.guards if symbols else ()

        def is_own(guard: Any) -> bool:
            place = guard.sloc.framework_loc
            # Tracing takes over Python's own min and max.
            is_builtin = getattr(place, "name", "") == "_tensor_min_max"
            return (
                is_builtin
                or _is_frozen(guard.expr)
                or not getattr(place, "filename", homes[0]).startswith(homes)
            )

        own = filter(is_own, guards)
        return cls(tuple(dict.fromkeys(x.expr for x in own if x.expr.free_symbols)), symbols)

    @property
    def checked(self) -> list[Any]:
        """A `!=` stays unchecked: the other branch is most often a shortcut for one size."""
        return [condition for condition in self.conditions if self._is_written(condition)]

    def check_nothing_frozen(self) -> None:
        for frozen in filter(_is_frozen, self.conditions):
            raise frozen_size_error(self._text(frozen))

    def notes(self) -> list[str]:
        others = [each for each in self.conditions if each not in self.checked]
        return [
            f"The module branches on its sizes, and the model {does} "
            f"{first_few([*map(self._text, due)], _LISTED)}."
            for does, due in (("runs only where", self.checked), ("always takes the branch for", others))
            if due
        ]

    def write_checks(self, model: ir.Model) -> None:
        """On the first input's way in."""
        if not self.checked:
            return
        first, passed = model.graph.inputs[0], ir.val("halfpixel/checked_input")
        passed.type, passed.shape = first.type, first.shape
        first.replace_all_uses_with(passed)
        node = ir.node("Identity", [first], outputs=[passed], name=first.name)
        model.graph.insert_before(model.graph[0], node)

        def write(builder: Builder, *inputs: ir.Value) -> ir.Value:
            tracer, value, named = OnnxTracer(builder), inputs[0], {each.name: each for each in inputs}
            sizes = {
                symbol: tracer.array(builder.dimension(named[name], axis)).astype(np.float64)
                for symbol, (name, axis) in self.symbols.items()
            }
            for each in self.checked:
                fault = f"the module was converted for sizes where {self._text(each)}"
                value = builder.require(tracer.value(_evaluated(each, sizes)), value, fault)
            return value

        replace_node(model, node, write, operands=list(model.graph.inputs))

    def _is_written(self, term: Any) -> bool:
        is_known = type(term).__name__ in (*_BINARY, *_UNARY)
        return term.is_Number or term in self.symbols or (is_known and all(map(self._is_written, term.args)))

    def _text(self, condition: Any) -> str:
        named = {x: type(x)(f"{name}.shape[{axis}]") for x, (name, axis) in self.symbols.items()}
        return str(condition.xreplace(named))


def frozen_size_error(condition: str) -> UnsupportedError:
    return UnsupportedError(
        f"tracing has frozen a number that is computed from dynamic sizes, as {shown(condition)}. Give "
        "interpolate a size and not such a scale_factor, round with math.floor and not int, or fix the sizes."
    )


def _is_frozen(condition: Any) -> bool:
    """Whether float arithmetic on sizes was turned into the example's own number."""
    kinds = {type(part).__name__ for part in condition.atoms(require("sympy").Function)}
    is_pinned = type(condition).__name__ == "Equality" and any(
        x.is_Number and x not in (0, 1) for x in condition.args
    )
    return is_pinned and not kinds.isdisjoint(("IntTrueDiv", "FloatTrueDiv", "ToFloat"))


def _evaluated(term: Any, sizes: Mapping[Any, Array]) -> Array:
    if term.is_Number or term in sizes:
        return known(float(term), np.float64) if term.is_Number else sizes[term]
    kind, parts = type(term).__name__, [_evaluated(part, sizes) for part in term.args]
    return _UNARY[kind](*parts) if kind in _UNARY else reduce(_BINARY[kind], parts)
