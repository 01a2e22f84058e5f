"""Freezes SavedModels, tf.functions and concrete functions."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import convert_to_constants
from tensorflow.python.util import nest

from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._formats.tensorflow.decoded_ranks import note_ranks
from halfpixel._formats.tensorflow.environment import failing_as, require
from halfpixel._formats.tensorflow.frozen import Frozen, from_graph_def, shape_of_tensor
from halfpixel._formats.tensorflow.messages import chosen_signature, node_name
from halfpixel._formats.tensorflow.saved_functions import saved_call
from halfpixel._graph.naming import Namer
from halfpixel._limits import check_tensor_size
from halfpixel.errors import InvalidInputError, InvalidModelError, UnsupportedError


def from_saved_model(source: Source, options: Options) -> Frozen:
    try:
        loaded = tf.saved_model.load(str(source.path))
    except FileNotFoundError as error:
        raise InvalidModelError(f"{source} lacks its weights. Copy its folder `variables` too.") from error
    except ValueError:
        # A file with several graphs needs a tag.
        loaded = tf.saved_model.load(str(source.path), tags=[tf.saved_model.SERVING])
    except AttributeError:
        # Importing Keras 2 teaches TensorFlow to revive its optimizers, and their slots.
        require("tf_keras")
        loaded = tf.saved_model.load(str(source.path))
    return from_object(loaded, options)


def from_object(source: Any, options: Options) -> Frozen:
    if getattr(source, "signatures", None):
        key = chosen_signature(source.signatures, options.signature)
        return replace(freeze(source.signatures[key], options), signature=key)
    if hasattr(source, "signatures"):
        with failing_as("TensorFlow cannot trace the SavedModel's function"):
            concrete = saved_call(source, options)
        return freeze(concrete, options)
    if isinstance(source, tf.Module):
        source = getattr(source, "__call__", source)  # noqa: B004 - the tf.function itself is wanted
    if isinstance(source, tf.types.experimental.ConcreteFunction):
        return freeze(source, options)
    if not hasattr(source, "get_concrete_function"):
        raise InvalidInputError(
            f"a {type(source).__name__} is not a model. Give a tf.function or a Keras model."
        )
    with failing_as("TensorFlow cannot trace the function"):
        concrete = _traced(source, options)
    return freeze(concrete, options)


def freeze(
    concrete: Any, options: Options, input_names: Sequence[str] = (), output_names: Sequence[str] = ()
) -> Frozen:
    """Names that are not given are the function's own."""
    count = len(concrete.inputs) - len(concrete.captured_inputs)
    for tensor in concrete.inputs[:count]:
        check_tensor_size(tensor.op.name, shape_of_tensor(tensor) or (), tensor.dtype.size or 1)
    with failing_as("TensorFlow cannot freeze the model", UnsupportedError):
        frozen = _with_constants(concrete)
    if len(frozen.inputs) > count:
        raise UnsupportedError(
            "the model holds a lookup table or another resource that cannot be made constant. Do that step "
            "outside the model."
        )
    inputs = [tensor.name for tensor in frozen.inputs]
    # A signature's keys are kept nowhere else in the order of the inputs.
    keywords = input_names or getattr(concrete, "_arg_keywords", None) or ()
    if len(keywords) != count:
        keywords = [tensor.op.name for tensor in frozen.inputs]
    results = output_names or result_names(concrete.structured_outputs)
    if len(results) != len(frozen.outputs):
        results = [f"output_{index}" for index in range(len(frozen.outputs))]
    # ONNX has one namespace for inputs and outputs.
    names = list(map(Namer().unique, [*keywords, *(name or "output" for name in results)]))
    graph_def = frozen.graph.as_graph_def(add_shapes=True)
    note_ranks(graph_def, lambda: concrete.graph.as_graph_def(add_shapes=True))
    return from_graph_def(
        graph_def,
        dict(zip(names[:count], inputs, strict=True)),
        dict(zip(names[count:], (tensor.name for tensor in frozen.outputs), strict=True)),
        options,
    )


def _with_constants(concrete: Any) -> Any:
    """The steps of convert_variables_to_constants_v2, which fails on any update of a variable."""
    variables = convert_to_constants._FunctionConverterDataInEager(
        func=concrete, lower_control_flow=False, aggressive_inlining=True
    )
    graph_def, converted = convert_to_constants._replace_variables_by_constants(converter_data=variables)
    _drop_idle_updates(graph_def, [tensor.name for tensor in concrete.outputs])
    return convert_to_constants._construct_concrete_function(concrete, graph_def, converted)


def _drop_idle_updates(graph_def: Any, outputs: Sequence[str]) -> None:
    """Some of Keras' random layers advance their seed even when they leave the image as it is."""
    nodes = {node.name: node for node in graph_def.node}
    updates = [
        node for node in graph_def.node if node.op.startswith("Assign") and node.op.endswith("VariableOp")
    ]
    needed, pending = set(), list(map(node_name, outputs)) if updates else []
    for name in pending:
        if name not in needed:
            needed.add(name)
            pending += [node_name(tensor) for tensor in nodes[name].input if not tensor.startswith("^")]
    for node in updates:
        variable = nodes[node_name(node.input[0])]
        while variable.op == "Identity":
            variable = nodes[node_name(variable.input[0])]
        if variable.name in needed:
            cause = f"{node.op} changes a variable that the results depend on, and an ONNX model has no state"
            raise UnsupportedError.at(node.name, cause, "Make that value an input and an output")
        node.CopyFrom(tf.compat.v1.NodeDef(name=node.name, op="NoOp"))


def result_names(results: Any) -> list[str]:
    """A dict's keys, and output_0, output_1 and so on for the rest, in the order of tf.nest.flatten."""
    paths = [path for path, leaf in nest.flatten_with_tuple_paths(results) if leaf is not None]
    return [
        "_".join(map(str, path)) if path and isinstance(path[0], str) else f"output_{index}"
        for index, path in enumerate(paths)
    ]


def _traced(function: Any, options: Options) -> Any:
    if function.input_signature is not None:
        return function.get_concrete_function()
    traces = function._list_all_concrete_functions()
    if len(traces) == 1:
        return traces[0]
    parameters = inspect.signature(function.python_function).parameters.values()
    needed = [
        each.name
        for each in parameters
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if traces or not set(needed) <= set(options.shapes):
        raise InvalidInputError(
            "the tf.function does not say which inputs it takes. Give it an input_signature, or convert "
            "function.get_concrete_function(tf.TensorSpec(...))."
        )
    return function.get_concrete_function(
        **{name: tf.TensorSpec(shape, tf.float32, name) for name, shape in options.shapes.items()}
    )
