"""FlatBuffers tables, with every offset and length checked. The flatbuffers package checks none."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfpixel.errors import InvalidModelError

_OFFSET_BYTES = 4


def damaged(cause: str) -> InvalidModelError:
    return InvalidModelError(f"the Arm NN model is damaged: {cause}.")


class Buffer:
    def __init__(self, data: bytes) -> None:
        self._data = data
        # Offsets may all point at one vector. Reading no more than a few times the file bounds the work.
        self._allowance = 4 * len(data)

    def root(self) -> "FlatTable":
        return FlatTable(self, self.follow(0))

    def unpack(self, code: str, position: int) -> tuple[Any, ...]:
        if not 0 <= position <= len(self._data) - struct.calcsize(f"<{code}"):
            raise damaged("an offset points outside the file")
        return struct.unpack_from(f"<{code}", self._data, position)

    def follow(self, position: int) -> int:
        return position + int(self.unpack("I", position)[0])

    def vector(self, position: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        """A view of the file."""
        (count,) = self.unpack("I", position)
        if position + _OFFSET_BYTES + count * dtype.itemsize > len(self._data):
            raise damaged("a list runs past the end of the file")
        self._allowance -= count * dtype.itemsize
        if self._allowance < 0:
            raise damaged("its lists overlap")
        return np.frombuffer(self._data, dtype, count, position + _OFFSET_BYTES)


class FlatTable:
    """Fields go by their slot. Formats are the struct module's."""

    def __init__(self, buffer: Buffer, position: int) -> None:
        self._buffer, self._position = buffer, position
        self._directory = position - buffer.unpack("i", position)[0]

    def has(self, slot: int) -> bool:
        return self._field(slot) is not None

    def scalar(self, slot: int, code: str, default: float = 0) -> Any:
        position = self._field(slot)
        return default if position is None else self._buffer.unpack(code, position)[0]

    def struct(self, slot: int, code: str, what: str) -> tuple[Any, ...]:
        return self._buffer.unpack(code, self._required(slot, what))

    def table(self, slot: int, what: str) -> "FlatTable":
        return FlatTable(self._buffer, self._buffer.follow(self._required(slot, what)))

    def vector(self, slot: int, code: str) -> NDArray[Any]:
        """Empty if it is absent."""
        position, dtype = self._field(slot), np.dtype(f"<{code}")
        return (
            np.empty(0, dtype)
            if position is None
            else self._buffer.vector(self._buffer.follow(position), dtype)
        )

    def numbers(self, slot: int, code: str, most: int) -> list[Any]:
        vector = self.vector(slot, code)
        if len(vector) > most:
            raise damaged(f"a list has {len(vector):,} entries, where {most:,} is the most")
        return list(vector.tolist())

    def tables(self, slot: int, most: int) -> list["FlatTable"]:
        if (position := self._field(slot)) is None:
            return []
        first = self._buffer.follow(position) + _OFFSET_BYTES
        offsets = enumerate(self.numbers(slot, "I", most))
        return [FlatTable(self._buffer, first + index * _OFFSET_BYTES + offset) for index, offset in offsets]

    def text(self, slot: int) -> str:
        return self.vector(slot, "B").tobytes().decode(errors="replace")

    def _required(self, slot: int, what: str) -> int:
        if (position := self._field(slot)) is None:
            raise damaged(f"{what} is missing")
        return position

    def _field(self, slot: int) -> int | None:
        entry = 4 + 2 * slot
        if entry + 2 > self._buffer.unpack("H", self._directory)[0]:
            return None
        (offset,) = self._buffer.unpack("H", self._directory + entry)
        return self._position + offset if offset else None
