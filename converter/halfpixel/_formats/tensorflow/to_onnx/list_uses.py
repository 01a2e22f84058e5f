"""Decides how a graph's tensor lists are written.

Most are only what a loop reads row by row, or the rows that it gives. tf2onnx makes plain tensors of those,
and finds recurrent layers by them. If any list is used in another way, all become sequences.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import tensorflow as tf

from halfpixel._formats.tensorflow.frozen import all_nodes
from halfpixel._formats.tensorflow.messages import node_name
from halfpixel._formats.tensorflow.to_onnx.ops.lists import AS_SEQUENCE

_RESULT = "result"
# What makes a list: the op that a loop's body may use it in, and the one that may use it after the loop.
_LOOP_LISTS = {
    "TensorListFromTensor": ("TensorListGetItem", None),
    "TensorListReserve": ("TensorListSetItem", "TensorListStack"),
}
_LOOP_OPS = {op for start, uses in _LOOP_LISTS.items() for op in (start, *uses)}


def mark_sequences(graph_def: Any) -> bool:
    """Whether the lists become sequences. If so, their nodes are marked."""
    nodes = [node for node in all_nodes(graph_def) if "TensorList" in node.op]
    # Only tf2onnx puts ragged tensors into lists.
    if not nodes or any(node.op == "RaggedTensorToVariant" for node in all_nodes(graph_def)):
        return False
    bodies = {each.signature.name: _Uses.of(each) for each in graph_def.library.function}
    if all(node.op in _LOOP_OPS for node in nodes) and all(
        graph.has_only_loop_lists(bodies) for graph in (_Uses(graph_def.node), *bodies.values())
    ):
        return False
    for node in nodes:
        node.attr[AS_SEQUENCE].b = True
    return True


class _Uses:
    """Who reads each tensor of a graph or a function."""

    def __init__(
        self, nodes: Iterable[Any], arguments: Iterable[str] = (), results: Iterable[str] = ()
    ) -> None:
        self.nodes, self.arguments = {node.name: node for node in nodes}, list(arguments)
        self._readers: dict[tuple[str, int], list[tuple[Any, int]]] = defaultdict(list)
        readers = [(node, node.input) for node in self.nodes.values()]
        for node, tensors in (*readers, (tf.compat.v1.NodeDef(op=_RESULT), results)):
            for position, tensor in enumerate(tensors):
                if not tensor.startswith("^"):
                    index = int(tensor.rpartition(":")[2]) if ":" in tensor else 0
                    self._readers[node_name(tensor), index].append((node, position))

    @classmethod
    def of(cls, function: Any) -> "_Uses":
        results = [function.ret[each.name] for each in function.signature.output_arg]
        return cls(function.node_def, (each.name for each in function.signature.input_arg), results)

    def readers(self, name: str, index: int = 0) -> Iterator[tuple[Any, int]]:
        for node, position in self._readers[name, index]:
            yield from self.readers(node.name) if node.op == "Identity" else [(node, position)]

    def has_only_loop_lists(self, bodies: Mapping[str, "_Uses"]) -> bool:
        for node in self.nodes.values():
            if node.op in _LOOP_LISTS:
                readers = self._readers[node.name, 0]
                if len(readers) != 1 or not self._is_loop_list(node, *readers[0], bodies):
                    return False
        return True

    def _is_loop_list(self, start: Any, loop: Any, position: int, bodies: Mapping[str, "_Uses"]) -> bool:
        if not loop.op.endswith("While"):
            return False
        test, body = (bodies[loop.attr[name].func.name] for name in ("cond", "body"))
        within, after = _LOOP_LISTS[start.op]
        uses = list(body.readers(body.arguments[position]))
        if after and [node.op for node, _ in uses] == [within]:
            uses = list(body.readers(uses[0][0].name))
        elif after:
            return False
        return (
            [(node.op, at) for node, at in uses if after or node.op != within] == [(_RESULT, position)]
            and not any(test.readers(test.arguments[position]))
            and all(node.op == after for node, _ in self.readers(loop.name, position))
        )
