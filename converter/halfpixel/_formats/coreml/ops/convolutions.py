"""Convolutions, pools and matrix products."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import Ints, MilNode, converts
from halfpixel._graph.nn import layers
from halfpixel._graph.nn.dims import Dim, choose, scalar
from halfpixel._graph.nn.layers import SlidingWindow, same_pads
from halfpixel._graph.nn.movement import last_two_swapped, transposed
from halfpixel._graph.nn.padding import Pads, paired
from halfpixel._graph.nn.padding import pad as padded
from halfpixel._graph.nn.quantized import OutputStage, QTensor
from halfpixel._graph.values import dtype_of
from halfpixel._limits import MAX_DIM

PadType = Literal["valid", "same", "same_lower", "custom"]


@converts("conv")
def conv(
    node: MilNode,
    x: ir.Value,
    weight: ir.Value,
    bias: ir.Value | None = None,
    strides: Ints = (),
    pad_type: PadType = "valid",
    pad: Ints = (),
    dilations: Ints = (),
    groups: int = 1,
) -> ir.Value:
    outputs, inputs, *kernel = _fixed_shape(node, weight)
    window = _window(node, x, kernel, strides, pad_type, pad, dilations)
    _check_channels(node, x, bias, inputs * groups, outputs, groups)
    return _filled(
        node,
        layers.convolution(node.builder, QTensor(x), QTensor(weight), bias, window, OutputStage(), groups),
    )


@converts("conv_transpose")
def conv_transpose(
    node: MilNode,
    x: ir.Value,
    weight: ir.Value,
    bias: ir.Value | None = None,
    pad: Ints = (),
    output_shape: Ints = (),
    pad_type: PadType = "valid",
    strides: Ints = (),
    dilations: Ints = (),
    groups: int = 1,
) -> ir.Value:
    """The padding says where the result starts, and an `output_shape` where it ends."""
    inputs, outputs, *kernel = _fixed_shape(node, weight)
    is_same = pad_type.startswith("same")
    window = _window(node, x, kernel, strides, "valid" if is_same else pad_type, pad, dilations)
    _check_channels(node, x, bias, inputs, outputs * groups, groups)
    assert window.pads != "same"
    crops: list[tuple[Dim, Dim]] = []
    for axis, (span, stride, (before, after)) in enumerate(
        zip(window.spans, window.strides, window.pads, strict=True), -len(kernel)
    ):
        total = span - stride if is_same else before + after
        if output_shape:
            total = (node.dims(x)[axis] - 1) * stride + span - output_shape[axis]
        if is_same:
            before = choose(total > 0, (total + int(pad_type == "same_lower")) // 2, 0)
        elif pad_type == "valid" and isinstance(total, int) and total > 0:
            raise node.unsupported("has an output shape that crops, and no padding that says where")
        crops.append((before, total - before))
    operands = QTensor(x), QTensor(weight), bias, window.strides, crops, OutputStage()
    return _filled(node, layers.transposed_convolution(node.builder, *operands, groups, window.dilations))


@converts("max_pool", "avg_pool", "l2_pool")
def pool(
    node: MilNode,
    x: ir.Value,
    kernel_sizes: Ints,
    strides: Ints = (),
    pad_type: PadType = "valid",
    pad: Ints = (),
    ceil_mode: bool = False,
    exclude_padding_from_average: bool = False,
) -> ir.Value:
    builder, window = node.builder, _window(node, x, kernel_sizes, strides, pad_type, pad)
    counts_padding = node.op_type != "max_pool" and not exclude_padding_from_average
    x = node.op("Mul", x, x) if node.op_type == "l2_pool" else x
    if ceil_mode and not pad_type.startswith("same"):
        assert window.pads != "same"
        pads = window.pads
        beyond = [
            _overhang(*axis)
            for axis in zip(node.dims(x)[2:], kernel_sizes, window.strides, pads, strict=True)
        ]
        if counts_padding and node.op_type == "avg_pool":
            # As in PyTorch, the padding counts and the last window's overhang does not.
            x, pads, counts_padding = padded(builder, x, [(0, 0), (0, 0), *pads]), [(0, 0)] * len(pads), False
        window = replace(window, pads=[(a, b + more) for (a, b), more in zip(pads, beyond, strict=True)])
    if node.op_type == "max_pool":
        return _filled(node, layers.max_pool(builder, x, window, OutputStage()))
    mean = _filled(node, layers.average_pool(builder, QTensor(x), window, OutputStage(), counts_padding))
    return (
        mean if node.op_type == "avg_pool" else node.op("Sqrt", node.op("Mul", mean, math.prod(kernel_sizes)))
    )


@converts("linear")
def linear(node: MilNode, x: ir.Value, weight: ir.Value, bias: ir.Value | None = None) -> ir.Value:
    if node.rank(x) == 2 and dtype_of(x).kind == "f":
        return layers.fully_connected(node.builder, QTensor(x), QTensor(weight), bias, OutputStage())
    product = matmul(node, x, weight, transpose_y=True)
    return product if bias is None else node.op("Add", product, bias)


@converts("matmul")
def matmul(
    node: MilNode, x: ir.Value, y: ir.Value, transpose_x: bool = False, transpose_y: bool = False
) -> ir.Value:
    def turned(value: ir.Value, is_due: bool) -> ir.Value:
        if not is_due or (rank := node.rank(value)) < 2:
            return value
        return transposed(node.builder, value, last_two_swapped(rank))

    return node.op("MatMul", turned(x, transpose_x), turned(y, transpose_y))


@converts("einsum")
def einsum(node: MilNode, values: Sequence[ir.Value], equation: str) -> ir.Value:
    """Whatever its letters, it is the one product that MIL allows: nchw,nwhu->nchu, or that without n."""
    left, right, result = equation.replace("->", ",").split(",")
    pattern = [list(dict.fromkeys(left + right)).index(letter) for letter in left + right + result]
    is_known = pattern in ([0, 1, 2, 3, 0, 3, 2, 4, 0, 1, 2, 4], [0, 1, 2, 2, 1, 3, 0, 1, 3])
    if not is_known:
        raise node.unsupported(f"has the equation {equation!r}, which MIL does not define")
    swap = [*range(len(left) - 3), len(left) - 2, len(left) - 3, len(left) - 1]
    product = node.op("MatMul", *(node.builder.transpose(value, swap) for value in values))
    return node.builder.transpose(product, swap)


@converts("scaled_dot_product_attention")
def attention(
    node: MilNode, query: ir.Value, key: ir.Value, value: ir.Value, attn_mask: ir.Value | None = None
) -> ir.Value:
    width = node.builder.cast(scalar(node.builder, node.dims(query)[-1]), np.float32)
    scores = node.op("Div", matmul(node, query, key, transpose_y=True), node.op("Sqrt", width))
    if attn_mask is not None and dtype_of(attn_mask) == np.bool_:
        scores = node.op("Where", attn_mask, scores, -np.inf)
    elif attn_mask is not None:
        scores = node.op("Add", scores, attn_mask)
    return node.op("MatMul", node.op("Softmax", scores, axis=-1), value)


def _fixed_shape(node: MilNode, weight: ir.Value) -> list[int]:
    if None in (shape := node.shape(weight)):
        raise node.unsupported("has weights of no fixed shape", "Give --shape")
    return [length or 0 for length in shape]


def _check_channels(
    node: MilNode, x: ir.Value, bias: ir.Value | None, inputs: int, outputs: int, groups: int
) -> None:
    """ONNX's inference does not."""
    channels = node.shape(x)[1]
    node.require(
        groups > 0 and not inputs % groups and not outputs % groups, "its groups do not divide its channels"
    )
    node.require(channels in (None, inputs), f"it takes {inputs} channels, and is given {channels}")
    node.require(bias is None or node.shape(bias) == (outputs,), "its bias does not fit its channels")


