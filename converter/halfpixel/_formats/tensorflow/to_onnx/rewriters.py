"""Keeps tf2onnx from fusing the patterns of ops whose fused form gives other values."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import numpy as np
from onnx import TensorProto
from tf2onnx import tfonnx

# These match more than they should, or replace an op that we convert ourselves.
_NEVER: tuple[str, ...] = ("dropout", "eye", "flatten", "quantize_and_dequantize", "thresholded_relu")
# This one writes a Scan, where a Loop will do.
_NEVER += ("custom_rnn_cell",)


def restrained_rewriters(
    at_start: Callable[[Any], None], before_loops: Callable[[Any], None]
) -> AbstractContextManager[Any]:
    """Within, each graph is also shown to the two functions, at those points among tf2onnx's rewriters."""
    rewriters = {f"rewrite_{name}": lambda graph, nodes: nodes for name in _NEVER}
    for name, (root, fits) in _ONLY_WHERE.items():
        rewriters[name] = _narrowed(getattr(tfonnx, name), root, fits)
    for name, visit in (("rewrite_constant_fold", at_start), ("rewrite_generic_loop", before_loops)):
        rewriters[name] = _preceded(getattr(tfonnx, name), visit)
    return patch.dict(vars(tfonnx), rewriters)


def _narrowed(rewriter: Any, root: str, fits: Callable[[Any], bool]) -> Any:
    """The nodes that would end its pattern, and do not fit, go by another type while it runs."""

    def rewrite(graph: Any, nodes: list[Any]) -> Any:
        hidden = [node for node in nodes if node.type == root and not fits(node)]
        for node in hidden:
            node.type = f"Unfit{root}"
        result = rewriter(graph, nodes)
        for node in hidden:
            node.type = root
        return result

    return rewrite


def _preceded(rewriter: Any, visit: Callable[[Any], None]) -> Any:
    def rewrite(graph: Any, nodes: list[Any]) -> Any:
        visit(graph)
        return rewriter(graph, graph.get_nodes())

    return rewrite


def _has_no_padding(node: Any) -> bool:
    """The fused Pad replaces the convolution's own."""
    return bool(node.get_attr_value("padding") == b"VALID")


def _biases_the_channels(node: Any) -> bool:
    if node.inputs[0] is None:
        return False
    return bool(node.get_attr_value("data_format") == node.inputs[0].get_attr_value("data_format"))


def _ends_a_dilation(node: Any) -> bool:
    """Whether a BatchToSpaceND, with the SpaceToBatchND before it, does no more than dilate a convolution."""
    chain = [node.inputs[0]]
    while chain[-1].type != "SpaceToBatchND":
        if (
            len(chain) > 3
            or not chain[-1].inputs
            or len(node.graph.find_output_consumers(chain[-1].output[0])) > 1
        ):
            return False
        chain.append(chain[-1].inputs[0])
    paddings, crops = chain.pop().inputs[2], node.inputs[2]
    if not (paddings.is_const() and crops.is_const() and len(chain) in (1, 3)):
        return False
    convolution = chain[len(chain) // 2]
    strides, dilations = (convolution.get_attr_value(name, [1]) for name in ("strides", "dilations"))
    added, removed = (each.get_tensor_value(as_list=False) for each in (paddings, crops))
    return bool(
        {*strides, *dilations} == {1}
        and convolution.get_attr_value("data_format", b"").endswith(b"C")
        # A one-dimensional convolution lies between an ExpandDims and a Squeeze.
        and len(added) == len(strides) - 2 - (len(chain) == 3)
        and added.shape == removed.shape
        and np.all(added >= removed)
    )


def _leaks_by_one_factor(node: Any) -> bool:
    if node.graph.get_dtype(node.output[0]) != TensorProto.FLOAT:
        return False
    factors = [
        each for product in node.inputs if product and product.type == "Mul" for each in product.inputs
    ]
    return all(each.is_scalar() for each in factors if each and each.is_const())


_ONLY_WHERE = {
    "rewrite_biasadd_with_conv2d": ("BiasAdd", _biases_the_channels),
    "rewrite_conv2d_with_pad": ("Conv2D", _has_no_padding),
    "rewrite_leakyrelu": ("Maximum", _leaks_by_one_factor),
    "rewrite_conv_dilations": ("BatchToSpaceND", _ends_a_dilation),
}
