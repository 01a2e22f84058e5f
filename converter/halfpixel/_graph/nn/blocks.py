"""Moves blocks of pixels between the spatial axes and the channels or the batch."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import Dim, dims, reshape
from halfpixel._graph.values import dtype_of


def depth_to_space(builder: Builder, image: ir.Value, block: int, layout: str = "NHWC") -> ir.Value:
    if dtype_of(image) == np.float32:
        return _as_one_op(builder, "DepthToSpace", image, block, layout)
    deep, wide = _patterns(layout)
    return _rearranged(builder, image, deep, wide, {"y": block, "x": block})


def space_to_depth(builder: Builder, image: ir.Value, block: int, layout: str = "NHWC") -> ir.Value:
    if dtype_of(image) == np.float32:
        return _as_one_op(builder, "SpaceToDepth", image, block, layout)
    deep, wide = _patterns(layout)
    return _rearranged(builder, image, wide, deep, {"y": block, "x": block})


def pixel_shuffle(builder: Builder, image: ir.Value, block: int, undo: bool = False) -> ir.Value:
    """As depth-to-space of NCHW, but a block's pixels are neighbouring channels."""
    if undo:
        return _rearranged(builder, image, "N C Hy Wx", "N Cyx H W", {"y": block, "x": block})
    return builder.op("DepthToSpace", image, blocksize=block, mode="CRD")


def space_to_batch(builder: Builder, image: ir.Value, blocks: Sequence[int], undo: bool = False) -> ir.Value:
    """Of a channels-last tensor with one or two spatial axes. `undo` makes it batch-to-space."""
    if set(blocks) == {1}:
        return image
    wide, stacked = ("N Hy Wx C", "yxN H W C") if len(blocks) == 2 else ("N Hy C", "yN H C")
    source, target = (stacked, wide) if undo else (wide, stacked)
    return _rearranged(builder, image, source, target, dict(zip("yx", blocks, strict=False)))


def _as_one_op(builder: Builder, op_type: str, image: ir.Value, block: int, layout: str) -> ir.Value:
    planes = builder.transpose(image, [layout.index(axis) for axis in "NCHW"])
    moved = builder.op(op_type, planes, blocksize=block)
    return builder.transpose(moved, ["NCHW".index(axis) for axis in layout])


def _patterns(layout: str) -> tuple[str, str]:
    """With the blocks in the channels, and with them in the rows and columns."""
    return " ".join(layout).replace("C", "yxC"), " ".join(layout).replace("H W", "Hy Wx")


def _rearranged(
    builder: Builder, value: ir.Value, source: str, target: str, blocks: Mapping[str, int]
) -> ir.Value:
    """A pattern has a word for each axis, and a letter for each factor: a capital, and any of `blocks`."""
    lengths: dict[str, Dim] = dict(blocks)
    for word, length in zip(source.split(), dims(builder, value), strict=True):
        divisor = math.prod(blocks.get(letter, 1) for letter in word)
        lengths[word.strip("yx")] = length if divisor == 1 else length // divisor
    joined = [lengths[w.strip("yx")] * math.prod(blocks.get(x, 1) for x in w) for w in target.split()]
    before, after = source.replace(" ", ""), target.replace(" ", "")
    split = reshape(builder, value, [lengths[letter] for letter in before])
    return reshape(builder, builder.transpose(split, [before.index(letter) for letter in after]), joined)
