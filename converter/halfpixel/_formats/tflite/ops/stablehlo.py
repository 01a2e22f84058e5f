"""The StableHLO ops that LiteRT runs, and its own ops of the same meaning. Their shapes must be known."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np
import onnx_ir as ir

from halfpixel import _limits as limits
from halfpixel._formats.tflite.node import Refusal, TfliteNode, converts
from halfpixel._graph.nn.dims import expand, reshape
from halfpixel._graph.nn.dtypes import widened_op
from halfpixel._graph.nn.indexing import scatter
from halfpixel._graph.nn.padding import pad, paired
from halfpixel._graph.nn.slicing import slice_axes
from halfpixel._graph.values import dtype_of, shape_of

_ELEMENTWISE = {"ADD": "Add", "MULTIPLY": "Mul", "MAXIMUM": "Max", "MINIMUM": "Min", "AND": "BitwiseAnd"}
_ON_BOOLEANS = {"Add": "Or", "Max": "Or", "Mul": "And", "Min": "And", "BitwiseAnd": "And"}
# By the schema's ReduceWindowFunction.
_REDUCERS = {1: "Add", 2: "Mul", 3: "Min", 4: "Max", 5: "Min", 6: "Max"}
_SCATTER_REDUCTIONS = {"ADD": "add", "MUL": "mul", "MULTIPLY": "mul", "MAXIMUM": "max", "MINIMUM": "min"}
_MOST_TAPS = 4096


@converts(*(f"STABLEHLO_{name}" for name in _ELEMENTWISE))
def elementwise(node: TfliteNode) -> None:
    op_type = _ELEMENTWISE[node.operator.kind.removeprefix("STABLEHLO_")]
    node.put(_combined(node, op_type, _plain(node, 0), _plain(node, 1)))


@converts("STABLEHLO_PAD")
def pad_op(node: TfliteNode) -> None:
    low, high, inner = (
        _per_axis(node, x) for x in ("edge_padding_low", "edge_padding_high", "interior_padding")
    )
    fill = node.single(node.typed(1))
    spread = _dilated(node, node.typed(0), [gap + 1 for gap in inner], fill)
    node.put(pad(node.builder, spread, list(zip(low, high, strict=True)), fill))


@converts("DILATE")
def dilate(node: TfliteNode) -> None:
    node.put(_dilated(node, node.typed(0), node.integers(1, node.rank(0)), node.single(node.typed(2))))


@converts("STABLEHLO_REDUCE_WINDOW")
def reduce_window(node: TfliteNode) -> None:
    node.require(len(node.operator.bodies) == 1, "it names no body")
    (body,), start = node.operator.bodies, node.single(_plain(node, 1))
    counts = len(node.operator.inputs), len(body.inputs), len(body.operators), len(body.outputs)
    # The body is written once for each tap, so one with bodies of its own would multiply the work.
    if counts != (2, 2, 1, 1) or body.operators[0].bodies:
        raise Refusal("does more than one sum, product, minimum or maximum", "Pool one tensor at a time")
    window = [_per_axis(node, f"window_{name}", 1) for name in ("dimensions", "strides", "dilations")]
    amounts = _per_axis(node, "padding", count=2)
    image = _dilated(node, _plain(node, 0), _per_axis(node, "base_dilations", 1), start)
    image = pad(node.builder, image, paired(amounts), start)
    node.put(_reduced(node, image, start, window, lambda *x: node.write_subgraph(body, node.builder, x)[0]))


@converts("REDUCE_WINDOW")
def reduce_window_op(node: TfliteNode) -> None:
    node.require(node.option("reduce_function") in _REDUCERS, "its function is unknown")
    window = [node.integers(position, node.rank(0)) for position in (2, 3, 4)]
    combine = partial(_combined, node, _REDUCERS[node.option("reduce_function")])
    node.put(_reduced(node, _plain(node, 0), node.single(_plain(node, 1)), window, combine))


@converts("STABLEHLO_GATHER")
def gather(node: TfliteNode) -> None:
    """Each slice is moved so that it lies within the tensor."""
    sizes, collapsed = _per_axis(node, "slice_sizes"), node.option("collapsed_slice_dims") or []
    sliced = [size for axis, size in enumerate(sizes) if axis not in collapsed]
    window = node.option("offset_dims") or []
    starts = _starts(node, node.option("start_index_map") or [], window)
    for axis, (length, size) in enumerate(zip(node.fixed_shape(0), sizes, strict=True)):
        node.require(0 < size <= length, "its slices do not fit its input")
        if axis in starts:
            starts[axis] = node.op("Clip", starts[axis], 0, length - size)
    places, _ = _places(node, starts, collapsed, window, sliced)
    node.put(node.op("Gather", reshape(node.builder, node.raw(0), [-1]), places))


@converts("STABLEHLO_SCATTER")
def scatter_op(node: TfliteNode) -> None:
    """An update that lies outside the tensor is left out."""
    node.require(len(node.operator.bodies) == 1, "it names no body")
    (body,), builder = node.operator.bodies, node.builder
    kinds = [each.kind.removeprefix("STABLEHLO_") for each in body.operators]
    reduction = _SCATTER_REDUCTIONS.get(kinds[0]) if len(kinds) == 1 else None
    is_plain = (
        reduction
        and set(body.operators[0].inputs) == set(body.inputs)
        and not body.operators[0].changed_options
    )
    if len(node.operator.inputs) != 3 or not (is_plain or (not kinds and body.outputs == body.inputs[1:])):
        raise Refusal(
            "does more than replace, add, multiply or take an extreme", "Scatter in one of those ways"
        )
    window, shape = node.option("update_window_dims") or [], node.fixed_shape(2)
    starts = _starts(node, node.option("scatter_dims_to_operand_dims") or [], window)
    sizes = [shape[node.axis(axis, len(shape))] for axis in window]
    places, is_inside = _places(node, starts, node.option("inserted_window_dims") or [], window, sizes)
    node.require(shape_of(places) == tuple(shape), "its updates do not fit its indices")
    flat = reshape(builder, _plain(node, 0), [-1])
    result = scatter(builder, flat, node.op("Unsqueeze", places, [-1]), _plain(node, 2), reduction, is_inside)
    node.put(reshape(builder, result, node.fixed_shape(0)))


@converts("DYNAMIC_UPDATE_SLICE")
def update_slice(node: TfliteNode) -> None:
    """The start is moved so that the update fits."""
    op, builder, whole, part = node.op, node.builder, node.raw(0), node.raw(1)
    node.shape(1, node.rank(0))
    room = op("Sub", op("Shape", whole), op("Shape", part))
    start = op("Min", op("Max", reshape(builder, node.indices(2), [node.rank(0)]), 0), room)
    pads = op("Concat", start, op("Sub", room, start), axis=0)
    mask = builder.cast(op("Pad", op("Expand", np.uint8(1), op("Shape", part)), pads), np.bool_)
    result = widened_op(builder, "Where", mask, widened_op(builder, "Pad", part, pads), whole)
    node.put(op("Reshape", result, op("Shape", whole), allowzero=1))


def _plain(node: TfliteNode, position: int) -> ir.Value:
    if len(node.tensor(position).scales):
        raise Refusal("computes on quantized values", "Leave that op in floats")
    return node.typed(position)


def _combined(node: TfliteNode, op_type: str, left: ir.Value, right: ir.Value) -> ir.Value:
    return widened_op(
        node.builder, _ON_BOOLEANS[op_type] if dtype_of(left) == np.bool_ else op_type, left, right
    )


def _per_axis(node: TfliteNode, name: str, default: int = 0, count: int = 1) -> list[int]:
    values = node.option(name) or [default] * (count * node.rank(0))
    fits = len(values) == count * node.rank(0) and all(abs(value) < 2**31 for value in values)
    node.require(fits, f"its {name} do not fit its input")
    return list(values)


def _dilated(node: TfliteNode, value: ir.Value, factors: Sequence[int], fill: ir.Value) -> ir.Value:
    """With factor - 1 fill values between each two elements."""
    builder, shape = node.builder, node.fixed_shape(0)
    node.require(min(factors, default=1) > 0, "a dilation is not positive")
    for axis, factor in enumerate(factors):
        if factor > 1 and shape[axis] > 1:
            amounts = [(0, (factor - 1) * (at == axis + 1)) for at in range(len(shape) + 1)]
            value = pad(builder, node.op("Unsqueeze", value, [axis + 1]), amounts, fill)
            shape[axis] *= factor
            limits.check_tensor_size(node.name, shape, 1)
            value = slice_axes(
                builder, reshape(builder, value, shape), {axis: slice(0, shape[axis] - factor + 1)}
            )
            shape[axis] -= factor - 1
    return value


def _reduced(
    node: TfliteNode,
    image: ir.Value,
    start: ir.Value,
    window: Sequence[Sequence[int]],
    combine: Callable[[ir.Value, ir.Value], ir.Value],
) -> ir.Value:
    """One axis after another, each by a slice for each tap. `window` is the sizes, strides and dilations."""
    node.fixed_shape(0)
    for axis, (length, size, stride, dilation) in enumerate(zip(shape_of(image) or (), *window, strict=True)):
        span = (size - 1) * dilation + 1
        node.require(
            min(size, stride, dilation) > 0 and span <= (length or 0), "its window does not fit its input"
        )
        limits.check_limit(f"the window of node {node.name!r}", size, _MOST_TAPS)
        if (size, stride) != (1, 1):
            spans = (slice(tap, (length or 0) - span + tap + 1, stride) for tap in range(0, span, dilation))
            image = reduce(combine, [slice_axes(node.builder, image, {axis: each}) for each in spans])
    return combine(image, start)


def _starts(node: TfliteNode, axes: Sequence[int], window: Sequence[int]) -> dict[int, ir.Value]:
    """For each indexed axis, where the slices start, with room for the window's axes among the indices'."""
    indices, shape, along = node.indices(1), node.fixed_shape(1), node.option("index_vector_dim")
    if along == len(shape):
        indices, shape = node.op("Unsqueeze", indices, [-1]), [*shape, 1]
    fits = axes and len(set(axes)) == len(axes) == shape[node.axis(along, len(shape))]
    node.require(fits and window == sorted(set(window)), "its indices do not fit its axes")
    columns = (node.op("Gather", indices, at, axis=along) for at in range(len(axes)))
    return {
        node.axis(axis, node.rank(0)): node.op("Unsqueeze", column, window) if window else column
        for axis, column in zip(axes, columns, strict=True)
    }


def _places(
    node: TfliteNode,
    starts: dict[int, ir.Value],
    dropped: Sequence[int],
    window: Sequence[int],
    sizes: Sequence[int],
) -> tuple[ir.Value, ir.Value]:
    """Where each element of the slices lies in the flattened first input, and whether it lies within."""
    op, shape, rank = node.op, node.fixed_shape(0), len(shape_of(next(iter(starts.values()))) or ())
    kept = [axis for axis in range(len(shape)) if axis not in dropped]
    node.require(len(kept) == len(window) == len(sizes), "its window does not fit its input")
    offsets = {
        axis: reshape(node.builder, op("Range", 0, size, 1), [size, *[1] * (rank - 1 - at)])
        for axis, at, size in zip(kept, window, sizes, strict=True)
    }
    places, is_inside = node.builder.constant(0, np.int64), node.builder.constant(True)
    for axis, length in enumerate(shape):
        if parts := [each[axis] for each in (starts, offsets) if axis in each]:
            place = reduce(partial(op, "Add"), parts)
            is_inside = op("And", is_inside, op("And", op("Less", -1, place), op("Less", place, length)))
            places = op("Add", places, op("Mul", place, math.prod(shape[axis + 1 :])))
    return places, expand(node.builder, is_inside, [dim or 0 for dim in shape_of(places) or ()])
