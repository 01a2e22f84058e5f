"""What a float32 scale in an export stood for: a factor typed in Python, or a ratio of two lengths."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.pytorch.aten import read_fx_node
from halfpixel._dialects.size_rules import scaled_length
from halfpixel._graph.builder import Builder
from halfpixel._graph.editing import replace_node
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import constant_of, maker, shape_of
from halfpixel._limits import MAX_DIM, MAX_RANK
from halfpixel._sampling.arrays import known

FX_NODE = "pkg.torch.onnx.fx_node"
_TYPED_DIGITS, _TYPED_DENOMINATOR = 6, 10_000
_LONGEST_LENGTH = 8192
_MOVES = ("Cast", "Floor", "Identity", "Reshape", "Squeeze", "Unsqueeze")


def fx_call(node: ir.Node) -> tuple[str, list[Any]] | None:
    """The call that PyTorch's exporter made a node for."""
    return read_fx_node(str(node.metadata_props.get(FX_NODE, "")))


def typed_factor(scale: float) -> float:
    """The float64 that a person most likely wrote for this float32: a short decimal, or else a fraction."""
    if not np.isfinite(scale):
        return scale
    guesses = (
        float(f"{scale:.{_TYPED_DIGITS}g}"),
        float(Fraction(scale).limit_denominator(_TYPED_DENOMINATOR)),
    )
    return next((guess for guess in guesses if float(np.float32(guess)) == scale), scale)


def holds_ratios(scales: ir.Value | None) -> bool:
    """Whether scales are a size divided by the image's, as exporters write a size before opset 11."""
    joined = maker(scales, "Concat")
    return joined is not None and maker(joined.inputs[-1], "Div") is not None


@dataclass(frozen=True)
class Float32Product:
    """A length times a factor, on its way to being rounded down. Python multiplies in float64."""

    node: ir.Node
    length: ir.Value
    factor: float

    def rounded(self, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As the node has them, and as they were meant."""
        made, meant = (
            scaled_length(known(lengths), self.factor, dtype=x).numpy() for x in ("float32", "float64")
        )
        return made, meant

    def fault(self) -> str | None:
        """At some length."""
        made, meant = self.rounded(np.arange(_LONGEST_LENGTH))
        if not (wrong := np.flatnonzero(made != meant)).size:
            return None
        length = wrong[0]
        return f"its size is scaled in float32, so {length} becomes {made[length]} and not {meant[length]}"

    def repair(self, model: ir.Model) -> None:
        def write(builder: Builder, length: ir.Value) -> ir.Value:
            tracer = OnnxTracer(builder)
            return tracer.value(
                scaled_length(tracer.array(length).astype(np.int64), self.factor).astype(np.float32)
            )

        replace_node(model, self.node, write, operands=[self.length])


def float32_products(sizes: ir.Value | None, depth: int = MAX_RANK) -> Iterator[Float32Product]:
    """Those that a vector of sizes, or of their ratios, is made of, as recompute_scale_factor leaves them."""
    joined = maker(_before_moves(sizes), "Concat", "Div") if depth else None
    for part in () if joined is None else joined.inputs[:MAX_RANK]:
        yield from float32_products(part, depth - 1)
        product = maker(_before_moves(part), "Mul")
        if (
            product is None
            or product.outputs[0].dtype != ir.DataType.FLOAT
            or shape_of(product.outputs[0]) != ()
        ):
            continue
        for scaled, other in (product.inputs, product.inputs[::-1]):
            length, scale = _before_moves(scaled, ("Cast",)), constant_of(_before_moves(other, ("Cast",)))
            if (
                length
                and length.dtype == ir.DataType.INT64
                and scale is not None
                and 0 < scale.item() < MAX_DIM
            ):
                typed = [x for x in (fx_call(product) or ("", []))[1] if type(x) is float]
                factor = next(iter(typed), typed_factor(float(np.float32(scale.item()))))
                if scale.dtype.kind == "f" and _is_only_rounded(product.outputs[0]):
                    yield Float32Product(product, length, factor)


def _before_moves(value: ir.Value | None, op_types: tuple[str, ...] = _MOVES) -> ir.Value | None:
    while (node := maker(value, *op_types)) is not None:
        value = node.inputs[0]
    return value


def _is_only_rounded(value: ir.Value) -> bool:
    return not value.is_graph_output() and all(
        node.op_type == "Floor"
        or (
            node.op_type in _MOVES
            and (node.outputs[0].dtype == ir.DataType.INT64 or _is_only_rounded(node.outputs[0]))
        )
        for node in value.consumers()
    )
