"""A model's inputs and outputs: their names, and the shapes that the user asked for."""

from collections.abc import Mapping

from halfpixel.errors import InvalidInputError
from halfpixel.frontends.tflite.model import Subgraph
from halfpixel.graph.values import Shape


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


def input_shapes(graph: Subgraph, names: list[str], requested: Mapping[str, Shape]) -> list[Shape]:
    """Each input's shape. A request may use the tensor's name or the signature's."""
    indices = {**graph.input_aliases, **dict(zip(names, graph.inputs, strict=True))}
    shapes = {index: graph.tensors[index].signature or graph.tensors[index].shape for index in graph.inputs}
    for name, shape in requested.items():
        if indices.get(name) not in shapes:
            raise InvalidInputError(
                f"the model has no input {name!r}. It has: {', '.join(map(repr, names))}."
            )
        # A file cannot always tell a scalar from a tensor of unknown rank.
        rank = len(shapes[indices[name]])
        if rank not in (0, len(shape)):
            raise InvalidInputError(
                f"input {name!r} has {rank} dimensions, but the shape given has {len(shape)}."
            )
        if any(side is not None and side < 1 for side in shape):
            raise InvalidInputError(f"the shape given for input {name!r} has a side below 1.")
        shapes[indices[name]] = tuple(shape)
    return [shapes[index] for index in graph.inputs]
