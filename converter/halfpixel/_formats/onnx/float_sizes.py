"""Sizes that Python computed in float64, and that PyTorch's exporters compute in float32."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import islice

import numpy as np
import onnx_ir as ir

from halfpixel._formats.onnx.scales import fx_call, typed_factor
from halfpixel._graph.builder import Builder
from halfpixel._graph.editing import replace_node
from halfpixel._graph.image.sizes import KEEP_ENTRIES, ScaledDim, trace_entries
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import ancestors, constant_of, dtype_of, maker, rank_of, shape_of
from halfpixel._sampling.arrays import Array, known

_LONGEST_LENGTH, _SHORT_LENGTH = 8192, 256
_MOST_TERMS = 64
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "Floor": Array.floor,
    "Ceil": Array.ceil,
    "Round": Array.round_even,
    "Cast": lambda size: size.astype(np.int64),
}
_ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Max": Array.at_least,
    "Min": Array.at_most,
}

Length = ScaledDim | ir.Value
Formula = Callable[[Mapping[Length, Array], type[np.generic]], Array]


class _NotPython(Exception):
    """The value is more than arithmetic on lengths and typed numbers."""


@dataclass
class Float32Size:
    """A node that rounds a float32 scalar, which comes from whole lengths and constants alone."""

    node: ir.Node
    # The dynamic ones, each with a value that holds it.
    lengths: dict[Length, ir.Value] = field(default_factory=dict)
    fixed_lengths: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._terms = 0
        self._formula = self._read(self.node.inputs[0], self.node)

    def rounded(self, lengths: Mapping[Length, Array], dtype: type[np.generic]) -> Array:
        return _ROUNDINGS[self.node.op_type](self._formula(lengths, dtype))

    @cached_property
    def fault(self) -> str | None:
        """At some dynamic lengths: all the same, or else any two short ones."""
        same, short = np.arange(1, _LONGEST_LENGTH), np.indices((_SHORT_LENGTH,) * 2).reshape(2, -1) + 1
        tried = {key: np.concatenate([same, short[at % 2]]) for at, key in enumerate(self.lengths)}
        lengths = {key: known(each, np.int64) for key, each in tried.items()}
        with np.errstate(all="ignore"):
            made, meant = (self.rounded(lengths, x).numpy() for x in (np.float32, np.float64))
        if not tried or not (wrong := np.flatnonzero((made != meant) & np.isfinite(meant))).size:
            return None
        at = wrong[0]
        given = " with ".join(str(each[at]) for each in tried.values())
        return f"its size is scaled in float32, so {given} becomes {made[at]:.0f} and not {meant[at]:.0f}"

    def repair(self, model: ir.Model) -> None:
        result = self.node.outputs[0]

        def write(builder: Builder, *values: ir.Value) -> ir.Value:
            tracer = OnnxTracer(builder)
            scalars = (tracer.array(builder.op("Squeeze", x) if shape_of(x) else x) for x in values)
            size = self.rounded(dict(zip(self.lengths, scalars, strict=True)), np.float64)
            value = tracer.value(size.astype(dtype_of(result)))
            return builder.op("Unsqueeze", value, [0]) if shape_of(result) else value

        replace_node(model, self.node, write, operands=list(self.lengths.values()))

    def _read(self, value: ir.Value | None, reader: ir.Node) -> Formula:
        self._terms += 1
        if value is None or shape_of(value) not in ((), (1,)) or self._terms > _MOST_TERMS:
            raise _NotPython
        if value.dtype == ir.DataType.INT64:
            return self._read_length(value)
        if node := maker(value, *KEEP_ENTRIES):
            if value.dtype != ir.DataType.FLOAT:
                raise _NotPython
            return self._read(node.inputs[0], reader)
        if value.dtype == ir.DataType.FLOAT and (node := maker(value, *_ARITHMETIC)):
            # A tensor's own arithmetic is float32 in PyTorch too.
            if (fx_call(node) or ("",))[0].endswith((".Tensor", ".Scalar", ".default")):
                raise _NotPython
            parts, combine = [self._read(x, node) for x in node.inputs], _ARITHMETIC[node.op_type]
            return lambda lengths, dtype: reduce(combine, (part(lengths, dtype) for part in parts))
        if (constant := constant_of(value)) is None or constant.dtype.kind != "f":
            raise _NotPython
        stored, (_, arguments) = float(np.float32(constant.item())), fx_call(reader) or ("", [])
        typed = (x for x in arguments if type(x) is float and float(np.float32(x)) == stored)
        number = next(typed, typed_factor(stored))
        return lambda _, dtype: known(number, dtype)

    def _read_length(self, value: ir.Value) -> Formula:
        (entry,) = trace_entries(value) or [None]
        if isinstance(entry, int):
            self.fixed_lengths.add(entry)
            return lambda _, dtype: known(entry, dtype)
        self.lengths.setdefault(key := entry or value, value)
        return lambda lengths, dtype: lengths[key].astype(dtype)


def float32_sizes(nodes: Iterable[ir.Node]) -> Iterator[Float32Size]:
    for node in nodes:
        is_rounding = node.op_type in _ROUNDINGS and not node.domain and len(node.inputs) == 1
        if not is_rounding or (value := node.inputs[0]) is None or value.dtype != ir.DataType.FLOAT:
            continue
        if node.op_type != "Cast" or node.outputs[0].dtype == ir.DataType.INT64:
            with suppress(_NotPython):
                yield Float32Size(node)


def size_arithmetic(sizes: ir.Value | None) -> list[ir.Node]:
    """The nodes that compute a vector from the shapes of tensors, the later ones first."""

    def is_on_sizes(node: ir.Node) -> bool:
        return node.op_type != "Shape" and (rank_of(node.outputs[0]) or 0) <= 1

    return list(islice(filter(is_on_sizes, ancestors([sizes], is_on_sizes)), _MOST_TERMS**2))


def repair_sizes(model: ir.Model, sizes: Iterable[Float32Size]) -> None:
    """From the end, since one may read what another gives."""
    by_node = {size.node: size for size in sizes}
    for node in reversed([node for node in model.graph.all_nodes() if node in by_node]):
        by_node[node].repair(model)
