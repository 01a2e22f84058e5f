"""What a model's clients wrap an image file in: Base64, a tf.Example, or one within the other."""

import base64
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from google.protobuf.wrappers_pb2 import BytesValue

# The model's metadata has each input's envelopes under this key, the outermost first.
METADATA_KEY = "halfpixel.envelopes"
BASE64 = "base64"
# BASE64, or the type and length of each feature of an Example.
Envelope = str | Mapping[str, tuple[str, int]]

# An Example holds features, their entries, a feature, its list, and the file.
_EXAMPLE_DEPTH = 5
_MOST_VALUES = 1 << 20


def stated_envelopes(metadata: Mapping[str, str]) -> dict[str, tuple[Envelope, ...]]:
    """Nothing if the entry is damaged: the model runs without it."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        stated = json.loads(metadata.get(METADATA_KEY, "{}"))
        return {name: tuple(map(_checked, envelopes)) for name, envelopes in stated.items()}
    return {}


def _checked(stated: str | Mapping[str, Sequence[str]]) -> Envelope:
    if isinstance(stated, str):
        return BASE64
    return {key: (str(dtype), min(int(count), _MOST_VALUES)) for key, (dtype, count) in stated.items()}


def wrapped(file: bytes, envelopes: Sequence[Envelope]) -> bytes:
    """In an Example, every string is the file and every number 1."""
    for envelope in reversed(envelopes):
        if isinstance(envelope, str):
            file = base64.urlsafe_b64encode(file)
            continue
        entries = b""
        for key, (dtype, count) in envelope.items():
            field, value = {"float32": (2, b"\0\0\x80?"), "int64": (3, b"\1")}.get(dtype, (1, file))
            values = _field(1, value) * count if field == 1 else _field(1, value * count)
            entries += _field(1, _field(1, key.encode()) + _field(2, _field(field, values)))
        file = _field(1, entries)
    return file


def unwrapped(request: bytes, envelopes: Sequence[Envelope]) -> bytes:
    """Of an Example, the longest string. Raises ValueError."""
    for envelope in envelopes:
        if isinstance(envelope, str):
            request = base64.urlsafe_b64decode(request + b"==")
            continue
        for _ in range(_EXAMPLE_DEPTH):
            try:
                fields = UnknownFieldSet(Empty.FromString(request))
            except DecodeError as error:
                raise ValueError("not an Example") from error
            request = max((each.data for each in fields if isinstance(each.data, bytes)), key=len)
    return request


def _field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + (BytesValue(value=content).SerializeToString()[1:] or b"\0")
