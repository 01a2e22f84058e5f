"""Picks what to convert in a SavedModel that has no signature."""

from typing import Any

import tensorflow as tf

from halfpixel._formats.options import ONLY_INPUT, Options
from halfpixel._formats.tensorflow.messages import chosen_signature
from halfpixel._spelling import first_few
from halfpixel.errors import InvalidInputError


def saved_call(loaded: Any, options: Options) -> Any:
    """Without signatures, a function of the saved object, called as for inference."""
    functions = {
        name: each for name, each in vars(loaded).items() if getattr(each, "concrete_functions", None)
    }
    name = options.signature or ("__call__" if "__call__" in functions else None)
    function = functions[chosen_signature({*functions} - {"__call__"}, name) if name != "__call__" else name]
    parameters = function.function_type.parameters
    needed = [key for key, x in parameters.items() if not x.optional and x.kind <= x.POSITIONAL_OR_KEYWORD]
    traces = [each.structured_input_signature[0][: len(needed) or 1] for each in function.concrete_functions]
    fitting = [each for each in traces if _takes(each, options)]
    # Of several, the one with the most open dimensions serves the most inputs.
    widest = {_text(each): each for each in fitting if _openness(each) == max(map(_openness, fitting))}
    if len(widest) != 1:
        raise InvalidInputError(
            f"the SavedModel has no signature, and its function was traced for "
            f"{first_few(sorted(set(map(_text, traces))), 4)}. Choose one with --shape."
        )
    keywords = {"training": False} if "training" in parameters and "training" not in needed else {}
    return tf.function(lambda *inputs: function(*inputs, **keywords), autograph=False).get_concrete_function(
        *widest.popitem()[1]
    )


def _text(arguments: Any) -> str:
    specs = [spec for spec in tf.nest.flatten(arguments) if isinstance(spec, tf.TensorSpec)]
    return ", ".join(f"{spec.dtype.name} {spec.shape}" for spec in specs)


def _openness(arguments: Any) -> int:
    return _text(arguments).count("None")


def _takes(arguments: Any, options: Options) -> bool:
    """Whether a trace is for inference, at the shapes that the user gave."""
    leaves = tf.nest.flatten(arguments)
    return not any(leaf is True for leaf in leaves) and all(
        spec.shape.is_compatible_with(shape)
        for name, shape in options.shapes.items()
        for spec in leaves
        if isinstance(spec, tf.TensorSpec) and name in (spec.name, ONLY_INPUT)
    )
