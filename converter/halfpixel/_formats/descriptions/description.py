"""Reads a whole call description, and writes its calls into a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import onnx_ir as ir

from halfpixel import _limits as limits
from halfpixel._formats.descriptions import frameworks, json_text
from halfpixel._formats.descriptions.call import Call, CallSite, Framework, find_tensor
from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._graph.builder import Builder
from halfpixel._parameters import Between, ElementType, Spelled, plain, read_object, read_value
from halfpixel._shapes import as_shape
from halfpixel._spelling import choose, folded, nearest_hint, shown
from halfpixel.errors import InvalidModelError, UnsupportedError

_WHOLE = "the description"
_TOP_KEYS = ("framework", "inputs", "calls", "outputs")
_LONE_CALL_KEYS = ("framework", "version", "dtype", "shape", "inputs", "input", "output")
DType = Annotated[
    ElementType,
    Spelled(
        {
            "float": "float32",
            "half": "float16",
            "double": "float64",
            **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
            **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32)},
            **{f"S{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
        },
        prefix="MPSDataType",
    ),
]


@dataclass(frozen=True)
class Input:
    name: str
    dtype: DType
    # None or -1 leaves a dimension dynamic.
    shape: Sequence[Annotated[int, Between(-1, limits.MAX_DIM)] | None]


@dataclass(frozen=True)
class Description:
    framework: str
    settings: Any
    inputs: tuple[Input, ...]
    calls: tuple[Call, ...]
    outputs: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "framework": self.framework,
            **plain(self.settings),
            "inputs": plain(self.inputs),
            "calls": [call.to_dict() for call in self.calls],
            "outputs": list(self.outputs),
        }


def read(source: Source) -> Description:
    if isinstance(source.content, Call):
        framework = type(source.content).__module__.rpartition(".")[2].partition("_")[0]
        return read_mapping({"framework": framework, **source.content.to_dict()})
    if source.path is None:
        return read_mapping(source.content)
    return read_mapping(json_text.parse(source.read(limits.MAX_DESCRIPTION_BYTES), str(source)))


def read_mapping(data: object) -> Description:
    if not isinstance(data, Mapping):
        raise InvalidModelError(
            f"a call description is an object with the keys {', '.join(_TOP_KEYS)}, not {shown(data)}."
        )
    if _entry(data, "op") is not None and _entry(data, "calls") is None:
        data = _around_one_call(data)
    aliases = {alias: name for name, spellings in frameworks.FRAMEWORKS.items() for alias in spellings}
    name = _chosen(data, "framework", {name: name for name in frameworks.FRAMEWORKS}, aliases, _WHOLE)
    framework = frameworks.load(name)
    settings: object = read_object(framework.settings, data, _WHOLE, beside=_TOP_KEYS)
    inputs = tuple(_input(entry, number) for number, entry in enumerate(_entries(data, "inputs"), 1))
    calls = tuple(_call(framework, entry, number) for number, entry in enumerate(_entries(data, "calls"), 1))
    outputs = [calls[-1].output] if _entry(data, "outputs") is None else _entries(data, "outputs")
    return Description(name, settings, inputs, calls, read_value(Sequence[str], outputs, "'outputs'"))


def build(source: Source, builder: Builder, options: Options) -> None:
    description = read(source)
    shapes = options.input_shapes(
        {each.name: as_shape(each.shape) for each in description.inputs}, resizable=True
    )
    tensors: dict[str, ir.Value] = {}
    for each in description.inputs:
        if each.name in tensors:
            raise InvalidModelError(f"two inputs are named {each.name!r}. Rename one.")
        limits.check_tensor_size(each.name, shapes[each.name] or (), np.dtype(each.dtype).itemsize)
        tensors[each.name] = builder.input(each.name, each.dtype, shapes[each.name])
    for number, call in enumerate(description.calls, 1):
        site = CallSite(builder, call.output, _where(number, type(call)), description.settings, tensors)
        if call.output in tensors:
            raise site.invalid(f"its output {call.output!r} is the name of an earlier tensor. Rename one")
        if len(call.inputs) != len(call.operands):
            raise site.invalid(
                f"'inputs' must name {', '.join(call.operands)}, not {shown(list(call.inputs))}"
            )
        with builder.converting(call.output):
            tensors[call.output] = call.emit(site, [site.tensor("inputs", name) for name in call.inputs])
    if len(set(description.outputs)) != len(description.outputs):
        raise InvalidModelError(f"'outputs' names a tensor twice: {shown(list(description.outputs))}.")
    for name in description.outputs:
        builder.output(name, find_tensor(tensors, name, "'outputs'"))


def _around_one_call(data: Mapping[Any, object]) -> dict[str, object]:
    """The description of a call that stands alone, with its framework, and its image's dtype and shape."""
    layout = _entry(data, "layout")
    rank = len(layout) if isinstance(layout, str) and layout.upper() in ("HW", "HWC", "CHW") else 4
    dtype, shape = _entry(data, "dtype"), _entry(data, "shape")
    call = {key: value for key, value in data.items() if folded(str(key)) not in _LONE_CALL_KEYS}
    name = _entry(data, "inputs") or _entry(data, "input") or "image"
    if isinstance(name, list | tuple) and len(name) > 1:
        raise InvalidModelError(
            f"a call with several inputs needs the keys {', '.join(_TOP_KEYS)} around it."
        )
    image = {
        "name": name[0] if isinstance(name, list | tuple) else name,
        "dtype": "float32" if dtype is None else dtype,
        "shape": [None] * rank if shape is None else shape,
    }
    return {
        **{key: value for key in ("framework", "version") if (value := _entry(data, key)) is not None},
        "inputs": [image],
        "calls": [{**call, "inputs": name, "output": _entry(data, "output") or "resized"}],
    }


