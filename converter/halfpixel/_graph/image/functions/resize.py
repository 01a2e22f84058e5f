"""Bodies of the resize ops.

A body need only be equivalent to its kernel, so it ignores the attributes that order the arithmetic.
"""

import numpy as np
import onnx_ir as ir

from halfpixel._graph.image.functions.body import Body
from halfpixel._sampling.resize import AXIS_ATTRIBUTES

_RANK = 4


def nearest(body: Body, image: ir.Value, row_indices: ir.Value, column_indices: ir.Value) -> ir.Value:
    rows = body.op("Gather", image, row_indices, axis="@height_axis")
    return body.op("Gather", rows, column_indices, axis="@width_axis")


def bilinear(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    row_indices, row_fractions, column_indices, column_fractions = tables
    image, row_indices = _rows_in_use(body, image, row_indices)
    # Columns first, as in the "lerp" arithmetic, whose bits this gives.
    left, right = (
        body.cast(tap, np.float32) for tap in _both_taps(body, image, column_indices, "width_axis")
    )
    # A factor that spans a whole row: broadcasting over three channels at a time is several times slower.
    row_shape = body.op("Shape", left, start="@width_axis")
    across = body.op("Expand", _along(body, column_fractions, "width_axis"), row_shape)
    top, bottom = _both_taps(body, _lerp(body, left, right, across), row_indices, "height_axis")
    return _lerp(body, top, bottom, _along(body, row_fractions, "height_axis"))


def bordered(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    # One line at the end serves both sides, since Gather counts -1 from the end.
    ends = (body.op("Equal", list(range(-_RANK, _RANK)), body.attribute(name)) for name in AXIS_ATTRIBUTES)
    # Not by `axes`, which onnxruntime's optimiser misreads.
    pads = body.cast(body.op("Or", *ends), np.int64)
    padded = body.op("Pad", body.cast(image, np.float32), pads, body.attribute("border_value"))
    return bilinear(body, padded, *tables)


def integer(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    return requantized(body, bilinear(body, image, *tables), image)


def integer_bordered(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    return requantized(body, bordered(body, image, *tables), image)


def separable(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    op, (row_indices, row_weights, column_indices, column_weights, gain) = body.op, tables
    outer, inner = op("Shape", image, end="@height_axis"), op("Shape", image, start="@width_axis")
    height = op("Shape", image, start="@height_axis", end="@width_axis")
    width, channels = op("Slice", inner, [0], [1]), op("Slice", inner, [1], [_RANK])
    new_height, new_width = op("Shape", row_indices, end=1), op("Shape", column_indices, end=1)
    planes, depth = op("ReduceProd", outer), op("ReduceProd", op("Concat", channels, [1], axis=0))

    # Each pass is a batch of row vectors times gathered lines, so the lines are made as long as they can be.
    lines = body.reshaped(body.cast(image, np.float32), planes, height, op("Mul", width, depth))
    rows = _weighted_lines(body, lines, row_indices, op("Mul", row_weights, gain), axis=1)
    count = op("Mul", planes, new_height)
    # Transposing a matrix is several times quicker than moving pixels of three channels.
    by_column = op("Transpose", body.reshaped(rows, count, op("Mul", width, depth)), perm=[1, 0])
    lines = body.reshaped(by_column, width, op("Mul", depth, count))
    columns = _weighted_lines(body, lines, column_indices, column_weights, axis=0)
    result = op("Transpose", body.reshaped(columns, op("Mul", new_width, depth), count), perm=[1, 0])
    return body.reshaped(result, outer, new_height, new_width, channels)


def cast_half(body: Body, values: ir.Value) -> ir.Value:
    return body.cast(values, np.float16)


def _weighted_lines(body: Body, lines: ir.Value, indices: ir.Value, weights: ir.Value, axis: int) -> ir.Value:
    gathered = body.op("Gather", lines, indices, axis=axis)
    # onnxruntime 1.18's MatMul cannot broadcast against an empty batch.
    batch = body.op("Concat", body.op("Shape", lines, end=axis), [1, 1, 1], axis=0)
    return body.op("MatMul", body.op("Expand", body.op("Unsqueeze", weights, [1]), batch), gathered)


def _axis(body: Body, name: str) -> ir.Value:
    return body.op("Unsqueeze", body.attribute(name), [0])


def _rows_in_use(body: Body, image: ir.Value, pairs: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The image's rows that `pairs` lists, if those are fewer than all, and the pairs that index them."""
    op = body.op
    pairs = body.cast(pairs, np.int64)
    height, listed = op("Gather", op("Shape", image), body.attribute("height_axis")), op("Size", pairs)
    shrinks = op("Less", listed, height)
    candidates = op("Concat", op("Reshape", pairs, [-1]), op("Range", 0, height, 1), axis=0)
    places = op("Add", op("Range", 0, op("Min", listed, height), 1), op("Where", shrinks, 0, listed))
    in_order = op("Reshape", op("Range", 0, listed, 1), op("Shape", pairs), allowzero=1)
    rows = op("Gather", image, op("Gather", candidates, places), axis="@height_axis")
    return rows, op("Where", shrinks, in_order, pairs)


def _both_taps(body: Body, image: ir.Value, pairs: ir.Value, axis: str) -> list[ir.Value]:
    return [
        body.op("Gather", image, body.op("Gather", pairs, tap, axis=1), axis=f"@{axis}") for tap in (0, 1)
    ]


def _along(body: Body, vector: ir.Value, axis: str) -> ir.Value:
    """A vector shaped to broadcast along one axis of the image."""
    trailing = body.op("Sub", [_RANK], _axis(body, axis))
    return body.op("Reshape", vector, body.op("Slice", [-1, 1, 1, 1], [0], trailing))


def _lerp(body: Body, start: ir.Value, end: ir.Value, fraction: ir.Value) -> ir.Value:
    return body.op("Add", start, body.op("Mul", body.op("Sub", end, start), fraction))


def requantized(body: Body, interpolated: ir.Value, like: ir.Value) -> ir.Value:
    """Interpolation commutes with dequantization, so both scales apply at the end."""
    op = body.op
    zero_in, zero_out, low, high = (
        body.cast(body.attribute(name), np.float32)
        for name in ("input_zero_point", "output_zero_point", "output_min", "output_max")
    )
    ratio = op("Div", body.attribute("input_scale"), body.attribute("output_scale"))
    scaled = op("Add", op("Mul", interpolated, ratio), op("Sub", zero_out, op("Mul", zero_in, ratio)))
    return op("CastLike", op("Round", op("Clip", scaled, low, high)), like)


def window_means(body: Body, image: ir.Value, row_windows: ir.Value, column_windows: ir.Value) -> ir.Value:
    """It counts in integers, so it gives the kernel's bits."""
    op = body.op
    sums, lengths = body.cast(image, np.int64), []
    for windows, axis in ((row_windows, "height_axis"), (column_windows, "width_axis")):
        first, last = (op("Gather", windows, end, axis=1) for end in (0, 1))
        running = op("CumSum", sums, body.attribute(axis))
        after_first = op("Sub", *(op("Gather", running, end, axis=f"@{axis}") for end in (last, first)))
        sums = op("Add", op("Gather", sums, first, axis=f"@{axis}"), after_first)
        lengths.append(op("Add", body.cast(op("Sub", last, first), np.int64), 1))
    areas = op("Mul", op("Unsqueeze", lengths[0], [1]), lengths[1])
    # Channels last leaves one axis after the width.
    ones = op("Slice", [1], [0], op("Sub", [3], body.attribute("width_axis")))
    areas = op("Reshape", areas, op("Concat", op("Shape", areas), ones, axis=0))
    return body.cast(op("Div", sums, areas), np.uint8)
