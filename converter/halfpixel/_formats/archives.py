"""Unpacks a zip or tar archive, such as MediaPipe's .task bundle, and finds the models in it."""

import lzma
import os
import shutil
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from halfpixel._formats.tensorflow.keras_config import KERAS_FOLDER
from halfpixel._limits import MAX_METADATA_BYTES, check_limit, check_unpacked
from halfpixel._spelling import shortened
from halfpixel.errors import InvalidModelError

_BUNDLE = ".task"
# The types of pax's headers, and of GNU's long names.
_EXTENDED_HEADERS = (b"x", b"X", b"g", b"L", b"K")
# RuntimeError is zipfile's word for a password, or for a method that it lacks.
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    LookupError,
    OverflowError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)


class _TarEntry(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        """tarfile's hook for subclasses. It is about to read an extended header whole."""
        if self.type in _EXTENDED_HEADERS:
            check_limit("the size in bytes of a tar header", self.size, MAX_METADATA_BYTES)
        return super()._proc_member(tar)  # type: ignore[misc, no-any-return]


def _is_tar(path: Path) -> bool:
    try:
        with tarfile.open(path, tarinfo=_TarEntry):
            return True
    except tarfile.TarError:
        return False


def _refuse_merged(folder: Path, names: Iterable[str]) -> None:
    """Where a file system ignores case, one model would stand in silently for another."""
    first: dict[str, str] = {}
    for name in names:
        twin, path = first.setdefault(name.casefold(), name), folder / name
        if twin != name and path.is_file() and path.samefile(folder / twin):
            raise ValueError(f"this file system takes {twin!r} and {name!r} for one file. Rename one")


def is_archive(path: Path) -> bool:
    try:
        return path.is_file() and (_is_tar(path) or zipfile.is_zipfile(path))
    except _DAMAGE:
        return False


class Unpacked:
    """A temporary folder, which lasts as long as this object."""

    def __init__(self, archive: Path) -> None:
        self._archive, self._bytes, self._entries = archive, 0, 0
        self.folder = Path(tempfile.mkdtemp(prefix="halfpixel-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        try:
            self._unpack(archive, self.folder)
            # A gesture recognizer's bundle holds two further ones.
            for inner in list(filter(is_archive, self.folder.rglob(f"*{_BUNDLE}"))):
                self._unpack(inner.replace(self.folder / ".inner"), inner)
        except _DAMAGE as error:
            cause = shortened(self.named_by_archive(error))
            raise InvalidModelError(f"cannot unpack {str(archive)!r}: {cause}.") from error

    def named_by_archive(self, error: Exception) -> str:
        """Its message, with the archive's path for the temporary folder's."""
        folder, archive = (repr(str(path))[1:-1] for path in (self.folder, self._archive))
        return str(error).replace(folder, archive)

    def files(self) -> list[Path]:
        # Path.is_file raises on a link to a name that is too long.
        return sorted(x.relative_to(self.folder) for x in filter(os.path.isfile, self.folder.rglob("*")))

    def models(self, suffixes: Collection[str]) -> list[str]:
        """The SavedModels, or failing those the files with these suffixes."""
        # macOS adds a hidden twin of each file.
        files = [x for x in self.files() if not any(part.startswith((".", "__MACOSX")) for part in x.parts)]
        saved = [path.parent for path in files if path.name in ("saved_model.pb", "saved_model.pbtxt")]
        # Weights stand for the unzipped Keras model that they are in, and else for nothing.
        others = [
            path.parent if path.name == KERAS_FOLDER[-1] else path
            for path in files
            if path.suffix.lower() in suffixes
            and (
                not path.name.endswith("weights.h5") or all(path.with_name(x) in files for x in KERAS_FOLDER)
            )
        ]
        return [path.as_posix() for path in saved or others]

    def _unpack(self, archive: Path, folder: Path) -> None:
        if _is_tar(archive):
            with tarfile.open(archive, tarinfo=_TarEntry) as tar:
                tar.extractall(folder, self._checked(tar), filter="data")
                _refuse_merged(folder, tar.getnames())
            return
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                self._count(entry.file_size)
            zipped.extractall(folder)
            _refuse_merged(folder, zipped.namelist())

    def _checked(self, tar: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
        for entry in tar:
            self._count(entry.size)
            yield entry

    def _count(self, size: int) -> None:
        self._bytes, self._entries = self._bytes + size, self._entries + 1
        check_unpacked(self._archive, self._bytes, self._entries)
