"""What a float32 scale in an export stood for: a factor typed in Python, or a ratio of two lengths."""

from fractions import Fraction
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.pytorch.aten import read_fx_node
from halfpixel._graph.values import maker

FX_NODE = "pkg.torch.onnx.fx_node"
_TYPED_DIGITS, _TYPED_DENOMINATOR = 6, 10_000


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
