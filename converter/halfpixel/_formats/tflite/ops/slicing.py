"""Ops that cut tensors apart or join them."""

from halfpixel._formats.tflite.node import TfliteNode, converts
from halfpixel._graph.nn import movement
from halfpixel._graph.nn.dims import choose, declare_shape, dim, equals
from halfpixel._graph.nn.quantized import quantize
from halfpixel._graph.nn.slicing import END, by_axis, masked_index, slice_axes, strided_slice

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@converts("CONCATENATION")
def concatenation(node: TfliteNode) -> None:
    axis, stage = node.axis(node.option("axis"), max(node.rank(0), 1)), node.output_stage()
    # Inputs quantized as the output is are not requantized.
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
    node.put(movement.stack(node.builder, map(node.raw, node.positions), axis))


@converts("UNPACK")
def unpack(node: TfliteNode) -> None:
    axis, count = node.axis(node.option("axis"), node.rank(0)), _output_count(node, "num")
    node.require(node.shape(0)[axis] in (None, count), f"its input does not hold {count} slices")
    node.put_all(node.op("Gather", node.raw(0), index, axis=axis) for index in range(count))


@converts("SPLIT")
def split(node: TfliteNode) -> None:
    axis, count = node.axis(node.integers(0, 1)[0], node.rank(1)), _output_count(node, "num_splits")
    length = dim(node.builder, node.raw(1), axis)
    node.require(not isinstance(length, int) or length % count == 0, f"its input does not split into {count}")
    node.put_all(movement.split(node.builder, node.raw(1), axis, [length // count] * count))


@converts("SPLIT_V")
def split_unevenly(node: TfliteNode) -> None:
    builder, axis = node.builder, node.axis(node.integers(2, 1)[0], node.rank(0))
    sizes = node.sizes(1, _output_count(node, "num_splits"))
    known = [size for size in sizes if isinstance(size, int)]
    node.require(min(known, default=0) >= -1 and known.count(-1) <= 1, "its sizes are negative")
    # The one size of -1, if there is one, takes what is left.
    rest = dim(builder, node.raw(0), axis) - 1 - sum(sizes)
    lengths = [choose(equals(size, -1), rest, size) for size in sizes]
    node.put_all(movement.split(builder, node.raw(0), axis, lengths))


def _output_count(node: TfliteNode, option: str) -> int:
    count = len(node.operator.outputs)
    node.require(count and node.option(option) == count, f"{option} is not its number of outputs")
    return count


@converts("SLICE")
def slice_op(node: TfliteNode) -> None:
    shape = node.shape(0)
    starts, sizes = node.sizes(1, len(shape)), node.sizes(2, len(shape))
    stops = [choose(equals(size, -1), END, start + size) for start, size in zip(starts, sizes, strict=True)]
    for start, size, length in zip(starts, sizes, shape, strict=True):
        if isinstance(start, int) and isinstance(size, int):
            inside = start >= 0 and size >= -1 and (length is None or start + max(size, 0) <= length)
            node.require(inside, "its slice lies outside its input")
    spans = dict(enumerate(map(slice, starts, stops)))
    node.put(declare_shape(slice_axes(node.builder, node.raw(0), spans), sizes))


@converts("STRIDED_SLICE")
def strided_slice_op(node: TfliteNode) -> None:
    steps, shape, masks = node.integers(3), node.shape(0), {name: node.option(name) for name in _MASKS}
    starts, stops = node.sizes(1, len(steps)), node.sizes(2, len(steps))
    if node.option("offset"):
        stops = [start + stop for start, stop in zip(starts, stops, strict=True)]
    # Unlike TensorFlow, LiteRT applies begin_mask to an axis that it shrinks.
    starts = [-(steps[at] < 0) if masks["begin_mask"] >> at & 1 else x for at, x in enumerate(starts)]
    index = masked_index(starts, stops, steps, masks)
    fits = index.count(...) <= 1 and len(index) - index.count(...) - index.count(None) <= len(shape)
    node.require(fits and all(steps), "its masks or strides do not fit its input")
    for axis, entry in by_axis([entry for entry in index if entry is not None], len(shape)).items():
        if isinstance(entry, int) and (length := shape[axis]) is not None:
            node.require(-length <= entry < length, "an index is out of range")
    node.put(strided_slice(node.builder, node.raw(0), index))


@converts("REVERSE_V2")
def reverse(node: TfliteNode) -> None:
    axes = sorted(node.axis(axis, node.rank(0)) for axis in node.integers(1))
    node.put(slice_axes(node.builder, node.raw(0), dict.fromkeys(axes, slice(None, None, -1))))


@converts("REVERSE_SEQUENCE")
def reverse_sequence(node: TfliteNode) -> None:
    """Each row is read at mirrored places, up to its length."""
    op, rank, data = node.op, node.rank(0), node.raw(0)
    time, batch = (node.axis(node.option(name), rank) for name in ("seq_dim", "batch_dim"))
    node.require(time != batch, "its two axes are one")
    steps, lengths = (
        op("Unsqueeze", value, [axis for axis in range(rank) if axis != own])
        for value, own in (
            (op("Range", 0, node.builder.dimension(data, time), 1), time),
            (node.indices(1), batch),
        )
    )
    places = op("Where", op("Less", steps, lengths), op("Sub", op("Sub", lengths, 1), steps), steps)
    node.put(
        declare_shape(
            op("GatherElements", data, op("Expand", places, op("Shape", data)), axis=time), node.shape(0)
        )
    )
