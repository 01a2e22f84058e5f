"""Final names: the source's own for graph inputs and outputs, and short repeatable ones inside."""

import re
from collections.abc import Sequence

import onnx_ir as ir

_SERIAL = re.compile(r"#\d+$")


class _Namer:
    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._last_suffix: dict[str, int] = {}

    def unique(self, stem: str) -> str:
        name = stem
        while not name or name in self._taken:
            self._last_suffix[stem] = self._last_suffix.get(stem, 0) + 1
            name = f"{stem}_{self._last_suffix[stem]}"
        self._taken.add(name)
        return name

    def inner(self, provisional: str | None) -> str:
        return self.unique(_SERIAL.sub("", provisional or ""))


def assign_names(graph: ir.Graph, output_names: Sequence[str] = ()) -> None:
    """Rename everything but the graph's inputs. Each output must be a value of its own, or an input."""
    values, nodes = _Namer(), _Namer()
    names = {value: values.unique(value.name or "input") for value in graph.inputs}
    for value, name in zip(graph.outputs, output_names, strict=False):
        if value not in names:
            names[value] = values.unique(name or "output")
    for part in (graph, *graph.subgraphs()):
        for value in (*part.inputs, *part.initializers.values(), *(v for node in part for v in node.outputs)):
            # An empty name marks an optional output that is not wanted.
            if value not in names and value.name != "":
                names[value] = values.inner(value.name)
        for node in part:
            node.name = nodes.inner(node.name or node.op_type)
    ir.convenience.rename_values(list(names), list(names.values()))
