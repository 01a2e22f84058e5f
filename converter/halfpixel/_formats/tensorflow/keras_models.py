"""Freezes Keras models, and reads their files without running code from them."""

from collections.abc import Iterator, Mapping
from typing import Any

import tensorflow as tf

from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._formats.tensorflow.environment import failing_as
from halfpixel._formats.tensorflow.frozen import Frozen
from halfpixel._formats.tensorflow.functions import freeze, result_names
from halfpixel._formats.tensorflow.keras_config import read_config
from halfpixel.errors import InvalidInputError, UnsupportedError

# Each of these holds code, or the path of some.
_CODE_CLASSES = frozenset(
    {"Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
)


def is_model(source: object) -> bool:
    return any(base.__name__ == "Layer" and "keras" in base.__module__ for base in type(source).__mro__)


def read(source: Source) -> Any:
    import keras

    for entry in _objects(read_config(source)):
        if cause := _code_in(entry):
            raise UnsupportedError(
                f"{source} holds {cause}, and halfpixel runs no code from a file. If you trust it, load it "
                "yourself and pass the model to halfpixel.convert, or convert what model.export() saves."
            )
    with failing_as(f"Keras cannot load {source}"):
        return keras.saving.load_model(source.path, compile=False, safe_mode=True)


def from_model(model: Any, options: Options) -> Frozen:
    import keras

    if isinstance(model, keras.Layer) and keras.backend.backend() != "tensorflow":
        raise UnsupportedError(
            f"Keras runs on {keras.backend.backend()} here. Set KERAS_BACKEND=tensorflow to convert."
        )
    structure = _input_specs(model, options)
    specs = tf.nest.flatten(structure)

    def call(*tensors: Any) -> Any:
        return model(tf.nest.pack_sequence_as(structure, tensors), training=False)

    with failing_as("TensorFlow cannot trace the Keras model"):
        concrete = tf.function(call).get_concrete_function(*(tf.TensorSpec(s.shape, s.dtype) for s in specs))
    results = concrete.structured_outputs
    layers = getattr(model, "output_names", None)
    outputs = result_names(results) if isinstance(results, Mapping) or not layers else layers
    return freeze(concrete, options, [spec.name for spec in specs], outputs)


def _input_specs(model: Any, options: Options) -> Any:
    """Named TensorSpecs, nested as the model takes them."""
    if inputs := getattr(model, "inputs", None):
        structure = getattr(model, "input", inputs[0] if len(inputs) == 1 else inputs)
        tensors = tf.nest.flatten(structure)
        names = result_names(structure) if isinstance(structure, Mapping) else [each.name for each in tensors]
        specs = [tf.TensorSpec(t.shape, t.dtype, name) for t, name in zip(tensors, names, strict=True)]
        return tf.nest.pack_sequence_as(structure, specs)
    if not options.shapes:
        raise InvalidInputError(
            "the Keras model does not say which inputs it takes. Build it on keras.Input, or give float32 "
            "inputs with shapes={'image': [1, 224, 224, 3]}."
        )
    specs = [tf.TensorSpec(shape, tf.float32, name) for name, shape in options.shapes.items()]
    return specs[0] if len(specs) == 1 else specs


def _objects(config: Any) -> Iterator[dict[str, Any]]:
    """Everything that Keras would look up by name. What `compile` needs is never loaded."""
    pending = [config]
    for item in pending:
        if isinstance(item, list):
            pending.extend(item)
        elif isinstance(item, dict):
            pending.extend(value for key, value in item.items() if key != "compile_config")
            if "class_name" in item:
                yield item


def _code_in(entry: Mapping[str, Any]) -> str | None:
    import keras

    kind, module, config = str(entry["class_name"]), str(entry.get("module") or "keras"), entry.get("config")
    if kind in _CODE_CLASSES:
        return f"the {kind} layer {config.get('name')!r}" if isinstance(config, dict) else "a Python function"
    name = str(config if kind == "function" else entry.get("registered_name") or kind)
    # What the calling program has registered is its own code.
    if keras.saving.get_registered_object(name) is not None:
        return None
    if kind == "function":
        is_activation = module.partition(".")[0] in ("keras", "builtins") and hasattr(keras.activations, name)
        return None if is_activation else f"the function {name!r}"
    return (
        None if module.partition(".")[0] == "keras" else f"the custom class {kind!r} of the module {module!r}"
    )
