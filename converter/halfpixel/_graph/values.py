"""What is known about a value at conversion time."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx_ir as ir

from halfpixel._shapes import Shape, as_shape
from halfpixel.errors import InvalidModelError

# An element type, or another value's whole type, which may be a sequence's.
ValueType = npt.DTypeLike | ir.TypeProtocol | None

_serial = itertools.count()


def fresh_name(stem: str) -> str:
    """A name unique in this process. A finished model is renumbered, so that conversions repeat."""
    return f"{stem}#{next(_serial)}"


def new_value(dtype: ValueType, shape: Sequence[int | str | None] | None, name: str) -> ir.Value:
    if isinstance(dtype, ir.SequenceType):
        return ir.val(name, type=dtype)
    element = dtype.dtype if isinstance(dtype, ir.TensorType) else ir.DataType.from_numpy(np.dtype(dtype))  # type: ignore[arg-type]
    return ir.val(name, element, shape)


def new_constant(data: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> ir.Value:
    """A constant that belongs to no graph yet: finishing the model makes it an initializer."""
    array = np.asarray(data, dtype)
    value = new_value(array.dtype, array.shape, fresh_name("constant"))
    if array.dtype == np.object_:
        texts = [text.encode() if isinstance(text, str) else text for text in array.flat]
        value.const_value = ir.StringTensor(texts, shape=ir.Shape(array.shape), name=value.name)
    else:
        value.const_value = ir.Tensor(array, name=value.name)
    return value


def constant_tensor(value: ir.Value) -> ir.TensorProtocol | None:
    # get_const_tensor would rename the tensor of a Constant node, in the user's own proto.
    node = value.producer()
    stored = node.attributes.get("value") if node is not None and node.op_type == "Constant" else None
    return ir.convenience.get_const_tensor(value) if stored is None else stored.value


def stored_tensor(value: ir.Value) -> ir.TensorProtocol | None:
    """A graph input's initializer is only a default."""
    return None if value.is_graph_input() else constant_tensor(value)


def constant_of(value: ir.Value | None) -> np.ndarray | None:
    tensor = None if value is None else constant_tensor(value)
    return None if tensor is None else tensor.numpy()


def dtype_of(value: ir.Value) -> np.dtype:
    if value.dtype is None:
        raise InvalidModelError(f"the type of {value.name!r} is not known. Run ONNX's shape inference first.")
    return value.dtype.numpy()


def shape_of(value: ir.Value) -> Shape | None:
    return None if value.shape is None else as_shape(value.shape)


def rank_of(value: ir.Value | None) -> int | None:
    return None if value is None or value.shape is None else len(value.shape)


def size_of(value: ir.Value | None) -> int | None:
    """The number of its elements."""
    shape = None if value is None else shape_of(value)
    return None if shape is None or None in shape else math.prod(dim or 0 for dim in shape)


def subgraphs_of(node: ir.Node) -> list[ir.Graph]:
    return [each.as_graph() for each in node.attributes.values() if each.type == ir.AttributeType.GRAPH]


def read_by(node: ir.Node) -> list[ir.Value]:
    """Its inputs, and then what its subgraphs take from outside."""
    values = [value for value in node.inputs if value is not None]
    for graph in subgraphs_of(node):
        own = {*graph.inputs, *(value for inner in graph for value in inner.outputs)}
        values += [value for inner in graph for value in read_by(inner) if value not in own]
    return values


def ancestors(
    values: Iterable[ir.Value | None], through: Callable[[ir.Node], object] = lambda node: True
) -> Iterator[ir.Node]:
    """The nodes that values depend on, the nearest first. None behind one that it may not go `through`."""
    seen, pending = set[ir.Node](), list(values)
    for value in pending:
        if value is not None and (node := value.producer()) is not None and node not in seen:
            seen.add(node)
            yield node
            pending += read_by(node) if through(node) else ()


def nodes_within(node: ir.Node) -> Iterator[ir.Node]:
    """The node, and those of its subgraphs."""
    return ir.traversal.RecursiveGraphIterator(ir.GraphView([], [], nodes=[node]))


def maker(value: ir.Value | None, *op_types: str) -> ir.Node | None:
    """The standard node that makes a value, if it is of one of these types and has an input."""
    node = None if value is None else value.producer()
    return node if node is not None and not node.domain and node.op_type in op_types and node.inputs else None


def upstream_of(value: ir.Value | None, *op_types: str) -> ir.Value | None:
    """What a value was before any run of standard nodes of these types, by their first inputs."""
    while (node := maker(value, *op_types)) is not None:
        value = node.inputs[0]
    return value


def is_list(value: ir.Value) -> bool:
    return isinstance(value.type, ir.SequenceType)


def attributes_of(node: ir.Node) -> dict[str, Any]:
    return {key: attribute.value for key, attribute in node.attributes.items()}
