"""Unpacks a zip or tar archive, such as MediaPipe's .task bundle, and finds the models in it."""

import lzma
import shutil
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

from halfpixel._formats.tensorflow.keras_config import KERAS_FOLDER
from halfpixel._limits import MAX_ARCHIVE_ENTRIES, MAX_FILE_BYTES, check_limit
from halfpixel.errors import InvalidModelError

# Weights hardly compress, unless they are pruned.
_FREE_BYTES, _MAX_GROWTH = 256 << 20, 100
_BUNDLE = ".task"
# RuntimeError is zipfile's word for a password, or for a method that it lacks.
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)


def is_archive(path: Path) -> bool:
    try:
        return path.is_file() and (tarfile.is_tarfile(path) or zipfile.is_zipfile(path))
    except _DAMAGE:
        return False


class Unpacked:
    """A temporary folder, which lasts as long as this object."""

    def __init__(self, archive: Path) -> None:
        self._archive, self._bytes, self._entries = archive, 0, 0
        self._limit = min(_FREE_BYTES + _MAX_GROWTH * archive.stat().st_size, MAX_FILE_BYTES)
        self.folder = Path(tempfile.mkdtemp(prefix="halfpixel-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        try:
            self._unpack(archive, self.folder)
            # A gesture recognizer's bundle holds two further ones.
            for inner in list(filter(is_archive, self.folder.rglob(f"*{_BUNDLE}"))):
                self._unpack(inner.rename(self.folder / ".inner"), inner)
        except _DAMAGE as error:
            raise InvalidModelError(f"cannot unpack {str(archive)!r}: {error}.") from error

    def models(self, suffixes: Collection[str]) -> list[str]:
        """The SavedModels, or failing those the files with these suffixes."""
        files = sorted(path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file())
        # macOS adds a hidden twin of each file.
        files = [path for path in files if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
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
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar:
                tar.extractall(folder, self._checked(tar), filter="data")
            return
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                self._count(entry.file_size)
            zipped.extractall(folder)

    def _checked(self, tar: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
        for entry in tar:
            self._count(entry.size)
            yield entry

    def _count(self, size: int) -> None:
        self._bytes, self._entries = self._bytes + size, self._entries + 1
        check_limit(f"the unpacked size in bytes of {str(self._archive)!r}", self._bytes, self._limit)
        check_limit(f"the number of files in {str(self._archive)!r}", self._entries, MAX_ARCHIVE_ENTRIES)
