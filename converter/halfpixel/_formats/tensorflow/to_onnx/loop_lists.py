"""Marks where a loop writes to a tensor list, and where that list is stacked.

tf2onnx stacks the items in the order of the loop's turns, whatever their indices and the list's length.
The marks are nodes of our own, whose handlers put that right.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import TensorProto
from tf2onnx import utils

from halfpixel._formats.tensorflow.to_onnx.ops.lists import ITEM, STACK


def mark_lists(graph: Any) -> Iterator[Any]:
    """Add the marks to one of tf2onnx's graphs, and yield each."""
    for node in list(graph.get_nodes()):
        if node.type == "TensorListSetItem" and _holds_numbers(graph, node.input[2]):
            yield _mark_item(graph, node)
        elif node.type == "TensorListStack" and (length := _reserved_length(graph, node.input[0])):
            yield _mark_stack(graph, node, [length])
        elif node.type == "TensorListGetItem" or node.is_while():
            yield from _mark_reads(graph, node)
        elif node.type == "TensorArrayGatherV3" and (write := _write_in_loop(node)):
            array, indices, _ = node.inputs
            picks = [] if _is_every_index(indices) else [node.input[1]]
            yield _mark_item(graph, write)
            yield _mark_stack(graph, node, [array.input[0], *picks])
        elif node.type == "TensorArrayScatterV3" and not _counts_up(node.inputs[1]):
            raise ValueError(f"TensorArrayScatterV3 (node {node.name!r}) does not fill its array in order")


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


def _mark_stack(graph: Any, stack: Any, operands: list[str]) -> Any:
    (stacked,) = stack.output
    readers = graph.find_output_consumers(stacked)
    mark = _mark(graph, STACK, [stacked, *operands])
    graph.replace_all_inputs(stacked, mark.output[0], ops=readers)
    # Until it is put right, the stack has one row for each turn.
    if shape := graph.get_shape(stacked):
        graph.set_shape(stacked, [-1, *shape[1:]])
    return mark


def _mark_reads(graph: Any, reader: Any) -> Iterator[Any]:
    """For the lists that a loop wrote, and that this node reads without stacking them."""
    for position, items in enumerate(reader.input):
        if length := _reserved_length(graph, items):
            mark = _mark(graph, STACK, [items, length])
            graph.set_shape(mark.output[0], None)
            graph.replace_input(reader, items, mark.output[0], position)
            yield mark


def _past_identities(graph: Any, tensor: str) -> tuple[Any, str]:
    while (node := graph.get_node_by_output(tensor)) and node.type == "Identity":
        tensor = node.input[0]
    return node, tensor


def _reserved_length(graph: Any, items: str) -> str | None:
    loop, items = _past_identities(graph, items)
    made = loop.inputs[loop.output.index(items)] if loop and loop.is_while() else None
    return (
        None
        if made is None or made.type not in ("TensorListReserve", "TensorListResize")
        else str(made.input[1])
    )


def _write_in_loop(gather: Any) -> Any:
    """In a loop of the first version, an array's flow leads back to its write by these ops."""
    node = gather
    for op_type in ("Exit", "Switch", "Merge", "NextIteration", "TensorArrayWriteV3"):
        node = next((source for source in node.inputs if source.type == op_type), None)
        if node is None:
            return None
    return (
        node
        if gather.inputs[0].type == "TensorArrayV3" and _holds_numbers(node.graph, node.input[2])
        else None
    )


def _counts_up(indices: Any) -> bool:
    if indices.is_const():
        array = indices.get_tensor_value(as_list=False)
        return np.array_equal(array, np.arange(array.size))
    if indices.type != "Range":
        return False
    return [each.get_tensor_value() if each.is_const() else None for each in indices.inputs[::2]] == [0, 1]


def _is_every_index(indices: Any) -> bool:
    return bool(
        indices.type == "Range" and _counts_up(indices) and indices.inputs[1].type == "TensorArraySizeV3"
    )
