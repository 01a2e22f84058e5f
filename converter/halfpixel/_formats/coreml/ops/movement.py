"""Ops that reshape, slice, join, pad and fill."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import Ints, MilNode, converts
from halfpixel._graph.builder import TO_CHANNELS_FIRST, TO_CHANNELS_LAST
from halfpixel._graph.nn import blocks, dims, movement, padding
from halfpixel._graph.nn.dims import Dim, choose, equals, vector
from halfpixel._graph.nn.slicing import END, masked_index, slice_axes, strided_slice
from halfpixel._graph.values import constant_of, dtype_of

_PAD_MODES = {"constant": None, "reflect": "reflect", "replicate": "edge"}


@converts("shape")
def shape_op(node: MilNode, x: ir.Value) -> ir.Value:
    return node.op("Shape", x)


@converts("reshape")
def reshape(node: MilNode, x: ir.Value, shape: ir.Value) -> ir.Value:
    """A 0 keeps the length that is as far from the end, or is 1 where there is none."""
    lengths = node.entries(shape)
    if any(isinstance(length, int) and length == 0 for length in lengths):
        own = ([1] * len(lengths) + node.dims(x))[-len(lengths) :]
        lengths = [kept if isinstance(n, int) and n == 0 else n for n, kept in zip(lengths, own, strict=True)]
    return reshaped(node, x, lengths)


def reshaped(node: MilNode, x: ir.Value, lengths: Sequence[Dim]) -> ir.Value:
    """ONNX's inference lets a wrong number of elements pass."""
    result = dims.reshape(node.builder, x, lengths)
    before, after = (np.prod(np.array(node.shape(each), float)) for each in (x, result))
    node.require(not abs(before - after) > 0, f"it makes {after:.0f} elements of {before:.0f}")
    return result


@converts("reshape_like")
def reshape_like(
    node: MilNode,
    x: ir.Value,
    ref_tensors: Sequence[ir.Value],
    begins: Sequence[ir.Value],
    ends: Sequence[ir.Value],
    end_masks: Sequence[ir.Value],
) -> ir.Value:
    lengths = []
    for like, *bounds in zip(ref_tensors, begins, ends, end_masks, strict=True):
        begin, end, is_open = (int(node.constant(bound, "bounds").item()) for bound in bounds)
        lengths += node.dims(like)[begin : None if is_open else end]
    return reshaped(node, x, lengths)


@converts("flatten2d")
def flatten2d(node: MilNode, x: ir.Value, axis: int = 1) -> ir.Value:
    return node.op("Flatten", x, axis=axis)


@converts("expand_dims")
def expand_dims(node: MilNode, x: ir.Value, axes: Ints) -> ir.Value:
    return node.op("Unsqueeze", x, axes)


@converts("squeeze")
def squeeze(node: MilNode, x: ir.Value, axes: Ints | None = None) -> ir.Value:
    """An axis that is longer than 1 stays."""
    shape = node.shape(x)
    if axes is None:
        ones = [axis for axis, length in enumerate(shape) if length == 1]
    else:
        ones = sorted({node.axis(x, axis) for axis in axes if shape[axis] in (1, None)})
    return node.op("Squeeze", x, ones) if ones else x


@converts("transpose")
def transpose(node: MilNode, x: ir.Value, perm: Ints) -> ir.Value:
    order = [node.axis(x, axis) for axis in perm]
    node.require(sorted(order) == list(range(node.rank(x))), f"{list(perm)} is no order of its axes")
    return node.builder.transpose(x, order)


@converts("reverse")
def reverse(node: MilNode, x: ir.Value, axes: Ints | None = None) -> ir.Value:
    turned = range(node.rank(x)) if axes is None else axes
    return slice_axes(node.builder, x, {node.axis(x, axis): slice(None, None, -1) for axis in turned})


