"""Spells in TFLite the nodes that a pipeline writes into a Builder, so that each step is written once."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import mul
from typing import Any

import numpy as np
import onnx_ir as ir
from ai_edge_litert import schema_py_generated as schema

from halfpixel._formats.tflite.writing.editing import GraphEditor
from halfpixel._formats.tflite.writing.own_nodes import write_own_node
from halfpixel._formats.tflite.writing.tracing import TfliteTracer
from halfpixel._graph.image.catalog import own_op
from halfpixel._graph.image.onnx_emitter import LOCATED
from halfpixel._graph.naming import source_name
from halfpixel._graph.tracing import retraced
from halfpixel._graph.values import ancestors, attributes_of, constant_of, dtype_of, read_by, shape_of
from halfpixel._sampling.arrays import Array, known
from halfpixel.errors import UnsupportedError

# LiteRT lacks kernels for other types, and says so only when it runs.
_COMPUTED = ("bool", "int32", "int64", "float32", "float64")
_MOVED = (*_COMPUTED, "uint8", "int8", "int16")
_MOVES = ("Concat", "Expand", "Flatten", "Gather", "Pad", "Slice", "Transpose")
_OF_ANY_TYPE = ("Cast", "Identity", "If", "Reshape", "Shape", "Size", "Squeeze", "Unsqueeze")
_END = np.iinfo(np.int32).max


class NodeWriter:
    """Into one subgraph. `tensors` has those of the values that the nodes read."""

    def __init__(self, graph: GraphEditor, tensors: dict[ir.Value, int]) -> None:
        self._graph, self._tensors, self._tracer = graph, tensors, TfliteTracer(graph)

    def write(self, nodes: Iterable[ir.Node], results: Sequence[ir.Value]) -> list[int]:
        needed = set(ancestors(results))
        for node in filter(needed.__contains__, nodes):
            self._graph.prefix = source_name(node) or "pipeline"
            self._tensors[node.outputs[0]] = self._tracer.value(self._node(node))
        return [self._tracer.value(self._array(value)) for value in results]

    def _array(self, value: ir.Value) -> Array:
        constant = constant_of(value)
        return self._tracer.array(self._tensors[value]) if constant is None else known(constant)

    def _node(self, node: ir.Node) -> Array:
        tracer, kind = self._tracer, node.op_type
        inputs = [self._array(value) for value in node.inputs if value is not None]
        attributes = attributes_of(node)
        if (op := own_op(node)) and op.family:
            tensors = list(map(tracer.value, inputs))
            return tracer.array(write_own_node(self._graph, node.meta[LOCATED], op, attributes, tensors))
        x, dtype = inputs[0], dtype_of(node.outputs[0])
        if kind not in _OF_ANY_TYPE and inputs[kind == "Where"].dtype.name not in (
            _MOVED if kind in _MOVES else _COMPUTED
        ):
            raise _refusal(node, f"{kind} of {x.dtype.name}")
        if (result := retraced(node, inputs)) is not None:
            return result
        match kind:
            case "Size":
                lengths = self._lengths(x)
                return reduce(mul, map(lengths.component, range(len(self._shape(node.inputs[0]))))).astype(
                    dtype
                )
            case "Shape":
                axes = np.arange(len(self._shape(node.inputs[0])), dtype=np.int32)
                return (
                    self._lengths(x)
                    .take(known(axes[attributes.get("start") : attributes.get("end")]))
                    .astype(dtype)
                )
            case "Gather":
                axis, indices = attributes.get("axis", 0) % len(self._shape(node.inputs[0])), inputs[1]
                if indices.is_known and (before := indices.numpy() < 0).any():
                    length = self._lengths(x).take(known(axis, np.int32))
                    indices = indices.astype(np.int32) + length * known(before, np.int32)
                return tracer.array(tracer.gather(x, indices, axis))
            case "Concat":
                return tracer.array(tracer.concatenate(inputs, attributes["axis"]))
            case "If":
                return self._branching(node, x)
        return self._rearranged(node, inputs, attributes)

    def _rearranged(self, node: ir.Node, inputs: Sequence[Array], attributes: dict[str, Any]) -> Array:
        (x, *others), shape = inputs, self._shape(node.outputs[0])
        rank = len(self._shape(node.inputs[0]))

        def builtin(kind: str, *operands: Array, options: Any = None, first: Array = x) -> Array:
            result = self._graph.new_tensor(x.dtype, shape)
            tensors = [self._tracer.value(each) for each in (first, *operands)]
            return self._tracer.array(self._graph.builtin(kind, tensors, result, options))

        match node.op_type:
            case "Transpose":
                return builtin("TRANSPOSE", known(attributes["perm"], np.int32))
            case "Squeeze":
                return builtin("SQUEEZE", options=schema.SqueezeOptionsT(others[0].numpy().tolist()))
            case "Unsqueeze":
                return reduce(self._tracer.expanded, sorted(others[0].numpy() % len(shape)), x)
            case "Reshape" if others[0].is_known and others[0].numpy().all():
                return builtin("RESHAPE", others[0].astype(np.int32))
            case "Reshape" | "Flatten" if shape.count(None) <= 1:
                return builtin("RESHAPE", known([-1 if n is None else n for n in shape], np.int32))
            case "Reshape" if attributes.get("allowzero"):
                return builtin("RESHAPE", others[0].astype(np.int32))
            case "Expand" if rank == 0:
                return builtin("FILL", x, first=others[0].astype(np.int32))
            case "Expand" if None not in shape:
                return builtin("BROADCAST_TO", known(np.array(shape), np.int32))
            case "MatMul":
                return builtin("BATCH_MATMUL", others[0], options=schema.BatchMatMulOptionsT())
            case "ReduceSum" | "ReduceProd":
                axes = others[0].astype(np.int32) if others else known(range(rank), np.int32)
                options = schema.ReducerOptionsT(bool(attributes.get("keepdims", 1)))
                return builtin("SUM" if node.op_type == "ReduceSum" else "REDUCE_PROD", axes, options=options)
            case "Pad" if attributes.get("mode", "constant") == "constant":
                amounts = (
                    others[0].astype(np.int32).take(known(np.arange(2 * rank).reshape(2, -1).T, np.int32))
                )
                return builtin(
                    "PADV2", amounts, others[1] if node.inputs[2:] and node.inputs[2] else known(0, x.dtype)
                )
            case "Slice" if len(others) == 3 or (len(others) == 4 and (others[3].numpy() == 1).all()):
                axes = (others[2].numpy() % rank).tolist()
                places = known(
                    [axes.index(each) if each in axes else len(axes) for each in range(rank)], np.int32
                )
                starts, ends = (
                    self._tracer.array(
                        self._tracer.concatenate(
                            [bounds.clip(-_END, _END).astype(np.int32), known([rest], np.int32)], 0
                        )
                    ).take(places)
                    for bounds, rest in zip(others, (0, _END), strict=False)
                )
                steps = known([1] * rank, np.int32)
                return builtin("STRIDED_SLICE", starts, ends, steps, options=schema.StridedSliceOptionsT())
        raise _refusal(node, f"such a {node.op_type}")

    def _branching(self, node: ir.Node, condition: Array) -> Array:
        """A TFLite subgraph sees nothing outside it, so each branch takes all that either reads."""
        branches = [node.attributes[key].as_graph() for key in ("then_branch", "else_branch")]
        outer = [value for value in dict.fromkeys(read_by(node)[1:]) if constant_of(value) is None]
        tensors, indices = [self._tensors[value] for value in outer], []
        for branch in branches:
            index, graph = self._graph.new_subgraph()
            graph.inputs.extend(graph.new_tensor(self._graph.dtype(x), self._graph.shape(x)) for x in tensors)
            inner = NodeWriter(graph, dict(zip(outer, graph.inputs, strict=True)))
            graph.outputs.extend(inner.write(branch, branch.outputs))
            indices.append(index)
        result = self._graph.new_tensor(dtype_of(node.outputs[0]), self._shape(node.outputs[0]))
        inputs = [self._tracer.value(condition), *tensors]
        return self._tracer.array(self._graph.builtin("IF", inputs, result, schema.IfOptionsT(*indices)))

    def _lengths(self, x: Array) -> Array:
        return self._tracer.array(self._graph.runtime_shape(self._tracer.value(x)))

    def _shape(self, value: ir.Value | None) -> tuple[int | None, ...]:
        shape = None if value is None else shape_of(value)
        assert shape is not None, "in a description every rank is known"
        return shape


def _refusal(node: ir.Node, what: str) -> UnsupportedError:
    return UnsupportedError(
        f"cannot convert the step {source_name(node)!r} to TFLite, which has no {what}. "
        "Do that step outside the model, or convert to ONNX."
    )
