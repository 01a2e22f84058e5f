"""Reads parameters by their declaration: the typed fields of a dataclass.

A field is a bool, int, float or str, a Literal of strings, a tuple or Sequence of these, or another such
dataclass. `X | None` is optional, and `X | Sequence[X]` or `str | int` takes either.
`Annotated` adds the marks below.
"""

import dataclasses
import re
import types
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from halfpixel._limits import MAX_DIM
from halfpixel._spelling import choose, shown
from halfpixel.errors import InvalidModelError

T = TypeVar("T")
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_LONGEST_TEXT = 1000
# Runtimes end a name at a NUL, and half a surrogate pair has no UTF-8.
_NAME = re.compile(f"[^\\x00\\ud800-\\udfff]{{1,{_LONGEST_TEXT}}}")


class Also:
    """Further names of a key. It goes on the field's outermost Annotated."""

    def __init__(self, *keys: str) -> None:
        self.keys = keys


@dataclass(frozen=True, eq=False)
class Spelled:
    """Further spellings of a Literal's values, each mapped to the value that it means."""

    aliases: Mapping[str, str] = field(default_factory=dict)
    # What the framework's own constants start with, such as INTER_.
    prefix: str = ""
    # The values also go by their places, from 0, as in a C enum.
    numbered: bool = False


@dataclass(frozen=True)
class Between:
    """The least and the greatest value of a number."""

    low: float
    high: float


ElementType = Literal[
    "float32", "float16", "float64", "uint8", "int8", "uint16", "int16", "uint32", "int32", "int64", "bool"
]
# What a model's file may hold, where a description may not: any text, and a NaN or an infinity.
_UNBOUNDED = object()
Text = Annotated[str, _UNBOUNDED]
AnyFloat = Annotated[float, _UNBOUNDED]
Length = Annotated[int, Between(1, MAX_DIM)]
Int32 = Annotated[int, Between(-(2**31), 2**31 - 1)]
# A factor that leaves a pixel of the longest dimension, and grows one pixel to no more than that.
Factor = Annotated[float, Between(1 / MAX_DIM, MAX_DIM)]


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: Any
    default: object
    aliases: tuple[str, ...]

    @property
    def is_required(self) -> bool:
        return self.default is dataclasses.MISSING


@cache
def parameters_of(declaration: type) -> dict[str, Parameter]:
    hints = get_type_hints(declaration, include_extras=True)
    return {
        each.name: Parameter(
            each.name,
            hints[each.name],
            each.default,
            tuple(key for mark in _split(hints[each.name])[1] if isinstance(mark, Also) for key in mark.keys),
        )
        for each in dataclasses.fields(declaration)
    }


def keyed(
    data: object, names: Sequence[str], where: str, aliases: Mapping[str, str] | None = None
) -> dict[str, object]:
    """An object's entries under their declared names."""
    if not isinstance(data, Mapping):
        raise InvalidModelError(
            f"{where} must be an object with the keys {', '.join(names)}, not {shown(data)}."
        )
    entries: dict[str, object] = {}
    for key, value in data.items():
        name = choose(key, {name: name for name in names}, f"{where} has the unknown key", aliases)
        if name in entries:
            raise InvalidModelError(
                f"{where} gives {name!r} twice, the second time as {shown(key)}. Keep one."
            )
        entries[name] = value
    return entries


def read_object(declaration: type[T], data: object, where: str, beside: Sequence[str] = ()) -> T:
    """`data` as a declared dataclass. The keys in `beside` are allowed too, and left to the caller."""
    if isinstance(data, declaration):
        data = vars(data)
    parameters = parameters_of(declaration)  # type: ignore[arg-type]
    aliases = {alias: each.name for each in parameters.values() for alias in each.aliases}
    entries = keyed(data, [*beside, *parameters], where, aliases)
    values = {}
    for name, parameter in parameters.items():
        if entries.get(name) is not None:
            values[name] = read_value(parameter.annotation, entries[name], f"{where}: {name!r}")
        elif parameter.is_required:
            raise InvalidModelError(f"{where} lacks the key {name!r}: give {expected(parameter.annotation)}.")
    return declaration(**values)