@converts("slice_by_index")
def slice_by_index(
    node: MilNode,
    x: ir.Value,
    begin: ir.Value,
    end: ir.Value,
    stride: Ints = (),
    begin_mask: Ints = (),
    end_mask: Ints = (),
    squeeze_mask: Ints = (),
) -> ir.Value:
    starts, stops, steps = node.entries(begin), node.entries(end), stride or [1] * node.rank(x)
    node.require(len(starts) == len(stops) == len(steps) == node.rank(x), "it needs bounds for each axis")
    node.require(all(steps), "it has a stride of 0")
    flags = {"begin_mask": begin_mask, "end_mask": end_mask, "shrink_axis_mask": squeeze_mask}
    masks = {key: sum(bool(flag) << at for at, flag in enumerate(each)) for key, each in flags.items()}
    # Unlike in TensorFlow, the mask also holds for an axis that is taken away.
    starts = [0 if masks["begin_mask"] >> at & 1 else start for at, start in enumerate(starts)]
    return strided_slice(node.builder, x, masked_index(starts, stops, steps, masks))


@converts("slice_by_size")
def slice_by_size(node: MilNode, x: ir.Value, begin: ir.Value, size: ir.Value) -> ir.Value:
    spans = {}
    for axis, (first, count, length) in enumerate(
        zip(node.entries(begin), node.entries(size), node.dims(x), strict=True)
    ):
        start = first if isinstance(first, int) and first >= 0 else choose(first < 0, first + length, first)
        spans[axis] = slice(start, choose(equals(count, -1), END, start + count))
    return slice_axes(node.builder, x, spans)


@converts("concat")
def concat(node: MilNode, values: Sequence[ir.Value], axis: int, interleave: bool = False) -> ir.Value:
    parts = [node.op("Unsqueeze", x, [0]) if node.rank(x) == 0 else x for x in values]
    axis = node.axis(parts[0], axis)
    if not interleave:
        return node.op("Concat", *parts, axis=axis) if parts[1:] else parts[0]
    lengths = node.dims(parts[0])
    lengths[axis] = lengths[axis] * len(parts)
    return reshaped(node, stack(node, parts, axis + 1), lengths)


@converts("stack")
def stack(node: MilNode, values: Sequence[ir.Value], axis: int) -> ir.Value:
    return movement.stack(node.builder, values, axis)


