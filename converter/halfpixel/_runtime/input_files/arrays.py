"""Reads and writes NumPy's files, and fits an array to a model's input."""

import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

from halfpixel._files import read_bytes, replacing
from halfpixel._graph.naming import Namer
from halfpixel._limits import MAX_TENSOR_BYTES, check_limit, check_unpacked
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._spelling import shortened
from halfpixel.errors import InvalidInputError, LimitError

_MARKS = (b"\x93NUMPY", b"PK")
# A root, a drive, a step up, or Windows' separator.
_UNSAFE = re.compile(r"^/|(?<=^[A-Za-z]):(?=[/\\])|(?<![^/\\])\.\.(?=[/\\])|\\(?!x00)")


def holds_arrays(path: Path) -> bool:
    return read_bytes(path, 6).startswith(_MARKS)


def read_arrays(path: Path) -> np.ndarray | dict[str, np.ndarray]:
    """The array in a .npy file, or those in a .npz file."""
    is_single = read_bytes(path, len(_MARKS[0])) == _MARKS[0]
    try:
        if is_single:
            with path.open("rb") as file:
                return _array(path, file, path.stat().st_size)
        with zipfile.ZipFile(path) as archive:
            entries, arrays = archive.infolist(), {}
            check_unpacked(path, sum(entry.file_size for entry in entries), len(entries))
            for entry in entries:
                with archive.open(entry) as member:
                    if member.read(len(_MARKS[0])) == _MARKS[0]:
                        arrays[entry.filename.removesuffix(".npy")] = _array(path, member, entry.file_size)
            return arrays
    except (LimitError, MemoryError):
        raise
    except Exception as error:  # the errors of NumPy's header and of zip's methods share no narrower base
        raise InvalidInputError(
            f"cannot read the arrays in {str(path)!r}: {shortened(str(error))}"
        ) from error


def _array(path: Path, file: IO[bytes], size: int) -> np.ndarray:
    """NumPy allocates whatever the header states, so that is held to the `size` of the file first."""
    npy = np.lib.format
    file.seek(0)
    header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = header(file)
    stated = math.prod(max(abs(length), 1) for length in shape) * max(dtype.itemsize, 1)
    if all(shape) and stated > size and not dtype.hasobject:
        raise ValueError(f"an array is cut short: it is to be {dtype} {list(shape)}, in {size:,} bytes")
    check_limit(f"the size in bytes of an array in {str(path)!r}", stated, MAX_TENSOR_BYTES)
    file.seek(0)
    array: np.ndarray = npy.read_array(file, allow_pickle=False)
    return array


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> dict[str, str]:
    """As np.savez does, which cannot take names such as "file". Returns each array's key."""
    keys = _keys(list(arrays))
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{keys[name]}.npy", "w", force_zip64=True) as member:
                np.save(member, array.astype(str) if array.dtype == np.object_ else array)
    return keys


def _keys(names: list[str]) -> dict[str, str]:
    """A model chooses these names. None may hide another, or point out of the archive."""
    # A zip file ends a name at a NUL.
    safe = {name: _UNSAFE.sub("_", name.replace("\0", r"\x00")) for name in names}
    # NumPy takes the key "y.npy" for the array "y".
    safe = {
        name: re.sub(r"\.npy$", "_npy", key)
        if key.removesuffix(".npy") in set(safe.values()) - {key}
        else key
        for name, key in safe.items()
    }
    namer = Namer(name for name in names if safe[name] == name)
    return {name: name if key == name else namer.unique(key) for name, key in safe.items()}


def fit_array(array: np.ndarray, info: ValueInfo) -> tuple[np.ndarray, list[str]]:
    """Add a missing batch axis, and cast where no value changes but for float rounding. Says which it did."""
    changes = []
    if (
        info.shape
        and array.ndim == len(info.shape) - 1
        and (info.shape[0] == 1 or not isinstance(info.shape[0], int))
    ):
        array = array[None]
        changes.append("with a batch axis added")
    if (
        info.dtype is not None
        and array.dtype != info.dtype
        and {array.dtype.kind, info.dtype.kind} <= set("fiub")
    ):
        with np.errstate(all="ignore"):
            cast = array.astype(info.dtype)
        if info.dtype.kind != "f" and not np.array_equal(cast, array):
            raise InvalidInputError(
                f"input {info.name!r} must be {info.dtype}, which cannot hold the {array.dtype} values given."
            )
        changes.append(f"cast from {array.dtype} to {info.dtype}")
        array = cast
    return array, changes
