"""Pooling2d."""

import onnx_ir as ir

from halfpixel._dialects.arm_tensors import LAYOUTS
from halfpixel._formats.armnn.layers.windows import image_dims, padded_size, paddings, pair, put_windowed
from halfpixel._formats.armnn.node import ArmnnNode, converts
from halfpixel._graph.nn.layers import SlidingWindow, average_pool, max_pool
from halfpixel._graph.nn.padding import pad
from halfpixel._graph.nn.quantized import OutputStage, QTensor, dequantize, quantize

_NO_PADS = [(0, 0), (0, 0)]


@converts("Pooling2d")
def pooling(node: ArmnnNode) -> None:
    builder, layout = node.builder, node.choice(11, LAYOUTS)
    kind, counts_padding = node.choice(0, ("max", "average", "L2")), node.choice(10, (True, False))
    kernel, strides, stated = pair(node, 5), pair(node, 7), paddings(node, 1)
    if strides == [0, 0]:
        # Arm NN's way of asking for one window.
        strides = padded_size(node, layout, stated)
        counts = [1, 1]
    else:
        counts = _window_counts(node, padded_size(node, layout, stated), kernel, strides)
    reached = [
        (before, max((count - 1) * stride + span - before - dim, 0))
        for (before, _), count, stride, span, dim in zip(
            stated, counts, strides, kernel, image_dims(node, layout)[2], strict=True
        )
    ]
    padded_size(node, layout, reached)
    if any(max(amounts) >= span for amounts, span in zip(reached, kernel, strict=True)):
        raise node.refuse("has a window that lies wholly in the padding", "Pad by less than the pool's size")
    window = SlidingWindow(kernel, strides, reached)
    # What rounding up adds past the stated padding never counts.
    overhangs = [(0, max(used[1] - given[1], 0)) for used, given in zip(reached, stated, strict=True)]

    def mean(image: QTensor, stage: OutputStage) -> ir.Value:
        if not counts_padding or overhangs == _NO_PADS:
            return average_pool(builder, image, window, stage, counts_padding)
        counted = [(used[0], used[1] - extra[1]) for used, extra in zip(reached, overhangs, strict=True)]
        padded = pad(builder, dequantize(builder, image), [*_NO_PADS, *counted])
        return average_pool(builder, QTensor(padded), SlidingWindow(kernel, strides, overhangs), stage)

    def pool(image: QTensor) -> ir.Value:
        if kind == "average":
            return mean(image, node.output_stage)
        real = dequantize(builder, image)
        if kind == "max":
            return quantize(builder, max_pool(builder, real, window, OutputStage()), node.output_stage)
        squares = QTensor(node.op("Mul", real, real))
        return quantize(builder, node.op("Sqrt", mean(squares, OutputStage())), node.output_stage)

    put_windowed(node, layout, pool)


def _window_counts(node: ArmnnNode, padded: list[int], kernel: list[int], strides: list[int]) -> list[int]:
    node.require(all(strides), "one stride is 0")
    rounds_up, counts = node.choice(9, (False, True)), []
    for dim, span, stride, (_, after) in zip(padded, kernel, strides, paddings(node, 1), strict=True):
        count = (dim - span + (stride - 1) * rounds_up) // stride + 1
        # No window starts past the image.
        counts.append(count - ((count - 1) * stride >= dim - after))
    node.require(min(counts) > 0, "its pool is larger than its input")
    return counts
