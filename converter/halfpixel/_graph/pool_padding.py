"""Keeps onnxruntime from folding a Pad into the pool after it.

A MaxPool would then ignore the zeros, and any pool refuses to be padded by as much as its window.
"""

import numpy as np
import onnx_ir as ir

from halfpixel._graph.values import ancestors, new_constant, rank_of, size_of

_POOLS = ("AveragePool", "MaxPool")
# Nearly any other op may be removed or moved aside, as a Mul by 1 or a Transpose is.
_BARRIERS = ("Conv", "ConvTranspose", "Pad", *_POOLS)


def keep_padding_apart(graph: ir.Graph) -> None:
    """onnxruntime leaves alone a Pad that names its axes.

    They must be all of them, in order: when it moves a Transpose past a Pad, it permutes only the amounts.
    """
    pooled = (node.inputs[0] for node in graph.all_nodes() if node.op_type in _POOLS)
    for node in ancestors(pooled, lambda node: node.op_type not in _BARRIERS):
        if node.op_type == "Pad":
            _name_axes(node)


def _name_axes(pad: ir.Node) -> None:
    rank = rank_of(pad.outputs[0]) or (size_of(pad.inputs[1]) or 0) // 2
    if rank and len(pad.inputs) < 4 and pad.attributes.get_string("mode", "constant") == "constant":
        pad.resize_inputs(4)
        pad.replace_input_with(3, new_constant(range(rank), np.int64))
