"""Restates the first version's Switch, Merge and TensorArrays as If, While and tensor lists.

tf2onnx reads those only where they are not nested, and where the file states every rank.
"""

import graphlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import tensorflow as tf

from halfpixel._formats.tensorflow.frozen import Frozen
from halfpixel._formats.tensorflow.messages import node_name
from halfpixel._formats.tensorflow.to_onnx.tensor_arrays import array_op
from halfpixel._limits import MAX_NESTING, check_limit
from halfpixel.errors import UnsupportedError

# From the outside in: the frame of each loop around a tensor, or the condition and the arm of each branch.
_Context = tuple[tuple[str, int | None], ...]
# By tensor, as "node:index".
_Values = dict[str, Any]


def with_functional_flow(frozen: Frozen) -> Frozen:
    nodes = frozen.graph_def.node
    if not any(node.op.endswith(("Merge", "Switch")) or node.op == "TensorArrayV3" for node in nodes):
        return frozen
    flow = _Flow(nodes)
    if flow.is_recurrent_layers() and all(each.shape is not None for each in frozen.inputs):
        return frozen
    tensors = frozen.input_tensors + frozen.output_tensors
    with tf.__internal__.FuncGraph("model").as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef(library=frozen.graph_def.library))
        found = dict(zip(tensors, flow.evaluate(tensors, {}), strict=True))
        inputs = tuple(replace(each, tensor=found[each.tensor].name) for each in frozen.inputs)
        outputs = tuple(replace(each, tensor=tf.identity(found[each.tensor]).name) for each in frozen.outputs)
    return replace(frozen, graph_def=graph.as_graph_def(add_shapes=True), inputs=inputs, outputs=outputs)


