"""The first version's TensorArray ops as those of a tensor list, which replaces the array's flow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf
from tensorflow.python.ops import list_ops

from halfpixel.errors import UnsupportedError


@dataclass
class _Handle:
    dtype: Any
    stated: Any
    size: Any
    grows: bool
    # What holds of each item written so far.
    written: Any = None
    # A list that holds a tensor's rows in order, and that tensor.
    unstacked: tuple[Any, Any] = (None, None)

    def note(self, shape: Any) -> None:
        self.written = shape if self.written is None else self.written.most_specific_compatible_shape(shape)

    def shape(self, node: Any) -> Any:
        """Of the items, as far as the array or the node that reads them states it."""
        return self.stated.merge_with(
            node.attr["element_shape"].shape if "element_shape" in node.attr else None
        )


def array_op(node: Any, inputs: Sequence[Any]) -> Sequence[Any]:
    if node.op == "TensorArrayV3":
        handle = _Handle(
            tf.as_dtype(node.attr["dtype"].type), tf.TensorShape(None), inputs[0], node.attr["dynamic_size"].b
        )
        handle.stated = handle.shape(node)
        return [handle, list_ops.tensor_list_reserve(handle.stated, inputs[0], handle.dtype)]
    handle, *operands, items = inputs
    match node.op.removeprefix("TensorArray"), operands:
        case "SizeV3", []:
            return [list_ops.tensor_list_length(items) if handle.grows else handle.size]
        case "ReadV3", [index] if items is handle.unstacked[0]:
            return [tf.gather(handle.unstacked[1], index)]
        case "ReadV3", [index]:
            item = list_ops.tensor_list_get_item(items, index, handle.dtype, handle.stated)
            return [_of_rank(item, handle.written)]
        case "WriteV3", [index, item]:
            handle.note(item.shape)
            return [list_ops.tensor_list_set_item(items, index, item, handle.grows)]
        case "ScatterV3", [indices, rows]:
            handle.note(rows.shape[1:])
            filled = list_ops.tensor_list_scatter(rows, indices, input_handle=items)
            handle.unstacked = (filled, rows) if _counts_up(indices) else (None, None)
            return [filled]
        case "SplitV3", [whole, lengths]:
            shape = tf.TensorShape([None]).concatenate(whole.shape[1:])
            handle.note(shape)
            return [list_ops.tensor_list_split(whole, shape, lengths)]
        case "GatherV3", [indices]:
            if _counts_up(indices, handle.size) and not handle.grows:
                rows = list_ops.tensor_list_stack(items, handle.dtype, element_shape=handle.shape(node))
            else:
                rows = list_ops.tensor_list_gather(items, indices, handle.dtype, handle.shape(node))
            rows.set_shape(indices.shape.concatenate(handle.written))
            return [rows]
        case "ConcatV3", []:
            inner = node.attr["element_shape_except0"].shape if "element_shape_except0" in node.attr else None
            shape = list_ops._build_element_shape(tf.TensorShape([None]).concatenate(tf.TensorShape(inner)))
            whole, lengths = tf.raw_ops.TensorListConcatV2(
                input_handle=items, element_shape=shape, leading_dims=[], element_dtype=handle.dtype
            )
            whole.set_shape(tf.TensorShape([None]).concatenate(tf.TensorShape(handle.written)[1:]))
            return [whole, lengths]
    raise UnsupportedError.at(
        node.name, f"{node.op} has no ONNX form", "Freeze the graph with TensorFlow 1.0 or later"
    )


def _of_rank(item: Any, like: Any) -> Any:
    """A later write may have other dimensions."""
    if like is not None and like.rank is not None:
        item.set_shape([None] * like.rank)
    return item


def _counts_up(indices: Any, end: Any = None) -> bool:
    """Whether they are 0, 1, 2 and so on, up to `end` if that is given."""
    if indices.op.type == "Range":
        start, last, step = indices.op.inputs
        if [tf.get_static_value(start), tf.get_static_value(step)] == [0, 1] and (end is None or last is end):
            return True
    known = tf.get_static_value(indices)
    return (
        known is not None
        and known.tolist() == list(range(len(known)))
        and (end is None or tf.get_static_value(end) == len(known))
    )
