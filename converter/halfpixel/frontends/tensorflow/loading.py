"""Any TensorFlow or Keras source as one frozen function."""

from typing import TYPE_CHECKING

from halfpixel.errors import InvalidInputError
from halfpixel.frontends.options import Options
from halfpixel.frontends.sources import Kind, Source
from halfpixel.frontends.tensorflow.environment import failing_as, tensorflow_at_work

if TYPE_CHECKING:
    from halfpixel.frontends.tensorflow.frozen import Frozen

KINDS = (Kind.SAVED_MODEL, Kind.GRAPH_DEF, Kind.KERAS_FILE, Kind.TENSORFLOW_OBJECT)


def load(source: Source, options: Options) -> "Frozen":
    """`source` is of one of KINDS. Every failure is a HalfpixelError."""
    if options.signature is not None and source.kind in (Kind.GRAPH_DEF, Kind.KERAS_FILE):
        raise InvalidInputError(f"{source} has no signatures: only a SavedModel does. Drop that option.")
    if (options.inputs or options.outputs) and source.kind is not Kind.GRAPH_DEF:
        raise InvalidInputError(
            f"{source} names its own inputs and outputs: only a frozen GraphDef needs them. Drop that option."
        )
    with tensorflow_at_work(), failing_as(f"TensorFlow cannot load {source}"):
        from halfpixel.frontends.tensorflow import functions, graph_defs, keras_models

        match source.kind:
            case Kind.GRAPH_DEF:
                return graph_defs.from_file(source, options)
            case Kind.SAVED_MODEL:
                return functions.from_saved_model(source, options)
            case Kind.KERAS_FILE:
                return keras_models.from_model(keras_models.read(source), options)
        if keras_models.is_model(source.content):
            return keras_models.from_model(source.content, options)
        return functions.from_object(source.content, options)
