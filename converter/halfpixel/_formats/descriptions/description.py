"""Reads a whole call description."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from halfpixel import _limits as limits
from halfpixel._formats.descriptions import frameworks
from halfpixel._formats.descriptions.call import Call
from halfpixel._parameters import Between, ElementType, Spelled, parameters_of, plain, read_object, read_value
from halfpixel._spelling import choose, folded, nearest_hint, shown
from halfpixel.errors import InvalidModelError, UnsupportedError

_WHOLE = "the description"
_TOP_KEYS = ("framework", "inputs", "calls", "outputs")
_LONE_CALL_KEYS = ("framework", "version", "dtype", "shape", "inputs", "input", "output")
_WIRING_KEYS = ("inputs", "input", "output")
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


# What a description takes that declares no inputs.
IMAGE = Input("image", "uint8", (None, None, 3))
FILE = Input("image", "uint8", (None,))


@dataclass(frozen=True)
class Entry:
    """A call, with its framework and that framework's top-level keys."""

    call: Call
    framework: str
    settings: Any

    def to_dict(self, whole: "Description") -> dict[str, Any]:
        if (self.framework, self.settings) == (whole.framework, whole.settings):
            return self.call.to_dict()
        return {"framework": self.framework, **plain(self.settings), **self.call.to_dict()}


@dataclass(frozen=True)
class Description:
    framework: str
    settings: Any
    inputs: tuple[Input, ...]
    entries: tuple[Entry, ...]
    outputs: tuple[str, ...]
    # It takes one image, and so gives each call the axes that the call needs.
    is_pipeline: bool = False
    # For the report.
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "framework": self.framework,
            **plain(self.settings),
            **(
                {}
                if self.is_pipeline and self.inputs in ((IMAGE,), (FILE,))
                else {"inputs": plain(self.inputs)}
            ),
            "calls": [entry.to_dict(self) for entry in self.entries],
            "outputs": list(self.outputs),
        }


def read_call(call: Call) -> Description:
    framework = type(call).__module__.rpartition(".")[2].partition("_")[0]
    return read_mapping({"framework": framework, **call.to_dict()})


def read_mapping(data: object) -> Description:
    if not isinstance(data, Mapping):
        raise InvalidModelError(
            f"a call description is an object with the keys {', '.join(_TOP_KEYS)}, not {shown(data)}."
        )
    if _entry(data, "op") is not None and _entry(data, "calls") is None:
        data = _around_one_call(data)
    name = _framework(data, _WHOLE)
    settings: object = read_object(frameworks.load(name).settings, data, _WHOLE, beside=_TOP_KEYS)
    declared = () if _entry(data, "inputs") is None else _entries(data, "inputs")
    inputs = tuple(_input(entry, number) for number, entry in enumerate(declared, 1))
    entries: list[Entry] = []
    taken = {each.name for each in inputs or [IMAGE]}
    for number, given in enumerate(_entries(data, "calls"), 1):
        before = entries[-1].call.output if entries else (inputs or [IMAGE])[0].name
        entries.append(_call(given, number, name, settings, before, taken))
        taken.update(entries[-1].call.outputs)
    first, last = entries[0].call, entries[-1].call
    further = [name for entry in entries for name in entry.call.outputs[1:]]
    outputs = [last.output, *further] if _entry(data, "outputs") is None else _entries(data, "outputs")
    return Description(
        name,
        settings,
        inputs
        or (replace(FILE if first.reads_file else IMAGE, name=first.inputs[0] if first.inputs else ""),),
        tuple(entries),
        read_value(Sequence[str], outputs, "'outputs'"),
        is_pipeline=not inputs or first.reads_file or _is_unwired(_entries(data, "calls")[0]),
    )


def _is_unwired(call: object) -> bool:
    return isinstance(call, Mapping) and _entry(call, "inputs") is None and _entry(call, "input") is None


def _framework(data: Mapping[Any, object], where: str) -> str:
    aliases = {alias: name for name, spellings in frameworks.FRAMEWORKS.items() for alias in spellings}
    return str(_chosen(data, "framework", {name: name for name in frameworks.FRAMEWORKS}, aliases, where))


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


def _call(given: object, number: int, name: str, settings: object, before: str, taken: set[str]) -> Entry:
    """`name` and `settings` are the description's. `before` is what a call reads by default."""
    if isinstance(given, Call):
        if type(given) not in frameworks.load(name).calls:
            raise InvalidModelError(f"{call_label(number, given)} belongs to another framework.")
        return Entry(given, name, settings)
    if not isinstance(given, Mapping):
        raise InvalidModelError(f"call {number} must be an object with the key 'op', not {shown(given)}.")
    own = name if _entry(given, "framework") is None else _framework(given, f"call {number}")
    framework = frameworks.load(own)
    aliases = {alias: call.__name__ for call in framework.calls for alias in call.aliases}
    declaration = _chosen(
        given, "op", {call.__name__: call for call in framework.calls}, aliases, f"call {number}"
    )
    op = declaration.__name__
    where = f"call {number} ({op})"
    for key, remedy in declaration.null_keys.items():
        if _entry(given, folded(key)) is not None:
            raise UnsupportedError(f"cannot convert {where} with {key!r}. {remedy}.")
    wiring = {"inputs": before, "output": f"{op}_{number}" if op in taken else op}
    stated = {
        folded(str(key)).replace("inputs", "input") for key, value in given.items() if value is not None
    }
    keys = {
        key: value
        for key, value in given.items()
        if value is not None or folded(str(key)) not in _WIRING_KEYS
    }
    keys |= {key: value for key, value in wiring.items() if key.replace("inputs", "input") not in stated}
    # Beside its own framework, a call may state that framework's top-level keys.
    shared = list(parameters_of(framework.settings)) if "framework" in stated else []
    restated = {key: value for key in shared if (value := _entry(given, folded(key))) is not None}
    if own != name or restated:
        settings = read_object(framework.settings, restated, where)
    beside = [
        "op",
        "framework",
        *declaration.null_keys,
        *(key for key in shared if key not in parameters_of(declaration)),
    ]
    return Entry(read_object(declaration, keys, where, beside), own, settings)


def call_label(number: int, call: Call) -> str:
    return f"call {number} ({type(call).__name__})"
