"""Sees the values inside a running graph. Those in a first-version loop cannot be fetched."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf


class Watcher:
    """A copy of the graph, in which each of some nodes hands its operands to Python before it runs."""

    def __init__(self, graph_def: Any, nodes: Sequence[Any]) -> None:
        self._seen: dict[str, tuple[np.ndarray, ...]] = {}
        watched = tf.compat.v1.GraphDef()
        watched.CopyFrom(graph_def)
        stored = {node.name: node for node in watched.node}
        for node in watched.node:
            # Or a later turn of a loop could be seen first.
            if "parallel_iterations" in node.attr:
                node.attr["parallel_iterations"].i = 1
        # The callbacks live as long as the graph that they were made in.
        self._callbacks = tf.Graph()
        for node in nodes:
            with self._callbacks.as_default():
                operands = [tf.compat.v1.placeholder(tensor.dtype) for tensor in node.inputs]
                call = tf.compat.v1.py_func(
                    partial(self._keep, node.name), operands, [], name="halfpixel_watch"
                )
            watcher = watched.node.add()
            watcher.CopyFrom(call.node_def)
            watcher.input[:] = stored[node.name].input
            stored[node.name].input.append(f"^{watcher.name}")
        with tf.Graph().as_default() as self._graph:
            tf.import_graph_def(watched, name="")

    def operands(
        self, feed: Mapping[str, np.ndarray], outputs: Sequence[str]
    ) -> dict[str, tuple[np.ndarray, ...]]:
        """By name, for each node that ran. In a loop, those of its first turn."""
        self._seen.clear()
        with tf.compat.v1.Session(graph=self._graph) as session:
            session.run(list(outputs), feed)
        return dict(self._seen)

    def _keep(self, name: str, *operands: Any) -> None:
        copies = (np.array(each, object if isinstance(each, bytes) else None) for each in operands)
        self._seen.setdefault(name, tuple(copies))


def outside_loops(graph: Any) -> Iterator[Any]:
    """The nodes whose results can be fetched."""
    depths: dict[str, int] = {}
    for node in graph.get_operations():
        before = (*(tensor.op for tensor in node.inputs), *node.control_inputs)
        depth = max((depths.get(each.name, 0) for each in before), default=0)
        depths[node.name] = depth + (node.type == "Enter") - (node.type == "Exit")
        if not depths[node.name]:
            yield node
