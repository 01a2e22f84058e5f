"""The parts of tf.image's crop and pad functions that the converter leaves out, for their element types."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from halfpixel._formats.tflite.writing.editing import GraphEditor

# LiteRT's kernels take more types than its converter does. The rest pass through a type that holds them.
_CARRIERS = {"uint8": "uint8", "int8": "int8", "int16": "int16", "uint16": "int32", "float16": "float32"}
_ARITHMETIC = {"Mul": np.multiply, "Sub": np.subtract, "AddV2": np.add, "RealDiv": np.divide}
_LONGEST_DIM = 1 << 14


def write_copy(graph: GraphEditor, operator: Any) -> bool:
    """TensorFlow's Pad or Slice as the builtin of that name."""
    (image, *bounds), (output,) = operator.inputs, operator.outputs
    kind, dtype = graph.kind(operator).upper(), graph.dtype(image).name
    carrier = _CARRIERS.get(dtype)
    if carrier == dtype:
        graph.builtin(kind, operator.inputs, output)
    elif carrier is not None:
        wide = graph.builtin("CAST", [image], graph.new_tensor(carrier, graph.shape(image)))
        copied = graph.builtin(kind, [wide, *bounds], graph.new_tensor(carrier, graph.shape(output)))
        graph.builtin("CAST", [copied], output)
    return carrier is not None


def write_lookup(graph: GraphEditor, cast: Any) -> bool:
    """central_crop computes its margin in float64, which TFLite lacks. A table has each answer."""
    (real,), (output,) = cast.inputs, cast.outputs
    if graph.dtype(real) != np.float64 or graph.dtype(output) != np.int32:
        return False
    dims: set[int] = set()
    with np.errstate(all="ignore"):
        table = _at_every_length(graph, real, dims)
        if table is None or len(dims) != 1:
            return False
        graph.builtin(
            "GATHER", [graph.constant(table.astype(np.int32)), *dims], output, schema.GatherOptionsT()
        )
    return True


def _at_every_length(graph: GraphEditor, tensor: int, dims: set[int], depth: int = 8) -> np.ndarray | None:
    """A float64 scalar's value at each length of the dimensions that it reads, which are added to `dims`."""
    if graph.shape(tensor) != () or depth == 0:
        return None
    if cast := graph.producer(tensor, "CAST"):
        pick = graph.producer(cast.inputs[0], "STRIDED_SLICE", "GATHER", "UNPACK")
        if pick is None or graph.producer(pick.inputs[0], "SHAPE") is None:
            return None
        dims.add(cast.inputs[0])
        return np.arange(_LONGEST_DIM + 1, dtype=np.float64)
    if (operator := graph.producer(tensor, *_ARITHMETIC)) is None:
        return graph.value(tensor)
    left, right = (_at_every_length(graph, operand, dims, depth - 1) for operand in operator.inputs)
    return (
        None if left is None or right is None else np.asarray(_ARITHMETIC[graph.kind(operator)](left, right))
    )
