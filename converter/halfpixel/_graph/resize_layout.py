"""Keeps onnxruntime from moving a Transpose past a Resize that would then fail.

It merges the Transposes before a Resize, and moves the result on if that is either of the usual two. Linear
survives only the one that leaves it channels last, and cubic neither.
"""

from collections.abc import Container, Iterator

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import TO_CHANNELS_FIRST, TO_CHANNELS_LAST
from halfpixel._graph.layout.rules import RANK
from halfpixel._graph.layout.transposes import Perm, append, compose, perm_of
from halfpixel._graph.values import shape_of

_HARMFUL = {"linear": {TO_CHANNELS_LAST}, "cubic": {TO_CHANNELS_FIRST, TO_CHANNELS_LAST}}
_RENUMBERING = ("Reshape", "Squeeze", "Unsqueeze")
_CONVOLUTIONS = ("Conv", "ConvTranspose")
# On quantized tensors, onnxruntime runs these channels last, between Transposes of its own.
_WRAPPED = (*_CONVOLUTIONS, "AveragePool", "GlobalAveragePool", "MaxPool")


def keep_resizes_in_layout(graph: ir.Graph, but: Container[ir.Node] = ()) -> list[ir.Node]:
    """Returns the new nodes: a Flatten, which stops any Transpose, and what undoes it. Neither moves data."""
    added = []
    for node in [each for each in graph.all_nodes() if each not in but]:
        harmful = _HARMFUL.get(node.attributes.get_string("mode", "")) if node.op_type == "Resize" else None
        if not harmful or (harmful | {None}).isdisjoint(_arriving_perms(node)):
            continue
        owner, image = node.graph, node.inputs[0]
        assert owner is not None and image is not None
        flat, shape = append(owner, "Flatten", [image], image), shape_of(image) or (None,)
        if None in shape:
            dims = append(owner, "Shape", [image], image)
        else:
            dims = append(owner, "Constant", [], image, value=ir.tensor(np.array(shape, np.int64)))
        dims.type = ir.TensorType(ir.DataType.INT64)
        restored = append(owner, "Reshape", [flat, dims], image, allowzero=1)
        restored.shape = image.shape
        node.replace_input_with(0, restored)
        node.prepend(guard := list(filter(None, (each.producer() for each in (flat, dims, restored)))))
        added += guard
    return added


def _arriving_perms(resize: ir.Node) -> Iterator[Perm | None]:
    """What the Transposes before a node can merge into. None, which could be any, if the rank changes."""
    pending: list[tuple[ir.Value | None, Perm | None]] = [(resize.inputs[0], tuple(range(RANK)))]
    seen = set(pending)
    while pending:
        value, later = pending.pop()
        node = None if value is None else value.producer()
        if value is None or node is None or node.domain or _is_table(value):
            continue
        if perm := perm_of(node):
            later = compose(perm, later) if later and len(perm) == RANK else None
            yield later
        elif node.op_type in _RENUMBERING:
            later = None
        elif node.op_type in _WRAPPED and _is_quantized(node):
            yield later and compose(TO_CHANNELS_FIRST, later)
        if node.op_type not in _CONVOLUTIONS:
            steps = {(source, later) for source in node.inputs} - seen
            seen |= steps
            pending += steps


def _is_table(value: ir.Value) -> bool:
    """Sizes and paddings have Transposes too, which never reach an image."""
    return value.dtype in (ir.DataType.INT32, ir.DataType.INT64) and len(shape_of(value) or ()) < 3


def _is_quantized(node: ir.Node) -> bool:
    is_raw = node.outputs[0].dtype in (ir.DataType.UINT8, ir.DataType.INT8)
    return is_raw or any(feeder.op_type == "DequantizeLinear" for feeder in node.predecessors())
