"""Looks through an HDF5 file in another process, since libhdf5 may never return from a damaged one."""

import os
import zipfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from halfpixel._runtime.child import Child
from halfpixel.errors import RunError

_LOCK = Lock()


class Contents(NamedTuple):
    model_config: str | bytes | None
    keras_version: object
    array_bytes: int


def contents(path: Path, member: str | None = None) -> Contents:
    """Of a file, or of a member of a zip file. Damage is a ValueError."""
    try:
        with _LOCK:
            return _child(os.getpid()).call("read", path.absolute(), member)  # type: ignore[no-any-return]
    except RunError as error:
        raise ValueError(str(error)) from error


@cache
def _child(process: int) -> Child:
    """One serves every file, since it is slow to start. A copy of this process gets its own."""
    return Child("the HDF5 library", _Hdf5Reader)


class _Hdf5Reader:
    def read(self, path: Path, member: str | None) -> Contents:
        import h5py

        sizes = []

        def visit(_: str, item: Any) -> None:
            # Keras will read some of these, and itself report one that fails.
            for name in item.attrs:
                with suppress(Exception):
                    item.attrs[name]
            sizes.append(getattr(item, "nbytes", 0))

        with ExitStack() as stack:
            file = stack.enter_context(zipfile.ZipFile(path)).open(member) if member else path
            root = stack.enter_context(h5py.File(file))
            visit("/", root)
            root.visititems(visit)
            return Contents(root.attrs.get("model_config"), root.attrs.get("keras_version"), sum(sizes))