@converts("split")
def split(
    node: MilNode, x: ir.Value, axis: int, num_splits: int = 0, split_sizes: Ints = ()
) -> list[ir.Value]:
    axis, count = node.axis(x, axis), len(split_sizes) or num_splits
    node.require(0 < count == len(node.stated), f"it has {len(node.stated)} outputs for {count} parts")
    if split_sizes:
        node.require(min(split_sizes) >= 0, "a part has a negative length")
        return movement.split(node.builder, x, axis, split_sizes)
    # Where it does not divide, the first parts are one longer.
    length = node.dims(x)[axis]
    return movement.split(
        node.builder, x, axis, [(length + (count - 1 - part)) // count for part in range(count)]
    )


@converts("tile")
def tile(node: MilNode, x: ir.Value, reps: ir.Value) -> ir.Value:
    counts = node.entries(reps)
    counts = [*[1] * (node.rank(x) - len(counts)), *counts]
    node.require(
        len(counts) == node.rank(x) and not dims.is_negative(*counts), "it needs a count for each axis"
    )
    return movement.tile(node.builder, x, counts)


@converts("pad")
def pad(
    node: MilNode,
    x: ir.Value,
    pad: ir.Value,
    mode: Literal["constant", "reflect", "replicate"] = "constant",
    constant_val: float = 0,
) -> ir.Value:
    """The amounts are for the last axes."""
    amounts = node.entries(pad)
    pairs = padding.paired(amounts)
    pairs = [*[(0, 0)] * (node.rank(x) - len(pairs)), *pairs]
    node.require(len(pairs) == node.rank(x) and not dims.is_negative(*amounts), "its amounts are not valid")
    node.require(mode != "reflect" or padding.can_mirror(x, pairs, False), "it reflects more than there is")
    fill = node.builder.constant(constant_val, dtype_of(x)) if constant_val and mode == "constant" else None
    return padding.pad(node.builder, x, pairs, fill, _PAD_MODES[mode])


@converts("depth_to_space", "space_to_depth")
def depth_and_space(node: MilNode, x: ir.Value, block_size: int) -> ir.Value:
    _check_blocks(node, x, block_size, node.op_type == "depth_to_space")
    move = blocks.depth_to_space if node.op_type == "depth_to_space" else blocks.space_to_depth
    return move(node.builder, x, block_size, "NCHW")


@converts("pixel_shuffle")
def pixel_shuffle(node: MilNode, x: ir.Value, upscale_factor: int) -> ir.Value:
    _check_blocks(node, x, upscale_factor, True)
    return blocks.pixel_shuffle(node.builder, x, upscale_factor)


@converts("pixel_unshuffle")
def pixel_unshuffle(node: MilNode, x: ir.Value, downscale_factor: int) -> ir.Value:
    _check_blocks(node, x, downscale_factor, False)
    return blocks.pixel_shuffle(node.builder, x, downscale_factor, undo=True)


@converts("space_to_batch")
def space_to_batch(node: MilNode, x: ir.Value, block_shape: Ints, paddings: Ints) -> ir.Value:
    return _through_batch(node, pad(node, x, vector(node.builder, paddings)), block_shape, False)


@converts("batch_to_space")
def batch_to_space(node: MilNode, x: ir.Value, block_shape: Ints, crops: Ints) -> ir.Value:
    top, bottom, left, right = crops
    spans = {2: slice(top, -bottom or None), 3: slice(left, -right or None)}
    return slice_axes(node.builder, _through_batch(node, x, block_shape, True), spans)


@converts("fill")
def fill(node: MilNode, shape: ir.Value, value: ir.Value | None = None) -> ir.Value:
    lengths = node.entries(shape)
    node.require(not dims.is_negative(*lengths), "it has a negative length")
    return dims.expand(node.builder, value or node.builder.constant(0, np.float32), lengths)


@converts("fill_like")
def fill_like(node: MilNode, ref_tensor: ir.Value, value: ir.Value | None = None) -> ir.Value:
    return fill(node, node.op("Shape", ref_tensor), value)


@converts("range_1d")
def range_1d(node: MilNode, end: ir.Value, start: ir.Value, step: ir.Value) -> ir.Value:
    node.require(constant_of(step) != 0, "it has a step of 0")
    return node.op("Range", *(dims.reshape(node.builder, each, []) for each in (start, end, step)))


@converts("band_part")
def band_part(node: MilNode, x: ir.Value, lower: int = -1, upper: int = -1) -> ir.Value:
    x = x if lower < 0 else node.op("Trilu", x, -lower, upper=1)
    return x if upper < 0 else node.op("Trilu", x, upper, upper=0)


def _check_blocks(node: MilNode, x: ir.Value, block: int, from_channels: bool) -> None:
    _, channels, *sides = node.shape(x)
    node.require(0 < block < 1 << 15, f"its blocks have a size of {block}")
    rests = [(channels or 0) % block**2] if from_channels else [(side or 0) % block for side in sides]
    node.require(not any(rests), f"its input does not divide into blocks of {block}")


def _through_batch(node: MilNode, x: ir.Value, block_shape: Ints, undo: bool) -> ir.Value:
    batch, _, height, width = (length or 0 for length in node.shape(x))
    rows, columns = block_shape
    rest = batch % (rows * columns) if undo else height % rows + width % columns
    node.require(min(block_shape) > 0 and not rest, "its input does not divide into its blocks")
    moved = blocks.space_to_batch(
        node.builder, node.builder.transpose(x, TO_CHANNELS_LAST), block_shape, undo
    )
    return node.builder.transpose(moved, TO_CHANNELS_FIRST)
