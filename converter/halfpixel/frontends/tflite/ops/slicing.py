"""Ops that cut tensors apart or join them."""

import numpy as np
import onnx_ir as ir

from halfpixel.frontends.tflite.node import TfliteNode
from halfpixel.frontends.tflite.registry import converts
from halfpixel.graph.nn.dims import Extent, compute, declare_shape, extents, vector
from halfpixel.graph.nn.quantized import quantize
from halfpixel.graph.values import shape_of

_END = np.iinfo(np.int64).max
_BEFORE_START = -_END

# axis: (start, stop, step), as ONNX's Slice takes them.
Cuts = dict[int, tuple[Extent, Extent, int]]


@converts("CONCATENATION")
def concatenation(node: TfliteNode) -> None:
    axis, stage = node.axis(node.option("axis"), max(node.rank(0), 1)), node.output_stage()
    # Inputs quantized as the output is pass through `quantize` untouched.
    parts = [
        quantize(node.builder, node.real(position), stage)
        if stage.quantization and node.quantized(position).quantization
        else node.raw(position)
        for position in node.positions
    ]
    if not node.rank(0):
        parts = [node.op("Unsqueeze", part, [0]) for part in parts]
    node.put(node.op("Concat", *parts, axis=axis))


@converts("PACK")
def pack(node: TfliteNode) -> None:
    axis = node.axis(node.option("axis"), node.rank(0) + 1)
    parts = [node.op("Unsqueeze", node.raw(position), [axis]) for position in node.positions]
    node.put(node.op("Concat", *parts, axis=axis))


@converts("UNPACK")
def unpack(node: TfliteNode) -> None:
    axis, count = node.axis(node.option("axis"), node.rank(0)), _output_count(node, "num")
    node.require(node.shape(0)[axis] in (None, count), f"its input does not hold {count} slices")
    for index in range(count):
        node.put(node.op("Gather", node.raw(0), index, axis=axis), index)


@converts("SPLIT")
def split(node: TfliteNode) -> None:
    axis, count = node.axis(node.integers(0, 1)[0], node.rank(1)), _output_count(node, "num_splits")
    side = extents(node.builder, node.raw(1))[axis]
    node.require(not isinstance(side, int) or side % count == 0, f"its input does not split into {count}")
    _split(node, node.raw(1), axis, [compute(node.builder, "Div", side, count)] * count)


@converts("SPLIT_V")
def split_unevenly(node: TfliteNode) -> None:
    builder, axis = node.builder, node.axis(node.integers(2, 1)[0], node.rank(0))
    sizes = node.sizes(1, _output_count(node, "num_splits"))
    known = [size for size in sizes if isinstance(size, int)]
    node.require(min(known, default=0) >= -1 and known.count(-1) <= 1, "its sizes are negative")
    # The one size of -1, if there is one, takes what is left.
    rest = compute(builder, "Sub", extents(builder, node.raw(0))[axis], 1)
    for size in sizes:
        rest = compute(builder, "Sub", rest, size)
    _split(node, node.raw(0), axis, [_unless_remainder(node, size, rest) for size in sizes])


def _unless_remainder(node: TfliteNode, size: Extent, remainder: Extent) -> Extent:
    if isinstance(size, int):
        return remainder if size == -1 else size
    return node.op("Where", node.op("Equal", size, -1), remainder, size)


def _output_count(node: TfliteNode, option: str) -> int:
    count = len(node.operator.outputs)
    node.require(count and node.option(option) == count, f"{option} is not its number of outputs")
    return count


def _split(node: TfliteNode, value: ir.Value, axis: int, sizes: list[Extent]) -> None:
    shape = shape_of(value) or ()
    parts = node.builder.ops("Split", len(sizes), value, vector(node.builder, sizes), axis=axis)
    for index, (part, size) in enumerate(zip(parts, sizes, strict=True)):
        node.put(declare_shape(part, [*shape[:axis], size, *shape[axis + 1 :]]), index)


