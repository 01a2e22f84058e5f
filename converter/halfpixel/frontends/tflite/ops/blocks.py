"""Ops that move blocks of pixels between the spatial axes and the channels or the batch."""

import math

import numpy as np
import onnx_ir as ir

from halfpixel.frontends.tflite.node import TfliteNode
from halfpixel.frontends.tflite.ops.padding import pad_amounts, pad_with_zero
from halfpixel.frontends.tflite.ops.slicing import cut
from halfpixel.frontends.tflite.registry import converts
from halfpixel.graph.nn.dims import Extent, compute, extents, reshape
from halfpixel.graph.values import dtype_of

_SWAP_MIDDLE = [0, 1, 3, 2, 4, 5]


@converts("DEPTH_TO_SPACE")
def depth_to_space(node: TfliteNode) -> None:
    builder, block, image = node.builder, _block_size(node), node.raw(0)
    batch, height, width, channels = extents(builder, image)
    depth = _divided(node, channels, block * block)
    if dtype_of(image) == np.float32:
        node.put(
            builder.channels_first(image, lambda x: node.op("DepthToSpace", x, blocksize=block, mode="DCR"))
        )
        return
    larger = [compute(builder, "Mul", side, block) for side in (height, width)]
    node.put(
        _shuffle(
            node, image, [batch, height, width, block, block, depth], _SWAP_MIDDLE, [batch, *larger, depth]
        )
    )


@converts("SPACE_TO_DEPTH")
def space_to_depth(node: TfliteNode) -> None:
    builder, block, image = node.builder, _block_size(node), node.raw(0)
    batch, height, width, channels = extents(builder, image)
    rows, columns = _divided(node, height, block), _divided(node, width, block)
    if dtype_of(image) == np.float32:
        node.put(builder.channels_first(image, lambda x: node.op("SpaceToDepth", x, blocksize=block)))
        return
    depth = compute(builder, "Mul", channels, block * block)
    node.put(
        _shuffle(
            node,
            image,
            [batch, rows, block, columns, block, channels],
            _SWAP_MIDDLE,
            [batch, rows, columns, depth],
        )
    )


@converts("SPACE_TO_BATCH_ND")
def space_to_batch(node: TfliteNode) -> None:
    blocks = _block_shape(node)
    padded = pad_with_zero(node, [(0, 0), *pad_amounts(node, 2, len(blocks)), (0, 0)])
    if set(blocks) == {1}:
        node.put_widened(padded)
        return
    batch, *sides, channels = extents(node.builder, padded)
    counts = [_divided(node, side, block) for side, block in zip(sides, blocks, strict=True)]
    last = 2 * len(blocks) + 1
    split = [batch, *(side for pair in zip(counts, blocks, strict=True) for side in pair), channels]
    perm = [*range(2, last, 2), 0, *range(1, last, 2), last]
    joined = [compute(node.builder, "Mul", batch, math.prod(blocks)), *counts, channels]
    node.put_widened(_shuffle(node, padded, split, perm, joined))


@converts("BATCH_TO_SPACE_ND")
def batch_to_space(node: TfliteNode) -> None:
    builder, blocks = node.builder, _block_shape(node)
    whole, axes = node.raw(0), len(blocks)
    if set(blocks) != {1}:
        stacked, *counts, channels = extents(builder, whole)
        batch = _divided(node, stacked, math.prod(blocks))
        sides = [compute(builder, "Mul", count, block) for count, block in zip(counts, blocks, strict=True)]
        perm = [axes, *(axis for i in range(axes) for axis in (axes + 1 + i, i)), 2 * axes + 1]
        whole = _shuffle(node, whole, [*blocks, batch, *counts, channels], perm, [batch, *sides, channels])
    crops = enumerate(zip(extents(builder, whole)[1:-1], pad_amounts(node, 2, axes), strict=True), 1)
    cuts = {
        axis: (before, compute(builder, "Sub", side, after), 1) for axis, (side, (before, after)) in crops
    }
    node.put(cut(node, whole, cuts))


def _shuffle(
    node: TfliteNode, value: ir.Value, split: list[Extent], perm: list[int], joined: list[Extent]
) -> ir.Value:
    return reshape(node.builder, node.builder.transpose(reshape(node.builder, value, split), perm), joined)


def _divided(node: TfliteNode, side: Extent, block: int) -> Extent:
    node.require(
        not isinstance(side, int) or side % block == 0, f"a side of {side} does not divide by {block}"
    )
    return compute(node.builder, "Div", side, block)


def _block_size(node: TfliteNode) -> int:
    node.shape(0, 4)
    return _checked(node, [node.option("block_size")])[0]


def _block_shape(node: TfliteNode) -> list[int]:
    node.require(node.rank(0) in (3, 4), "its input has neither 3 nor 4 dimensions")
    return _checked(node, node.integers(1, node.rank(0) - 2))


def _checked(node: TfliteNode, blocks: list[int]) -> list[int]:
    node.require(all(0 < block < 1 << 15 for block in blocks), "its block size is out of range")
    return blocks
