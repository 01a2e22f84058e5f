"""Cuts a .tflite model at the tensors that a user names."""

from collections.abc import Mapping, Sequence

from halfpixel._formats.options import Options
from halfpixel._formats.tflite.metadata import with_packed_files
from halfpixel._formats.tflite.model import Subgraph
from halfpixel._formats.tflite.packing import packed, subgraph_index, unpacked
from halfpixel._formats.tflite.reader import read, read_about
from halfpixel._spelling import nearest_hint
from halfpixel.errors import InvalidInputError, InvalidModelError


def cut(data: bytes, options: Options) -> bytes:
    """Inputs that the outputs still need stay, after the named ones."""
    if not (options.inputs or options.outputs):
        return data
    graph = read(data, options.signature)
    aliases = {**read_about(data, options.signature).output_aliases, **graph.input_aliases}
    inputs, outputs = (_indices(graph, names, aliases) for names in (options.inputs, options.outputs))
    if constants := [graph.tensors[index].name for index in inputs if graph.tensors[index].data is not None]:
        raise InvalidInputError(f"the tensor {constants[0]!r} is a constant, and cannot be an input.")
    outputs = outputs or list(graph.outputs)
    needed, kept = set(outputs), []
    for position, operator in reversed(list(enumerate(graph.operators))):
        if not operator.outputs or needed.difference(inputs).intersection(operator.outputs):
            if not set(inputs).isdisjoint(operator.outputs):
                raise InvalidInputError(f"only some results of a {operator.kind} are inputs. Name them all.")
            kept.append(position)
            needed.update(index for index in operator.inputs if index is not None)
    others = [index for index in graph.inputs if index in needed and index not in inputs]
    # Naming only the model's own inputs keeps their order.
    is_own = {*inputs, *others} == set(graph.inputs)
    inputs = list(graph.inputs) if is_own else inputs + others
    if is_own and outputs == list(graph.outputs):
        return data
    try:
        model = unpacked(data)
        index = subgraph_index(model, options.signature)
        part = model.subgraphs[index]
        part.operators, part.inputs, part.outputs = (
            [part.operators[at] for at in reversed(kept)],
            inputs,
            outputs,
        )
        for signature in (each for each in model.signatureDefs or () if each.subgraphIndex == index):
            signature.inputs = [each for each in signature.inputs or () if each.tensorIndex in inputs]
            signature.outputs = [each for each in signature.outputs or () if each.tensorIndex in outputs]
        # It describes the old inputs and outputs, by position.
        model.metadata = [each for each in model.metadata or () if each.name != b"TFLITE_METADATA"]
        return with_packed_files(packed(model), data)
    except Exception as error:  # flatbuffers checks nothing, and reads here what the reader skips
        raise InvalidModelError("the TFLite model is damaged, so it cannot be cut.") from error


def _indices(graph: Subgraph, names: Sequence[str], aliases: Mapping[str, int]) -> list[int]:
    used = {*graph.inputs, *(index for operator in graph.operators for index in operator.outputs)}
    found = []
    for name in dict.fromkeys(names):
        alike = [index for index, tensor in enumerate(graph.tensors) if tensor.name == name]
        alike = sorted(used.intersection(alike)) or alike or ([aliases[name]] if name in aliases else [])
        if len(alike) != 1 or not 0 <= alike[0] < len(graph.tensors):
            hint = nearest_hint(
                name, {graph.tensors[index].name: graph.tensors[index].name for index in used}
            )
            raise InvalidInputError(
                f"the model has {'several tensors' if alike[1:] else 'no tensor'} {name!r}.{hint}"
            )
        found += alike
    return found
