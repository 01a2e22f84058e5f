"""The layers with weights."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.arm_tensors import LAYOUTS
from halfpixel._formats.armnn.layers.windows import image_dims, padded_size, paddings, pair, put_windowed
from halfpixel._formats.armnn.node import ArmnnNode, ArmnnTensor, converts
from halfpixel._graph.nn import layers
from halfpixel._graph.nn.dims import reshape
from halfpixel._graph.nn.quantized import QTensor
from halfpixel._graph.values import constant_of, shape_of
from halfpixel._limits import check_tensor_size

_NCHW = LAYOUTS.index("NCHW")


@converts("Convolution2d", "DepthwiseConvolution2d")
def convolution(node: ArmnnNode) -> None:
    layout = node.choice(9, LAYOUTS, _NCHW)
    channels = image_dims(node, layout)[1]
    if node.layer.kind == "Convolution2d":
        weights, groups = _weights(node, _to_channels_first(layout)), 1
    elif node.model.has_late_weights:
        weights, groups = _weights(node, [3, 0, 1, 2]), channels
    else:
        weights, groups = _weights(node, [0, 1, 2, 3], _early_depthwise(node, channels)), channels
    outputs, inputs, *kernel = _shape(weights)
    node.require(inputs * groups == channels and outputs % groups == 0, "its weights do not fit its input")
    pads, strides, dilations = paddings(node, 0), pair(node, 4), pair(node, 6, default=1)
    window = layers.SlidingWindow(kernel, strides, pads, dilations)
    node.require(all(strides) and all(dilations), "a stride or dilation is 0")
    room = zip(window.spans, padded_size(node, layout, pads), strict=True)
    node.require(all(span <= dim for span, dim in room), "its kernel is larger than its input")
    bias = _bias(node, 8, weights, outputs)
    put_windowed(
        node,
        layout,
        lambda image: layers.convolution(
            node.builder, image, weights, bias, window, node.output_stage, groups
        ),
    )


@converts("TransposeConvolution2d")
def transposed_convolution(node: ArmnnNode) -> None:
    layout = node.choice(7, LAYOUTS, _NCHW)
    count, channels, size = image_dims(node, layout)
    weights = _weights(node, _to_channels_first(layout))
    outputs, inputs, *kernel = _shape(weights)
    strides, crops = pair(node, 4), paddings(node, 0)
    node.require(inputs == channels and all(strides), "its weights or strides do not fit its input")
    full = [(dim - 1) * stride + span for dim, stride, span in zip(size, strides, kernel, strict=True)]
    check_tensor_size(node.name, [count, outputs, *full], 1)
    # The stored output shape may ask for more or less than the padding leaves.
    stored = dict(zip(layout, node.output.shape or (), strict=False))
    wanted = [stored.get(axis) or dim - sum(crop) for axis, dim, crop in zip("HW", full, crops, strict=True)]
    crops = [(crop[0], dim - crop[0] - kept) for crop, dim, kept in zip(crops, full, wanted, strict=True)]
    node.require(
        min(wanted) > 0 and all(a < dim for (a, _), dim in zip(crops, full, strict=True)),
        "its padding leaves nothing",
    )
    bias, flipped = _bias(node, 6, weights, outputs), weights.transposed(node.builder, [1, 0, 2, 3])
    put_windowed(
        node,
        layout,
        lambda image: layers.transposed_convolution(
            node.builder, image, flipped, bias, strides, crops, node.output_stage
        ),
    )


@converts("FullyConnected")
def fully_connected(node: ArmnnNode) -> None:
    tensor = node.input()
    weights = _weights(node, [0, 1] if node.descriptor.scalar(1, "?") else [1, 0])
    outputs, inputs = _shape(weights)
    node.require(math.prod(tensor.shape) % inputs == 0, "its weights do not fit its input")
    flat = reshape(node.builder, node.quantized(tensor).value, [math.prod(tensor.shape) // inputs, inputs])
    rows, bias = QTensor(flat, node.quantization(tensor.info)), _bias(node, 0, weights, outputs)
    node.put_quantized(layers.fully_connected(node.builder, rows, weights, bias, node.output_stage))


def _shape(weights: QTensor) -> list[int]:
    return [dim or 0 for dim in shape_of(weights.value) or ()]


def _to_channels_first(layout: str) -> list[int]:
    return [layout.index(axis) for axis in "NCHW"]


def _weights(node: ArmnnNode, perm: Sequence[int], tensor: ArmnnTensor | None = None) -> QTensor:
    """With the output channels first."""
    tensor = tensor or node.parameter(1)
    node.require(len(tensor.shape) == len(perm), f"its weights do not have {len(perm)} dimensions")
    weights = node.quantized(tensor).transposed(node.builder, perm)
    scales = weights.quantization
    node.require(scales is None or not scales.scale.ndim or scales.axis == 0, "its scales are not by output")
    return weights


def _early_depthwise(node: ArmnnNode, channels: int) -> ArmnnTensor:
    """[M, I, H, W] as [I * M, 1, H, W]. Scales go by output channel, whichever axis the file names."""
    tensor = node.parameter(1)
    array = constant_of(tensor.value)
    node.require(
        array is not None and array.ndim == 4 and array.shape[1] == channels, "its weights do not fit"
    )
    filters = np.swapaxes(np.asarray(array), 0, 1).reshape(-1, 1, *tensor.shape[2:])
    return ArmnnTensor(node.builder, replace(tensor.info, quantized_axis=0), node.builder.constant(filters))


def _bias(node: ArmnnNode, enabled_slot: int, weights: QTensor, outputs: int) -> ir.Value | None:
    if not node.descriptor.scalar(enabled_slot, "?"):
        return None
    bias = node.parameter(2)
    node.require(math.prod(bias.shape) == outputs, "it needs one bias for each output channel")
    if bias.info.data_type != "Signed32":
        return reshape(node.builder, node.real(bias), [outputs])
    steps, scales = reshape(node.builder, bias.value, [outputs]), bias.info.scales
    node.require(len(scales) in (1, outputs) and np.isfinite(scales).all(), "its bias's scales do not fit")
    source = node.quantization(node.input().info)
    if source is not None and weights.quantization is not None:
        due = source.scale.astype(np.float64) * weights.quantization.scale
        if np.allclose(scales, due, rtol=1e-5, atol=0):
            return steps
    # CpuRef goes by the bias's own scale, and takes 0 as no scale.
    factors = np.where(scales == 0, np.float32(1), scales)
    return node.op("Mul", node.builder.cast(steps, np.float32), factors)
