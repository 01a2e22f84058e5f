"""Tensor lists that are more than a loop's inputs and results."""

from collections.abc import Callable

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import Handler, TfNode, takes_over
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import lists
from halfpixel._graph.nn.indexing import not_negative
from halfpixel._graph.values import dtype_of
from halfpixel.errors import UnsupportedError

AS_SEQUENCE = "_halfpixel_as_sequence"
_ELEMENT_TYPES = {"string": "object"}


def _on_sequences(*op_types: str) -> Callable[[Handler], Handler]:
    return takes_over(*op_types, when=lambda node: AS_SEQUENCE in node.attributes)


def _empty(node: TfNode) -> ir.Value:
    name = node.attributes["element_dtype"]
    if name == "variant":
        cause = f"{node.op_type} makes a list of lists or of ragged tensors"
        raise UnsupportedError.at(node.name, cause, "Keep plain tensors in it")
    return lists.empty(node.builder, _ELEMENT_TYPES.get(name, name))


def _index(node: TfNode, position: int) -> ir.Value:
    return not_negative(node.builder, node.inputs[position])


def _read(node: TfNode, items: ir.Value, index: ir.Value, stated: ir.Value) -> ir.Value:
    return lists.read(node.builder, items, index, lambda inner: lists.item_shape(inner, items, stated))


@_on_sequences("EmptyTensorList")
def _start(node: TfNode) -> ir.Value:
    return _empty(node)


@_on_sequences("TensorListReserve")
def _reserve(node: TfNode) -> ir.Value:
    return lists.grown(node.builder, _empty(node), node.int64(1))


@_on_sequences("TensorListFromTensor")
def _from_tensor(node: TfNode) -> ir.Value:
    return lists.of_rows(node.builder, node.inputs[0])


@_on_sequences("TensorListLength")
def _length(node: TfNode) -> ir.Value:
    return node.builder.cast(lists.length(node.builder, node.inputs[0]), np.int32)


@_on_sequences("TensorListResize")
def _resize(node: TfNode) -> ir.Value:
    return lists.shortened(
        node.builder, lists.grown(node.builder, node.inputs[0], node.int64(1)), node.int64(1)
    )


@_on_sequences("TensorListGetItem")
def _get(node: TfNode) -> ir.Value:
    items, _, stated = node.inputs
    return _read(node, items, _index(node, 1), stated)


@_on_sequences("TensorListSetItem")
def _set(node: TfNode) -> ir.Value:
    items = node.inputs[0]
    return lists.written(node.builder, items, _index(node, 1), node.inputs[2])


@_on_sequences("TensorListPushBack")
def _push(node: TfNode) -> ir.Value:
    return lists.inserted(node.builder, *node.inputs)


@_on_sequences("TensorListPopBack")
def _pop(node: TfNode) -> list[ir.Value]:
    items, stated = node.inputs
    last = node.op("Sub", lists.length(node.builder, items), 1)
    return [lists.shortened(node.builder, items, last), _read(node, items, last, stated)]


@_on_sequences("TensorListStack")
def _stack(node: TfNode) -> ir.Value:
    return lists.stacked(node.builder, *node.inputs)


@_on_sequences("TensorListGather")
def _gather(node: TfNode) -> ir.Value:
    items, _, stated = node.inputs
    return lists.stacked(node.builder, items, stated, _index(node, 1))


@_on_sequences("TensorListScatter", "TensorListScatterV2")
def _scatter(node: TfNode) -> ir.Value:
    start = _empty(node) if len(node.inputs) < 4 else lists.grown(node.builder, _empty(node), node.int64(3))
    return lists.scattered(node.builder, start, _index(node, 1), node.inputs[0])


@_on_sequences("TensorListScatterIntoExistingList")
def _scatter_into_list(node: TfNode) -> ir.Value:
    return lists.scattered(node.builder, node.inputs[0], _index(node, 2), node.inputs[1])


@_on_sequences("TensorListConcatV2")
def _concatenate(node: TfNode) -> list[ir.Value]:
    items, stated = node.inputs[:2]
    return lists.joined(node.builder, items, stated)


@_on_sequences("TensorListSplit")
def _split(node: TfNode) -> ir.Value:
    whole, lengths = node.inputs[0], node.int64(2)
    ends = node.op("CumSum", lengths, np.int64(0))
    bounds = node.op("Sub", ends, lengths), ends

    def part(inner: Builder, index: ir.Value) -> ir.Value:
        return inner.op(
            "Slice", whole, *(inner.op("Gather", x, inner.op("Unsqueeze", index, [0])) for x in bounds), [0]
        )

    start = lists.empty(node.builder, dtype_of(whole))
    return lists.extended(node.builder, start, node.builder.dimension(lengths, 0), part)
