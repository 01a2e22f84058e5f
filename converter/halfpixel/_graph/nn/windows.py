"""A sliding window's elements as tensors, for what no pool or convolution of ONNX's computes."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import Dim, dim, scalar
from halfpixel._graph.nn.layers import SlidingWindow, same_pads
from halfpixel._graph.nn.padding import pad
from halfpixel._limits import MAX_DIM, check_limit


def padded_image(
    builder: Builder, image: ir.Value, window: SlidingWindow, fill: ir.Value | None = None
) -> ir.Value:
    """A channels-last image with the window's padding."""
    pads = window.pads
    if pads == "same":
        axes = enumerate(zip(window.spans, window.strides, strict=True), 1)
        pads = [same_pads(dim(builder, image, axis), span, stride) for axis, (span, stride) in axes]
    return pad(builder, image, [(0, 0), *pads, (0, 0)], fill)


def windows(builder: Builder, data: ir.Value, axis: int, window: SlidingWindow, along: int) -> ir.Value:
    """`axis` becomes two: the places of the window along its own axis `along`, and the taps at each."""
    taps = range(0, window.spans[along], (window.dilations or [1] * len(window.kernel))[along])
    return builder.op(
        "Gather", data, _indices(builder, dim(builder, data, axis), window, along, taps), axis=axis
    )


def rows_of_windows(builder: Builder, image: ir.Value, window: SlidingWindow) -> Sequence[ir.Value]:
    """Of a padded NHWC image: [N, h, w, the window's width, C] for each row of the window."""
    columns, height = windows(builder, image, 2, window, 1), dim(builder, image, 1)
    return [
        builder.op("Gather", columns, _indices(builder, height, window, 0, tap), axis=1)
        for tap in range(0, window.spans[0], (window.dilations or [1])[0])
    ]


def patches(builder: Builder, image: ir.Value, window: SlidingWindow) -> ir.Value:
    """Of a padded channels-last image: [N, *places, *taps, C]."""
    rank = len(window.kernel)
    for along in reversed(range(rank)):
        image = windows(builder, image, 1 + along, window, along)
    return builder.transpose(image, [0, *range(1, 2 * rank, 2), *range(2, 2 * rank + 1, 2), 2 * rank + 1])


def _indices(builder: Builder, length: Dim, window: SlidingWindow, along: int, taps: range | int) -> ir.Value:
    end, stride = length - window.spans[along] + 1, window.strides[along]
    count = len(taps) if isinstance(taps, range) else 1
    check_limit(
        "the number of taps along an axis",
        count * max(end // stride if isinstance(end, int) else 1, 1),
        MAX_DIM,
    )
    offsets = np.array(taps, np.int64)
    if isinstance(end, int):
        return builder.constant(np.add.outer(np.arange(0, end, stride), offsets))
    starts = builder.op("Range", 0, scalar(builder, end), stride)
    return builder.op("Add", builder.op("Unsqueeze", starts, [1]) if offsets.ndim else starts, offsets)
