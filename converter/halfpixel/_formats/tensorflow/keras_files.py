"""Loads a Keras file with the Keras that understands it, and runs no code from it."""

import inspect
import re
import tempfile
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.python.util import tf_export

from halfpixel._formats.source import Source
from halfpixel._formats.tensorflow.environment import failing_as, require
from halfpixel._formats.tensorflow.frozen import OUTSIDE_OPS
from halfpixel._formats.tensorflow.keras_bounds import connections_ending, weights_within
from halfpixel._formats.tensorflow.keras_config import (
    allowance,
    copy_with,
    objects_in,
    read_config,
    version_of,
)
from halfpixel.errors import UnsupportedError

# Each of these holds code, or the path of some.
_CODE_CLASSES = frozenset(
    {"Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
    | {"ClassMethod", "InstanceMethod", "InstanceProperty"}
)
# A TFOpLambda may name any function of TensorFlow's. Those in these modules only compute.
_PURE_MODULES = """
array_ops array_ops_stack bitwise_ops clip_ops constant_op dct_ops fft_ops image_ops image_ops_impl
linalg_impl linalg_ops manip_ops math_ops nn_impl nn_ops random_ops shape_ops sort_ops special_math_ops
spectral_ops tensor_conversion tensor_getitem_override tensor_math_operator_overrides
"""
_APPLICATION_LAYERS = {
    "convnext": ("LayerScale", "StochasticDepth"),
    "inception_resnet_v2": ("CustomScaleLayer",),
}
_KERAS_PACKAGES = ("keras", "tf_keras")
_RENAMED_CLASSES = {"OrthogonalInitializer": "Orthogonal", "IdentityInitializer": "Identity"}
# The layers that had these never read them.
_IDLE_ARGUMENTS = ("value_range", "kernel_initializer", "renorm_momentum")
_FIRST_TO_RESIZE, _LAST_TO_RESIZE = (2, 7), (3, 5)


def read(source: Source) -> Any:
    """Keras 3 loads many of Keras 2's files, but some to other values: it changed hard_sigmoid, for one."""
    assert source.path is not None
    config = read_config(source)
    package = "tf_keras" if (0,) <= config.version < (3,) else "keras"
    require(package)
    keras = import_module(package)
    with failing_as(f"Keras cannot load {source}"), tempfile.TemporaryDirectory() as folder:
        for entry in objects_in(config.model):
            if cause := _code_in(entry, keras):
                raise _refusal(source, cause, package)
            if entry["class_name"] == "RandomCrop" and config.version < max(
                version_of(keras.__version__), (3,)
            ):
                _as_resizing(entry, config.version)
            if package == "tf_keras":
                _move_to_tf_keras(entry)
            elif (3,) <= config.version < version_of(keras.__version__):
                _update(entry, keras)
        copy = copy_with(source.path, config.model, Path(folder))
        try:
            with (
                weights_within(allowance(source.path), keras, copy, str(source)),
                connections_ending(keras, config.model),
            ):
                return keras.models.load_model(
                    str(copy), _private_objects(package), compile=False, safe_mode=True
                )
        except (TypeError, ValueError) as error:
            # An .h5 file does not say whose a class is.
            if unknown := re.search(r"Unknown ([a-z ]+): '?([\w>]+)", str(error)):
                raise _refusal(source, f"the custom {unknown[1]} {unknown[2]!r}", package) from error
            raise


def _refusal(source: Source, cause: str, package: str) -> UnsupportedError:
    return UnsupportedError(
        f"{source} holds {cause}, and halfpixel runs no code from a file. If you trust it, load it yourself "
        f"with {package}.models.load_model(path, custom_objects, compile=False, safe_mode=False), and pass "
        "the model to halfpixel.convert, or convert what model.export() saves."
    )


def _private_objects(package: str) -> dict[str, Any]:
    """What Keras's own applications are built of, and it does not look up by itself."""
    found = {} if package == "keras" else {"relu6": tf.nn.relu6}
    for module, names in _APPLICATION_LAYERS.items():
        found |= {
            name: getattr(import_module(f"{package}.src.applications.{module}"), name) for name in names
        }
    return found


def _code_in(entry: Mapping[str, Any], keras: Any) -> str | None:
    kind, module, config = str(entry["class_name"]), str(entry.get("module") or "keras"), entry.get("config")
    settings, package = config if isinstance(config, dict) else {}, module.partition(".")[0]
    if kind in _CODE_CLASSES:
        return f"the {kind} layer {settings.get('name')!r}" if kind[0] != "_" else "a Python function"
    if kind in ("TFOpLambda", "SlicingOpLambda") and not _only_computes(
        name := str(settings.get("function"))
    ):
        return f"a call of tf.{name}"
    if kind == "TensorFlowOpLayer":
        op = settings["node_def"]["op"]
        return f"the op {op}" if OUTSIDE_OPS.search(op) or op_def_registry.get(op).is_stateful else None
    name = str(config if kind == "function" else entry.get("registered_name") or kind)
    # What the calling program has registered is its own code.
    if keras.saving.get_registered_object(name) is not None:
        return None
    if kind == "function" or kind[:1].islower():
        is_activation = package in (*_KERAS_PACKAGES, "builtins") and hasattr(keras.activations, name)
        return None if is_activation else f"the function {name!r}"
    return None if package in _KERAS_PACKAGES else f"the custom class {kind!r} of the module {module!r}"


def _only_computes(name: str) -> bool:
    function = tf_export.get_symbol_from_name(name)
    module = str(getattr(function, "__module__", "")).rpartition(".")[2].removeprefix("gen_")
    is_op = not name.startswith("raw_ops.") and "debug" not in name.lower()
    return is_op and inspect.isfunction(function) and module in _PURE_MODULES.split()


def _move_to_tf_keras(entry: dict[str, Any]) -> None:
    """Keras 2 names a private class by its module, in a package that is now Keras 3's."""
    package, _, inner = str(entry.get("module")).replace(".src.", ".").partition(".")
    if package == "keras" and inner.count(".") and entry["class_name"] != "function":
        entry["module"] = f"tf_keras.src.{inner}"


def _as_resizing(crop: dict[str, Any], version: tuple[int, ...]) -> None:
    """What a RandomCrop was outside training. The newest Keras passes the image on."""
    if not _FIRST_TO_RESIZE <= version <= _LAST_TO_RESIZE:
        cause = "what RandomCrop does outside training differs between Keras's releases"
        raise UnsupportedError.at(
            crop["config"]["name"], cause, "Export a SavedModel with the one that saved it"
        )
    crop |= {"class_name": "Resizing", "registered_name": None}
    kept = {key: value for key, value in crop["config"].items() if key not in ("seed", "rng_type")}
    crop["config"] = kept | {"crop_to_aspect_ratio": True}


def _update(entry: dict[str, Any], keras: Any) -> None:
    """Make an earlier Keras 3's entry mean to this one what it meant then."""
    kind, settings = entry["class_name"], entry.get("config")
    entry["class_name"] = _RENAMED_CLASSES.get(kind, kind)
    if kind in _RENAMED_CLASSES:
        entry["registered_name"] = None
    if not inspect.isclass(layer := getattr(keras.layers, kind, None)) or not isinstance(settings, dict):
        return
    if "preprocessing" in layer.__module__:
        # It recorded the default of `call`, which the model's own flag overrode.
        for call in entry.get("inbound_nodes") or ():
            (call["kwargs"] if isinstance(call, dict) else {}).pop("training", None)
    taken = {name for base in layer.__mro__ for name in inspect.signature(base.__init__).parameters}  # type: ignore[misc]
    for name, value in list(settings.items()):
        is_idle = value is None or value is False or name in _IDLE_ARGUMENTS or (name, value) == ("groups", 1)
        if is_idle and name not in taken:
            del settings[name]