def _entry(data: Mapping[Any, object], key: str) -> object:
    return next(
        (value for word, value in data.items() if isinstance(word, str) and folded(word) == key), None
    )


def _entries(data: Mapping[Any, object], key: str) -> Sequence[object]:
    entries = _entry(data, key)
    if isinstance(entries, str | Mapping | Call):
        return [entries]
    if not isinstance(entries, list | tuple) or not entries:
        raise InvalidModelError(f"{_WHOLE} needs {key!r}, a list of one entry or more, not {shown(entries)}.")
    limits.check_limit(f"the number of {key} in {_WHOLE}", len(entries), limits.MAX_CALLS)
    return entries


def _chosen(
    data: Mapping[Any, object], key: str, choices: Mapping[str, Any], aliases: Mapping[str, str], where: str
) -> Any:
    """The value of the key that decides which other keys there are."""
    word = _entry(data, key)
    if word is None:
        near = [each for each in data if isinstance(each, str) and nearest_hint(each, {key: key})]
        hint = f" Is {shown(near[0])} meant to be that key?" if near and folded(near[0]) != key else ""
        raise InvalidModelError(f"{where} lacks the key {key!r}: give one of {', '.join(choices)}.{hint}")
    return choose(word, choices, f"{where}: {key!r} cannot be", aliases)


def _input(entry: object, number: int) -> Input:
    declared = read_object(Input, entry, f"input {number}")
    limits.check_limit(f"the rank of input {declared.name!r}", len(declared.shape), limits.MAX_RANK)
    if 0 in declared.shape:
        raise InvalidModelError(
            f"input {declared.name!r} has a dimension of 0. Write null for a dynamic dimension."
        )
    return declared


def _call(framework: Framework, entry: object, number: int) -> Call:
    if isinstance(entry, Call):
        if type(entry) not in framework.calls:
            raise InvalidModelError(f"{_where(number, type(entry))} belongs to another framework.")
        return entry
    if not isinstance(entry, Mapping):
        raise InvalidModelError(f"call {number} must be an object with the key 'op', not {shown(entry)}.")
    aliases = {alias: call.__name__ for call in framework.calls for alias in call.aliases}
    declaration = _chosen(
        entry, "op", {call.__name__: call for call in framework.calls}, aliases, f"call {number}"
    )
    where = _where(number, declaration)
    for key, remedy in declaration.null_keys.items():
        if _entry(entry, folded(key)) is not None:
            raise UnsupportedError(f"cannot convert {where} with {key!r}. {remedy}.")
    call: Call = read_object(declaration, entry, where, beside=["op", *declaration.null_keys])
    return call


def _where(number: int, declaration: type) -> str:
    return f"call {number} ({declaration.__name__})"
