"""Keeps the rank that a model gave to DecodeImage's result with set_shape.

That rank depends on the file, so shape inference cannot restore it once freezing has dropped it, and tf2onnx
needs it for many ops. Only the rank is kept: TensorFlow never checks the dimensions, so models outgrow them.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from halfpixel._formats.tensorflow.frozen import all_nodes

_RANK = "_halfpixel_rank"


def note_ranks(graph_def: Any, original: Callable[[], Any]) -> None:
    """Mark the nodes of `graph_def` with the ranks that the graph it was made from records."""
    if not (nodes := _decoders(graph_def)):
        return
    recorded = [(node.name, _recorded_rank(node)) for node in _decoders(original())]
    for node in nodes:
        # Inlining puts the caller's name in front.
        ranks = {rank for name, rank in recorded if f"/{node.name}".endswith(f"/{name}")}
        if ranks in ({3}, {4}):
            node.attr[_RANK].i = ranks.pop()


def restore_ranks(graph_def: Any) -> None:
    for node in _decoders(graph_def):
        if _RANK in node.attr:
            channels = node.attr["channels"].i if "channels" in node.attr else 0
            shape = tf.TensorShape([None] * (node.attr[_RANK].i - 1) + [channels or None])
            node.attr["_output_shapes"].list.ClearField("shape")
            node.attr["_output_shapes"].list.shape.append(shape.as_proto())


def _decoders(graph_def: Any) -> list[Any]:
    return [node for node in all_nodes(graph_def) if node.op == "DecodeImage"]


def _recorded_rank(node: Any) -> int:
    """0 when it is unknown."""
    shapes = node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else ()
    return len(shapes[0].dim) if shapes else 0
