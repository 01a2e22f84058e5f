"""Converts or runs one TensorFlow node outside any graph, as a .tflite file holds them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
import tensorflow as tf

from halfpixel._formats.options import Options
from halfpixel._formats.tensorflow.frozen import Frozen, from_graph_def
from halfpixel._formats.tensorflow.to_onnx.plugin import translate
from halfpixel._formats.tensorflow.to_onnx.rebuilding import rebuild
from halfpixel._graph.builder import Builder
from halfpixel._graph.values import constant_of, dtype_of, shape_of


def write(builder: Builder, node_def: bytes, inputs: Sequence[ir.Value], count: int) -> list[ir.Value]:
    arrays = [constant_of(value) for value in inputs]
    fed = [value for value, array in zip(inputs, arrays, strict=True) if array is None]
    specs = [
        tf.TensorSpec(shape_of(value), dtype_of(value)) if array is None else array
        for value, array in zip(inputs, arrays, strict=True)
    ]
    frozen = _alone(node_def, specs, count)
    return rebuild(translate(frozen), frozen, builder, fed)


def run(node_def: bytes, inputs: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    frozen = _alone(node_def, [tf.TensorSpec(array.shape, array.dtype) for array in inputs], count)
    tensors = (tf.constant(array, array.dtype) for array in inputs)
    return [np.asarray(each.numpy(), each.dtype.as_numpy_dtype) for each in frozen.function(*tensors)]


def _alone(node_def: bytes, inputs: Sequence[Any], count: int) -> Frozen:
    """Each input is a TensorSpec, or a constant's array."""
    with tf.Graph().as_default() as graph:
        tensors = [
            tf.compat.v1.placeholder(x.dtype, x.shape) if isinstance(x, tf.TensorSpec) else tf.constant(x)
            for x in inputs
        ]
    graph_def = graph.as_graph_def()
    node = graph_def.node.add()
    node.ParseFromString(node_def)
    node.name, node.device, node.input[:] = node.op, "", [tensor.name for tensor in tensors]
    fed = [tensor.name for tensor in tensors if tensor.op.type == "Placeholder"]
    results = [f"{node.name}:{index}" for index in range(count)]
    return from_graph_def(graph_def, {x: x for x in fed}, {x: x for x in results}, Options())
