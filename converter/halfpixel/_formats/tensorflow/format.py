"""The four kinds of TensorFlow and Keras source. Importing this does not import TensorFlow."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from halfpixel._files import read_bytes
from halfpixel._formats.options import Options
from halfpixel._formats.source import Format, Listing, Source
from halfpixel._formats.tensorflow.environment import failing_as, require, tensorflow_at_work
from halfpixel._formats.tensorflow.keras_config import KERAS_FOLDER
from halfpixel._formats.tensorflow.runner import NAME, TensorFlowRunner
from halfpixel._formats.tensorflow.scan import graphs, keras_layers
from halfpixel._graph.builder import Builder
from halfpixel._report import Report
from halfpixel._runtime.child import ChildRunner
from halfpixel._runtime.envelopes import METADATA_KEY
from halfpixel._runtime.runner import Runner
from halfpixel.errors import MissingDependencyError, UnsupportedError

if TYPE_CHECKING:
    from halfpixel._formats.tensorflow.frozen import Frozen


class _TensorFlowFormat(Format):
    def freeze(self, source: Source, options: Options) -> "Frozen":
        raise NotImplementedError

    def load(self, source: Source, options: Options) -> "Frozen":
        """As one frozen function. Every failure is a HalfpixelError."""
        source.check(options)
        with tensorflow_at_work(), failing_as(f"TensorFlow cannot load {source}"):
            return self.freeze(source, options)

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        with tensorflow_at_work():
            require("tf2onnx")
            from halfpixel._formats.tensorflow.envelopes import envelopes_of
            from halfpixel._formats.tensorflow.to_onnx.first_version import with_functional_flow
            from halfpixel._formats.tensorflow.to_onnx.ops.images import refuse_used_substrings
            from halfpixel._formats.tensorflow.to_onnx.plugin import translate
            from halfpixel._formats.tensorflow.to_onnx.rebuilding import rebuild

            frozen = self.load(source, options)
            with failing_as("TensorFlow cannot follow the graph's control flow", UnsupportedError):
                frozen = with_functional_flow(frozen)
            inputs = [builder.input(each.name, each.dtype, each.shape) for each in frozen.inputs]
            for each, value in zip(
                frozen.outputs, rebuild(translate(frozen), frozen, builder, inputs), strict=True
            ):
                builder.output(each.name, value)
            if envelopes := envelopes_of(frozen):
                builder.metadata[METADATA_KEY] = json.dumps(envelopes)
            refuse_used_substrings(builder.nodes, [value for _, value in builder.outputs])

    def to_tflite(self, source: Source, options: Options, exact: bool) -> tuple[bytes, Report]:
        from halfpixel._formats.tensorflow.to_tflite.export import export

        return export(self.load(source, options), options, exact)

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        """A file runs in a child process, and an object in this one."""
        load = partial(self.load, source, options)
        return TensorFlowRunner(load) if source.path is None else ChildRunner(NAME, TensorFlowRunner, load)


class _TensorFlowFile(_TensorFlowFormat):
    def scan(self, source: Source, options: Options) -> Listing:
        """The image ops, from the file alone."""
        raise NotImplementedError

    def list_ops(self, source: Source, options: Options, use_framework: bool = True) -> Listing:
        """TensorFlow knows more of a model's shapes than its file states, but is not needed."""
        with suppress(UnsupportedError, MissingDependencyError):
            if use_framework:
                return Listing(tuple(each.located for each in source.build(Builder(), options).reports))
        return self.scan(source, options)


class SavedModel(_TensorFlowFile):
    name, accepted_options = "SavedModel", ("signature", "quantize")

    def sniff(self, given: object, head: bytes) -> Source | None:
        if not isinstance(given, Path):
            return None
        if head:
            return self.source(given.parent) if given.name == "saved_model.pb" else None
        is_model = any((given / name).is_file() for name in ("saved_model.pb", "saved_model.pbtxt"))
        # A clone without Git LFS has pointers in place of these.
        for part in filter(Path.is_file, [given / "saved_model.pb", *given.glob("variables/*")] * is_model):
            read_bytes(part, 1)
        return self.source(given) if is_model else None

    def freeze(self, source: Source, options: Options) -> "Frozen":
        from halfpixel._formats.tensorflow.functions import from_saved_model

        return from_saved_model(source, options)

    def scan(self, source: Source, options: Options) -> Listing:
        return graphs.list_ops(source, options, graphs.read_saved_model)


class GraphDef(_TensorFlowFile):
    name, suffixes, accepted_options = "frozen GraphDef", (".pb",), ("inputs", "outputs", "quantize")

    def freeze(self, source: Source, options: Options) -> "Frozen":
        from halfpixel._formats.tensorflow.graph_defs import from_file

        return from_file(source, options)

    def scan(self, source: Source, options: Options) -> Listing:
        return graphs.list_ops(source, options, graphs.read_graph_def)


class KerasFile(_TensorFlowFile):
    name, suffixes, accepted_options = "Keras file", (".keras", ".h5", ".hdf5"), ("quantize",)

    def sniff(self, given: object, head: bytes) -> Source | None:
        is_folder = isinstance(given, Path) and not head and all((given / x).is_file() for x in KERAS_FOLDER)
        return self.source(given) if is_folder else super().sniff(given, head)

    def freeze(self, source: Source, options: Options) -> "Frozen":
        from halfpixel._formats.tensorflow.keras_files import read
        from halfpixel._formats.tensorflow.keras_models import from_model

        model = read(source)
        # Only Keras 2 names a Sequential's output, and a file's names do not depend on which one loads it.
        return from_model(model, options, names_outputs=type(model).__name__ != "Sequential")

    def scan(self, source: Source, options: Options) -> Listing:
        return keras_layers.list_ops(source, options)


class TensorFlowObject(_TensorFlowFormat):
    name, accepted_options = "TensorFlow function or Keras model", ("signature", "quantize")

    def sniff(self, given: object, head: bytes) -> Source | None:
        # By name, so that neither framework is imported for the sake of a check.
        packages = {base.__module__.partition(".")[0] for base in type(given).__mro__}
        return self.source(given) if packages & {"tensorflow", "keras", "tf_keras"} else None

    def freeze(self, source: Source, options: Options) -> "Frozen":
        from halfpixel._formats.tensorflow import functions, keras_models

        is_model = keras_models.is_model(source.content)
        return (keras_models.from_model if is_model else functions.from_object)(source.content, options)
