"""Reads a Resize or an Upsample, with as much of its scales or sizes as can be known before it runs."""

from dataclasses import replace
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx import REGION_MODE
from halfpixel._dialects.onnx.nodes import FIRST_OPSET_WITH_MODES, ResizeNode
from halfpixel._graph.builder import TO_CHANNELS_FIRST
from halfpixel._graph.image.sizes import trace_entries
from halfpixel._graph.layout.transposes import perm_of
from halfpixel._graph.values import constant_of, shape_of
from halfpixel._limits import MAX_RANK
from halfpixel._sampling.ops import LocatedOp
from halfpixel.errors import InvalidModelError, UnsupportedError

_SETTING_TYPES = (
    ir.AttributeType.INT,
    ir.AttributeType.FLOAT,
    ir.AttributeType.STRING,
    ir.AttributeType.INTS,
    ir.AttributeType.FLOATS,
)


def read_resize(node: ir.Node, name: str, opset: int) -> tuple[LocatedOp, ir.Value | None]:
    """With its ResizeNode as the handle. The value is its scales or its sizes, whichever it follows."""
    image, result = node.inputs[0], node.outputs[0]
    assert image is not None
    dtype = (image.dtype or result.dtype or ir.DataType.FLOAT).numpy()
    resize = _resize_node(node, name, image, dtype, plain_attributes(node), opset)
    place = 1 if not resize.states_modes else 2 if resize.sizes is None else 3
    return replace(resize.read(), handle=resize), dict(enumerate(node.inputs)).get(place)


def plain_attributes(node: ir.Node) -> dict[str, Any]:
    """Those that JSON can hold."""
    return {
        key: list(a.value) if isinstance(a.value, tuple) else a.value
        for key, a in node.attributes.items()
        if a.type in _SETTING_TYPES and not isinstance(a.value, bytes)
    }


def _resize_node(
    node: ir.Node, name: str, image: ir.Value, dtype: np.dtype, attributes: dict[str, Any], opset: int
) -> ResizeNode:
    operands = [*node.inputs[1:], None, None, None]
    has_modes = node.op_type == "Resize" and opset >= FIRST_OPSET_WITH_MODES
    roi, scales, sizes = map(_entries, operands[:3] if has_modes else (None, operands[0], None))
    if "height_scale" in attributes and not has_modes:
        scales = [1.0, 1.0, attributes["height_scale"], attributes.get("width_scale")]
    elif "scales" in attributes and not has_modes:
        scales = np.atleast_1d(attributes["scales"]).tolist()
    if not all(
        isinstance(entry, int | float | None) for entry in (*(roi or ()), *(scales or ()), *(sizes or ()))
    ):
        raise InvalidModelError.at(name, "its roi, scales and sizes must be numbers")
    if scales == [] and sizes is not None:
        scales = None
    axes = attributes.get("axes")
    shape = shape_of(image)
    if shape is None:
        shape = (None,) * ((0 if axes else len(scales or sizes or ())) or 4)
    unknown_entries = [None] * (len(axes) if isinstance(axes, list) and axes else len(shape))
    scales, sizes = (unknown_entries if entries == [] else entries for entries in (scales, sizes))
    if attributes.get("coordinate_transformation_mode") != REGION_MODE:
        roi = None
    elif roi is not None and (not roi or None in roi):
        raise UnsupportedError(f"node {name!r} resizes a region that is computed at run time.")
    is_transposed = perm_of(image.producer()) == TO_CHANNELS_FIRST
    return ResizeNode(name, shape, dtype, attributes, roi, scales, sizes, node.op_type, opset, is_transposed)


def _entries(value: ir.Value | None) -> list[Any] | None:
    """None for an absent or empty input, [] for one of dynamic length, and None for an unknown entry."""
    shape = None if value is None else shape_of(value)
    if value is None or 0 in (shape or ()):
        return None
    if shape is not None and (len(shape) > 1 or any((dim or 0) > 2 * MAX_RANK for dim in shape)):
        raise InvalidModelError(
            f"the tensor {value.name!r} must be a short vector, with an entry for each axis."
        )
    try:
        if (constant := constant_of(value)) is not None:
            return constant.ravel().tolist() or None
        traced = trace_entries(value)
    except (OSError, ValueError) as error:
        raise InvalidModelError(f"the values of tensor {value.name!r} are missing or damaged.") from error
    if traced is not None:
        return [entry if isinstance(entry, int) else None for entry in traced]
    node = value.producer()
    if node is not None and node.op_type == "Concat" and shape is not None and None not in shape:
        parts = [constant_of(part) for part in node.inputs]
        counts = [(shape_of(part) or (None,))[0] if part else None for part in node.inputs]
        if None not in counts:
            return [
                x
                for p, n in zip(parts, counts, strict=True)
                for x in ([None] * (n or 0) if p is None else p.tolist())
            ]
    return [None] * (shape[0] or 0) if shape else []
