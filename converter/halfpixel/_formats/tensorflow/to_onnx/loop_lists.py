"""Marks where a loop writes to a tensor list, and where that list is stacked.

tf2onnx stacks the items in the order of the loop's turns, whatever their indices and the list's length.
The marks are nodes of our own, whose handlers put that right.
"""

from collections.abc import Iterator
from typing import Any

from onnx import TensorProto
from tf2onnx import utils

from halfpixel._formats.tensorflow.to_onnx.ops.stacks import ITEM, STACK


def mark_lists(graph: Any) -> Iterator[Any]:
    """Add the marks to one of tf2onnx's graphs, and yield each."""
    for node in list(graph.get_nodes()):
        if node.type == "TensorListSetItem" and _holds_numbers(graph, node.input[2]):
            yield _mark_item(graph, node)
        elif node.type == "TensorListStack" and (length := _reserved_length(graph, node.input[0])):
            yield _mark_stack(graph, node, length)


def _holds_numbers(graph: Any, tensor: str) -> bool:
    return graph.get_dtype(tensor) not in (None, TensorProto.UNDEFINED, TensorProto.STRING)


def _mark(graph: Any, op_type: str, inputs: list[str]) -> Any:
    return graph.make_node(
        op_type,
        inputs,
        name=utils.make_name(op_type),
        shapes=[graph.get_shape(inputs[0])],
        dtypes=[graph.get_dtype(inputs[0])],
        infer_shape_dtype=False,
    )


def _mark_item(graph: Any, write: Any) -> Any:
    _, index, item, *_ = write.input
    mark = _mark(graph, ITEM, [item, index])
    graph.replace_input(write, item, mark.output[0], 2)
    return mark


def _mark_stack(graph: Any, stack: Any, length: str) -> Any:
    (stacked,) = stack.output
    readers = graph.find_output_consumers(stacked)
    mark = _mark(graph, STACK, [stacked, length])
    graph.replace_all_inputs(stacked, mark.output[0], ops=readers)
    # Until it is put right, the stack has one row for each turn.
    if shape := graph.get_shape(stacked):
        graph.set_shape(stacked, [-1, *shape[1:]])
    return mark


def _past_identities(graph: Any, tensor: str) -> tuple[Any, str]:
    while (node := graph.get_node_by_output(tensor)) and node.type == "Identity":
        tensor = node.input[0]
    return node, tensor


def _reserved_length(graph: Any, items: str) -> str | None:
    loop, items = _past_identities(graph, items)
    made = loop.inputs[loop.output.index(items)] if loop and loop.is_while() else None
    return None if made is None or made.type != "TensorListReserve" else str(made.input[1])
