"""Opens a .mlmodel, an .mlpackage or a live MLModel, and reads the weights that lie beside it."""

import json
import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from halfpixel._files import opened_file, read_bytes, stays_inside
from halfpixel._formats.coreml.schema import Message, model_class
from halfpixel._formats.source import Source
from halfpixel._limits import MAX_METADATA_BYTES, MAX_TENSOR_BYTES, check_limit
from halfpixel.errors import InvalidModelError, UnsupportedError

MANIFEST = "Manifest.json"
_MAX_MESSAGE_BYTES = 2**31 - 1
# A weight's record starts with a mark, its type, its byte count and the offset of its data.
_RECORD, _MARK = struct.Struct("<IIQQ"), 0xDEADBEEF
# A weight of one bit grows 32 times, and a table of vectors further.
_FREE_BYTES, _MAX_GROWTH = 256 << 20, 256
_AGAIN = "Download or save the whole package again"


@dataclass
class Package:
    model: Message
    # How messages name it.
    label: str
    # What "@model_path" stands for.
    folder: Path | None
    # How many bytes of constants its size accounts for, and how many have been made.
    allowance: int
    used: int = 0

    @classmethod
    def of(cls, source: Source) -> "Package":
        if source.path is None:
            live: Any = source.content
            data = (live.get_spec() if hasattr(live, "get_spec") else live).SerializeToString()
            weights = getattr(live, "weights_dir", None)
            folder = None if weights is None else Path(weights).parent
        else:
            path = _model_file(source) if source.path.is_dir() else source.path
            data, folder = read_bytes(path, limit=_MAX_MESSAGE_BYTES), path.parent
        try:
            model = model_class().FromString(data)
        except DecodeError as error:
            raise InvalidModelError(f"{source} is not a Core ML model, or is damaged.") from error
        if not model.HasField("description"):
            raise InvalidModelError(f"{source} is not a Core ML model: it describes no inputs and outputs.")
        return cls(model, str(source), folder, _FREE_BYTES + _MAX_GROWTH * len(data))

    def reserve(self, size: int) -> None:
        """Before a constant of so many bytes is made."""
        self.used += size
        check_limit("the size in bytes of a constant", size, MAX_TENSOR_BYTES)
        check_limit(f"the size in bytes of the weights of {self.label}", self.used, self.allowance)

    def weight_file(self, stated: str) -> Path:
        name = stated.removeprefix("@model_path/")
        if self.folder is not None and not stays_inside(self.folder, name):
            raise _outside(self.label, "weights", name)
        if self.folder is None or not os.path.isfile(self.folder / name):  # noqa: PTH113 - for a long name
            raise InvalidModelError(f"{self.label} lacks its weights, the file {name!r}. {_AGAIN}.")
        return self.folder / name

    def blob(self, stated: str, offset: int, count: int) -> bytes:
        """The `count` bytes of the weight whose record is at `offset`."""
        with opened_file(self.weight_file(stated)) as file:
            size = os.fstat(file.fileno()).st_size
            self.allowance = max(self.allowance, _FREE_BYTES + _MAX_GROWTH * size)
            file.seek(min(offset, size))
            record = file.read(_RECORD.size)
            mark, _, stored, start = _RECORD.unpack(record.ljust(_RECORD.size))
            if len(record) < _RECORD.size or (mark == _MARK and start + stored > size):
                fault = f"a weight at offset {offset} runs past the end of their file, of {size} bytes"
            elif (mark, stored) != (_MARK, count):
                fault = f"offset {offset} holds no weight of {count} bytes"
            else:
                file.seek(start)
                return file.read(count)
        raise InvalidModelError(f"the weights of {self.label} are damaged: {fault}. {_AGAIN}.")


def _model_file(source: Source) -> Path:
    folder = source.path
    assert folder is not None
    if not (folder / MANIFEST).is_file():
        if folder.suffix.lower() != ".mlmodelc" and not (folder / "coremldata.bin").exists():
            raise InvalidModelError(f"{source} lacks its {MANIFEST}. {_AGAIN}.")
        raise UnsupportedError(
            f"{source} is a compiled Core ML model (.mlmodelc), whose format Apple does not publish. "
            "Give the .mlpackage or .mlmodel that it was compiled from."
        )
    try:
        manifest = json.loads(read_bytes(folder / MANIFEST, limit=MAX_METADATA_BYTES))
        name = manifest["itemInfoEntries"][manifest["rootModelIdentifier"]]["path"] + ""
    except (LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InvalidModelError(f"the {MANIFEST} of {source} names no model: {cause}. {_AGAIN}.") from error
    path = Path("Data", name)
    if not stays_inside(folder, str(path)):
        raise _outside(str(source), "model", name)
    return Path(folder, path)


def _outside(label: str, what: str, name: str) -> InvalidModelError:
    return InvalidModelError(
        f"{label} keeps its {what} in {name!r}, which is outside the package. If that is a link, copy the "
        "package with its links resolved, as `cp -RL` does."
    )
