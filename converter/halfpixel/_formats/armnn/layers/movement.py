"""The layers that only move elements."""

import math
from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.arm_tensors import LAYOUTS
from halfpixel._formats.armnn.node import ArmnnNode, ArmnnTensor, converts
from halfpixel._formats.armnn.tables import FlatTable
from halfpixel._graph.nn import movement
from halfpixel._graph.nn.blocks import depth_to_space
from halfpixel._graph.nn.dims import reshape
from halfpixel._graph.nn.padding import can_mirror, mirror_pad, pad, paired
from halfpixel._graph.nn.quantized import quantize, to_raw
from halfpixel._graph.nn.slicing import slice_axes
from halfpixel._limits import MAX_NODES, MAX_RANK, check_tensor_size


@converts("Constant")
def constant(node: ArmnnNode) -> None:
    tensor = node.constant(1)
    node.require(tensor.info.dtype == node.output.dtype, "its data and its output differ in type")
    node.put(tensor.value)


@converts("Rank")
def rank(node: ArmnnNode) -> None:
    node.put(node.builder.constant(len(node.input().shape) or 1, np.int32))


@converts("Reshape")
def reshaped(node: ArmnnNode) -> None:
    tensor = node.input()
    # Some releases store -1 for a dimension, and only the output's shape is sure to be complete.
    dims = [dim or 0 for dim in node.output.shape or ()]
    if node.output.shape is None or not all(dims):
        dims = node.descriptor.numbers(0, "I", MAX_RANK)
    node.require(math.prod(dims) == math.prod(tensor.shape), "it changes the number of elements")
    node.put_moved(reshape(node.builder, tensor.raw, dims))


@converts("Permute", "Transpose")
def transposed(node: ArmnnNode) -> None:
    mappings = _for_each_axis(node, node.descriptor, 0, "I")
    node.require(sorted(mappings) == list(range(len(mappings))), "its mappings are no permutation")
    # Permute says where each axis goes, and Transpose where it comes from.
    perm = np.argsort(mappings).tolist() if node.layer.kind == "Permute" else mappings
    node.put_moved(node.builder.transpose(node.input().raw, perm))


@converts("DepthToSpace")
def depth_to_space_layer(node: ArmnnNode) -> None:
    block, layout = node.descriptor.scalar(0, "I"), node.choice(1, LAYOUTS)
    tensor = node.input(rank=4)
    channels = tensor.shape[layout.index("C")]
    node.require(block and channels % block**2 == 0, "its blocks do not divide its channels")
    node.put_moved(depth_to_space(node.builder, tensor.raw, block, layout))


@converts("Pad")
def padded(node: ArmnnNode) -> None:
    builder, tensor = node.builder, node.input()
    flat = node.descriptor.numbers(0, "I", 2 * MAX_RANK)
    mode = node.choice(2, ("constant", "reflect", "symmetric"))
    node.require(len(flat) == 2 * len(tensor.shape), "it needs two amounts for each axis")
    amounts = paired(flat)
    check_tensor_size(
        node.name, [dim + sum(pair) for dim, pair in zip(tensor.shape, amounts, strict=True)], 1
    )
    if not _matches_output(node, tensor):
        raise node.refuse(
            "changes the quantization, on which releases disagree", "Give its output that of its input"
        )
    if mode != "constant":
        node.require(
            can_mirror(tensor.raw, amounts, mode == "symmetric"), "it mirrors more than its input has"
        )
        node.put_moved(mirror_pad(builder, tensor.raw, amounts, mode == "symmetric"))
        return
    # The fill is not scaled, even for a quantized tensor.
    fill, dtype = node.descriptor.scalar(1, "f"), tensor.info.dtype
    if dtype.kind in "iu":
        node.require(
            np.iinfo(dtype).min <= fill <= np.iinfo(dtype).max, f"{dtype.name} cannot hold its {fill}"
        )
    with np.errstate(all="ignore"):
        value = to_raw(builder, builder.constant(np.float32(fill).astype(dtype)))
    node.put_moved(pad(builder, tensor.raw, amounts, value))


@converts("Slice")
def sliced(node: ArmnnNode) -> None:
    starts, sizes = (_for_each_axis(node, node.descriptor, slot, "I") for slot in (0, 1))
    node.put_moved(_window(node, starts, sizes))