def _filled(node: MilNode, result: ir.Value) -> ir.Value:
    node.require(
        all(n is None or n > 0 for n in node.shape(result)[2:]), "its input is smaller than its window"
    )
    return result


def _window(
    node: MilNode,
    x: ir.Value,
    kernel: Ints,
    strides: Ints,
    pad_type: PadType,
    pad: Ints,
    dilations: Ints = (),
) -> SlidingWindow:
    count = node.rank(x) - 2
    strides, dilations, pad = strides or [1] * count, dilations or [1] * count, pad or [0] * 2 * count
    fits = len(kernel) == len(strides) == len(dilations) == count > 0
    node.require(
        fits and all(0 < n <= MAX_DIM for n in (*kernel, *strides, *dilations)), "its window is not valid"
    )
    window = SlidingWindow(kernel, strides, "same", list(dilations))
    if pad_type == "same":
        return window
    pads: Pads = [(0, 0)] * count
    if pad_type == "same_lower":
        pads = [same_pads(*axis)[::-1] for axis in zip(node.dims(x)[2:], window.spans, strides, strict=True)]
    elif pad_type == "custom":
        node.require(
            len(pad) == 2 * count and all(0 <= n <= MAX_DIM for n in pad), "its padding is not valid"
        )
        pads = paired(pad)
    return replace(window, pads=pads)


def _overhang(length: Dim, kernel: int, stride: int, pads: tuple[Dim, Dim]) -> Dim:
    """How far a last, partial window reaches past the padding. One that starts in the padding is dropped."""
    room = length + pads[0] + pads[1] - kernel
    last = (room + stride - 1) // stride * stride
    return choose(last < length + pads[0], last - room, 0)
