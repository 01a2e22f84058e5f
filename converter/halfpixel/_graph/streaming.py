"""Reads and writes a large ONNX file one weight at a time. Protobuf itself holds a whole file twice more."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import onnx
from google.protobuf.message import DecodeError

_GRAPH, _INITIALIZER = onnx.ModelProto.GRAPH_FIELD_NUMBER, onnx.GraphProto.INITIALIZER_FIELD_NUMBER
_RAW_DATA = onnx.TensorProto.RAW_DATA_FIELD_NUMBER
_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def read_streamed(file: BinaryIO, size: int) -> onnx.ModelProto:
    model = onnx.ModelProto()
    for tag, start, content, end in _fields(file, 0, size):
        if tag != _GRAPH << 3 | _DELIMITED:
            _merge(file, model, start, end)
            continue
        model.graph.SetInParent()
        for _, inner_start, _, inner_end in _fields(file, content, end):
            _merge(file, model.graph, inner_start, inner_end)
    return model


def write_streamed(file: BinaryIO, model: onnx.ModelProto) -> None:
    weights, graph = model.graph.initializer, _without(model.graph, "initializer")
    heads = []
    for tensor in weights:
        length = len(tensor.raw_data)
        rest = _without(tensor, "raw_data") + (_header(_RAW_DATA, length) if length else b"")
        heads.append((_header(_INITIALIZER, len(rest) + length) + rest, length))
    total = len(graph) + sum(len(head) + length for head, length in heads)
    file.write(_without(model, "graph") + _header(_GRAPH, total) + graph)
    for tensor, (head, _) in zip(weights, heads, strict=True):
        file.write(head)
        file.write(tensor.raw_data)


def _fields(file: BinaryIO, start: int, limit: int) -> Iterator[tuple[int, int, int, int]]:
    """Each field's tag, and where the field, its content and the next field begin."""
    while start < limit:
        file.seek(start)
        tag = _read_varint(file)
        number = _read_varint(file) if tag & 7 in (_VARINT, _DELIMITED) else 0
        content = file.tell()
        end = content + (number if tag & 7 == _DELIMITED else _FIXED_BYTES.get(tag & 7, 0))
        if end > limit:
            raise DecodeError("a field ends past its message")
        yield tag, start, content, end
        start = end


def _merge(file: BinaryIO, message: Any, start: int, end: int) -> None:
    file.seek(start)
    message.MergeFromString(file.read(end - start))


def _read_varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        number |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return number
    raise DecodeError("a number does not end")


def _header(field: int, length: int) -> bytes:
    groups = [length >> shift & 127 for shift in range(0, length.bit_length() or 1, 7)]
    return bytes([field << 3 | _DELIMITED, *(group | 128 for group in groups[:-1]), groups[-1]])


def _without(message: Any, name: str) -> bytes:
    others = {field.name: value for field, value in message.ListFields() if field.name != name}
    return bytes(type(message)(**others).SerializeToString())
