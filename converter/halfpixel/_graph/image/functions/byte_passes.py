"""Bodies of the uint8 resizes. They give their kernels' bits.

A Loop adds one tap in each turn. That fixes the order of a float sum, and memory does not grow with the taps.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import onnx_ir as ir

from halfpixel._graph.image.functions.body import Body
from halfpixel._graph.values import fresh_name, new_value
from halfpixel._sampling.byte_passes import RECIPROCAL_BITS, TRUNCATED_BITS, WEIGHT_BITS

_RANK = 4
_HALF = 1 << WEIGHT_BITS - 1


@dataclass(frozen=True)
class _Taps:
    indices: ir.Value
    weights: ir.Value


@dataclass(frozen=True)
class _Planes:
    """Either layout as [planes, rows, values of a row], so that no subgraph need read an attribute."""

    values: ir.Value
    # The axes before the rows, and those after the columns, each with their product.
    outer: ir.Value
    count: ir.Value
    inner: ir.Value
    depth: ir.Value
    width: ir.Value

    @classmethod
    def of(cls, body: Body, image: ir.Value) -> "_Planes":
        op = body.op
        outer, row = op("Shape", image, end="@height_axis"), op("Shape", image, start="@width_axis")
        width, inner = op("Slice", row, [0], [1]), op("Slice", row, [1], [_RANK])
        count, depth = op("ReduceProd", outer), op("ReduceProd", op("Concat", inner, [1], axis=0))
        height = op("Shape", image, start="@height_axis", end="@width_axis")
        return cls(
            body.reshaped(image, count, height, op("Mul", width, depth)), outer, count, inner, depth, width
        )

    def image(self, body: Body, values: ir.Value, columns: _Taps) -> ir.Value:
        size = _length(body, values, 1), _length(body, columns.indices, 0)
        return body.reshaped(values, self.outer, *size, self.inner)

    def across(
        self, body: Body, values: ir.Value, columns: _Taps, summed: Callable[[ir.Value], ir.Value]
    ) -> ir.Value:
        """A vertical pass of the transposed rows: gathering long lines is far quicker than single pixels."""
        op, height = body.op, _length(body, values, 1)
        lines, length = (
            op("Mul", self.count, height),
            op("Mul", _length(body, columns.indices, 0), self.depth),
        )
        turned = op("Transpose", body.reshaped(values, lines, op("Mul", self.width, self.depth)), perm=[1, 0])
        sums = summed(body.reshaped(turned, [1], self.width, op("Mul", self.depth, lines)))
        result = op("Transpose", body.reshaped(sums, length, lines), perm=[1, 0])
        return body.reshaped(result, self.count, height, length)

    def summed_across(self, body: Body, columns: _Taps, dtype: npt.DTypeLike) -> ir.Value:
        return self.across(body, self.values, columns, lambda lines: _summed(body, lines, columns, dtype))

    def spread(self, body: Body, columns: ir.Value) -> ir.Value:
        """One number for each column, as one for each value of a row."""
        repeated = body.op("Expand", body.op("Unsqueeze", columns, [1]), self.depth)
        return body.op("Reshape", repeated, [-1])


def stored(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    rows, columns, planes = _Taps(*tables[:2]), _Taps(*tables[2:4]), _Planes.of(body, image)

    def one_pass(branch: Body, lines: ir.Value, taps: _Taps) -> ir.Value:
        sums = _summed(branch, lines, taps, np.int32, _HALF)
        # Div truncates where a shift rounds down, but only below zero, which is clipped.
        return _clipped(branch, branch.op("Div", sums, np.int32(1 << WEIGHT_BITS)))

    def down(values: ir.Value, is_its_turn: ir.Value) -> ir.Value:
        """A Loop of one turn or none: onnxruntime 1.24 to 1.27 cannot load an If that folds here."""
        turn = body.fork()
        inputs = _loop_inputs(np.uint8)
        outputs = [(turn.op("Identity", inputs[1]), np.bool_), (one_pass(turn, inputs[2], rows), np.uint8)]
        return body.op("Loop", 1, is_its_turn, values, body=turn.graph_of(inputs, outputs))

    vertical_first = body.cast(tables[4], np.bool_)
    values = down(planes.values, vertical_first)
    values = planes.across(body, values, columns, lambda lines: one_pass(body, lines, columns))
    return planes.image(body, down(values, body.op("Not", vertical_first)), columns)


def wide(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    op, rows, columns, planes = body.op, _Taps(*tables[:2]), _Taps(*tables[3:5]), _Planes.of(body, image)
    of_sums, of_products, unit = (
        op("Gather", np.array([1 << whole, 1 << truncated], np.int32), body.attribute("truncates"))
        for whole, truncated in zip(
            (0, 0, WEIGHT_BITS), (*TRUNCATED_BITS, WEIGHT_BITS - sum(TRUNCATED_BITS)), strict=True
        )
    )
    across = op("Div", planes.summed_across(body, columns, np.int32), of_sums)
    sums = _summed(body, across, rows, np.int32, divisor=of_products)
    ties = op("Add", op("Unsqueeze", tables[2], [1]), planes.spread(body, tables[5]))
    half = op("Div", unit, np.int32(2))
    # Only a tie above an even number leaves this remainder.
    is_tie = op("Equal", op("Mod", sums, op("Add", unit, unit)), half)
    stays = body.cast(op("And", is_tie, body.cast(ties, np.bool_)), np.int32)
    rounded = op("Div", op("Add", op("Sub", sums, stays), half), unit)
    return planes.image(body, _clipped(body, rounded), columns)


def rounded(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    op, rows, columns, planes = body.op, _Taps(*tables[:2]), _Taps(*tables[2:4]), _Planes.of(body, image)
    across, tail = planes.summed_across(body, columns, np.float32), body.cast(tables[4], np.int64)
    result = _clipped(body, op("Round", _summed(body, across, rows, np.float32)))
    # One value more than the tail can hold, so that the slice is never empty.
    start, end = op("Sub", [-1], tail), [np.iinfo(np.int32).max]
    sums = _summed(body, op("Slice", across, start, end, [2]), rows, np.float64)
    precise = _clipped(body, op("Floor", op("Add", sums, np.float64(0.5))))
    # How many values follow each in its row, when the channels are last.
    channels = op("ReduceProd", op("Concat", op("Slice", planes.outer, [1], [2]), [1], axis=0), keepdims=0)
    later_planes = op("Mod", _countdown(body, planes.count), channels)
    later = op("Mul", _countdown(body, _length(body, sums, 2)), channels)
    in_tail = op("Less", op("Add", op("Unsqueeze", later_planes, [1, 2]), later), tail)
    ends = op("Where", in_tail, precise, op("Slice", result, start, end, [2]))
    return planes.image(body, op("Concat", op("Slice", result, [0], start, [2]), ends, axis=2), columns)


def fixed_point_mean(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    op, rows, columns, planes = body.op, _Taps(*tables[:2]), _Taps(*tables[2:4]), _Planes.of(body, image)
    sums, counts = _sums_and_counts(body, planes, rows, columns)
    one = 1 << RECIPROCAL_BITS
    reciprocals = body.cast(op("Div", float(one), body.cast(counts, np.float32)), np.int64)
    scaled = op("Mul", op("Add", sums, op("Div", counts, 2)), reciprocals)
    return planes.image(body, body.cast(op("Div", scaled, one), np.uint8), columns)


def rounded_mean(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    op, rows, columns, planes = body.op, _Taps(*tables[:2]), _Taps(*tables[2:4]), _Planes.of(body, image)
    sums, counts = _sums_and_counts(body, planes, rows, columns)
    totals, is_whole = body.cast(sums, np.float32), op("Equal", counts, body.cast(tables[4], np.int64))
    means = (
        op("Mul", totals, body.cast(tables[5], np.float32)),
        op("Div", totals, body.cast(counts, np.float32)),
    )
    return planes.image(body, _clipped(body, op("Round", op("Where", is_whole, *means))), columns)


def _sums_and_counts(body: Body, planes: _Planes, rows: _Taps, columns: _Taps) -> tuple[ir.Value, ir.Value]:
    op = body.op
    sums = _summed(body, planes.summed_across(body, columns, np.int32), rows, np.int64)
    down, across = (op("ReduceSum", body.cast(x.weights, np.int64), [1], keepdims=0) for x in (rows, columns))
    counts = op("Mul", op("Unsqueeze", down, [1]), planes.spread(body, across))
    return sums, op("Add", counts, body.cast(op("Equal", counts, 0), np.int64))


def _summed(
    body: Body,
    lines: ir.Value,
    taps: _Taps,
    dtype: npt.DTypeLike,
    start: int = 0,
    divisor: ir.Value | None = None,
) -> ir.Value:
    """Along the middle of three axes. Each product is divided by any `divisor`."""
    turn, weights = body.fork(), body.op("Unsqueeze", body.cast(taps.weights, dtype), [2])
    tap, goes_on, total = _loop_inputs(dtype)
    picked = turn.op("Gather", lines, turn.op("Gather", taps.indices, tap, axis=1), axis=1)
    product = turn.op("Mul", turn.cast(picked, dtype), turn.op("Gather", weights, tap, axis=1))
    added = turn.op("Add", total, product if divisor is None else turn.op("Div", product, divisor))
    loop = turn.graph_of([tap, goes_on, total], [(turn.op("Identity", goes_on), np.bool_), (added, dtype)])
    shape = _length(body, lines, 0), _length(body, taps.indices, 0), _length(body, lines, 2)
    first = body.op("Expand", np.array(start, dtype), body.op("Concat", *shape, axis=0))
    turns = body.op("Gather", body.op("Shape", taps.indices), 1)
    return body.op("Loop", turns, np.bool_(True), first, body=loop)


def _loop_inputs(dtype: npt.DTypeLike) -> list[ir.Value]:
    inputs = ("turn", np.int64, ()), ("goes_on", np.bool_, ()), ("carried", dtype, None)
    return [new_value(kind, shape, fresh_name(name)) for name, kind, shape in inputs]


def _clipped(body: Body, whole: ir.Value) -> ir.Value:
    return body.cast(body.op("Clip", body.cast(whole, np.float32), 0.0, 255.0), np.uint8)


def _length(body: Body, value: ir.Value, axis: int) -> ir.Value:
    return body.op("Gather", body.op("Shape", value), [axis])


def _countdown(body: Body, count: ir.Value) -> ir.Value:
    return body.op("Range", body.op("Sub", body.op("Squeeze", count, [0]), 1), -1, -1)
