"""The table of formats, and the one place that tells which a source is in."""

import os
from dataclasses import replace
from pathlib import Path

from halfpixel._file_kinds import HEAD_BYTES, other_kind
from halfpixel._files import read_bytes
from halfpixel._formats.archives import Unpacked, is_archive
from halfpixel._formats.armnn.format import ArmnnFormat
from halfpixel._formats.callables import CallableFormat
from halfpixel._formats.coreml.format import CoreMLFormat
from halfpixel._formats.onnx.format import OnnxFormat
from halfpixel._formats.pipelines.format import DescriptionFormat, joined
from halfpixel._formats.pytorch.format import PyTorchFormat
from halfpixel._formats.recording import RecordingFormat
from halfpixel._formats.source import Format, Source
from halfpixel._formats.tensorflow.format import GraphDef, KerasFile, SavedModel, TensorFlowObject
from halfpixel._formats.tflite.format import TfliteFormat
from halfpixel._report import Report
from halfpixel._spelling import first_few
from halfpixel.errors import HalfpixelError, InvalidInputError, InvalidModelError, UnsupportedError

# The first that knows a source takes it, so those that go by content come before those that go by name.
FORMATS: list[Format] = [
    TfliteFormat(),
    CoreMLFormat(),
    ArmnnFormat(),
    SavedModel(),
    PyTorchFormat(),
    RecordingFormat(),
    KerasFile(),
    DescriptionFormat(),
    GraphDef(),
    TensorFlowObject(),
    OnnxFormat(),
    CallableFormat(),
]
_BUNDLED = (".tflite", ".pb", ".keras", ".h5", ".hdf5", ".onnx", ".armnn", ".mlmodel")
_FILES = (
    "an .onnx, .pt2, .tflite, .armnn, .mlmodel, .pb, .keras or .h5 file, an .mlpackage, a SavedModel folder, "
    "or a .json call description"
)


def open_source(given: object, preprocess: object = None) -> Source:
    if preprocess is not None:
        return joined(open_source(given), preprocess)
    if isinstance(getattr(given, "report", None), Report):  # the result of a conversion
        given = getattr(given, "model", None)
    if isinstance(given, str | os.PathLike):
        return _open_path(Path(given))
    if source := _sniffed(given, given[:8] if isinstance(given, bytes) else b""):
        return source
    raise InvalidInputError(
        f"a {type(given).__name__} is not a model. Give the path of {_FILES}; or a dict of calls, "
        "a tf.function, a Keras model or a torch.nn.Module."
    )


def bundled_models(path: Path) -> list[str]:
    """The names of an archive's models, each of which `path / name` opens. Empty for other sources."""
    is_bundle = is_archive(path) and not _sniffed(path, _head(path))
    return Unpacked(path).models(_BUNDLED) if is_bundle else []


def _sniffed(given: object, head: bytes) -> Source | None:
    return next(filter(None, (each.sniff(given, head) for each in FORMATS)), None)


def _open_path(path: Path) -> Source:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        if archive := next(filter(is_archive, path.parents), None):
            return _open_member(archive, path.relative_to(archive).as_posix())
        # A checkpoint goes by what its files' names begin with.
        path = index if os.path.exists(index := Path(f"{path}.index")) else path  # noqa: PTH110
    head = _head(path)
    if source := _sniffed(path, head):
        return source
    if is_archive(path) and path.suffix.lower() != ".npz":
        return _open_member(path, None)
    # As TensorFlow Serving's numbered versions, or the Object Detection API's export.
    if inner := [] if head else sorted(str(each.parent) for each in path.glob("*/saved_model.pb")):
        if inner[1:]:
            raise InvalidInputError(f"{str(path)!r} holds the SavedModels {first_few(inner, 8)}. Name one.")
        return _open_path(Path(inner[0]))
    parts = [path] if head else [path, *sorted(path.glob("*.index"))]
    kinds = (
        (part, other_kind(part, read_bytes(part, HEAD_BYTES) if part.is_file() else b"")) for part in parts
    )
    for part, kind in kinds:
        if kind:
            raise InvalidModelError(f"{str(part)!r} is {kind}.")
    fault = (
        "is not a model that halfpixel reads, or is damaged"
        if head
        else "is a folder without a saved_model.pb or a preprocessor_config.json"
    )
    raise InvalidModelError(f"{str(path)!r} {fault}. Give {_FILES}.")


def _open_member(archive: Path, name: str | None) -> Source:
    unpacked = Unpacked(archive)
    if not (models := unpacked.models(_BUNDLED)):
        held = [path.name for path in unpacked.files()]
        raise InvalidModelError(
            f"{str(archive)!r} is an archive with no model in it, but {first_few(held, 4) or 'nothing'}. "
            f"Give {_FILES}."
        )
    chosen = [each for each in models if name in (None, each, Path(each).name, Path(each).stem)]
    if name and ".." not in Path(name).parts and os.path.exists(unpacked.folder / name):  # noqa: PTH110
        chosen = [name]
    if len(chosen) != 1:
        raise InvalidInputError(
            f"{str(archive)!r} holds the models {first_few(models, 8)}. Name one, as in "
            f"{str(archive / models[0])!r}."
        )
    inner, given_path = unpacked.folder / chosen[0], archive / chosen[0]
    try:
        source = _sniffed(inner, _head(inner))
    except HalfpixelError as error:
        raise type(error)(unpacked.named_by_archive(error)) from error
    if not source:
        raise InvalidModelError(f"{str(given_path)!r} is not a model that halfpixel reads, or is damaged.")
    return replace(source, given_path=given_path, keeper=unpacked)


def _head(path: Path) -> bytes:
    """A file's first bytes, and none of a folder."""
    if path.suffix.lower() in (".mpsgraphpackage", ".mtlpackage"):
        raise UnsupportedError(
            f"{str(path)!r} is in Apple's unpublished MPSGraph format, which cannot be read faithfully. "
            "Convert the model that it was made from, or list its resize calls in a call description "
            "(docs/calls.md)."
        )
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        return b""
    if not (head := read_bytes(path, 8)):
        raise InvalidModelError(f"{str(path)!r} is empty.")
    return head
