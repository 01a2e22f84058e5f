"""Keeps onnxruntime from folding a Pad into the pool after it.

A MaxPool would then ignore the zeros, and any pool refuses to be padded by as much as its window.
"""

import numpy as np
import onnx_ir as ir

from halfpixel._graph.values import new_constant, shape_of

_POOLS = ("AveragePool", "MaxPool")
# Nearly any other op may be removed or moved aside, as a Mul by 1 or a Transpose is.
_BARRIERS = ("Conv", "ConvTranspose", "Pad", *_POOLS)


def keep_padding_apart(graph: ir.Graph) -> None:
    """onnxruntime leaves alone a Pad that names its axes.

    They must be all of them, in order: when it moves a Transpose past a Pad, it permutes only the amounts.
    """
    pending = [node for node in graph.all_nodes() if node.op_type in _POOLS]
    seen = set(pending)
    while pending:
        for node in set(pending.pop().predecessors()) - seen:
            seen.add(node)
            if node.op_type == "Pad":
                _name_axes(node)
            if node.op_type not in _BARRIERS:
                pending.append(node)


def _name_axes(pad: ir.Node) -> None:
    amounts = pad.inputs[1]
    assert amounts is not None
    rank = len(shape_of(pad.outputs[0]) or ()) or ((shape_of(amounts) or (0,))[0] or 0) // 2
    if rank and len(pad.inputs) < 4 and pad.attributes.get_string("mode", "constant") == "constant":
        pad.resize_inputs(4)
        pad.replace_input_with(3, new_constant(range(rank), np.int64))
