"""Final names: the source's own for graph inputs and outputs, and short repeatable ones inside."""

import re
from collections.abc import Iterable, Iterator, Sequence

import onnx_ir as ir

_SERIAL = re.compile(r"#\d+$")


class Namer:
    def __init__(self, taken: Iterable[str | None] = ()) -> None:
        self._taken = set(taken)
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


def distinct_names(tensors: Sequence[tuple[str, str, int]]) -> list[str]:
    """Names for graph inputs and outputs, each given as its own name, its role and its number.

    ONNX needs each name to be present and to mean one tensor. A made-up one never displaces a given one.
    """
    given, names = {own for own, _, _ in tensors}, dict[str, None]()
    for own, role, number in tensors:
        name = own
        while not name or name in names or (name != own and name in given):
            name = f"{name or role}_{number}"
        names[name] = None
    return list(names)


def assign_names(graph: ir.Graph, output_names: Sequence[str] = (), beside: Sequence[ir.Graph] = ()) -> None:
    """Rename everything but the graph's inputs, and take no name that the graphs `beside` it use.

    Each output must be a value of its own, or an input.
    """
    values = namer_beside(beside)
    nodes = Namer(node.name for other in beside for node in other.all_nodes())
    names = {value: values.unique(value.name or "input") for value in graph.inputs}
    for value, name in zip(graph.outputs, output_names, strict=False):
        if value not in names:
            names[value] = values.unique(name or "output")
    for value in all_values(graph):
        # An empty name marks an optional output that is not wanted.
        if value not in names and value.name != "":
            names[value] = values.inner(value.name)
    for node in (node for part in (graph, *graph.subgraphs()) for node in part):
        node.name = nodes.inner(node.name or node.op_type)
    ir.convenience.rename_values(list(names), list(names.values()))


def settle_names(graph: ir.Graph) -> None:
    """Make the provisional names in a finished graph repeatable, and those of expanded functions distinct."""
    seen = {value.name for value in (*graph.inputs, *graph.outputs)}
    seen.update(
        name
        for part in (graph, *graph.subgraphs())
        for name in (*part.initializers, *(x.name for x in part.inputs))
    )
    values, nodes = namer_beside([graph]), Namer(node.name for node in graph.all_nodes())
    constants = [
        x for name, x in graph.initializers.items() if _SERIAL.search(name) and not x.is_graph_input()
    ]
    ir.convenience.rename_values(constants, [values.inner(x.name) for x in constants])
    for node in graph.all_nodes():
        node.name = nodes.inner(node.name) if _SERIAL.search(node.name or "") else node.name
        for value in node.outputs:
            if (
                value.name
                and (_SERIAL.search(value.name) or value.name in seen)
                and value not in graph.outputs
            ):
                value.name = values.inner(value.name)
            seen.add(value.name)


def namer_beside(graphs: Sequence[ir.Graph]) -> Namer:
    return Namer(value.name for graph in graphs for value in all_values(graph))


def all_values(graph: ir.Graph) -> Iterator[ir.Value]:
    for part in (graph, *graph.subgraphs()):
        yield from (*part.inputs, *part.initializers.values(), *(v for node in part for v in node.outputs))


def source_name(node: ir.Node) -> str:
    """Of the source's node that this one was written for."""
    return (node.name or "").rpartition("/")[0]
