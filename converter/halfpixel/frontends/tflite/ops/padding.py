"""Ops that pad."""

import numpy as np
import onnx_ir as ir

from halfpixel.frontends.tflite.node import TfliteNode
from halfpixel.frontends.tflite.ops.slicing import cut
from halfpixel.frontends.tflite.registry import converts
from halfpixel.graph.nn.dims import Extent, compute, pad
from halfpixel.graph.values import dtype_of

_REFLECT, _SYMMETRIC = 0, 1


def pad_amounts(node: TfliteNode, position: int, axes: int) -> list[tuple[Extent, Extent]]:
    amounts = node.sizes(position, 2 * axes)
    node.require(
        all(amount >= 0 for amount in amounts if isinstance(amount, int)), f"input {position} is negative"
    )
    return list(zip(amounts[::2], amounts[1::2], strict=True))


def pad_with_zero(node: TfliteNode, amounts: list[tuple[Extent, Extent]]) -> ir.Value:
    """The first input's numeric raw, padded with the code that means zero."""
    node.require(node.dtype(0) == node.output_dtype(), "its input and output differ in type")
    raw, quantization = node.numeric_raw(0), node.output_stage().quantization
    zero = 128 if node.dtype(0) == np.int8 else 0
    if quantization is not None:
        zero = int(quantization.raw_zero_point.flat[0])
    return pad(node.builder, raw, amounts, node.builder.constant(zero, dtype_of(raw)) if zero else None)


@converts("PAD", "PADV2")
def pad_op(node: TfliteNode) -> None:
    amounts = pad_amounts(node, 1, node.rank(0))
    if not node.has(2):
        node.put_widened(pad_with_zero(node, amounts))
        return
    fill = node.single(node.numeric_raw(2))
    node.put_widened(pad(node.builder, node.numeric_raw(0), amounts, fill))


@converts("MIRROR_PAD")
def mirror_pad(node: TfliteNode) -> None:
    """REFLECT turns abc into cb|abc|ba, and SYMMETRIC into ba|abc|cb."""
    builder, mode, amounts = node.builder, node.option("mode"), pad_amounts(node, 1, node.rank(0))
    node.require(mode in (_REFLECT, _SYMMETRIC), "its mode is unknown")
    for side, pair in zip(node.shape(0), amounts, strict=True):
        most = max((amount for amount in pair if isinstance(amount, int)), default=0)
        node.require(
            side is None or not most or most < side + (mode == _SYMMETRIC),
            "it pads by more than its input holds",
        )
    if mode == _REFLECT:
        node.put_widened(pad(builder, node.numeric_raw(0), amounts, mode="reflect"))
        return
    result = node.raw(0)
    for axis, (before, after) in enumerate(amounts):
        if (before, after) != (0, 0):
            # Both margins are read backwards from the end of a piece that holds just what they mirror.
            head = cut(node, result, {axis: (0, before, 1)})
            head = cut(node, head, {axis: (-1, -(2**62), -1)}) if before != 0 else head
            tail = cut(node, result, {axis: (-1, compute(builder, "Sub", -1, after), -1)})
            result = node.op("Concat", head, result, tail, axis=axis)
    node.put(result)