@converts("Splitter")
def split(node: ArmnnNode) -> None:
    origins = node.descriptor.table(0, "a splitter's origins").tables(3, MAX_NODES)
    sizes = node.descriptor.tables(1, MAX_NODES)
    node.require(len(origins) == len(sizes), "it needs an origin and a size for each view")
    for view in zip(origins, sizes, strict=True):
        node.put_moved(_window(node, *(_for_each_axis(node, table, 0, "I") for table in view)))


@converts("StridedSlice")
def strided_slice(node: ArmnnNode) -> None:
    fields, tensor = node.descriptor, node.input()
    begins, ends, steps = (_for_each_axis(node, fields, slot, "i") for slot in range(3))
    no_start, no_stop, shrunk, ellipsis, new_axes = (fields.scalar(slot, "I") for slot in range(3, 8))
    if ellipsis or new_axes:
        raise node.refuse("has an ellipsis or new-axis mask, which CpuRef ignores", "Slice, then Reshape")
    node.require(all(steps), "a stride is 0")
    spans, dropped = {}, [axis for axis in range(len(steps)) if shrunk >> axis & 1]
    for axis, (length, step) in enumerate(zip(tensor.shape, steps, strict=True)):
        start = None if no_start >> axis & 1 else begins[axis]
        # Arm NN moves a start that lies outside the axis to the nearest element.
        start = min(max(slice(start, None, step).indices(length)[0], 0), length - 1)
        stop = None if no_stop >> axis & 1 else ends[axis]
        spans[axis] = slice(start, start + 1) if axis in dropped else slice(start, stop, step)
    result = slice_axes(node.builder, tensor.raw, spans)
    node.put_moved(node.op("Squeeze", result, dropped) if dropped else result)


@converts("Concat", "Merger")
def concat(node: ArmnnNode) -> None:
    origins = [_for_each_axis(node, view, 0, "I") for view in node.descriptor.tables(3, MAX_NODES)]
    node.require(origins and len(origins) == len(node.inputs), "it needs one origin for each input")
    # The origins decide. The descriptor's own axis is often left at its default.
    axis = next((axis for axis, column in enumerate(zip(*origins, strict=True)) if any(column)), 0)
    parts, reached = [], [0] * len(origins[0])
    for position in sorted(range(len(origins)), key=origins.__getitem__):
        tensor = node.input(position, rank=len(reached))
        if origins[position] != reached:
            raise node.refuse("does not place its inputs end to end", "Concatenate along one axis at a time")
        reached[axis] += tensor.shape[axis]
        parts.append(_as_output(node, tensor))
    node.put(node.op("Concat", *parts, axis=axis))


@converts("Tile")
def tile(node: ArmnnNode) -> None:
    tensor, multiples = node.input(), _for_each_axis(node, node.descriptor, 0, "I")
    check_tensor_size(node.name, [*tensor.shape, *multiples], 1)
    node.put(movement.tile(node.builder, _as_output(node, tensor), multiples))


def _for_each_axis(node: ArmnnNode, table: FlatTable, slot: int, code: str) -> list[int]:
    entries = table.numbers(slot, code, MAX_RANK)
    node.require(entries and len(entries) == len(node.input().shape), "it needs one entry for each axis")
    return entries


def _window(node: ArmnnNode, starts: Sequence[int], sizes: Sequence[int]) -> ir.Value:
    tensor, stops = node.input(), [start + size for start, size in zip(starts, sizes, strict=True)]
    node.require(
        all(stop <= dim for stop, dim in zip(stops, tensor.shape, strict=True)), "it reaches past its input"
    )
    return slice_axes(node.builder, tensor.raw, dict(enumerate(map(slice, starts, stops))))


def _matches_output(node: ArmnnNode, tensor: ArmnnTensor) -> bool:
    ours, theirs = tensor.info, node.output
    same_meaning = np.array_equal(ours.scales, theirs.scales) and ours.offset == theirs.offset
    return ours.dtype == theirs.dtype and (same_meaning or not ours.is_quantized)


def _as_output(node: ArmnnNode, tensor: ArmnnTensor) -> ir.Value:
    """The tensor's raw values, in the output's type and quantization."""
    if _matches_output(node, tensor):
        return tensor.raw
    result = quantize(node.builder, node.real(tensor), node.output_stage)
    return result if node.output.is_quantized else node.builder.cast(result, node.output.dtype)
