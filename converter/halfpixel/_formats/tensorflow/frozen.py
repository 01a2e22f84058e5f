"""A model with its variables made constants: what every TensorFlow source is loaded as."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from halfpixel._formats.options import Options
from halfpixel._formats.tensorflow.messages import DEFAULT_SIGNATURE, tensor_aliases
from halfpixel._formats.tensorflow.scan.facts import shape_of
from halfpixel._limits import MAX_NODES, check_limit, check_tensor_size
from halfpixel._shapes import Shape
from halfpixel.errors import UnsupportedError

# Running a graph to fold or verify it must not touch the machine.
OUTSIDE_OPS = re.compile(
    r"PyFunc|ReadFile|WriteFile|MatchingFiles|^Save|^Restore|MergeV2Checkpoints|ImmutableConst|^Abort$|DebugIdentity"
    r"|Dataset|Reader|Summary(File|Db)Writer|FromTextFile|RecordInput|FileSystem|LoadAndRemap|DistributedSave"
    r"|RemoteCall|FixedUnigram"
)
_VARIABLE_OPS = frozenset({"Variable", "VariableV2", "VarHandleOp"})


@dataclass(frozen=True)
class GraphTensor:
    """An input or an output."""

    name: str
    # Its name in the GraphDef, as "node:index".
    tensor: str
    # object for a string.
    dtype: np.dtype
    shape: Shape | None


@dataclass(frozen=True)
class Frozen:
    # A concrete function: it takes the inputs in order, as tensors, and returns the list of outputs.
    function: Any
    graph_def: Any
    inputs: tuple[GraphTensor, ...]
    outputs: tuple[GraphTensor, ...]
    signature: str = DEFAULT_SIGNATURE

    @property
    def input_tensors(self) -> list[str]:
        return [each.tensor for each in self.inputs]

    @property
    def output_tensors(self) -> list[str]:
        return [each.tensor for each in self.outputs]


def from_graph_def(
    graph_def: Any, inputs: Mapping[str, str], outputs: Mapping[str, str], options: Options
) -> Frozen:
    """`inputs` and `outputs` map names to tensors. Each input is a Placeholder."""
    _check_nodes(graph_def)
    _fix_shapes(graph_def, inputs, options)
    function = as_function(graph_def, list(inputs.values()), list(outputs.values()))

    def described(tensors: Mapping[str, str], found: Sequence[Any]) -> tuple[GraphTensor, ...]:
        return tuple(
            GraphTensor(name, tensor, _dtype(name, value), shape_of_tensor(value))
            for (name, tensor), value in zip(tensors.items(), found, strict=True)
        )

    return Frozen(
        function, graph_def, described(inputs, function.inputs), described(outputs, function.outputs)
    )


def imported(graph_def: Any) -> Any:
    """The whole graph as a function, which `prune` cuts."""
    return tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph_def, name=""), [])


def as_function(graph_def: Any, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
    whole = imported(graph_def)
    find = whole.graph.get_tensor_by_name
    return whole.prune([find(name) for name in inputs], [find(name) for name in outputs])


def all_nodes(graph_def: Any) -> Iterator[Any]:
    """The NodeDefs of the graph and of its functions."""
    yield from graph_def.node
    for function in graph_def.library.function:
        yield from function.node_def


def shape_of_tensor(tensor: Any) -> Shape | None:
    return None if tensor.shape.rank is None else tuple(tensor.shape.as_list())


def _dtype(name: str, tensor: Any) -> np.dtype:
    if tensor.dtype in (tf.resource, tf.variant) or tensor.dtype.is_quantized:
        raise UnsupportedError(
            f"{name!r} has the type {tensor.dtype.name}, which ONNX lacks. Give the model plain tensors as "
            "inputs and outputs."
        )
    dtype: np.dtype = np.dtype(tensor.dtype.as_numpy_dtype)
    return dtype


def _check_nodes(graph_def: Any) -> None:
    nodes = list(all_nodes(graph_def))
    check_limit("the number of nodes in the model", len(nodes), MAX_NODES)
    for node in nodes:
        if OUTSIDE_OPS.search(node.op) or _prints_to_a_file(node):
            cause = f"{node.op} runs Python code or reaches outside the model"
            raise UnsupportedError.at(
                node.name, cause, "Do that step outside, and pass its result as an input"
            )
        if node.op in _VARIABLE_OPS:
            cause = "it is a variable, whose value the graph does not hold"
            raise UnsupportedError.at(node.name, cause, "Freeze the graph, or convert its SavedModel")
        if node.op == "Const":
            # One stored number may stand for a tensor of any size.
            tensor = node.attr["value"].tensor
            dims = [dim.size for dim in tensor.tensor_shape.dim]
            check_tensor_size(node.name, dims, tf.as_dtype(tensor.dtype).size or 1)


def _prints_to_a_file(node: Any) -> bool:
    return "output_stream" in node.attr and node.attr["output_stream"].s.startswith(b"file:")


def _fix_shapes(graph_def: Any, inputs: Mapping[str, str], options: Options) -> None:
    nodes = {f"{node.name}:0": node.attr for node in graph_def.node}
    declared = {
        x: shape_of(nodes[t]["shape"].shape) if "shape" in nodes[t] else None for x, t in inputs.items()
    }
    for name, shape in options.input_shapes(declared, tensor_aliases(inputs)).items():
        if shape != declared[name]:
            nodes[inputs[name]]["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
            nodes[inputs[name]].pop("_output_shapes", None)
