"""Ops with a sliding window or a weight matrix: convolutions, pools and matrix products."""

import math
import struct
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tflite.node import Refusal, TfliteNode, converts, converts_custom
from halfpixel._graph.image.sizes import ScaledDim, trace_entries
from halfpixel._graph.nn import layers
from halfpixel._graph.nn.dims import Dim, dims, reshape
from halfpixel._graph.nn.dtypes import widened
from halfpixel._graph.nn.movement import last_two_swapped
from halfpixel._graph.nn.padding import Pads
from halfpixel._graph.nn.quantized import UNBOUNDED, OutputStage, QTensor, dequantize, dequantize_weights

_SAME, _VALID = 0, 1
_POOLED = ("float16", "float32", "uint8", "int8", "int16")
# Wider than any real kernel, stride or dilation, and narrow enough for their products.
_MAX_STEP = 1 << 20


@converts("CONV_2D", "CONV_3D")
def convolution(node: TfliteNode) -> None:
    perm = [0, 3, 1, 2] if node.operator.kind == "CONV_2D" else [4, 3, 0, 1, 2]
    _convolve(node, perm)


@converts("DEPTHWISE_CONV_2D")
def depthwise_convolution(node: TfliteNode) -> None:
    node.require(node.shape(1, 4)[0] == 1, "its weights do not start with a dimension of 1")
    _convolve(node, [3, 0, 1, 2])


def _convolve(node: TfliteNode, weight_perm: list[int]) -> None:
    stored_shape = node.fixed_shape(1, len(weight_perm))
    outputs, inputs, *kernel = (stored_shape[axis] for axis in weight_perm)
    channels = node.shape(0, len(weight_perm))[-1]
    if channels is None and node.operator.kind == "DEPTHWISE_CONV_2D":
        channels = outputs // max(node.option("depth_multiplier"), 1)
    groups = (channels or inputs) // max(inputs, 1)
    fits = groups and channels in (None, groups * inputs) and outputs and outputs % groups == 0
    node.require(fits, f"its weights do not fit {channels} channels")
    letters = "dhw"[-len(kernel) :]
    window = _window(node, kernel, [node.option(f"dilation_{letter}_factor") for letter in letters])
    weights = _weights(node, 1, weight_perm, output_axis=0)
    bias, stage = _bias(node, 2, outputs), node.output_stage(node.fused_bounds())

    def layer(image: QTensor) -> ir.Value:
        return layers.convolution(node.builder, image, weights, bias, window, stage, groups)

    node.put_widened(layers.channels_first(node.builder, _activations(node, 0), layer))


@converts("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE")
def transposed_convolution(node: TfliteNode) -> None:
    """The output size is an input. The padding is that of the convolution which this one undoes."""
    builder, kernel = node.builder, _transposed_kernel(node)[2:]
    strides, rank = _strides(node, len(kernel)), len(kernel) + 2
    node.shape(2, rank)
    sizes, traced = node.sizes(0, rank), trace_entries(node.typed(0)) or [None] * rank
    lengths, same = dims(builder, node.raw(2)), _is_same(node)
    crops = []
    for axis, span, stride in zip(range(1, rank - 1), kernel, strides, strict=True):
        dim, size = lengths[axis], sizes[axis]
        if isinstance(dim, int) and isinstance(size, int):
            undone = (size - (1 if same else span)) // stride + 1
            node.require(
                size > 0 and undone == dim, f"an input dimension of {dim} does not fit its output's {size}"
            )
        if traced[axis] == ScaledDim(node.raw(2), axis, stride):
            # Whatever the dimension, such an output is cropped alike.
            dim, size = 1, stride
        crops.append(_crops(dim, size, span, stride, same))
    _transpose_convolve(node, 2, 3, strides, crops, node.output_stage(node.fused_bounds()))


