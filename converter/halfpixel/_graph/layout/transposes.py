"""Makes Transposes without ever leaving two in a row, or two alike."""

import math
from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._graph.values import constant_of, fresh_name, new_constant, shape_of

Perm = tuple[int, ...]

# What a dynamic dimension counts for, when two places for a Transpose are compared.
_TYPICAL_DIM = 64


def inverse(perm: Perm) -> Perm:
    return tuple(perm.index(axis) for axis in range(len(perm)))


def compose(first: Perm, then: Perm) -> Perm:
    return tuple(first[axis] for axis in then)


def is_identity(perm: Perm) -> bool:
    return list(perm) == sorted(perm)


def perm_of(node: ir.Node | None) -> Perm | None:
    """The permutation, if the node is a Transpose that states one."""
    if node is None or node.op_type != "Transpose" or node.domain or "perm" not in node.attributes:
        return None
    return tuple(node.attributes["perm"].as_ints())


def origin(value: ir.Value, perm: Perm, graph: ir.Graph) -> tuple[ir.Value, Perm]:
    """What to transpose, and how, to get `value` transposed by `perm`."""
    node = value.producer()
    earlier = perm_of(node)
    if node is None or earlier is None or node.graph is not graph or len(earlier) != len(perm):
        return value, perm
    assert node.inputs[0] is not None
    return node.inputs[0], compose(earlier, perm)


def existing_transpose(value: ir.Value, perm: Perm, graph: ir.Graph) -> ir.Node | None:
    return next((user for user, _ in value.uses() if user.graph is graph and perm_of(user) == perm), None)


def is_stored(value: ir.Value) -> bool:
    """Whether the value is a weight, which can be transposed now instead of at run time."""
    node = value.producer()
    if node is not None and node.op_type == "DequantizeLinear" and node.inputs[1] is not None:
        return constant_of(node.inputs[0]) is not None and shape_of(node.inputs[1]) in ((), (1,))
    return constant_of(value) is not None


def moved_bytes(value: ir.Value, perm: Perm) -> int:
    """The cost of a Transpose: 0 if it only moves axes of length 1, since a Reshape can do that."""
    shape = shape_of(value) or ()
    dims = (1,) * (len(perm) - len(shape)) + shape if value.shape is not None else (None,) * len(perm)
    if is_identity(tuple(axis for axis in perm if dims[axis] != 1)):
        return 0
    item_bytes = 4 if value.dtype in (None, ir.DataType.STRING) else max(int(value.dtype.itemsize), 1)
    return math.prod(dim or _TYPICAL_DIM for dim in dims) * item_bytes


def permuted_shape(shape: ir.Shape | None, perm: Perm) -> ir.Shape | None:
    return None if shape is None else ir.Shape([shape[axis] for axis in perm])


def append(
    graph: ir.Graph,
    op_type: str,
    inputs: Sequence[ir.Value | None],
    like: ir.Value,
    **attributes: int | Sequence[int] | ir.TensorProtocol,
) -> ir.Value:
    """A new node with `like`'s type. The graph is sorted once, at the end."""
    output = ir.val(fresh_name(op_type), type=like.type)
    graph.append(ir.node(op_type, inputs, attributes, outputs=[output], name=fresh_name(op_type)))
    return output


def transposed(value: ir.Value, perm: Perm, graph: ir.Graph) -> ir.Value:
    """`value`, broadcast up to the permutation's rank and transposed."""
    value, perm = origin(value, perm, graph)
    if is_identity(perm):
        return value
    missing = 0 if value.shape is None else len(perm) - len(value.shape)
    if (array := constant_of(value)) is not None:
        return new_constant(array.reshape((1,) * missing + array.shape).transpose(perm).copy())
    producer = value.producer()
    if producer is not None and producer.inputs and producer.inputs[0] is not None and is_stored(value):
        weights = transposed(producer.inputs[0], perm, graph)
        result = append(graph, "DequantizeLinear", [weights, *producer.inputs[1:]], value)
        result.shape = weights.shape
        return result
    if missing and value.shape is not None:
        shape = ir.Shape([1] * missing + list(value.shape))
        value = append(graph, "Unsqueeze", [value, new_constant(range(missing), np.int64)], value)
        value.shape = shape
    if (twin := existing_transpose(value, perm, graph)) is not None:
        return twin.outputs[0]
    result = append(graph, "Transpose", [value], value, perm=list(perm))
    result.shape = permuted_shape(value.shape, perm)
    return result


def replace_output(old: ir.Value, new: ir.Value, graph: ir.Graph) -> None:
    if old.is_graph_output():
        for index, output in enumerate(graph.outputs):
            if output is old:
                graph.outputs[index] = new


def remove_if_unused(node: ir.Node | None) -> None:
    if node is None or node.graph is None or perm_of(node) is None:
        return
    if not node.outputs[0].uses() and not node.outputs[0].is_graph_output():
        node.graph.remove(node, safe=True)


def simplify(node: ir.Node) -> None:
    """Merge a Transpose with the one before it or with a twin, or drop it if it does nothing."""
    perm, source, graph = perm_of(node), node.inputs[0], node.graph
    if perm is None or source is None or graph is None:
        return
    # Detached, so that it is not found as its own twin.
    node.replace_input_with(0, None)
    result, output = transposed(source, perm, graph), node.outputs[0]
    maker = result.producer()
    if maker is not None and maker.graph is graph and not result.is_graph_output():
        replace_output(output, result, graph)
    if output.is_graph_output():
        # A graph must make each of its outputs itself.
        node.op_type = "Identity"
        node.attributes.clear()
        node.replace_input_with(0, result)
    for user, index in list(output.uses()):
        user.replace_input_with(index, result)
    result.shape = result.shape if result.shape is not None else output.shape
    remove_if_unused(node)
    remove_if_unused(source.producer())


def replace_by_reshape(node: ir.Node) -> None:
    """Turn a Transpose that moves no data into the Reshape that says so."""
    perm, source, shape = perm_of(node), node.inputs[0], shape_of(node.outputs[0])
    if perm is None or source is None or shape is None or moved_bytes(source, perm):
        return
    # A Reshape copies a dimension given as 0 from the same place, and works out one given as -1.
    target = [dim or (0 if perm[axis] == axis else -1) for axis, dim in enumerate(shape)]
    if 0 not in shape and (-1 not in target or shape.count(None) == 1):
        node.op_type = "Reshape"
        node.attributes.clear()
        node.resize_inputs(2)
        node.replace_input_with(1, new_constant(target, np.int64))