def read_value(annotation: Any, value: Any, where: str) -> Any:
    kind, marks = _split(annotation)
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if origin in (Union, types.UnionType):
        if value is None and types.NoneType in arguments:
            return None
        options = [option for option in arguments if option is not types.NoneType]
        fitting = [option for option in options if _is_list_type(option) == _is_list(value)] or options
        fitting.sort(key=lambda option: _split(option)[0] is not type(value))
        return read_value(Annotated[(fitting[0], *marks)] if marks else fitting[0], value, where)
    if origin is Literal:
        spelled = next((mark for mark in marks if isinstance(mark, Spelled)), Spelled())
        aliases = {**{spelled.prefix + name: name for name in arguments}, **spelled.aliases}
        if spelled.numbered:
            aliases |= {str(place): name for place, name in enumerate(arguments)}
        return choose(value, {name: name for name in arguments}, f"{where} cannot be", aliases)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return read_object(kind, value, where)
    if _is_list_type(kind):
        if _is_list(value) and _fixed_length(kind) in (None, len(value)):
            return tuple(read_value(arguments[0], entry, f"{where}[{i}]") for i, entry in enumerate(value))
    elif (type(value) is kind and (kind is dict or _UNBOUNDED in marks)) or _fits(
        kind, value, _bounds(kind, marks)
    ):
        return kind(value)
    raise InvalidModelError(f"{where} must be {expected(annotation)}, not {shown(value)}.")


def expected(annotation: Any) -> str:
    """What a parameter takes, in words."""
    kind, marks = _split(annotation)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return ", or ".join(expected(option) for option in arguments if option is not types.NoneType)
    if origin is Literal:
        return f"one of {', '.join(arguments)}"
    if dataclasses.is_dataclass(kind):
        return f"an object with the keys {', '.join(each.name for each in dataclasses.fields(kind))}"
    if _is_list_type(kind):
        count = _fixed_length(kind)
        return f"a list{f' of {count}' if count else ''}, each entry {expected(arguments[0])}"
    if kind in (int, float):
        stated = "".join(f" from {m.low:,.10g} to {m.high:,.10g}" for m in marks if isinstance(m, Between))
        return ("a whole number" if kind is int else "a finite number") + stated
    words = {bool: "true or false", dict: "an object"}
    return words.get(kind, f"a name of 1 to {_LONGEST_TEXT} characters, without a NUL")


def one_of(*names: str) -> Any:
    return Literal[names]


def plain(value: Any) -> Any:
    """A parameter's value as JSON holds it. Parameters that are None are left out."""
    if dataclasses.is_dataclass(value):
        entries = ((each.name, getattr(value, each.name)) for each in dataclasses.fields(value))
        return {name: plain(entry) for name, entry in entries if entry is not None}
    return [plain(entry) for entry in value] if _is_list(value) else value


def _split(annotation: Any) -> tuple[Any, tuple[object, ...]]:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[0], get_args(annotation)[1:]
    return annotation, ()


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _is_list_type(annotation: Any) -> bool:
    return get_origin(_split(annotation)[0]) in (tuple, Sequence)


def _fixed_length(kind: Any) -> int | None:
    return len(get_args(kind)) if get_origin(kind) is tuple and ... not in get_args(kind) else None


def _bounds(kind: type, marks: Sequence[object]) -> Between:
    widest = Between(-(2**63), 2**63 - 1) if kind is int else Between(-_LARGEST_FLOAT, _LARGEST_FLOAT)
    return next((mark for mark in marks if isinstance(mark, Between)), widest)


def _fits(kind: type, value: Any, bounds: Between) -> bool:
    if kind is str:
        return isinstance(value, str) and _NAME.fullmatch(value) is not None
    if kind is bool:
        return isinstance(value, Integral) and int(value) in (0, 1)
    if kind is dict or isinstance(value, bool) or not isinstance(value, Real):
        return False
    number: Any = value
    return bool(bounds.low <= number <= bounds.high and (kind is float or number == int(number)))
