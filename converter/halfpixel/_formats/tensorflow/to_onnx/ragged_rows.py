"""Restates a map_fn that gives rows of different lengths, such as each image's boxes, with a plain list."""

from typing import Any

import tensorflow as tf

from halfpixel._formats.tensorflow.messages import node_name


def list_ragged_rows(graph_def: Any) -> None:
    """TensorFlow packs each row into a variant, stacks those, and unpacks the stack into a ragged tensor."""
    nodes = {node.name: node for node in graph_def.node}
    functions = {function.signature.name: function for function in graph_def.library.function}
    for unpack in [node for node in nodes.values() if node.op == "RaggedTensorFromVariant"]:
        stack = nodes[node_name(unpack.input[0])]
        if stack.op != "TensorListStack" or unpack.attr["output_ragged_rank"].i != 1:
            continue
        loop, position = nodes[node_name(stack.input[0])], int(stack.input[0].partition(":")[2] or 0)
        if (
            not loop.op.endswith("While")
            or (start := nodes[node_name(loop.input[position])]).op != "TensorListReserve"
        ):
            continue
        body = functions[loop.attr["body"].func.name]
        inner = {node.name: node for node in body.node_def}
        write = inner.get(node_name(body.ret[body.signature.output_arg[position].name]))
        pack = inner.get(node_name(write.input[2])) if write and write.op == "TensorListSetItem" else None
        if write and pack and pack.op == "RaggedTensorToVariant" and not pack.attr["RAGGED_RANK"].i:
            write.input[2] = pack.input[0]
            body.node_def.remove(pack)
            for node in (start, write):
                node.attr["element_dtype"].CopyFrom(unpack.attr["Tvalues"])
            _join(graph_def, start, stack, unpack)


def _join(graph_def: Any, start: Any, stack: Any, unpack: Any) -> None:
    stated = unpack.attr["_output_shapes"].list.shape
    dims = [dim.size for dim in stated[1].dim] if stated else []
    with tf.Graph().as_default() as graph, tf.name_scope(f"{unpack.name}/halfpixel"):
        rows, shape = tf.compat.v1.placeholder(tf.variant, []), tf.constant(dims or -1)
        values, lengths = tf.raw_ops.TensorListConcatV2(
            input_handle=rows,
            element_shape=shape,
            leading_dims=tf.constant([], tf.int64),
            element_dtype=unpack.attr["Tvalues"].type,
        )
        splits = tf.cast(tf.pad(tf.cumsum(lengths), [[1, 0]]), unpack.attr["Tsplits"].type)
        result = tf.identity_n([splits, values])[0].op.node_def
    added = {
        node.name: node for node in graph.as_graph_def().node if node.name not in (rows.op.name, result.name)
    }
    added[values.op.name].input[0], start.input[0], result.name = stack.input[0], shape.op.name, unpack.name
    graph_def.node.extend(added.values())
    graph_def.node.remove(stack)
    unpack.CopyFrom(result)
