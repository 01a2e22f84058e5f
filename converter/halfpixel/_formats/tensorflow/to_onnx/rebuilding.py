"""Writes tf2onnx's graph through our builder, which works out types and sizes and runs the handlers."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import onnx
import onnx_ir as ir

from halfpixel._formats.tensorflow.frozen import Frozen
from halfpixel._formats.tensorflow.to_onnx.ops.stacks import INDEX, INDICES
from halfpixel._formats.tensorflow.to_onnx.plugin import KEY, TAKEN_OVER, Draft
from halfpixel._formats.tensorflow.to_onnx.registry import HANDLERS, SourceNode, TfNode
from halfpixel._formats.tensorflow.to_onnx.standard_ops import standard_op
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import control
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.values import dtype_of, fresh_name, shape_of
from halfpixel._limits import MAX_NESTING, check_limit
from halfpixel.errors import UnsupportedError


def rebuild(draft: Draft, frozen: Frozen, builder: Builder, inputs: Sequence[ir.Value]) -> list[ir.Value]:
    """Write the graph, on these inputs, and return its outputs."""
    values = {each.tensor: value for each, value in zip(frozen.inputs, inputs, strict=True)}
    _Scope(builder, draft.taken, ChainMap(values)).write(draft.graph)
    builder.unchecked_ops |= draft.unchecked_ops
    for each in frozen.outputs:
        value = values[each.tensor]
        if dtype_of(value) != each.dtype:
            cause = f"tf2onnx makes it {dtype_of(value).name}, where TensorFlow has {each.dtype.name}"
            raise UnsupportedError.at(each.tensor, cause, "Cast it, or use other ops there")
    return [declare_shape(values[each.tensor], each.shape) for each in frozen.outputs]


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
            return [self.builder.constant(source.attributes["value"])]
        for value, shape in zip(inputs, source.input_shapes, strict=True):
            declare_shape(value, shape)
        results = HANDLERS[source.op_type](TfNode(**vars(source), builder=self.builder, inputs=inputs))
        values = [results] if isinstance(results, ir.Value) else results
        return [
            declare_shape(value, shape) for value, shape in zip(values, source.output_shapes, strict=False)
        ]

    def _body(
        self, builder: Builder, graph: onnx.GraphProto, inputs: Sequence[ir.Value] = ()
    ) -> list[ir.Value]:
        formals = dict(zip((formal.name for formal in graph.input), inputs, strict=True))
        scope = _Scope(builder, self.taken, self.values.new_child(formals))
        scope.write(graph)
        return [scope.values[output.name] for output in graph.output]

    def _branch(self, inputs: Sequence[ir.Value | None], attributes: Mapping[str, Any]) -> Sequence[ir.Value]:
        assert inputs[0] is not None
        arms = (partial(self._body, graph=attributes[name]) for name in ("then_branch", "else_branch"))
        return control.branch(self.builder, inputs[0], *arms)

    def _loop(self, inputs: Sequence[ir.Value | None], graph: onnx.GraphProto) -> Sequence[ir.Value]:
        initial = [value for value in inputs[2:] if value is not None]
        # What the body only hands on is read from outside, where it may be a constant.
        changing = [at for at in range(len(initial)) if not _hands_on(graph, at)]
        kept = [*changing, *range(len(initial), len(graph.output) - 1)]
        items: dict[int, ir.Value] = {}

        def turn(
            inner: Builder, number: ir.Value, carried: list[ir.Value]
        ) -> tuple[ir.Value, list[ir.Value]]:
            state = dict(enumerate(initial)) | dict(zip(changing, carried, strict=True))
            goes_on, *results = self._body(inner, graph, [number, inner.inputs[1], *state.values()])
            # The body also gives the index of each item that it writes to a list.
            items.update({at: results[at].meta[INDEX] for at in kept if INDEX in results[at].meta})
            return goes_on, [*(results[at] for at in kept), *items.values()]

        # The body declares what TensorFlow knows of each carried value on every turn.
        shapes = [
            shape_of(ir.serde.deserialize_value_info_proto(graph.input[2 + at], None)) for at in changing
        ]
        finals = control.loop(
            self.builder, inputs[0], [initial[at] for at in changing], turn, inputs[1], shapes
        )
        results = dict(enumerate(initial)) | dict(zip(kept, finals, strict=False))
        for at, indices in zip(items, finals[len(kept) :], strict=True):
            results[at].meta[INDICES] = indices
        return list(results.values())


def _hands_on(body: onnx.GraphProto, position: int) -> bool:
    copies = {node.output[0]: node.input[0] for node in body.node if node.op_type == "Identity"}
    name = body.output[1 + position].name
    while name in copies:
        name = copies[name]
    return bool(name == body.input[2 + position].name)


def _constant(tensor: ir.TensorProtocol) -> ir.Value:
    value = ir.val(fresh_name("constant"), tensor.dtype, tensor.shape.numpy())
    tensor.name = value.name
    value.const_value = tensor
    return value
