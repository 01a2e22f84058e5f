"""Indexing as in x[1:, None, ..., -1], on which Keras builds its crops.

tf2onnx's form fails when an ellipsis stands for no axis, and gives nothing for an index past the end.
"""

import numpy as np
import onnx_ir as ir

from halfpixel.errors import UnsupportedError
from halfpixel.frontends.tensorflow.registry import TfNode, takes_over
from halfpixel.graph.builder import Builder
from halfpixel.graph.values import shape_of

_FIRST, _LAST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


@takes_over("StridedSlice")
def _strided_slice(node: TfNode) -> ir.Value:
    builder, (data, *bounds) = node.builder, node.inputs
    counts = [shape[0] for shape in map(shape_of, bounds) if shape and shape[0] is not None]
    if not counts:
        raise UnsupportedError.at(
            node.name, "it is not known how many axes it indexes", "Give the inputs' shapes"
        )
    entries = range(counts[0])
    ellipsis, new, shrunk, from_start, to_end = (
        {entry for entry in entries if node.attributes.get(f"{mask}_mask", 0) >> entry & 1}
        for mask in ("ellipsis", "new_axis", "shrink_axis", "begin", "end")
    )
    new, shrunk = new - ellipsis, shrunk - ellipsis - new
    split, shape = min(ellipsis, default=len(entries)), shape_of(data)
    axes = _axes([entry for entry in entries if entry not in ellipsis | new], split)
    if shape is not None:
        axes = {entry: axis % len(shape) for entry, axis in axes.items()}

    def bound(which: int, entry: int) -> ir.Value:
        return builder.cast(builder.op("Gather", bounds[which], [entry]), np.int64)

    ranges = []
    for entry in axes.keys() - shrunk:
        step = bound(2, entry)
        whole = (
            entry in from_start & to_end and step.const_value is not None and step.const_value.numpy() == 1
        )
        if not whole:
            start = _open_end(builder, step, 0, _LAST) if entry in from_start else bound(0, entry)
            end = _open_end(builder, step, _LAST, _FIRST) if entry in to_end else bound(1, entry)
            ranges.append((start, end, builder.constant([axes[entry]], np.int64), step))
    if ranges:
        data = builder.op("Slice", data, *(_joined(builder, parts) for parts in zip(*ranges, strict=True)))
    # In this order, taking one axis away moves none of the others.
    for entry in sorted(shrunk, key=lambda entry: axes[entry] if axes[entry] < 0 else -axes[entry]):
        data = builder.op("Gather", data, builder.op("Gather", bounds[0], entry), axis=axes[entry])
    placed = _axes([entry for entry in entries if entry not in ellipsis | shrunk], split)
    return builder.op("Unsqueeze", data, [placed[entry] for entry in sorted(new)]) if new else data


def _axes(entries: list[int], ellipsis: int) -> dict[int, int]:
    """The axis of each entry. Those after the ellipsis count from the end, so the rank may be open."""
    return {entry: axis if entry < ellipsis else axis - len(entries) for axis, entry in enumerate(entries)}


def _open_end(builder: Builder, step: ir.Value, forward: int, backward: int) -> ir.Value:
    return builder.op("Where", builder.op("Greater", step, 0), np.array([forward]), np.array([backward]))


def _joined(builder: Builder, parts: tuple[ir.Value, ...]) -> ir.Value:
    return parts[0] if len(parts) == 1 else builder.op("Concat", *parts, axis=0)
