"""Writes one of our image ops as a custom op."""

from collections.abc import Mapping, Sequence
from typing import Any

from halfpixel._formats.tflite.own_options import CODE_PREFIX, OwnOptions, ShapeRule
from halfpixel._formats.tflite.writing.editing import GraphEditor
from halfpixel._graph.image.catalog import LayoutRule, OwnOp
from halfpixel._sampling.ops import LocatedOp

_BATCH, _CHANNELS = (0, 0), (0, 3)


def write_own_node(
    graph: GraphEditor, at: LocatedOp, op: OwnOp, attributes: Mapping[str, Any], inputs: Sequence[int]
) -> int:
    source = {
        "name": at.name,
        "framework": at.op.framework,
        "op": at.op.op_type,
        "settings": dict(at.op.settings),
    }
    options = OwnOptions(attributes, *_shape_rules(at, op), source).pack()
    result = graph.new_tensor(op.output_dtype or graph.dtype(inputs[0]), at.output_shape)
    return graph.custom(CODE_PREFIX + op.name, inputs, result, options)


def _shape_rules(at: LocatedOp, op: OwnOp) -> tuple[ShapeRule | None, ShapeRule | None]:
    """Of the output, and of the image."""
    if op.layout is LayoutRule.SPATIAL_AXES:
        tables = {
            axis: (place, 0) for axis, place in zip(at.spatial_axes, op.first_table_places, strict=True)
        }
        # Tables made for one length would silently sample a resized input in the wrong places.
        lengths = dict(zip(at.spatial_axes, at.input_sides, strict=True))
        return [tables.get(x, (0, x)) for x in range(4)], [lengths.get(x) or (0, x) for x in range(4)]
    height, width = at.output_sides
    if not at.input_shape or height is None or width is None:
        return None, None
    count = (op.inputs.index("box_indices"), 0) if "box_indices" in op.inputs else _BATCH
    return [count, height, width, _CHANNELS], None
