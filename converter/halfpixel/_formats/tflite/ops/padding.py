"""Ops that pad."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._graph.nn.padding import Pads, can_mirror, mirror_pad, pad, paired
from halfpixel._graph.values import dtype_of

_REFLECT, _SYMMETRIC = 0, 1


def pad_amounts(node: TfliteNode, position: int, axes: int) -> Pads:
    return paired(node.lengths(position, 2 * axes))


def pad_with_zero(node: TfliteNode, amounts: Pads) -> ir.Value:
    """The first input's raw values, padded with the one that means zero."""
    node.require(node.dtype(0) == node.output_dtype(), "its input and output differ in type")
    raw, quantization = node.raw(0), node.output_stage().quantization
    zero = 128 if node.dtype(0) == np.int8 else 0
    if quantization is not None:
        zero = int(quantization.raw_zero_point.flat[0])
    return pad(node.builder, raw, amounts, node.builder.constant(zero, dtype_of(raw)) if zero else None)


@converts("PAD", "PADV2")
def pad_op(node: TfliteNode) -> None:
    amounts = pad_amounts(node, 1, node.rank(0))
    if node.has(2):
        node.put_widened(pad(node.builder, node.raw(0), amounts, node.single(node.raw(2))))
    else:
        node.put(pad_with_zero(node, amounts))


@converts("MIRROR_PAD")
def mirror_pad_op(node: TfliteNode) -> None:
    mode, amounts = node.option("mode"), pad_amounts(node, 1, node.rank(0))
    node.require(mode in (_REFLECT, _SYMMETRIC), "its mode is unknown")
    node.require(can_mirror(node.raw(0), amounts, mode == _SYMMETRIC), "it pads by more than its input holds")
    node.put(mirror_pad(node.builder, node.raw(0), amounts, mode == _SYMMETRIC))
