"""Bodies of the crops whose corners snap to pixels. All boxes are sampled at once, without a Loop."""

from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.acl.crops import MAX_CROP_ELEMENTS, Span, is_usable, snap
from halfpixel._graph.image.functions.body import Body
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._sampling.arrays import Array, arange


def crop(body: Body, images: ir.Value, boxes: ir.Value, box_indices: ir.Value) -> ir.Value:
    op = body.op
    boxes = _paired(body, boxes, box_indices)
    box = body.attribute("box")
    box = body.require(
        op("And", op("GreaterOrEqual", box, 0), op("Less", box, op("Size", box_indices))),
        box,
        "there is no such box",
    )
    source = _Source(body, images, op("Gather", boxes, box), op("Gather", box_indices, box))
    height, width = (op("Squeeze", source.value(span.length.astype(np.int64))) for span in source.spans)
    channels = body.dimension(images, 3)
    fits = op("LessOrEqual", channels, op("Div", MAX_CROP_ELEMENTS, op("Mul", height, width)))
    rows, columns = (
        span.pixels(arange(source.array(body.cast(body.require(fits, dim, "the box is huge"), np.int32))))
        for span, dim in zip(source.spans, (height, width), strict=True)
    )
    return source.pick(source.lines(0, rows), source.lines(1, columns))


def nearest(
    body: Body, images: ir.Value, boxes: ir.Value, box_indices: ir.Value, crop_size: ir.Value
) -> ir.Value:
    source = _Source(body, images, _paired(body, boxes, box_indices), box_indices)
    rows, columns = (
        span.pixels(positions.floor().astype(np.int32).at_most(span.length - 1))
        for span, positions in source.sampled(crop_size)
    )
    return source.pick(source.lines(0, rows), source.lines(1, columns))


def bilinear(
    body: Body, images: ir.Value, boxes: ir.Value, box_indices: ir.Value, crop_size: ir.Value
) -> ir.Value:
    op = body.op
    source = _Source(body, images, _paired(body, boxes, box_indices), box_indices)
    taps, fractions = [], []
    for axis, (span, positions) in enumerate(source.sampled(crop_size)):
        below = positions.floor()
        taps.append([source.lines(axis, span.pixels(x.astype(np.int32))) for x in (below, positions.ceil())])
        fractions.append(source.along(axis, positions - below))

    def blend(pair: list[ir.Value], fraction: ir.Value) -> ir.Value:
        # Not a + (b - a) * f, which would lose the pixels beside a huge extrapolation value.
        return op("Add", op("Mul", pair[0], op("Sub", 1.0, fraction)), op("Mul", pair[1], fraction))

    lines = [blend([source.pick(y, x) for x in taps[1]], fractions[1]) for y in taps[0]]
    return blend(lines, fractions[0])


def _paired(body: Body, boxes: ir.Value, box_indices: ir.Value) -> ir.Value:
    due = body.op("Concat", body.op("Shape", box_indices), [4], axis=0)
    return body.require(body.op("Equal", body.op("Shape", boxes), due), boxes, "each box must have one index")


class _Lines(NamedTuple):
    """Rows or columns, shaped to broadcast against the other kind. Their places add up to a pixel's."""

    places: ir.Value
    inside: ir.Value


class _Source:
    """Images, and either one box or a list of them. A list puts its own axis before all others."""

    def __init__(self, body: Body, images: ir.Value, boxes: ir.Value, indices: ir.Value) -> None:
        self._body, self._tracer, op = body, position_tracer(body), body.op
        count, height, width = (body.dimension(images, axis) for axis in range(3))
        indices = body.cast(indices, np.int64)
        in_range = op("And", op("GreaterOrEqual", indices, 0), op("Less", indices, count))
        indices = body.require(in_range, indices, "the index of a box is out of range")
        self._first_rows, self._width = op("Unsqueeze", op("Mul", indices, height), [-1]), width
        self._pixels = op("Flatten", images, axis=3)
        self.spans = [self._span(boxes, axis, dim) for axis, dim in enumerate((height, width))]

    def array(self, int32s: ir.Value) -> Array:
        return self._tracer.array(int32s, np.int32)

    def value(self, array: Array) -> ir.Value:
        return self._tracer.value(array)

    def sampled(self, size: ir.Value) -> list[tuple[Span, Array]]:
        """Each axis's spans, and the positions within them."""
        op = self._body.op
        size = self._body.require(op("Greater", size, np.int32(0)), size, "crop_size must be positive")
        return [
            (span, span.positions(self.array(op("Gather", size, i)))) for i, span in enumerate(self.spans)
        ]

    def lines(self, axis: int, pixels: Array) -> _Lines:
        """Rows (axis 0) or columns. -1 is outside."""
        op, other_axis = self._body.op, -1 - axis
        places = self.value(pixels.at_least(0).astype(np.int64))
        if axis == 0:
            places = op("Mul", op("Add", self._first_rows, places), self._width)
        return _Lines(op("Unsqueeze", places, [other_axis]), self.along(axis, pixels >= 0))

    def along(self, axis: int, values: Array) -> ir.Value:
        """One value for each row or column, shaped to broadcast against the result."""
        op = self._body.op
        shaped = op("Unsqueeze", self.value(values), [-2 - axis, -1])
        # Broadcasting over three channels at a time is several times slower than over a whole row.
        return op("Expand", shaped, op("Shape", self._pixels, start=1)) if axis else shaped

    def pick(self, rows: _Lines, columns: _Lines) -> ir.Value:
        """The float32 pixels where the lines cross, or the extrapolation value."""
        body, op = self._body, self._body.op
        picked = body.cast(op("Gather", self._pixels, op("Add", rows.places, columns.places)), np.float32)
        inside = op("And", rows.inside, columns.inside)
        return op("Where", inside, picked, body.attribute("extrapolation_value"))

    def _span(self, boxes: ir.Value, axis: int, dim: ir.Value) -> Span:
        body = self._body
        length = self.array(body.cast(dim, np.int32))
        corners = self._tracer.array(body.op("Gather", boxes, [axis, axis + 2], axis=-1), np.float32)
        ends = snap(corners, length)
        whole = body.cast(
            body.require(self.value(is_usable(ends)), self.value(ends), "a box is huge or not finite"),
            np.int32,
        )
        first, last = (self.array(body.op("Gather", whole, [end], axis=-1)) for end in (0, 1))
        return Span(first, last, length)