@converts_custom("Convolution2DTransposeBias")
def mediapipe_transposed_convolution(node: TfliteNode) -> None:
    """MediaPipe's op. Its only kernel in LiteRT, XNNPACK's, takes the padding from the stored shapes."""
    options = node.operator.custom_options
    node.require(len(options) >= 12, "its options are cut short")
    padding, stride_w, stride_h = struct.unpack_from("<3i", options)
    node.require(padding in (1, 2), "its padding is neither SAME nor VALID")
    # Newer writers append a fused activation, which the kernel does not read.
    if any(options[12:16]):
        raise Refusal("has a fused activation", "Export the activation as an op of its own")
    strides, kernel = _steps(node, [stride_h, stride_w]), node.fixed_shape(1, 4)[1:3]
    stored = [tensor.stated_shape for tensor in (node.tensor(0), node.output_tensor())]
    crops = []
    for axis, span, stride in zip((1, 2), kernel, strides, strict=True):
        dim, size = (shape[axis] if len(shape) == 4 else None for shape in stored)
        if not dim or not size:
            dim, size = 1, stride if padding == 1 else span
        crops.append(_crops(dim, size, span, stride, padding == 1))
    _transpose_convolve(node, 0, 2, strides, crops, node.output_stage())


def _transposed_order(node: TfliteNode) -> list[int]:
    return [4, 3, 0, 1, 2] if node.operator.kind == "CONV_3D_TRANSPOSE" else [3, 0, 1, 2]


def _transposed_kernel(node: TfliteNode) -> list[int]:
    """The weights' shape, as [inputs, outputs, *kernel]."""
    order = _transposed_order(node)
    return [node.fixed_shape(1, len(order))[axis] for axis in order]


def _crops(length: Dim, size: Dim, span: int, stride: int, same: bool) -> tuple[Dim, Dim]:
    before = layers.same_pads(size, span, stride)[0] if same else 0
    return before, length * stride + (span - stride) - before - size


def _transpose_convolve(
    node: TfliteNode, image_at: int, bias_at: int, strides: list[int], crops: Pads, stage: OutputStage
) -> None:
    inputs, outputs, *kernel = _transposed_kernel(node)
    _steps(node, kernel)
    node.require(
        node.shape(image_at, len(kernel) + 2)[-1] in (None, inputs), "its weights do not fit its input"
    )
    weights, bias = _weights(node, 1, _transposed_order(node), output_axis=1), _bias(node, bias_at, outputs)

    def layer(image: QTensor) -> ir.Value:
        return layers.transposed_convolution(node.builder, image, weights, bias, strides, crops, stage)

    node.put_widened(layers.channels_first(node.builder, _activations(node, image_at), layer))


@converts("MAX_POOL_2D")
def max_pool(node: TfliteNode) -> None:
    window, stage = _pool_window(node), node.output_stage(node.fused_bounds())
    raw = node.raw(0)
    is_real = stage.quantization is not None or node.dtype(0).kind == "f"
    node.require(
        node.dtype(0) == node.output_dtype() and node.dtype(0).name in _POOLED, "its type cannot be pooled"
    )
    node.require(is_real or stage.bounds == UNBOUNDED, "it clamps integers that lack a scale")
    node.put(node.builder.channels_first(raw, lambda x: layers.max_pool(node.builder, x, window, stage)))


@converts("AVERAGE_POOL_2D")
def average_pool(node: TfliteNode) -> None:
    window, stage = _pool_window(node), node.output_stage(node.fused_bounds())
    # LiteRT averages the raw values and does not rescale them.
    image = _activations(node, 0)
    image = replace(image, quantization=image.quantization and stage.quantization)
    pooled = layers.channels_first(
        node.builder, image, lambda x: layers.average_pool(node.builder, x, window, stage)
    )
    node.put_widened(pooled)


@converts("L2_POOL_2D")
def l2_pool(node: TfliteNode) -> None:
    window, image = _pool_window(node), node.real(0)
    squares = QTensor(node.op("Mul", image, image))
    mean = layers.channels_first(
        node.builder, squares, lambda x: layers.average_pool(node.builder, x, window, OutputStage())
    )
    node.put_real(node.op("Sqrt", mean), node.fused_bounds())


