"""Pools, transposed convolutions and the other layers of which tf2onnx misreads some attribute."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import SourceNode, TfNode, takes_over
from halfpixel._graph.nn import layers
from halfpixel._graph.nn.dims import along_axis, choose, declare_shape, dim, dims, entries, reshape
from halfpixel._graph.nn.dtypes import kernel_dtype
from halfpixel._graph.nn.movement import transposed
from halfpixel._graph.nn.padding import Pads, paired
from halfpixel._graph.nn.quantized import OutputStage, QTensor
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel.errors import UnsupportedError

_Entry = TypeVar("_Entry")


def _is_channels_first(node: SourceNode) -> bool:
    return str(node.attributes.get("data_format", "NHWC")).startswith("NC")


def _spatial(node: SourceNode, per_axis: Sequence[_Entry]) -> list[_Entry]:
    return list(per_axis[2:] if _is_channels_first(node) else per_axis[1:-1])


def _on_planes(node: TfNode, image: ir.Value, rank: int, layer: Callable[[QTensor], ir.Value]) -> ir.Value:
    tensor = QTensor(declare_shape(image, [None] * rank))
    return layer(tensor) if _is_channels_first(node) else layers.channels_first(node.builder, tensor, layer)


def _stated_pads(node: TfNode, rank: int) -> Pads:
    amounts = node.attributes.get("explicit_paddings") or [0] * 2 * rank
    return _spatial(node, paired(amounts))


@takes_over("MaxPool", "MaxPoolV2", "MaxPool3D", "AvgPool", "AvgPool3D")
def _pool(node: TfNode) -> ir.Value:
    builder, image = node.builder, node.inputs[0]
    if node.op_type == "MaxPoolV2":
        kernel, strides = node.integers(1, "its window"), node.integers(2, "its strides")
    else:
        kernel, strides = node.attributes["ksize"], node.attributes["strides"]
    if any(math.prod(each) != math.prod(_spatial(node, each)) for each in (kernel, strides)):
        return _pool_channels(node, kernel, strides)
    pads = _stated_pads(node, len(kernel))
    window = layers.SlidingWindow(
        _spatial(node, kernel),
        _spatial(node, strides),
        "same" if node.attributes["padding"] == "SAME" else pads,
    )
    dtype, wide = dtype_of(image), _as_poolable(node, image)
    if node.op_type.startswith("Max"):
        pooled = _on_planes(
            node, wide, len(kernel), lambda x: layers.max_pool(builder, x.value, window, OutputStage())
        )
    else:
        pooled = _on_planes(
            node, wide, len(kernel), lambda x: layers.average_pool(builder, x, window, OutputStage())
        )
    return builder.cast(pooled, dtype)


def _as_poolable(node: TfNode, image: ir.Value) -> ir.Value:
    """The same numbers as floats."""
    dtype = dtype_of(image)
    real = node.builder.cast(image, np.float32 if dtype.itemsize < 4 or dtype == np.float32 else np.float64)
    if dtype.kind not in "iu" or dtype.itemsize < 8:
        return real
    exact = node.op("Less", node.op("Abs", real), 2.0**53)
    return node.builder.require(exact, real, "pooled integers must stay below 2**53")


def _pool_channels(node: TfNode, kernel: list[int], strides: list[int]) -> ir.Value:
    """TensorFlow's one way to pool other axes: the maximum of each run of channels."""
    if node.op_type not in ("MaxPool", "MaxPoolV2") or kernel != strides or kernel[:3] != [1, 1, 1]:
        cause = f"{node.op_type} slides along the batch or the channels"
        raise UnsupportedError.at(node.name, cause, "Transpose those axes into the rows or columns")
    *outer, channels = dims(node.builder, declare_shape(node.inputs[0], [None] * 4))
    runs = reshape(node.builder, node.inputs[0], [*outer, channels // kernel[3], kernel[3]])
    return node.op("ReduceMax", runs, [4], keepdims=0)


@takes_over("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
def _transposed_convolution(node: TfNode) -> ir.Value:
    """The whole result, less the padding of the convolution that it undoes."""
    builder, sizes, dtype = node.builder, node.inputs[0], dtype_of(node.inputs[2])
    kernel, image, *fused = (builder.cast(x, kernel_dtype("ConvTranspose", dtype)) for x in node.inputs[1:])
    rank, bias = len(node.attributes["strides"]), fused[0] if fused else None
    strides, dilations = (_spatial(node, node.attributes[name]) for name in ("strides", "dilations"))
    *taps, outputs, inputs = dims(builder, declare_shape(kernel, [None] * rank))
    channels = outputs
    if node.op_type.startswith("Depthwise"):
        kernel, outputs = reshape(builder, kernel, [*taps, 1, outputs * inputs]), 1
    is_spatial = shape_of(sizes) == (rank - 2,)
    lengths = entries(builder, sizes, rank - 2 if is_spatial else rank)
    wanted = lengths if is_spatial else _spatial(node, lengths)
    if node.op_type.startswith("Conv") and not is_spatial:
        channels = lengths[1 if _is_channels_first(node) else -1]
    groups = channels // outputs if isinstance(channels, int) and isinstance(outputs, int) else 1
    weights = QTensor(transposed(builder, kernel, [rank - 1, rank - 2, *range(rank - 2)]))

    def convolve(planes: QTensor) -> ir.Value:
        crops = []
        for axis, (before, _) in enumerate(_stated_pads(node, rank)):
            span = (taps[axis] - 1) * dilations[axis] + 1
            excess = (dim(builder, planes.value, axis + 2) - 1) * strides[axis] + span - wanted[axis]
            if node.attributes["padding"] == "SAME":
                before = choose(excess > 0, excess, 0) // 2
            crops.append((before, excess - before))
        return layers.transposed_convolution(
            builder, planes, weights, bias, strides, crops, OutputStage(), groups, dilations
        )

    return builder.cast(_on_planes(node, image, rank, convolve), dtype)


@takes_over("BiasAdd", when=_is_channels_first)
def _bias_channels_first(node: TfNode) -> ir.Value:
    """tf2onnx lines a bias up with the channels only if it is a constant."""
    return node.op("Add", node.inputs[0], _along_channels(node, node.inputs[1]))


def _along_channels(node: TfNode, per_channel: ir.Value) -> ir.Value:
    return (
        along_axis(node.builder, per_channel, node.inputs[0], 1) if _is_channels_first(node) else per_channel
    )


@takes_over(
    "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", when=lambda node: node.attributes["is_training"]
)
def _normalize_by_batch(node: TfNode) -> ir.Value:
    """In training mode the stored statistics play no part in the first result."""
    op, (image, scale, offset, *_) = node.op, node.inputs
    rank = len(node.attributes["data_format"])
    axes, wide = [0, *_spatial(node, range(rank))], node.builder.cast(image, dtype_of(scale))
    centered = op("Sub", wide, op("ReduceMean", wide, axes))
    variance = op("ReduceMean", op("Mul", centered, centered), axes)
    gain = op(
        "Div", _along_channels(node, scale), op("Sqrt", op("Add", variance, node.attributes["epsilon"]))
    )
    return node.builder.cast(
        op("Add", op("Mul", centered, gain), _along_channels(node, offset)), dtype_of(image)
    )
