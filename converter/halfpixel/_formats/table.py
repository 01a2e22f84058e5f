"""The table of formats, and the one place that tells which a source is in."""

import os
from pathlib import Path

from halfpixel._files import read_bytes
from halfpixel._formats.armnn.format import ArmnnFormat
from halfpixel._formats.callables import CallableFormat
from halfpixel._formats.onnx.format import OnnxFormat
from halfpixel._formats.pipelines.format import DescriptionFormat, joined
from halfpixel._formats.pytorch.format import PyTorchFormat
from halfpixel._formats.recording import RecordingFormat
from halfpixel._formats.source import Format, Source
from halfpixel._formats.tensorflow.format import GraphDef, KerasFile, SavedModel, TensorFlowObject
from halfpixel._formats.tflite.format import TfliteFormat
from halfpixel._report import Report
from halfpixel.errors import InvalidInputError, InvalidModelError, UnsupportedError

# The first that knows a source takes it, so those that go by content come before those that go by name.
FORMATS: list[Format] = [
    TfliteFormat(),
    ArmnnFormat(),
    SavedModel(),
    PyTorchFormat(),
    RecordingFormat(),
    DescriptionFormat(),
    GraphDef(),
    KerasFile(),
    TensorFlowObject(),
    OnnxFormat(),
    CallableFormat(),
]
_FILES = (
    "an .onnx, .pt2, .tflite, .armnn, .pb, .keras or .h5 file, a SavedModel folder, "
    "or a .json call description"
)


def open_source(given: object, preprocess: object = None) -> Source:
    if preprocess is not None:
        return joined(open_source(given), preprocess)
    if isinstance(getattr(given, "report", None), Report):  # the result of a conversion
        given = getattr(given, "model", None)
    head = given[:8] if isinstance(given, bytes) else b""
    if isinstance(given, str | os.PathLike):
        given = Path(given)
        head = _head(given)
    for each in FORMATS:
        if source := each.sniff(given, head):
            return source
    if not isinstance(given, Path):
        raise InvalidInputError(
            f"a {type(given).__name__} is not a model. Give the path of {_FILES}; or a dict of calls, "
            "a tf.function, a Keras model or a torch.nn.Module."
        )
    fault = (
        "is not a model that halfpixel reads, or is damaged"
        if head
        else "is a folder without a saved_model.pb or a preprocessor_config.json"
    )
    raise InvalidModelError(f"{str(given)!r} {fault}. Give {_FILES}.")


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