@converts("SLICE")
def slice_op(node: TfliteNode) -> None:
    shape = node.shape(0)
    starts, sizes = node.sizes(1, len(shape)), node.sizes(2, len(shape))
    cuts: Cuts = {}
    for axis, (start, size, side) in enumerate(zip(starts, sizes, shape, strict=True)):
        stop = compute(node.builder, "Add", start, size)
        if isinstance(size, int):
            stop = _END if size == -1 else stop
        else:
            stop = node.op("Where", node.op("Equal", size, -1), _END, stop)
        if isinstance(start, int) and isinstance(stop, int):
            inside = 0 <= start <= stop and (side is None or (start if stop == _END else stop) <= side)
            node.require(inside, "its slice lies outside its input")
        cuts[axis] = (start, stop, 1)
    node.put(declare_shape(cut(node, node.raw(0), cuts), sizes))


@converts("STRIDED_SLICE")
def strided_slice(node: TfliteNode) -> None:
    """Python's x[a:b:c, i, ..., None], with one bit in each mask for every entry."""
    steps, shape = node.integers(3), node.shape(0)
    starts, stops = node.sizes(1, len(steps)), node.sizes(2, len(steps))
    open_start, open_stop, ellipses, new, picked = (
        {entry for entry in range(len(steps)) if node.option(f"{name}_mask") >> entry & 1}
        for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    )
    new -= ellipses
    skipped = len(shape) - (len(steps) - len(new) - len(ellipses))
    node.require(
        len(ellipses) <= 1 and skipped >= 0 and all(steps), "its masks or strides do not fit its input"
    )
    if node.option("offset"):
        stops = [compute(node.builder, "Add", *pair) for pair in zip(starts, stops, strict=True)]
    cuts: Cuts = {}
    picks: dict[int, Extent] = {}
    new_axes: list[int] = []
    axis = 0
    for entry, (start, stop, step) in enumerate(zip(starts, stops, steps, strict=True)):
        if entry in new:
            new_axes.append(axis - len(picks) + len(new_axes))
            continue
        if entry in open_start:
            start = 0 if step > 0 else -1
        if entry in ellipses:
            axis += skipped - 1
        elif entry in picked:
            picks[axis] = start
        else:
            if entry in open_stop:
                stop = _END if step > 0 else _BEFORE_START
            cuts[axis] = (start, stop if step > 0 else _backward_stop(node, axis, start, stop), step)
        axis += 1
    result = cut(node, node.raw(0), cuts)
    for axis, index in reversed(picks.items()):
        side = shape[axis]
        node.require(
            side is None or not isinstance(index, int) or -side <= index < side, "an index is out of range"
        )
        result = node.op("Gather", result, index, axis=axis)
    node.put(node.op("Unsqueeze", result, new_axes) if new_axes else result)


def _backward_stop(node: TfliteNode, axis: int, start: Extent, stop: Extent) -> Extent:
    """Going backwards from before the first element gives nothing, where ONNX would give that element."""
    if isinstance(start, int) and start >= -1:
        return stop
    first = compute(node.builder, "Add", start, extents(node.builder, node.raw(0))[axis])
    if isinstance(first, int):
        return stop if first >= 0 else 0
    return node.op("Where", node.op("Less", first, 0), 0, stop)


@converts("REVERSE_V2")
def reverse(node: TfliteNode) -> None:
    axes = [node.axis(axis, node.rank(0)) for axis in node.integers(1)]
    node.put(cut(node, node.raw(0), dict.fromkeys(sorted(axes), (-1, _BEFORE_START, -1))))


def cut(node: TfliteNode, value: ir.Value, cuts: Cuts) -> ir.Value:
    """A Slice of only those axes that it changes."""
    shape = shape_of(value) or ()
    cuts = {axis: span for axis, span in cuts.items() if span not in ((0, _END, 1), (0, shape[axis], 1))}
    if not cuts:
        return value
    starts, stops, steps = (vector(node.builder, column) for column in zip(*cuts.values(), strict=True))
    result = node.op("Slice", value, starts, stops, list(cuts), steps)
    return declare_shape(result, [None if axis in cuts else side for axis, side in enumerate(shape)])
