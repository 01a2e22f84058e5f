"""Tells what kind of model a source is, from its content, and hands it to that kind's frontend."""

import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from halfpixel.errors import HalfpixelError, InvalidInputError, InvalidModelError, UnsupportedError
from halfpixel.frontends.options import Options
from halfpixel.graph.builder import Builder
from halfpixel.limits import MAX_FILE_BYTES, check_limit


class Kind(StrEnum):
    TFLITE = "TFLite model"
    ARMNN = "Arm NN model"
    CALLS = "call description"
    SAVED_MODEL = "SavedModel"
    GRAPH_DEF = "frozen GraphDef"
    KERAS_FILE = "Keras file"
    TENSORFLOW_OBJECT = "TensorFlow function or Keras model"
    ONNX = "ONNX model"


_FLATBUFFER_IDENTIFIERS = {b"TFL3": Kind.TFLITE, b"ARMN": Kind.ARMNN}
# These formats have no mark of their own, or share it with other files.
_SUFFIXES = {
    # Arm NN's serializer leaves out the identifier that its schema declares.
    ".armnn": Kind.ARMNN,
    ".json": Kind.CALLS,
    ".pb": Kind.GRAPH_DEF,
    ".keras": Kind.KERAS_FILE,
    ".h5": Kind.KERAS_FILE,
    ".hdf5": Kind.KERAS_FILE,
    ".onnx": Kind.ONNX,
}
_FORMATS = "a .tflite, .armnn, .pb, .keras or .h5 file, a SavedModel folder, or a .json call description"


@dataclass(frozen=True)
class Source:
    kind: Kind
    # A file or folder, or else the bytes, dict or object that the user gave.
    path: Path | None = None
    content: object = None

    def __str__(self) -> str:
        return f"the {self.kind}" if self.path is None else repr(str(self.path))

    def read(self, limit: int = MAX_FILE_BYTES) -> bytes:
        if self.path is None:
            assert isinstance(self.content, bytes)
            return self.content
        return _read(self.path, limit=limit)


def open_source(source: object) -> Source:
    if isinstance(source, Source):
        return source
    if isinstance(source, str | os.PathLike):
        return _open_path(Path(source))
    if isinstance(source, Mapping):
        return Source(Kind.CALLS, content=source)
    if isinstance(source, bytes) and source[4:8] in _FLATBUFFER_IDENTIFIERS:
        return Source(_FLATBUFFER_IDENTIFIERS[source[4:8]], content=source)
    if isinstance(source, bytes) and _is_armnn(source):
        return Source(Kind.ARMNN, content=source)
    # By name, so that neither framework is imported for the sake of a check.
    modules = {base.__module__ for base in type(source).__mro__}
    packages = {module.partition(".")[0] for module in modules}
    if packages & {"tensorflow", "keras", "tf_keras"}:
        return Source(Kind.TENSORFLOW_OBJECT, content=source)
    if type(source).__name__ == "ModelProto":
        return Source(Kind.ONNX, content=source)
    if "halfpixel.conversion" in modules:
        return open_source(getattr(source, "model", None))
    if "halfpixel.frontends.calls.call" in modules:
        return Source(Kind.CALLS, content=source)
    raise InvalidInputError(
        f"a {type(source).__name__} is not a model. Give the path of {_FORMATS}; or a dict of calls, "
        "a tf.function or a Keras model."
    )


def build(source: Source, builder: Builder, options: Options) -> None:
    """Write the source's graph into `builder`. Each frontend is imported only when it is needed."""
    if options.as_armnn and source.kind is not Kind.TFLITE:
        raise InvalidInputError(
            f"only a TFLite model can be converted as Arm NN parses it, and {source} is none."
        )
    match source.kind:
        case Kind.TFLITE:
            from halfpixel.frontends import tflite

            tflite.build(source.read(), builder, options)
        case Kind.ARMNN:
            from halfpixel.frontends import armnn

            armnn.build(source.read(), builder, options)
        case Kind.CALLS:
            from halfpixel.frontends import calls

            calls.build(source, builder, options)
        case Kind.SAVED_MODEL | Kind.GRAPH_DEF | Kind.KERAS_FILE | Kind.TENSORFLOW_OBJECT:
            from halfpixel.frontends import tensorflow

            tensorflow.build(source, builder, options)
        case _:
            raise UnsupportedError(f"{source} is an ONNX model already. Give {_FORMATS}.")


def _open_path(path: Path) -> Source:
    shown = repr(str(path))
    if path.suffix.lower() in (".mpsgraphpackage", ".mtlpackage"):
        raise UnsupportedError(
            f"{shown} is in Apple's unpublished MPSGraph format, which cannot be read faithfully. "
            "Convert the model that it was made from, or list its resize calls in a call description "
            "(docs/calls.md)."
        )
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        if not any((path / name).is_file() for name in ("saved_model.pb", "saved_model.pbtxt")):
            raise InvalidModelError(f"{shown} is a folder without a saved_model.pb. Give {_FORMATS}.")
        return Source(Kind.SAVED_MODEL, path)
    head = _read(path, 8)
    if not head:
        raise InvalidModelError(f"{shown} is empty.")
    if path.name == "saved_model.pb":
        return Source(Kind.SAVED_MODEL, path.parent)
    kind = _FLATBUFFER_IDENTIFIERS.get(head[4:8]) or _SUFFIXES.get(path.suffix.lower())
    # A FlatBuffers file starts with the offset of its root, which is near. That spares reading most others.
    if kind is None and not any(head[1:4]) and _is_armnn(_read(path)):
        kind = Kind.ARMNN
    if kind is None:
        raise InvalidModelError(
            f"{shown} is not a model that halfpixel reads, or is damaged. Give {_FORMATS}."
        )
    return Source(kind, path)


def _is_armnn(data: bytes) -> bool:
    """With no mark to go by, only reading it tells."""
    from halfpixel.frontends.armnn.reader import read

    try:
        return bool(read(data).outputs)
    except HalfpixelError:
        return False


def _read(path: Path, count: int = -1, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InvalidInputError(f"cannot read {str(path)!r}: it is not a regular file.")
        check_limit(f"the size in bytes of {str(path)!r}", status.st_size, limit)
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InvalidInputError(f"cannot read {str(path)!r}: {error.strerror}.") from error
