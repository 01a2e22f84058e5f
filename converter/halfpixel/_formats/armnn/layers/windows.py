"""What the layers with a sliding window share: their geometry and their layout."""

from collections.abc import Callable, Sequence

import onnx_ir as ir

from halfpixel._formats.armnn.node import ArmnnNode
from halfpixel._graph.nn.layers import channels_first
from halfpixel._graph.nn.quantized import QTensor
from halfpixel._limits import check_tensor_size


def image_dims(node: ArmnnNode, layout: str) -> tuple[int, int, list[int]]:
    """The first input's batch, its channels, and its height and width."""
    shape = dict(zip(layout, node.input(rank=4).shape, strict=True))
    return shape["N"], shape["C"], [shape["H"], shape["W"]]


def pair(node: ArmnnNode, slot: int, default: int = 0) -> list[int]:
    """(y, x), from two fields that hold x and y."""
    return [node.descriptor.scalar(slot + step, "I", default) for step in (1, 0)]


def paddings(node: ArmnnNode, slot: int) -> list[tuple[int, int]]:
    """For rows and columns, from four fields that hold left, right, top and bottom."""
    left, right, top, bottom = (node.descriptor.scalar(slot + step, "I") for step in range(4))
    return [(top, bottom), (left, right)]


def padded_size(node: ArmnnNode, layout: str, pads: Sequence[tuple[int, int]]) -> list[int]:
    count, channels, size = image_dims(node, layout)
    padded = [dim + sum(amounts) for dim, amounts in zip(size, pads, strict=True)]
    check_tensor_size(node.name, [count, channels, *padded], 1)
    return padded


def put_windowed(node: ArmnnNode, layout: str, layer: Callable[[QTensor], ir.Value]) -> None:
    """Apply a layer that takes NCHW, and ends with the node's output stage."""
    tensor = node.input(rank=4)
    image = QTensor(node.quantized(tensor).value, node.quantization(tensor.info))
    node.put_quantized(layer(image) if layout == "NCHW" else channels_first(node.builder, image, layer))
