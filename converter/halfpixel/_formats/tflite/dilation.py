"""Restores dilated convolutions that TensorFlow's converter left spelled out, as it does at dynamic sizes.

SPACE_TO_BATCH_ND, a plain convolution and BATCH_TO_SPACE_ND are a padding, a dilated convolution and a crop.
With blocks of 1, the outer ops are just that padding and that crop.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from halfpixel._formats.tflite.model import Operator, Subgraph, Tensor

_PLAIN = {"padding": 1, "stride_h": 1, "stride_w": 1, "dilation_h_factor": 1, "dilation_w_factor": 1}
_ONES = np.ones(2, np.int32).view(np.uint8)


def restore_dilation(graph: Subgraph) -> Subgraph:
    tensors, operators = list(graph.tensors), list(graph.operators)
    uses = Counter([*graph.outputs, *(index for operator in operators for index in operator.inputs)])
    producers = {index: at for at, operator in enumerate(operators) for index in operator.outputs}

    def feeder(operator: Operator, *kinds: str) -> int | None:
        """The position of the op of these kinds that makes `operator`'s first input for it alone."""
        source = operator.inputs[0]
        at = producers.get(source) if source is not None and uses[source] == 1 else None
        return at if at is not None and _is(operators[at], *kinds) else None

    for last, join in enumerate(graph.operators):
        middle = feeder(join, "CONV_2D", "DEPTHWISE_CONV_2D") if _is(join, "BATCH_TO_SPACE_ND") else None
        first = None if middle is None else feeder(operators[middle], "SPACE_TO_BATCH_ND")
        if first is None or middle is None:
            continue
        split, convolution = operators[first], operators[middle]
        blocks = _blocks(tensors, split)
        if (
            not blocks
            or blocks != _blocks(tensors, join)
            or not _PLAIN.items() <= convolution.options.items()
        ):
            continue
        tensors.append(replace(tensors[split.inputs[1] or 0], data=_ONES))
        for at, operator in ((first, split), (last, join)):
            operators[at] = replace(
                operator, inputs=(operator.inputs[0], len(tensors) - 1, *operator.inputs[2:])
            )
        dilations = {"dilation_h_factor": blocks[0], "dilation_w_factor": blocks[1]}
        operators[middle] = replace(convolution, options={**convolution.options, **dilations})
        for index in (*split.outputs, *convolution.outputs):
            tensors[index] = replace(tensors[index], shape=(), signature=None)
    return replace(graph, tensors=tuple(tensors), operators=tuple(operators))


def _is(operator: Operator, *kinds: str) -> bool:
    return operator.kind in kinds and not operator.is_custom and len(operator.inputs) > 1


def _blocks(tensors: list[Tensor], operator: Operator) -> list[int]:
    """The two dimensions of a stored block shape, or nothing."""
    tensor = None if operator.inputs[1] is None else tensors[operator.inputs[1]]
    if (
        tensor is None
        or tensor.data is None
        or (tensor.type, tensor.shape, tensor.sparsity) != ("INT32", (2,), None)
    ):
        return []
    return [int(dim) for dim in tensor.data.view(np.int32)]
