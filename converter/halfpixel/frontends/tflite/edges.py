"""A model's inputs and outputs: their names, and the shapes that the user asked for."""

from halfpixel.frontends.options import Options
from halfpixel.frontends.tflite.model import Subgraph
from halfpixel.sampling.spec import Shape


def edge_names(graph: Subgraph) -> tuple[list[str], list[str]]:
    """The source's names, except that ONNX needs each to be present and to mean one tensor."""
    given = {graph.tensors[index].name for index in (*graph.inputs, *graph.outputs)}
    taken: set[str] = set()

    def claim(index: int, role: str, position: int) -> str:
        own = graph.tensors[index].name
        name = own
        while not name or name in taken or (name != own and name in given):
            name = f"{name or role}_{position}"
        taken.add(name)
        return name

    inputs = [claim(index, "input", position) for position, index in enumerate(graph.inputs)]
    handed_on = dict(zip(graph.inputs, inputs, strict=True))
    outputs = [
        handed_on.pop(index, "") or claim(index, "output", position)
        for position, index in enumerate(graph.outputs)
    ]
    return inputs, outputs


def input_shapes(graph: Subgraph, names: list[str], options: Options) -> list[Shape]:
    """A shape that the user gives may go by the tensor's name or the signature's."""
    # A file cannot always tell a scalar from a tensor of unknown rank.
    declared = {
        x: graph.tensors[i].signature or graph.tensors[i].shape or None
        for x, i in zip(names, graph.inputs, strict=True)
    }
    by_index = dict(zip(graph.inputs, names, strict=True))
    aliases = {alias: by_index[index] for alias, index in graph.input_aliases.items() if index in by_index}
    return [shape or () for shape in options.input_shapes(declared, aliases, resizable=True).values()]
