"""Ops that move blocks of pixels between the spatial axes and the channels or the batch."""

import math
from collections.abc import Sequence

from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._formats.tflite.ops.padding import pad_amounts, pad_with_zero
from halfpixel._graph.nn.blocks import depth_to_space, space_to_batch, space_to_depth
from halfpixel._graph.nn.dims import dim
from halfpixel._graph.nn.slicing import slice_axes
from halfpixel._graph.values import shape_of
from halfpixel._shapes import Shape


@converts("DEPTH_TO_SPACE")
def depth_to_space_op(node: TfliteNode) -> None:
    (block,) = _checked(node, [node.option("block_size")])
    _check_divides(node, node.shape(0, 4)[3:], [block * block])
    node.put(depth_to_space(node.builder, node.raw(0), block))


@converts("SPACE_TO_DEPTH")
def space_to_depth_op(node: TfliteNode) -> None:
    (block,) = _checked(node, [node.option("block_size")])
    _check_divides(node, node.shape(0, 4)[1:], [block, block])
    node.put(space_to_depth(node.builder, node.raw(0), block))


@converts("SPACE_TO_BATCH_ND")
def space_to_batch_op(node: TfliteNode) -> None:
    blocks = _block_shape(node)
    padded = pad_with_zero(node, [(0, 0), *pad_amounts(node, 2, len(blocks)), (0, 0)])
    _check_divides(node, (shape_of(padded) or ())[1:], blocks)
    node.put(space_to_batch(node.builder, padded, blocks))


@converts("BATCH_TO_SPACE_ND")
def batch_to_space_op(node: TfliteNode) -> None:
    builder, blocks = node.builder, _block_shape(node)
    _check_divides(node, node.shape(0), [math.prod(blocks)])
    whole = space_to_batch(builder, node.raw(0), blocks, undo=True)
    crops = enumerate(pad_amounts(node, 2, len(blocks)), 1)
    spans = {axis: slice(before, dim(builder, whole, axis) - after) for axis, (before, after) in crops}
    node.put(slice_axes(builder, whole, spans))


def _check_divides(node: TfliteNode, shape: Shape, blocks: Sequence[int]) -> None:
    for length, block in zip(shape, blocks, strict=False):
        node.require((length or 0) % block == 0, f"a dimension of {length} does not divide by {block}")


def _block_shape(node: TfliteNode) -> list[int]:
    node.require(node.rank(0) in (3, 4), "its input has neither 3 nor 4 dimensions")
    return _checked(node, node.integers(1, node.rank(0) - 2))


def _checked(node: TfliteNode, blocks: list[int]) -> list[int]:
    node.require(all(0 < block < 1 << 15 for block in blocks), "its block size is out of range")
    return blocks
