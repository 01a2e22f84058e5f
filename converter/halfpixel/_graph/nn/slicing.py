"""NumPy's basic indexing, as in x[1:, None, ..., -1], which every framework's strided slice follows."""

from collections.abc import Mapping, Sequence
from types import EllipsisType

import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import Dim, choose, declare_shape, dim, scalar, vector
from halfpixel._graph.values import shape_of

# A slice's bounds and step are each a Dim or None.
Index = Sequence[slice | Dim | EllipsisType | None]

END = 2**63 - 1
# Going backwards, onnxruntime reads a stop of 2**31 - 1 or of END as no stop at all.
_LAST_BACKWARD_STOP = 2**31 - 2


def masked_index(
    starts: Sequence[Dim], stops: Sequence[Dim], steps: Sequence[Dim], masks: Mapping[str, int]
) -> Index:
    """The index that TensorFlow's StridedSlice spells with one bit in each mask for every entry."""

    def entry(at: int) -> slice | Dim | EllipsisType | None:
        ellipsis, new_axis, shrinks, no_start, no_stop = (
            masks.get(f"{name}_mask", 0) >> at & 1
            for name in ("ellipsis", "new_axis", "shrink_axis", "begin", "end")
        )
        if ellipsis or new_axis:
            return ... if ellipsis else None
        span = slice(None if no_start else starts[at], None if no_stop else stops[at], steps[at])
        return starts[at] if shrinks else span

    return [entry(at) for at in range(len(steps))]


def strided_slice(builder: Builder, value: ir.Value, index: Index) -> ir.Value:
    """value[index]. The rank need not be known."""
    rank = None if value.shape is None else len(value.shape)
    read = by_axis([entry for entry in index if entry is not None], rank)
    value = slice_axes(builder, value, {axis: span for axis, span in read.items() if isinstance(span, slice)})
    # In this order, taking one axis away moves none of the others.
    for axis in sorted(read, key=lambda axis: -abs(axis)):
        if isinstance(position := read[axis], Dim):
            value = builder.op("Gather", value, scalar(builder, position), axis=axis)
    rank = None if value.shape is None else len(value.shape) + index.count(None)
    placed = by_axis([entry for entry in index if not isinstance(entry, Dim)], rank)
    new_axes = [axis for axis, entry in placed.items() if entry is None]
    return builder.op("Unsqueeze", value, new_axes) if new_axes else value


def slice_axes(builder: Builder, value: ir.Value, spans: Mapping[int, slice]) -> ir.Value:
    """One Slice, of only those axes that it changes."""
    shape = dict(enumerate(shape_of(value) or ()))
    lengths: dict[int, int | None] = dict(shape)
    cuts = {}
    for axis, span in spans.items():
        length, parts = shape.get(axis), (span.start, span.stop, span.step)
        if length is not None and span.step != 0 and all(isinstance(part, int | None) for part in parts):
            lengths[axis] = len(kept := range(length)[span])
            if kept != range(length):
                cuts[axis] = _bounds(builder, value, axis, span)
        elif (bounds := _bounds(builder, value, axis, span)) != (0, END, 1):
            lengths[axis], cuts[axis] = None, bounds
    if not cuts:
        return value
    starts, stops, steps = (vector(builder, column) for column in zip(*cuts.values(), strict=True))
    result = builder.op("Slice", value, starts, stops, list(cuts), steps)
    return declare_shape(result, [lengths[axis] for axis in shape] or None)


def by_axis(index: Index, rank: int | None) -> dict[int, slice | Dim | EllipsisType | None]:
    """Entries after the ellipsis count from the end."""
    split, end = index.index(...) if ... in index else len(index), (rank or 0) - len(index)
    return {at if at < split else end + at: entry for at, entry in enumerate(index) if at != split}


def _bounds(builder: Builder, value: ir.Value, axis: int, span: slice) -> tuple[Dim, Dim, Dim]:
    """The start, stop and step with which ONNX's Slice does as Python does."""
    step = 1 if span.step is None else span.step
    forward = step > 0
    start = choose(forward, 0, -1) if span.start is None else span.start
    stop = choose(forward, END, -END) if span.stop is None else span.stop
    if forward is True:
        return start, stop, step
    limited = stop if span.stop is None else choose(stop > _LAST_BACKWARD_STOP, _LAST_BACKWARD_STOP, stop)
    if span.start is not None and not (isinstance(start, int) and start >= -1):
        # Going backwards from before the first element gives nothing, where ONNX would give that element.
        limited = choose(start < -dim(builder, value, axis), 0, limited)
    return start, stop if limited is stop else choose(forward, stop, limited), step
