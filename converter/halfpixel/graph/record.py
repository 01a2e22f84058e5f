"""The record of its source's image ops that a converted model carries, so that it explains itself."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from enum import Enum

import numpy as np

from halfpixel.report import OpReport

KEY = "halfpixel.image_ops"


def record(reports: Sequence[OpReport]) -> dict[str, str]:
    """The metadata entry, if there is an image op. A spec stands apart, since a reader may not know it."""
    entries = [
        {
            "emitted": report.emitted,
            "op": _encoded(replace(report.located, op=replace(report.source, spec=None))),
            "spec": _encoded(report.source.spec),
        }
        for report in reports
    ]
    return {KEY: json.dumps(entries, separators=(",", ":"), default=np.generic.item)} if entries else {}


def _encoded(value: object) -> object:
    """An object is {class name: its fields}, without those that have their default."""
    if isinstance(value, Enum):
        return {type(value).__name__: value.name}
    if is_dataclass(value):
        stated = (
            each.name for each in fields(value) if each.compare and getattr(value, each.name) != each.default
        )
        return {type(value).__name__: {name: _encoded(getattr(value, name)) for name in stated}}
    if isinstance(value, Mapping):
        return {"dict": dict(value)}
    return [_encoded(entry) for entry in value] if isinstance(value, tuple | list) else value