@converts("FULLY_CONNECTED")
def fully_connected(node: TfliteNode) -> None:
    builder, source = node.builder, _activations(node, 0)
    outputs, inputs = node.fixed_shape(1, 2)
    shape, keeps_dims = node.shape(0), node.option("keep_num_dims")
    fits = inputs and (None in shape or math.prod(node.fixed_shape(0)) % inputs == 0)
    node.require(
        fits and (not keeps_dims or shape[-1:] in ((None,), (inputs,))), "its weights do not fit its input"
    )
    rows = source.value if shape[1:] == (inputs,) else reshape(builder, source.value, [-1, inputs])
    weights, bias = _weights(node, 1, [0, 1], output_axis=0), _bias(node, 2, outputs)
    result = layers.fully_connected(
        builder, replace(source, value=rows), weights, bias, node.output_stage(node.fused_bounds())
    )
    if keeps_dims and len(shape) != 2:
        result = reshape(builder, result, [*dims(builder, source.value)[:-1], outputs])
    node.put_widened(result)


@converts("BATCH_MATMUL")
def batch_matmul(node: TfliteNode) -> None:
    operands = []
    for position, option in enumerate(["adj_x", "adj_y"]):
        rank, operand = node.rank(position), node.quantized(position)
        node.require(rank >= 2, f"input {position} is not a matrix")
        if node.option(option):
            operand = operand.transposed(node.builder, last_two_swapped(rank))
        operands.append(operand)
    left, right = operands
    product = node.op("MatMul", dequantize(node.builder, left), dequantize_weights(node.builder, right, left))
    node.put_real(product)


def _activations(node: TfliteNode, position: int) -> QTensor:
    tensor = node.quantized(position)
    is_real = tensor.quantization is not None or node.dtype(position).kind == "f"
    node.require(is_real, "its input is neither float nor quantized")
    node.require(
        node.output_stage().quantization or node.output_dtype().kind == "f", "its output lacks a scale"
    )
    if tensor.quantization is not None and tensor.quantization.scale.ndim:
        raise Refusal("has an input with one scale a channel", "Quantize activations per tensor")
    return tensor


def _weights(node: TfliteNode, position: int, perm: list[int], output_axis: int) -> QTensor:
    weights = node.weights(position).transposed(node.builder, perm)
    quantization = weights.quantization
    if quantization is None:
        return weights
    if quantization.scale.ndim and quantization.axis != output_axis:
        raise Refusal(
            "has weights quantized along their inputs", "Quantize them per tensor or per output channel"
        )
    # Of LiteRT's int8 kernels, only this one reads the weights' zero point.
    reads_zero = (
        node.operator.kind == "FULLY_CONNECTED" and node.dtype(0) == np.int8 and not quantization.scale.ndim
    )
    if node.dtype(position) == np.int8 and quantization.zero_point.any() and not reads_zero:
        raise Refusal("has int8 weights with a zero point", "Quantize them symmetrically")
    return weights


def _bias(node: TfliteNode, position: int, outputs: int) -> ir.Value | None:
    if not node.has(position):
        return None
    node.require(math.prod(node.fixed_shape(position)) == outputs, "its bias does not fit its weights")
    return reshape(node.builder, widened(node.builder, node.typed(position)), [outputs])


def _pool_window(node: TfliteNode) -> layers.SlidingWindow:
    node.shape(0, 4)
    return _window(node, [node.option("filter_height"), node.option("filter_width")], None)


def _window(node: TfliteNode, kernel: list[int], dilations: list[int] | None) -> layers.SlidingWindow:
    strides, same = _strides(node, len(kernel)), _is_same(node)
    _steps(node, [*kernel, *(dilations or [])])
    window = layers.SlidingWindow(kernel, strides, "same" if same else [(0, 0)] * len(kernel), dilations)
    for dim, span in zip(node.shape(0)[1:], window.spans, strict=False):
        node.require(dim is None or dim >= (1 if same else span), "its window is larger than its input")
    return window


def _strides(node: TfliteNode, count: int) -> list[int]:
    return _steps(node, [node.option(f"stride_{letter}") for letter in "dhw"[-count:]])


def _steps(node: TfliteNode, steps: list[int]) -> list[int]:
    node.require(
        all(0 < step <= _MAX_STEP for step in steps), "a kernel dimension, stride or dilation is out of range"
    )
    return steps


def _is_same(node: TfliteNode) -> bool:
    node.require(node.option("padding") in (_SAME, _VALID), "its padding is neither SAME nor VALID")
    return bool(node.option("padding") == _SAME)
