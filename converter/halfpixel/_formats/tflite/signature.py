"""A model's inputs and outputs: their names, and the shapes that the user asked for."""

from halfpixel._formats.options import Options
from halfpixel._formats.tflite.model import Subgraph
from halfpixel._graph.naming import distinct_names
from halfpixel._shapes import Shape


def signature_names(graph: Subgraph) -> tuple[list[str], list[str]]:
    """The names of the graph's inputs and outputs. An input that is also an output has one name."""
    tensors = [(graph.tensors[index].name, "input", at) for at, index in enumerate(graph.inputs)]
    handed_on, outputs = {index: at for at, index in enumerate(graph.inputs)}, []
    for at, index in enumerate(graph.outputs):
        outputs.append(handed_on.pop(index, len(tensors)))
        if outputs[-1] == len(tensors):
            tensors.append((graph.tensors[index].name, "output", at))
    names = distinct_names(tensors)
    return names[: len(graph.inputs)], [names[at] for at in outputs]


def input_shapes(graph: Subgraph, names: list[str], options: Options) -> list[Shape]:
    """A shape that the user gives may go by the tensor's name or the signature's."""
    # A file cannot always tell a scalar from a tensor of unknown rank.
    declared = {x: graph.tensors[i].stated_shape or None for x, i in zip(names, graph.inputs, strict=True)}
    by_index = dict(zip(graph.inputs, names, strict=True))
    aliases = {alias: by_index[index] for alias, index in graph.input_aliases.items() if index in by_index}
    return [shape or () for shape in options.input_shapes(declared, aliases, resizable=True).values()]
