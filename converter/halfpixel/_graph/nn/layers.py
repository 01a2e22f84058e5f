"""Convolutions, pools and dense layers, float or quantized, for any format.

Images are channels first, and weights in ONNX's order. For a channels-last source, call these through
`channels_first`, which keeps the Transposes outside the QDQ pattern.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import Dim, declare_shape, dims
from halfpixel._graph.nn.dtypes import kernel_dtype
from halfpixel._graph.nn.padding import Pads, pad
from halfpixel._graph.nn.quantized import (
    OutputStage,
    QTensor,
    clamp_raw,
    dequantize,
    dequantize_bias,
    dequantize_weights,
    quantize,
)
from halfpixel._graph.values import dtype_of, shape_of


@dataclass(frozen=True)
class SlidingWindow:
    """How a kernel slides. "same" pads so that n inputs give ceil(n / stride) outputs, more at the end."""

    kernel: Sequence[int]
    strides: Sequence[int]
    pads: Pads | Literal["same"]
    dilations: Sequence[int] | None = None

    @property
    def suits_auto_pad(self) -> bool:
        """onnxruntime refuses any dilation with it, and pads negatively where a stride outruns the kernel."""
        overlaps = all(dim >= stride for dim, stride in zip(self.kernel, self.strides, strict=True))
        return self.pads == "same" and overlaps and set(self.dilations or [1]) == {1}

    @property
    def spans(self) -> list[int]:
        dilations = self.dilations or [1] * len(self.kernel)
        return [(dim - 1) * dilation + 1 for dim, dilation in zip(self.kernel, dilations, strict=True)]


def channels_first(builder: Builder, image: QTensor, layer: Callable[[QTensor], ir.Value]) -> ir.Value:
    """Apply a layer to a channels-last tensor of any rank."""
    spatial = range(1, len(shape_of(image.value) or ()) - 1)
    result = layer(image.transposed(builder, [0, spatial.stop, *spatial]))
    return builder.transpose(result, [0, *(axis + 1 for axis in spatial), 1])


def same_pads(length: Dim, span: int, stride: int) -> tuple[Dim, Dim]:
    if stride == 1 or span == 1:
        return (span - 1) // 2, span // 2
    overhang = (length - 1) // stride * stride + span - length
    total = max(overhang, 0) if isinstance(overhang, int) else overhang.at_least(0)
    before = total // 2
    return before, total - before


def convolution(
    builder: Builder,
    image: QTensor,
    weights: QTensor,
    bias: ir.Value | None,
    window: SlidingWindow,
    stage: OutputStage,
    groups: int = 1,
) -> ir.Value:
    """Weights are [outputs, inputs / groups, *kernel]."""
    attributes, late_pads = _sliding(builder, image.value, window)
    depthwise = (shape_of(weights.value) or ())[:2] == (groups, 1)
    operands = [
        pad(builder, dequantize(builder, image), late_pads),
        dequantize_weights(builder, weights, image, depthwise=depthwise and groups > 1),
        *_bias(builder, bias, image, weights),
    ]
    result = builder.op("Conv", *operands, group=groups, dilations=window.dilations, **attributes)
    return quantize(builder, result, stage)


def transposed_convolution(
    builder: Builder,
    image: QTensor,
    weights: QTensor,
    bias: ir.Value | None,
    strides: Sequence[int],
    crops: Pads,
    stage: OutputStage,
    groups: int | None = None,
    dilations: Sequence[int] | None = None,
) -> ir.Value:
    """Weights are [inputs, outputs / groups, *kernel]. `crops` trim the full result, or extend it."""
    operands = [dequantize(builder, image), dequantize_weights(builder, weights, image)]
    attributes = {"strides": list(strides), "group": groups, "dilations": dilations}
    known = [(a, b) for a, b in crops if isinstance(a, int) and isinstance(b, int) and a >= 0]
    if len(known) == len(crops) and all(-b < stride for (_, b), stride in zip(known, strides, strict=True)):
        result = builder.op(
            "ConvTranspose",
            *operands,
            *_bias(builder, bias, image, weights),
            **attributes,
            pads=[max(pair[end], 0) for end in (0, 1) for pair in known],
            output_padding=[max(-after, 0) for _, after in known],
        )
        return quantize(builder, result, stage)
    amounts = [(-a, -b) for a, b in crops]
    full = builder.op("ConvTranspose", *operands, **attributes)
    result = pad(builder, full, [(0, 0), (0, 0), *amounts])
    if bias is not None:
        # Not int32: onnxruntime 1.18 would try to quantize to that type after the Reshape.
        wide = builder.cast(bias, np.int64) if dtype_of(bias) == np.int32 else bias
        offset = dequantize_bias(builder, wide, image, weights)
        result = builder.op("Add", result, builder.op("Reshape", offset, [-1, *[1] * len(crops)]))
    return quantize(builder, result, stage)


def fully_connected(
    builder: Builder, rows: QTensor, weights: QTensor, bias: ir.Value | None, stage: OutputStage
) -> ir.Value:
    """Rows are [batch, inputs], and weights [outputs, inputs]."""
    operands = [dequantize(builder, rows), dequantize_weights(builder, weights, rows)]
    return quantize(
        builder, builder.op("Gemm", *operands, *_bias(builder, bias, rows, weights), transB=1), stage
    )


def max_pool(builder: Builder, raw: ir.Value, window: SlidingWindow, stage: OutputStage) -> ir.Value:
    """Works on raw values, so the stage must have their quantization."""
    dtype = dtype_of(raw)
    attributes, late_pads = _sliding(builder, raw, window)
    # Repeating the edge changes no maximum.
    image = pad(builder, builder.cast(raw, kernel_dtype("MaxPool", dtype)), late_pads, mode="edge")
    return builder.cast(clamp_raw(builder, builder.op("MaxPool", image, **attributes), stage), dtype)


def average_pool(
    builder: Builder,
    image: QTensor,
    window: SlidingWindow | None,
    stage: OutputStage,
    count_padding: bool = False,
) -> ir.Value:
    """With no window, the mean of each whole channel."""
    real = dequantize(builder, image)
    if window is None or _covers(window, real):
        return quantize(builder, builder.op("GlobalAveragePool", real), stage)
    attributes, late_pads = _sliding(builder, real, window)

    def mean(value: ir.Value) -> ir.Value:
        padded = pad(builder, value, late_pads)
        return builder.op("AveragePool", padded, count_include_pad=int(count_padding), **attributes)

    result = mean(real)
    if late_pads and not count_padding:
        ones = builder.op(
            "Expand",
            np.ones([1, 1, *[1] * len(window.kernel)], np.float32),
            builder.op("Shape", real, start=2),
        )
        result = declare_shape(builder.op("Div", result, mean(ones)), shape_of(result) or ())
    return quantize(builder, result, stage)


def _covers(window: SlidingWindow, image: ir.Value) -> bool:
    unpadded = window.pads != "same" and all(pair == (0, 0) for pair in window.pads)
    return unpadded and tuple(window.kernel) == (shape_of(image) or ())[2:]


def _bias(builder: Builder, bias: ir.Value | None, source: QTensor, weights: QTensor) -> list[ir.Value]:
    return [] if bias is None else [dequantize_bias(builder, bias, source, weights)]


def _sliding(builder: Builder, image: ir.Value, window: SlidingWindow) -> tuple[dict[str, Any], Pads]:
    """A Conv's or a pool's attributes, and the padding of every axis that they cannot express."""
    attributes: dict[str, Any] = {"kernel_shape": list(window.kernel), "strides": list(window.strides)}
    pads = window.pads
    if pads == "same":
        axes = zip(dims(builder, image)[2:], window.spans, window.strides, strict=True)
        pads = [same_pads(*axis) for axis in axes]
    flat = [pair[end] for end in (0, 1) for pair in pads]
    if all(isinstance(amount, int) for amount in flat):
        return attributes | {"pads": flat}, []
    if window.suits_auto_pad:
        return attributes | {"auto_pad": "SAME_UPPER"}, []
    return attributes, [(0, 0), (0, 0), *pads]
