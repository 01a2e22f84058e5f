"""Reads the record that a converted model carries of its source's image ops."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, get_type_hints

from halfpixel import sampling
from halfpixel.errors import InvalidModelError
from halfpixel.graph.record import KEY
from halfpixel.sampling.located import LocatedOp

_NEWER = "It was converted by a halfpixel that describes it in terms that this one does not have."


def recorded_ops(metadata: Mapping[str, str]) -> list[tuple[LocatedOp, str]]:
    """Each image op of the source, with what was emitted for it."""
    if KEY not in metadata:
        return []
    modules = (import_module(f"{sampling.__name__}.{each.name}") for each in iter_modules(sampling.__path__))
    # A file can name only the classes of `sampling`, which hold data and do nothing when made.
    classes = {
        kind.__name__: kind
        for module in modules
        for kind in vars(module).values()
        if isinstance(kind, type)
        and kind.__module__ == module.__name__
        and (is_dataclass(kind) or issubclass(kind, Enum))
    }
    try:
        return [(_located(entry, classes), str(entry["emitted"])) for entry in json.loads(metadata[KEY])]
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InvalidModelError(
            f"the model's metadata {KEY!r} is damaged. Convert its source again."
        ) from error


def _located(entry: Mapping[str, Any], classes: Mapping[str, Any]) -> LocatedOp:
    located = _decoded(entry["op"], classes)
    if not isinstance(located, LocatedOp):
        raise TypeError("not an op")
    try:
        op = replace(located.op, spec=_decoded(entry["spec"], classes))
    except (KeyError, TypeError):
        op = replace(located.op, notes=(_NEWER,))
    return replace(located, op=op)


def _decoded(data: Any, classes: Mapping[str, Any]) -> Any:
    if isinstance(data, list):
        return tuple(_decoded(entry, classes) for entry in data)
    if not isinstance(data, dict):
        return data
    ((name, content),) = data.items()
    if name == "dict":
        return dict(content)
    kind = classes[name]
    if issubclass(kind, Enum):
        return kind[content]
    made = kind(**{key: _decoded(value, classes) for key, value in content.items()})
    hints = get_type_hints(kind)
    for each in fields(made):
        expected = hints[each.name]
        if isinstance(expected, type) and not isinstance(
            getattr(made, each.name), int | float if expected is float else expected
        ):
            raise TypeError(f"{name}.{each.name}")
    return made
