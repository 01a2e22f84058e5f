"""Ops on the elements of a sliding window, which no convolution or pool of ONNX's computes."""

import math
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import SourceNode, TfNode, takes_over
from halfpixel._graph.nn.dims import choose, declare_shape, dims, reshape
from halfpixel._graph.nn.dtypes import widened
from halfpixel._graph.nn.layers import SlidingWindow
from halfpixel._graph.nn.windows import padded_image, patches, rows_of_windows
from halfpixel._graph.values import dtype_of
from halfpixel.errors import UnsupportedError


def _window(node: TfNode, kernel: list[int], rates: str) -> SlidingWindow:
    strides, dilations = (
        node.attributes.get(name, [1] * 5)[1 : 1 + len(kernel)] for name in ("strides", rates)
    )
    is_same = node.attributes["padding"] == "SAME"
    return SlidingWindow(kernel, strides, "same" if is_same else [(0, 0)] * len(kernel), dilations)


def _filter_size(node: TfNode) -> list[int]:
    if None in (size := node.shape(1)[:2]):
        raise UnsupportedError.at(
            node.name, f"the size of {node.op_type}'s filter is not known", "Give it a fixed size"
        )
    return [length or 0 for length in size]


@takes_over("ExtractImagePatches", "ExtractVolumePatches")
def _patches(node: TfNode) -> ir.Value:
    """tf2onnx convolves with ones and zeros, which spreads a NaN and rounds integers."""
    builder, window = node.builder, _window(node, node.attributes["ksizes"][1:-1], "rates")
    rank = len(window.kernel)
    image = declare_shape(node.inputs[0], [None] * (rank + 2))
    if rank == 3 and window.pads == "same":
        # Where a stride outruns the window, this kernel skips the first elements.
        axes = zip(dims(builder, image)[1:4], window.kernel, window.strides, strict=True)
        totals = [(length - 1) // stride * stride + span - length for length, span, stride in axes]
        halves = [choose(total < 0, -(-total // 2), total // 2) for total in totals]
        window = replace(
            window, pads=[(half, total - half) for half, total in zip(halves, totals, strict=True)]
        )
    cut = patches(builder, padded_image(builder, image, window), window)
    lengths = dims(builder, cut)
    return reshape(builder, cut, [*lengths[: rank + 1], lengths[-1] * math.prod(window.kernel)])


@takes_over("Dilation2D")
def _dilation(node: TfNode) -> ir.Value:
    """The largest sum of a pixel and its tap. The padding takes no part."""
    op, builder, dtype = node.op, node.builder, dtype_of(node.inputs[0])
    window, (image, taps) = (
        _window(node, _filter_size(node), "rates"),
        (widened(builder, x) for x in node.inputs),
    )
    lowest = builder.constant((np.finfo if dtype.kind == "f" else np.iinfo)(dtype).min, dtype_of(image))
    image = declare_shape(image, [None] * 4)
    rows = rows_of_windows(builder, padded_image(builder, image, window), window)
    # Which of those elements are pixels.
    ones = op(
        "Expand",
        np.ones((1, 1, 1, 1), np.uint8),
        op("Concat", op("Shape", image, start=1, end=3), [1], axis=0),
    )
    inside = rows_of_windows(
        builder, padded_image(builder, declare_shape(ones, [1, None, None, 1]), window), window
    )
    sums = (
        op("Where", builder.cast(mask, np.bool_), op("Add", row, op("Gather", taps, number)), lowest)
        for number, (row, mask) in enumerate(zip(rows, inside, strict=True))
    )
    return builder.cast(op("ReduceMax", reduce(partial(op, "Max"), sums), [3], keepdims=0), dtype)


def _has_dynamic_channels(node: SourceNode) -> bool:
    is_plain = node.attributes["data_format"] == "NHWC" and node.attributes["padding"] != "EXPLICIT"
    return is_plain and None in (node.input_shapes[1] or [None] * 4)[2:]


@takes_over("DepthwiseConv2dNative", when=_has_dynamic_channels)
def _depthwise(node: TfNode) -> ir.Value:
    """ONNX's Conv must know its number of groups. tf.image.ssim leaves that to run time."""
    op, builder, (image, taps) = node.op, node.builder, (declare_shape(x, [None] * 4) for x in node.inputs)
    window = _window(node, _filter_size(node), "dilations")
    products = (
        op("Mul", op("Unsqueeze", row, [5]), op("Gather", taps, number))
        for number, row in enumerate(rows_of_windows(builder, padded_image(builder, image, window), window))
    )
    total = op("ReduceSum", reduce(partial(op, "Add"), products), [3], keepdims=0)
    *outer, channels, multiplier = dims(builder, total)
    return reshape(builder, total, [*outer, channels * multiplier])