def _tensor(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def _operands(node: Any) -> list[str]:
    """Control edges only order asserts, and say which arm a constant is in."""
    return [_tensor(name) for name in node.input if not name.startswith("^")]


def _within_body(value: Any) -> Any:
    """A constant is written again, since tf2onnx takes no argument of a body for one."""
    if not tf.is_tensor(value) or value.op.type != "Const":
        return value
    return (
        tf.compat.v1.get_default_graph().create_op("Const", [], attrs=dict(value.op.node_def.attr)).outputs[0]
    )


class _LooserShapes(Exception):
    pass


class _Flow:
    def __init__(self, nodes: Sequence[Any]) -> None:
        self._nodes = {node.name: node for node in nodes}
        self._contexts: dict[str, _Context] = {}
        # For each loop or branch: the Enters or Switches that lead into it, and its Merges and Exits.
        self._members: dict[object, list[Any]] = defaultdict(list)
        self._owners: dict[str, object] = {}
        forward = {
            node.name: [name for name in map(node_name, node.input) if self._op(name) != "NextIteration"]
            for node in nodes
        }
        # How many Merges lie before each node, which tells apart branches in a row on one condition.
        depths: dict[str, int] = {}
        for name in graphlib.TopologicalSorter(forward).static_order():
            depths[name] = max((depths[each] for each in forward[name]), default=0) + (
                self._op(name) == "Merge"
            )
            self._place(self._nodes[name], depths[name])

    def is_recurrent_layers(self) -> bool:
        """Whether all control flow is tf.nn.dynamic_rnn's, of which tf2onnx makes one fast op."""
        arrays = [node for node in self._nodes.values() if node.op == "TensorArrayV3"]
        frames = {context[0] for context in self._contexts.values() if context}
        return (
            all(b"dynamic_rnn/" in node.attr["tensor_array_name"].s for node in arrays)
            and all(arm is None for _, arm in frames)
            and 0 < 2 * len(frames) == len(arrays)
        )

    def evaluate(self, tensors: Sequence[str], values: _Values) -> list[Any]:
        """Write, into the default graph, what these tensors need beyond `values`."""
        pending = list(tensors)
        while pending:
            node = self._nodes[node_name(pending[-1])]
            if pending[-1] in values:
                pending.pop()
            elif missing := [each for each in self._needs(node) if each not in values]:
                pending += missing
            else:
                values |= self._write(node, values)
                if (tensor := pending.pop()) not in values:
                    cause = f"{tensor!r} of this {node.op} is read outside any branch or loop"
                    raise UnsupportedError.at(node.name, cause, "Use tf.cond or tf.while_loop")
        return [values[tensor] for tensor in tensors]

    def _op(self, tensor: str) -> str:
        return str(self._nodes[node_name(tensor)].op).removeprefix("Ref")

    def _context(self, tensor: str) -> _Context:
        node = self._nodes[node_name(tensor)]
        context = self._contexts.get(node.name, ())
        if self._op(tensor) != "Switch" or self._op(node.input[1]) == "LoopCond" or tensor.startswith("^"):
            return context
        return (*context, (_tensor(node.input[1]), int(_tensor(tensor).rpartition(":")[2])))

    def _place(self, node: Any, depth: int) -> None:
        op, context = self._op(node.name), max(map(self._context, node.input), key=len, default=())
        check_limit("the depth of nested control flow", len(context), MAX_NESTING)
        is_loop = any(self._op(each) in ("NextIteration", "LoopCond") for each in _operands(node))
        if op == "Enter":
            context = (*context, (node.attr["frame_name"].s.decode(errors="replace"), None))
        if op in ("Enter", "Exit", "LoopCond") or (is_loop and op in ("Merge", "Switch")):
            self._owners[node.name] = context[-1]
        elif op == "Merge" and context:
            self._owners[node.name] = (context[-1][0], depth)
        if node.name in self._owners:
            self._members[self._owners[node.name]].append(node)
        self._contexts[node.name] = (
            context[:-1] if op == "Exit" or (op == "Merge" and not is_loop) else context
        )

    def _among(self, node: Any, op: str) -> list[Any]:
        """Those of one type in the loop or branch that a node belongs to."""
        return [each for each in self._members[self._owners[node.name]] if self._op(each.name) == op]

    def _switches(self, merge: Any) -> list[Any]:
        """The Switches through which a branch reads what lies outside it."""
        outside, found = len(self._contexts[merge.name]), {}
        pending, seen = [tensor for each in self._among(merge, "Merge") for tensor in _operands(each)], set()
        for name in map(node_name, pending):
            if name not in seen:
                seen.add(name)
                if self._op(name) == "Switch" and len(self._contexts[name]) == outside:
                    found[name] = self._nodes[name]
                elif len(self._contexts[name]) > outside:
                    pending += _operands(self._nodes[name])
        return list(found.values())

    def _condition(self, merge: Any) -> str:
        return max(map(self._context, _operands(merge)), key=len)[-1][0]

    def _needs(self, node: Any) -> list[str]:
        match self._op(node.name):
            case "Exit":
                return [_operands(enter)[0] for enter in self._among(node, "Enter")]
            case "Merge" if node.name in self._owners:
                return [self._condition(node), *(_operands(switch)[0] for switch in self._switches(node))]
            case "Merge" | "Switch" | "Enter" | "NextIteration":
                return []
        return _operands(node)

    def _write(self, node: Any, values: _Values) -> _Values:
        match self._op(node.name):
            case "Exit":
                return self._loop(node, values)
            case "Merge" if node.name in self._owners:
                return self._branch(node, values)
            case "Merge" | "Switch" | "Enter" | "NextIteration":
                return {}
        inputs = [values[each] for each in _operands(node)]
        if node.op.startswith("TensorArray"):
            results = array_op(node, inputs)
        elif node.op == "Identity":
            results = inputs
        else:
            stated = {
                name: value for name, value in node.attr.items() if name not in ("_class", "_output_shapes")
            }
            with tf.compat.v1.get_default_graph().name_scope(None):
                results = (
                    tf.compat.v1.get_default_graph()
                    .create_op(node.op, inputs, name=node.name, attrs=stated)
                    .outputs
                )
        shapes = node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else ()
        for result, shape in zip(results, shapes, strict=False):
            if tf.is_tensor(result) and result.dtype != tf.variant:
                result.set_shape(shape)
        return {f"{node.name}:{index}": result for index, result in enumerate(results)}

    def _branch(self, merge: Any, values: _Values) -> _Values:
        merges, condition = self._among(merge, "Merge"), values[self._condition(merge)]

        def arm(taken: int) -> list[Any]:
            inner = values | {
                f"{each.name}:{taken}": _within_body(values[_operands(each)[0]])
                for each in self._switches(merge)
            }
            results = [
                next(x for x in _operands(each) if self._context(x)[-1][1] == taken) for each in merges
            ]
            return self.evaluate(results, inner)

        if (known := tf.get_static_value(condition)) is None:
            results = tf.cond(condition, partial(arm, 1), partial(arm, 0))
        else:
            results = arm(int(known))
        return {f"{each.name}:0": x for each, x in zip(merges, tf.nest.flatten(results), strict=True)}

    def _loop(self, end: Any, values: _Values) -> _Values:
        merges, (test,) = self._among(end, "Merge"), self._among(end, "LoopCond")
        entered = {f"{each.name}:0": values[_operands(each)[0]] for each in self._among(end, "Enter")}
        firsts, nexts = zip(*(sorted(_operands(each), key=self._op) for each in merges), strict=True)
        initial = [entered[each] for each in firsts]
        shapes = [each.shape for each in initial]

        def within(variables: Sequence[Any]) -> _Values:
            merged = {f"{each.name}:0": x for each, x in zip(merges, variables, strict=True)}
            switched = {f"{each.name}:1": merged[_operands(each)[0]] for each in self._among(end, "Switch")}
            return values | {name: _within_body(x) for name, x in entered.items()} | merged | switched

        def turn(*variables: Any) -> list[Any]:
            results = self.evaluate(
                [_operands(self._nodes[node_name(x)])[0] for x in nexts], within(variables)
            )
            looser = [
                shape.most_specific_compatible_shape(x.shape)
                for shape, x in zip(shapes, results, strict=True)
            ]
            if list(map(str, looser)) != list(map(str, shapes)):
                shapes[:] = looser
                raise _LooserShapes
            return results

        # The file need not say which dimensions change from turn to turn.
        while True:
            try:
                finals = tf.while_loop(
                    lambda *x: self.evaluate(_operands(test), within(x))[0], turn, initial, list(shapes)
                )
            except _LooserShapes:
                continue
            ends = within(tf.nest.flatten(finals))
            return {
                f"{each.name}:0": ends[f"{node_name(each.input[0])}:1"] for each in self._among(end, "Exit")
            }
