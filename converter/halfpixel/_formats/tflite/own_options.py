"""How a .tflite file stores one of our ops. docs/litert.md specifies it, and it can never change."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from halfpixel._graph.builder import DOMAIN

CODE_PREFIX = f"{DOMAIN}."
# The op that computes in float64, as no builtin does.
FLOAT64_CODE = f"{CODE_PREFIX}Float64"
_FORMAT = 1

# Each dimension is a length, or the (input, axis) whose length it has.
ShapeRule = Sequence[int | tuple[int, int]]


@dataclass(frozen=True)
class OwnOptions:
    attributes: Mapping[str, Any]
    output_shape: ShapeRule | None = None
    # What the first input's shape must be.
    input_shape: ShapeRule | None = None
    # The name, framework, op and settings of the node that ours stands for.
    source: Mapping[str, Any] | None = None

    def pack(self) -> bytes:
        entries = {
            key: float(np.float32(value)) if isinstance(value, float) else value
            for key, value in self.attributes.items()
        }
        entries["_format"] = _FORMAT
        for key, rule in (("_output_shape", self.output_shape), ("_input_shape", self.input_shape)):
            if rule is not None:
                entries[key] = ",".join(str(x) if isinstance(x, int) else f"{x[0]}:{x[1]}" for x in rule)
        if self.source is not None:
            entries["_source"] = json.dumps(self.source, separators=(",", ":"))
        return bytes(flexbuffers.Dumps(entries))

    @classmethod
    def unpack(cls, data: bytes) -> "OwnOptions":
        """Raises ValueError."""
        try:
            root = flexbuffers.GetRoot(data).AsMap
            entries = {root.Keys[index].AsKey: _scalar(root.Values[index]) for index in range(len(root))}
            found = entries["_format"]
            if found == _FORMAT:
                return cls(
                    {key: value for key, value in entries.items() if not key.startswith("_")},
                    _rule(entries.get("_output_shape")),
                    _rule(entries.get("_input_shape")),
                    json.loads(entries.get("_source", "null")),
                )
        except Exception as error:  # flexbuffers checks nothing, so it fails in every way
            raise ValueError("its options are damaged") from error
        raise ValueError(f"its options have format {found!r}, and this halfpixel reads {_FORMAT}")


def _scalar(value: Any) -> Any:
    """Nothing nested is followed, since a damaged offset can make a cycle."""
    return value.AsString if value.IsString else value.AsFloat if value.IsFloat else value.AsInt


def _rule(text: str | None) -> ShapeRule | None:
    if text is None:
        return None
    dims = (dim.partition(":") for dim in text.split(",") if text)
    return [(int(first), int(axis)) if colon else int(first) for first, colon, axis in dims]
