"""The normalisation and the labels in TFLITE_METADATA, whose schema LiteRT's wheel lacks."""

import struct
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from flatbuffers import encode, number_types, packer
from flatbuffers.table import Table

# The numbers of the fields that lead there, each in its own table.
_SUBGRAPHS = 3
_INPUTS, _OUTPUTS = 2, 3
_PROCESS_UNITS, _FILES = 4, 6
_UNIT_KIND, _UNIT_OPTIONS, _MEAN, _STD = 0, 1, 0, 1
_FILE_NAME, _FILE_KIND = 0, 2
_NORMALIZATION, _LABEL_KINDS = 1, (2, 3)
_MOST_ENTRIES = 64


def task_metadata(
    data: bytes, inputs: Sequence[str], outputs: Sequence[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Each input's mean and std, and the name of each output's first file of labels. Nothing if damaged."""
    normalization: dict[str, Any] = {}
    labels: dict[str, str] = {}
    try:
        graph = next(_tables(Table(data, encode.Get(packer.uoffset, data, 0)), _SUBGRAPHS))
        for name, tensor in zip(inputs, _tables(graph, _INPUTS), strict=False):
            for unit in _tables(tensor, _PROCESS_UNITS):
                if _byte(unit, _UNIT_KIND) == _NORMALIZATION:
                    options = Table(data, unit.Indirect(unit.Pos + _offset(unit, _UNIT_OPTIONS)))
                    normalization[name] = {"mean": _floats(options, _MEAN), "std": _floats(options, _STD)}
        for name, tensor in zip(outputs, _tables(graph, _OUTPUTS), strict=False):
            for file in (each for each in _tables(tensor, _FILES) if _byte(each, _FILE_KIND) in _LABEL_KINDS):
                labels.setdefault(name, file.String(file.Pos + _offset(file, _FILE_NAME)).decode())
    except (StopIteration, struct.error, IndexError, OverflowError, TypeError, ValueError):
        return {}, {}
    return normalization, labels


def _offset(table: Table, field: int) -> int:
    return int(table.Offset(4 + 2 * field))


def _tables(table: Table, field: int) -> Iterator[Table]:
    if offset := _offset(table, field):
        for index in islice(range(table.VectorLen(offset)), _MOST_ENTRIES):
            yield Table(table.Bytes, table.Indirect(table.Vector(offset) + 4 * index))


def _byte(table: Table, field: int) -> int:
    return int(table.GetSlot(4 + 2 * field, 0, number_types.Uint8Flags))


def _floats(table: Table, field: int) -> list[float]:
    offset = _offset(table, field)
    values = table.GetVectorAsNumpy(number_types.Float32Flags, offset) if offset else []
    return [float(str(value)) for value in values[:_MOST_ENTRIES]]
