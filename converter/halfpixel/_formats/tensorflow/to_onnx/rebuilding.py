"""Writes tf2onnx's graph through our builder, which works out types and sizes and runs the handlers."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir

from halfpixel._formats.tensorflow.frozen import Frozen
from halfpixel._formats.tensorflow.to_onnx.ops.lists import INDEX, INDICES
from halfpixel._formats.tensorflow.to_onnx.plugin import KEY, TAKEN_OVER, Draft
from halfpixel._formats.tensorflow.to_onnx.registry import HANDLERS, SourceNode, TfNode
from halfpixel._formats.tensorflow.to_onnx.standard_ops import standard_op
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.values import constant_of, dtype_of, fresh_name, shape_of
from halfpixel._limits import MAX_NESTING, check_limit
from halfpixel._shapes import Shape, common_shape
from halfpixel.errors import UnsupportedError


def rebuild(draft: Draft, frozen: Frozen, builder: Builder) -> None:
    values = {each.tensor: builder.input(each.name, each.dtype, each.shape) for each in frozen.inputs}
    scope = _Scope(builder, draft.taken, ChainMap(values))
    scope.write(draft.graph)
    for each in frozen.outputs:
        value = values[each.tensor]
        if dtype_of(value) != each.dtype:
            cause = f"tf2onnx makes it {dtype_of(value).name}, where TensorFlow has {each.dtype.name}"
            raise UnsupportedError.at(each.tensor, cause, "Cast it, or use other ops there")
        builder.output(each.name, declare_shape(value, each.shape))


class _Scope:
    """The main graph or one body, with the values that it can see by tf2onnx's names."""

    def __init__(
        self, builder: Builder, taken: Mapping[int, SourceNode], values: ChainMap[str, ir.Value]
    ) -> None:
        check_limit("the depth of nested control flow", len(values.maps) - 1, MAX_NESTING)
        self.builder, self.taken, self.values = builder, taken, values

    def write(self, graph: onnx.GraphProto) -> None:
        self.values.update(
            {each.name: _constant(ir.serde.deserialize_tensor(each)) for each in graph.initializer}
        )
        for node in graph.node:
            attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            if missing := [name for name in node.input if name and name not in self.values]:
                raise UnsupportedError.at(
                    node.name, f"tf2onnx lost its input {missing[0]!r}", "Use other ops there"
                )
            inputs = [self.values[name] if name else None for name in node.input]
            source = self.taken[attributes[KEY]] if node.op_type == TAKEN_OVER else None
            with self.builder.converting(node.name if source is None else source.name):
                if source is not None:
                    results = self._take_over(source, [value for value in inputs if value is not None])
                elif node.op_type == "If":
                    results = self._branch(inputs, attributes)
                elif node.op_type == "Loop":
                    results = self._loop(inputs, attributes["body"])
                elif node.op_type == "Constant":
                    results = [_constant(ir.serde.deserialize_tensor(attributes["value"]))]
                else:
                    stated = {each.name: ir.serde.deserialize_attribute(each) for each in node.attribute}
                    results = standard_op(self.builder, node.op_type, inputs, stated, len(node.output))
            self.values.update(zip(node.output, results, strict=False))

    def _take_over(self, source: SourceNode, inputs: Sequence[ir.Value]) -> Sequence[ir.Value]:
        if source.op_type == "Const":
            strings = source.attributes["value"]
            return [_constant(ir.StringTensor(strings.ravel().tolist(), shape=ir.Shape(strings.shape)))]
        for value, shape in zip(inputs, source.input_shapes, strict=True):
            declare_shape(value, shape)
        results = HANDLERS[source.op_type](TfNode(**vars(source), builder=self.builder, inputs=inputs))
        values = [results] if isinstance(results, ir.Value) else results
        return [
            declare_shape(value, shape) for value, shape in zip(values, source.output_shapes, strict=False)
        ]

    def _body(self, graph: onnx.GraphProto, inputs: Sequence[tuple[np.dtype, Shape | None]] = ()) -> Builder:
        builder = self.builder.fork()
        formals = {
            formal.name: builder.input(formal.name, dtype, shape)
            for formal, (dtype, shape) in zip(graph.input, inputs, strict=True)
        }
        scope = _Scope(builder, self.taken, self.values.new_child(formals))
        scope.write(graph)
        for output in graph.output:
            builder.output(output.name, scope.values[output.name])
        return builder

    def _branch(self, inputs: Sequence[ir.Value | None], attributes: Mapping[str, Any]) -> Sequence[ir.Value]:
        # The other branch may not be valid for the shapes that decide the condition.
        if (condition := constant_of(inputs[0])) is not None:
            graph = attributes["then_branch" if condition.all() else "else_branch"]
            scope = _Scope(self.builder, self.taken, self.values.new_child())
            scope.write(graph)
            return [scope.values[output.name] for output in graph.output]
        branches = {name: self._body(attributes[name]).subgraph() for name in ("then_branch", "else_branch")}
        results = [
            (dtype_of(one), common_shape(shape_of(one), shape_of(other)))
            for one, other in zip(*(branch.outputs for branch in branches.values()), strict=True)
        ]
        return self.builder.declared_op("If", inputs, dict(branches), results)

    def _loop(self, inputs: Sequence[ir.Value | None], graph: onnx.GraphProto) -> Sequence[ir.Value]:
        # The body declares what TensorFlow knows of each carried value on every turn.
        carried = [
            (dtype_of(value), shape_of(ir.serde.deserialize_value_info_proto(formal, None)))
            for value, formal in zip(inputs[2:], graph.input[2:], strict=True)
            if value is not None
        ]
        inner = self._body(graph, [(np.dtype(np.int64), ()), (np.dtype(bool), ()), *carried])
        # The body also gives the index of each item that it writes to a list.
        items = {at: value for at, (_, value) in enumerate(inner.outputs[1:]) if INDEX in value.meta}
        for item in items.values():
            inner.output("index", item.meta[INDEX])
        body = inner.subgraph()
        stacked = [
            (dtype_of(value), None if (shape := shape_of(value)) is None else (None, *shape))
            for value in body.outputs[1 + len(carried) :]
        ]
        results = self.builder.declared_op("Loop", inputs, {"body": body}, [*carried, *stacked])
        for at, indices in zip(items, results[len(graph.output) - 1 :], strict=True):
            results[at].meta[INDICES] = indices
        return results


def _constant(tensor: ir.TensorProtocol) -> ir.Value:
    value = ir.val(fresh_name("constant"), tensor.dtype, tensor.shape.numpy())
    tensor.name = value.name
    value.const_value = tensor
    return value
