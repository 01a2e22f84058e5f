"""Reads users' files, and writes them so that a failure, or a kill, leaves what was there before."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from halfpixel._file_kinds import HEAD_BYTES, refuse_stand_in
from halfpixel._limits import MAX_FILE_BYTES, check_limit
from halfpixel.errors import InvalidInputError


def check_output_path(path: Path) -> None:
    """Refuse, before any work is done, a path that cannot be written."""
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise InvalidInputError(f"cannot write {str(path)!r}: it is a folder. Name a file.")
    if not os.path.isdir(path.parent):  # noqa: PTH112
        raise InvalidInputError(
            f"cannot write {str(path)!r}: the folder {str(path.parent)!r} does not exist."
        )


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    check_output_path(path)
    # Through a link, so that the link stays one.
    target = path.resolve()
    partial = target.with_name(f".halfpixel-{secrets.token_hex(6)}.partial")
    try:
        if target.exists() and not target.is_file():
            raise InvalidInputError(f"cannot write {str(path)!r}: it is not a regular file.")
        # No wider than the file that it replaces, from its first byte on.
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
        with open(
            partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else 0o600)
        ) as file:
            if mode is not None:
                partial.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise InvalidInputError(f"cannot write {str(path)!r}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def stays_inside(folder: Path, name: object) -> bool:
    """Whether a path that a file states leads nowhere but into the folder, through links too."""
    if not isinstance(name, str) or "\0" in name:
        return False
    return Path(os.path.realpath(folder / name)).is_relative_to(os.path.realpath(folder))


def read_bytes(path: Path, count: int = -1, limit: int = MAX_FILE_BYTES) -> bytes:
    """The first `count` bytes, or all, of a regular file of at most `limit` bytes."""
    with opened_file(path, limit) as file:
        return file.read(count)


@contextmanager
def opened_file(path: Path, limit: int = MAX_FILE_BYTES) -> Iterator[BinaryIO]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InvalidInputError(f"cannot read {str(path)!r}: it is not a regular file.")
        check_limit(f"the size in bytes of {str(path)!r}", status.st_size, limit)
        with path.open("rb") as file:
            refuse_stand_in(path, file.peek(HEAD_BYTES)[:HEAD_BYTES])
            yield file
    except OSError as error:
        raise InvalidInputError(f"cannot read {str(path)!r}: {error.strerror}.") from error


def silence(descriptor: int) -> None:
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)


@contextmanager
def silenced(descriptor: int) -> Iterator[None]:
    """Drop what is written to a file descriptor meanwhile, by native code too."""
    with os.fdopen(os.dup(descriptor), "wb") as original:
        try:
            silence(descriptor)
            yield
        finally:
            os.dup2(original.fileno(), descriptor)
