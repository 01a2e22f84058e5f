"""Freezes Keras models."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from halfpixel._formats.options import Options
from halfpixel._formats.tensorflow.environment import failing_as
from halfpixel._formats.tensorflow.frozen import Frozen
from halfpixel._formats.tensorflow.functions import freeze, result_names
from halfpixel.errors import InvalidInputError, UnsupportedError


def is_model(source: object) -> bool:
    return any(base.__name__ == "Layer" and "keras" in base.__module__ for base in type(source).__mro__)


def from_model(model: Any, options: Options, names_outputs: bool = True) -> Frozen:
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
    layers = getattr(model, "output_names", None) if names_outputs else None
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
    specs = [tf.TensorSpec(shape, tf.float32, name or "input") for name, shape in options.shapes.items()]
    return specs[0] if len(specs) == 1 else specs
