"""Bodies of the crop ops. They pick pixels by their number in the whole batch."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Operand
from halfpixel._graph.image.functions.body import Body
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import fresh_name, new_value
from halfpixel._sampling.arithmetic import Bilinear
from halfpixel._sampling.arrays import Array, arange, where
from halfpixel._sampling.crops import BoxCropSpec, BoxGrid, window_pixels
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.samplers import Nearest

# Values in one turn of a Scan, so that its dozen passes stay in the cache.
_TURN_VALUES = 50_000


def windows(body: Body, image: ir.Value, corners: ir.Value, size: ir.Value) -> ir.Value:
    op = body.op
    size = body.require(op("GreaterOrEqual", size, np.int32(0)), size, "size must not be negative")
    due = op("Concat", op("Shape", image, end=1), [2], axis=0)
    size = body.require(op("Equal", op("Shape", corners), due), size, "each image needs one corner")
    batch = _Batch(body, image, size)
    (y, rows_inside), (x, columns_inside) = (
        window_pixels(batch.column(corners, index, np.int32), axis) for index, axis in enumerate(batch.axes)
    )
    images = arange(batch.tracer.array(body.dimension(image, 0), np.int64))
    numbers = where(batch.both(rows_inside, columns_inside), batch.numbers(images, y, x + 1), 0)
    # A first pixel of zeros serves every type, where onnxruntime's Where does not.
    pixel_shape = op("Concat", [1], op("Shape", image, start=3), axis=0)
    zeros = op("CastLike", op("ConstantOfShape", pixel_shape), image)
    return op("Gather", op("Concat", zeros, batch.pixels, axis=0), batch.tracer.value(numbers))


class _Batch:
    """Images, and the size of the crops that are taken from them."""

    def __init__(self, body: Body, image: ir.Value, size: ir.Value) -> None:
        self.body, self.tracer = body, position_tracer(body)
        self.pixels = body.op("Flatten", image, axis=3)
        self.axes = [
            Axis(
                self.tracer.array(body.dimension(image, index + 1), np.int64).astype(np.int32),
                self.tracer.array(body.op("Gather", size, index), np.int32),
            )
            for index in range(2)
        ]
        self._height, self._width = (axis.source.astype(np.int64) for axis in self.axes)

    def column(self, table: ir.Value, index: int, dtype: type[np.generic]) -> Array:
        return self.tracer.array(self.body.op("Gather", table, [index], axis=1), dtype)

    def unsqueezed(self, array: Array, *axes: int) -> Array:
        return self.tracer.array(self.body.op("Unsqueeze", self.tracer.value(array), axes), array.dtype)

    def both(self, rows: Array, columns: Array) -> Array:
        return self._crossed("And", rows, columns)

    def numbers(self, images: Array, y: Array, x: Array) -> Array:
        """Rows of `pixels`, [crops, height, width], from int64 images [crops] and y and x [crops, length]."""
        return self._crossed("Add", self.row_starts(images, y), x)

    def row_starts(self, images: Array, y: Array) -> Array:
        return (images.column() * self._height + y) * self._width

    def _crossed(self, op_type: str, rows: Array, columns: Array) -> Array:
        """A node even of constants, since the result may be far larger than both."""
        values = map(self.tracer.value, (rows.column(), self.unsqueezed(columns, 1)))
        return self.tracer.array(self.body.op(op_type, *values), rows.dtype)


def boxes(spec: BoxCropSpec, body: Body, *inputs: ir.Value) -> ir.Value:
    op, (image, boxes, indices, size) = body.op, inputs
    size = _checked_size(body, image, boxes, indices, size)
    batch = _Batch(body, image, size)
    tracer = batch.tracer
    # No boxes may come in any empty shape.
    table = op("Reshape", boxes, [-1, 4])
    top, left, bottom, right = (batch.column(table, index, np.float32) for index in range(4))
    grids = BoxGrid(top, bottom), BoxGrid(left, right)
    insides = [grid.inside(axis) for grid, axis in zip(grids, batch.axes, strict=True)]
    (rows, down), (columns, across) = (
        _taps(batch, spec, grid, axis, inside)
        for grid, axis, inside in zip(grids, batch.axes, insides, strict=True)
    )
    images = tracer.array(indices, np.int32).astype(np.int64)

    def pick(y: Array, x: Array) -> Array:
        picked = op("Gather", batch.pixels, tracer.value(batch.numbers(images, y, x)))
        return OnnxTracer(body).array(body.cast(picked, np.float32), np.float32)

    if down is None or across is None:
        crops = pick(rows[0], columns[0]).data
    elif body.target.inline:
        a00, a01, a10, a11 = (pick(y, x) for y in rows for x in columns)
        fy, fx = batch.unsqueezed(down, 2, 3), batch.unsqueezed(across, 1, 3)
        crops = Bilinear.LERP.blend(a00, a01, a10, a11, fy, fx).data
    else:
        crops = _blended_in_turns(batch, [batch.row_starts(images, y) for y in rows], columns, down, across)
    return _filled(body, crops, tracer.value(batch.both(*insides)))


def _filled(body: Body, crops: ir.Value, inside: ir.Value) -> ir.Value:
    op, fill = body.op, body.attribute("extrapolation_value")
    if body.target.inline:
        return op("Where", op("Unsqueeze", inside, [3]), crops, fill)
    # Where takes three passes, and this visits only what lies outside.
    outside = op("Transpose", op("NonZero", op("Not", inside)), perm=[1, 0])
    shape = op("Concat", op("Shape", outside, end=1), op("Shape", crops, start=3), axis=0)
    return op("ScatterND", crops, outside, op("Expand", fill, shape))


def _blended_in_turns(
    batch: _Batch, starts: Sequence[Array], columns: Sequence[Array], down: Array, across: Array
) -> ir.Value:
    """A few boxes at a time, with flat rows: onnxruntime broadcasts slowly over a few channels."""
    body, op, value = batch.body, batch.body.op, batch.tracer.value
    count, height, width = (
        op("Shape", value(down), end=1),
        *(op("Shape", value(x), start=1) for x in (down, across)),
    )
    channels = op("Shape", batch.pixels, start=1)
    length = op("Mul", width, channels)
    # The largest share that divides the boxes evenly. Without boxes, there is one turn of none.
    most = op("Div", _TURN_VALUES, op("Max", op("Mul", height, length), 1))
    shares = op("Range", 1, op("Squeeze", op("Add", most, 2)), 1)
    share = op("ReduceMax", op("Where", op("Equal", op("Mod", count, shares), 0), shares, 1))
    turns, share = op("Max", op("Div", count, share), 1), op("Min", share, count)
    tables = [
        *(x.column() for x in (*starts, down)),
        *(batch.unsqueezed(x, 1) for x in columns),
        batch.unsqueezed(across, 1, 3),
    ]
    turn = body.fork()
    top, bottom, fy, left, right, fx = parts = [new_value(x.dtype, None, fresh_name("part")) for x in tables]

    # Before opset 14 a length of 0 means the input's, so each Reshape finds the boxes where it leaves them.
    def in_turns(table: ir.Value) -> ir.Value:
        return body.reshaped(op("Unsqueeze", table, [0]), turns, share, op("Shape", table, start=1))

    def flat(pixels: ir.Value, rows: Operand) -> Array:
        values = turn.op(
            "Reshape", turn.cast(pixels, np.float32), op("Concat", share, rows, length, axis=0), allowzero=1
        )
        return OnnxTracer(turn).array(values, np.float32)

    a00, a01, a10, a11 = (
        flat(turn.op("Gather", batch.pixels, turn.op("Add", y, x)), height)
        for y in (top, bottom)
        for x in (left, right)
    )
    spread = flat(turn.op("Expand", fx, channels), [1])
    crops = Bilinear.LERP.blend(a00, a01, a10, a11, OnnxTracer(turn).array(fy, np.float32), spread).data
    # onnxruntime's Scan needs its rank.
    crops.shape = ir.Shape([None] * 3)
    graph = turn.graph_of(parts, [(crops, np.float32)])
    stacked = op("Scan", *(in_turns(value(x)) for x in tables), body=graph, num_scan_inputs=len(parts))
    return body.reshaped(op("Flatten", stacked, axis=2), count, height, width, channels)


def _taps(
    batch: _Batch, spec: BoxCropSpec, grid: BoxGrid, axis: Axis, inside: Array
) -> tuple[list[Array], Array | None]:
    """The one or two pixels of each sample along an axis, and the second one's share."""
    sampler, fractions = spec.sampler(grid), None
    if isinstance(sampler, Nearest):
        pixels = [sampler.indices(axis)]
    else:
        pairs, fractions = sampler.pairs(axis)
        table = batch.tracer.value(pairs)
        pixels = [batch.tracer.array(batch.body.op("Gather", table, tap, axis=2), np.int32) for tap in (0, 1)]
    # A position that is NaN clamps to no pixel.
    return [where(inside, each, 0).astype(np.int64) for each in pixels], fractions


def _checked_size(
    body: Body, image: ir.Value, boxes: ir.Value, indices: ir.Value, size: ir.Value
) -> ir.Value:
    """The checks hang on the size, since it is never empty and every sample depends on it."""
    op = body.op
    count, wide = op("Size", indices), body.cast(indices, np.int64)
    checks = {
        "crop_size must be positive": op("Greater", size, np.int32(0)),
        "the height and width of the image must be positive": op(
            "Greater", op("Shape", image, start=1, end=3), 0
        ),
        "boxes and box_indices must be equally many": op(
            "And",
            op("Equal", op("Size", boxes), op("Mul", count, 4)),
            op("Or", op("Equal", body.dimension(boxes, 0), count), op("Equal", count, 0)),
        ),
        "box_indices must be within the batch": op(
            "And", op("GreaterOrEqual", wide, 0), op("Less", wide, body.dimension(image, 0))
        ),
        "boxes must be finite": op("Less", op("Abs", boxes), np.inf),
    }
    for fault, holds in checks.items():
        size = body.require(holds, size, fault)
    return size
