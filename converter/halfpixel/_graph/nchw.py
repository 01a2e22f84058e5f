"""Turns a model's channels-last inputs and outputs into channels-first ones, and records which."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import onnx_ir as ir

from halfpixel._graph.builder import TO_CHANNELS_FIRST, TO_CHANNELS_LAST
from halfpixel._graph.layout.transposes import append, permuted_shape
from halfpixel.errors import InvalidInputError

KEY = "halfpixel.as_nchw"


class NchwNames(NamedTuple):
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()

    @classmethod
    def stated(cls, metadata: Mapping[str, str]) -> "NchwNames":
        """Nothing if the entry is damaged: the model runs without it."""
        with suppress(LookupError, RecursionError, TypeError, ValueError):
            return cls(*(tuple(map(str, json.loads(metadata[KEY])[key])) for key in cls._fields))
        return cls()


NOTHING_TURNED = NchwNames()


def put_channels_first(model: ir.Model, wanted: NchwNames, output_names: Sequence[str]) -> list[ir.Node]:
    """Returns the new Transposes. Those that the model's record lists are turned already."""
    graph, done, added = model.graph, NchwNames.stated(model.metadata_props), []
    input_names = [str(value.name) for value in graph.inputs]
    inputs = _chosen("input", wanted.inputs, input_names, graph.inputs)
    outputs = _chosen("output", wanted.outputs, output_names, graph.outputs)
    if shared := [name for name in (*inputs, *outputs) if [*input_names, *output_names].count(name) > 1]:
        raise InvalidInputError(
            f"{shared[0]!r} names more than one of the model's inputs and outputs, so it cannot become NCHW."
        )
    for value in (graph.inputs[at] for name, at in inputs.items() if name not in done.inputs):
        users, places = list(value.uses()), [at for at, each in enumerate(graph.outputs) if each is value]
        restored = append(graph, "Transpose", [value], value, perm=TO_CHANNELS_LAST)
        restored.shape = value.shape or ir.Shape([None] * 4)
        value.shape = permuted_shape(restored.shape, TO_CHANNELS_FIRST)
        for user, index in users:
            user.replace_input_with(index, restored)
        for at in places:
            graph.outputs[at] = restored
        added.append(restored)
    for at in (at for name, at in outputs.items() if name not in done.outputs):
        value = graph.outputs[at]
        graph.outputs[at] = append(graph, "Transpose", [value], value, perm=TO_CHANNELS_FIRST)
        graph.outputs[at].shape = permuted_shape(value.shape, TO_CHANNELS_FIRST)
        added.append(graph.outputs[at])
    if added:
        graph.sort()
        turned = {"inputs": sorted({*done.inputs, *inputs}), "outputs": sorted({*done.outputs, *outputs})}
        model.metadata_props[KEY] = json.dumps(turned)
    return [node for value in added if (node := value.producer())]


def _chosen(
    kind: str, wanted: Sequence[str], names: Sequence[str], values: Sequence[ir.Value]
) -> dict[str, int]:
    """Each one's name and place. As in tf2onnx, a name may end in ":0"."""
    found: dict[str, int] = {}
    for given in wanted:
        name = next((x for x in (given, given.removesuffix(":0"), f"{given}:0") if x in names), None)
        if name is None:
            raise InvalidInputError(
                f"the model has no {kind} {given!r}. It has: {', '.join(map(repr, names))}."
            )
        value = values[found.setdefault(name, names.index(name))]
        if value.is_initializer() or (value.shape is not None and len(value.shape) != 4):
            fault = "has a default value" if value.is_initializer() else f"has the shape {value.shape}"
            raise InvalidInputError(f"the {kind} {name!r} {fault}, and only an NHWC image can become NCHW.")
    return found
