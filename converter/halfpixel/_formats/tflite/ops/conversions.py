"""Ops that change how numbers are stored."""

import numpy as np

from halfpixel._formats.tflite.node import Refusal, TfliteNode, converts
from halfpixel._graph.nn.quantized import dequantize_now


@converts("CAST")
def cast(node: TfliteNode) -> None:
    """Casts the stored integers, whatever their scale."""
    node.put(node.builder.saturating_cast(node.typed(0), node.output_dtype()))


@converts("DEQUANTIZE")
def dequantize_op(node: TfliteNode) -> None:
    tensor = node.quantized(0, must_be_finite=node.tensor(0).data is None)
    node.require(
        tensor.quantization or node.dtype(0).kind == "f", "its input is neither quantized nor float16"
    )
    node.put(dequantize_now(node.builder, tensor))


@converts("QUANTIZE")
def quantize_op(node: TfliteNode) -> None:
    if node.output_stage().quantization is None or node.dtype(0) == np.int32:
        raise Refusal(
            "quantizes to or from a type other than 8 or 16 bits", "Quantize to int8, uint8 or int16"
        )
    node.put_real(node.real(0))


@converts("DENSIFY")
def densify(node: TfliteNode) -> None:
    """Sparse constants are expanded as they are read."""
    node.put(node.typed(0))


@converts("FAKE_QUANT")
def fake_quant(node: TfliteNode) -> None:
    """Rounds to 2**bits levels, in a range nudged so that zero is one of them."""
    low, high, bits = np.float32(node.option("min")), np.float32(node.option("max")), node.option("num_bits")
    node.require(
        -1e38 < low <= 0 <= high < 1e38 and high - low > 1e-30 and 2 <= bits <= 16, "its range is not usable"
    )
    top = np.float32(2**bits - 1)
    scale = (high - low) / top
    zero = np.clip(np.floor(-low / scale + np.float32(0.5)), 0, top)
    op, low, high = node.op, -zero * scale, (top - zero) * scale
    steps = op("Div", op("Sub", op("Clip", node.real(0), low, high), low), scale)
    node.put_real(op("Add", op("Mul", op("Floor", op("Add", steps, 0.5)), scale), low))
