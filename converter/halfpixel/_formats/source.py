"""A source, and what its format must say of itself so that every command can use it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import ClassVar

import onnx
import onnx_ir as ir

from halfpixel._files import read_bytes
from halfpixel._formats.options import Options
from halfpixel._graph.builder import DOMAIN, Builder
from halfpixel._graph.finish import finish, report_on
from halfpixel._graph.storage import moved_into_proto, without_weights
from halfpixel._graph.tuning import tune
from halfpixel._limits import MAX_FILE_BYTES
from halfpixel._report import Hazard, Report, StepReport
from halfpixel._runtime.runner import Runner
from halfpixel._runtime.tensors import ValueInfo, fixed_shape
from halfpixel._sampling.ops import LocatedOp
from halfpixel.errors import InvalidInputError, MissingDependencyError, RunError, UnsupportedError

# Those whose ops onnxruntime has, or finds in the file.
_KNOWN_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft", DOMAIN}
_OPTION_USES = {
    "signature": "only a SavedModel, a TFLite model or a Core ML model has signatures",
    "inputs": "only a frozen GraphDef or a TFLite model can be cut at its tensors",
    "outputs": "only a frozen GraphDef or a TFLite model can be cut at its tensors",
    "as_armnn": "only a TFLite model can be converted as Arm NN parses it",
    "quantize": "only TensorFlow and Keras models can be quantized, by TensorFlow's converter",
    "decode": "it is for a pipeline, which `preprocess` puts in front of a model",
    "like": "it says whose pixels an ONNX model was meant to give",
    "backend": "it is for a Hugging Face config, which `preprocess` puts in front of a model",
}


@dataclass(frozen=True)
class Listing:
    ops: tuple[LocatedOp, ...]
    # Why ops may be missing.
    notes: tuple[str, ...] = ()
    steps: tuple[StepReport, ...] = ()


@dataclass(frozen=True)
class InputTraits:
    """What a model says of an input beyond its type and shape."""

    # Its scale and zero point.
    quantization: tuple[float, int] | None = None
    # Where the shape alone does not show it.
    channels_first: bool | None = None
    # It takes plain pixels, and scales them itself.
    scales_pixels: bool = False


@dataclass(frozen=True)
class Converted:
    inputs: Sequence[ValueInfo]
    outputs: Sequence[ValueInfo]
    metadata: Mapping[str, str]


@dataclass(frozen=True)
class Source:
    format: "Format"
    # A file or folder, or else the bytes, dict or object that the user gave.
    path: Path | None = None
    content: object = None
    # In `verify`, the model under test. A source that states no inputs of its own takes them from it.
    converted: Converted | None = None
    # For a model from an archive: its path through the archive, and what keeps its unpacked copy on disk.
    given_path: Path | None = None
    keeper: object = None

    def __str__(self) -> str:
        return f"the {self.format.name}" if self.path is None else repr(str(self.given_path or self.path))

    def read(self, limit: int = MAX_FILE_BYTES) -> bytes:
        if self.path is None:
            assert isinstance(self.content, bytes)
            return self.content
        return read_bytes(self.path, limit=limit)

    def check(self, options: Options) -> None:
        for option in options.given():
            if option not in self.format.accepted_options:
                use = f": {_OPTION_USES[option]}" if option in _OPTION_USES else ""
                raise InvalidInputError(f"{self} does not take the option {option!r}{use}. Drop that option.")

    def borrowed_inputs(self, options: Options, parameters: Sequence[str] = ()) -> list[ValueInfo]:
        """The converted model's. They go to a function's `parameters` by name, or else in order."""
        if not (inputs := list(self.converted.inputs if self.converted else ())):
            raise InvalidInputError(
                f"{self} does not say what inputs it takes, so no pipeline can be put before it."
            )
        if set(parameters) >= {info.name for info in inputs}:
            inputs.sort(key=lambda info: parameters.index(info.name))
        elif len(parameters) >= len(inputs):
            named = [name for name in parameters if name in options.shapes]
            names = named if len(named) == len(inputs) else parameters
            inputs = [replace(info, name=name) for info, name in zip(inputs, names, strict=False)]
        shapes = options.input_shapes({info.name: fixed_shape(info) for info in inputs})
        return [replace(info, shape=shapes[info.name]) for info in inputs]

    def build(self, builder: Builder, options: Options) -> Builder:
        self.check(options)
        self.format.build(self, builder, options)
        return builder


class Format:
    """A kind of source. Each method imports what it needs, so that the table of formats is quick to load."""

    name: ClassVar[str]
    # By which it is known: the bytes 4 to 8 of a FlatBuffers file, or else a file's suffix.
    identifier: ClassVar[bytes | None] = None
    suffixes: ClassVar[tuple[str, ...]] = ()
    # The fields of Options that it takes, beside `shapes`.
    accepted_options: ClassVar[tuple[str, ...]] = ()
    # Whether it holds nothing but image ops, so that `verify` can hold it to their promises end to end.
    only_image_ops: ClassVar[bool] = False
    # Why a large model of it has no judge here that is worth a second conversion's time and memory.
    unjudged_because: ClassVar[str | None] = None

    def sniff(self, given: object, head: bytes) -> Source | None:
        """`given` is a Path or an object. `head` has the first 8 bytes of a file, or of bytes."""
        is_named = isinstance(given, Path) and head and given.suffix.lower() in self.suffixes
        return self.source(given) if is_named or head[4:] == self.identifier else None

    def source(self, given: object) -> Source:
        return Source(self, given) if isinstance(given, Path) else Source(self, content=given)

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        """Write the source's graph into `builder`."""
        raise NotImplementedError

    def to_onnx(self, source: Source, options: Options, exact: bool) -> tuple[ir.Model, Report]:
        builder = source.build(Builder(exact=exact, target=options.target), options)
        model = finish(builder, as_nchw=options.as_nchw)
        return model, report_on(model, builder)

    def to_proto(self, source: Source, options: Options, exact: bool) -> tuple[onnx.ModelProto, Report]:
        """As `to_onnx`, once the model is known to load."""
        model, report = self.to_onnx(source, options, exact)
        tune(model, options.target, exact)
        check_loads(model, report)
        return moved_into_proto(model), report

    def behind_pipeline(self) -> "Format":
        """The format as which a source is read when a pipeline is put in front of it."""
        return self

    def input_traits(self, source: Source, options: Options) -> Iterable[InputTraits]:
        """In the inputs' order."""
        return repeat(InputTraits(channels_first=False))

    def to_tflite(self, source: Source, options: Options, exact: bool) -> tuple[bytes, Report]:
        raise UnsupportedError(
            f"only TensorFlow and Keras models convert to TFLite, and this is another kind ({self.name}). "
            "Convert it to ONNX, or get the TFLite call for each of its resizes from halfpixel translate."
        )

    def list_ops(self, source: Source, options: Options, use_framework: bool = True) -> Listing:
        """By default, those that a conversion reports. `inspect` asks a format not to load its framework."""
        builder, notes = Builder(), []
        try:
            source.build(builder, options)
        except (UnsupportedError, MissingDependencyError) as error:
            # A file's conversion goes on past a refusal, so its list is worth having even if it is empty.
            if not builder.reports and (self.only_image_ops or not (self.identifier or source.path)):
                raise
            notes.append(f"A part of the model was not read: {error}")
        return Listing(
            tuple(report.located for report in builder.reports),
            (*builder.notes, *notes),
            tuple(builder.steps),
        )

    def judge_ops(
        self, source: Source, options: Options, ops: Sequence[LocatedOp]
    ) -> tuple[Sequence[Sequence[Hazard]], Sequence[str]]:
        """For each listed op, the warnings that it is not what its own source computed. And notes on that."""
        return [()] * len(ops), ()

    def runner(self, source: Source, options: Options, exact: bool) -> Runner | None:
        """The source in its own framework. With None, halfpixel's own reference stands in for that."""
        return None


class OnlyVerified(Format):
    """What a model can be compared with, though it holds no graph."""

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        raise InvalidInputError(
            f"a {self.name} is not a model: only `verify` takes one, as what to compare a model with. "
            "Give a model file, a tf.function, a Keras model or a torch.nn.Module."
        )


def check_loads(model: ir.Model, report: Report, name: str = "the converted model") -> None:
    """Valid ONNX may still hold an op and type for which onnxruntime has no kernel."""
    from halfpixel._runtime.session import session

    # Nothing can be said of a model that needs someone else's library.
    domains = {node.domain for node in model.graph.all_nodes() if node.op_identifier() not in model.functions}
    if model.producer_name != "halfpixel" and not domains & set(model.opset_imports) <= _KNOWN_DOMAINS:
        return
    try:
        session(without_weights(model), native=report.needs_library, optimize=False, threads=1)
    except RunError as error:
        raise UnsupportedError(f"{name} would not run: {error}") from error
