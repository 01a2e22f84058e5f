"""The image ops of a Keras file, from its configuration: as they run on TensorFlow."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from halfpixel._dialects import tensorflow as dialect
from halfpixel._formats.options import Options
from halfpixel._formats.source import Listing, Source
from halfpixel._formats.tensorflow.keras_config import read_config
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._shapes import Shape, merged_shape
from halfpixel.errors import InvalidModelError

_RESIZES = ("Resizing", "UpSampling2D", "Resize")
_CROPS = ("CenterCrop", "RandomCrop")
_CENTER_CROP = (
    "It crops the middle. A smaller image is first cropped to the aspect ratio, then resized by bilinear."
)


def list_ops(source: Source, options: Options) -> Listing:
    config, ops, notes = read_config(source).model, [], []
    try:
        layers = list(_layers(config))
        inputs = [layer["config"]["name"] for layer in layers if layer["class_name"] == "InputLayer"]
        given = options.input_shapes(
            dict.fromkeys(inputs[:1] if config["class_name"] == "Sequential" else inputs)
        )
        # What is known of each layer's result. In a Sequential, None is the layer before.
        results: dict[str | None, Shape | None] = {}
        for layer in layers:
            kind, settings = layer["class_name"], layer["config"]
            result = None
            if kind == "InputLayer":
                stated = settings.get("batch_shape") or settings.get("batch_input_shape")
                result = merged_shape(given.get(settings["name"]), _shape(stated))
            elif kind in (*_RESIZES, *_CROPS):
                ops.append(_located(layer, merged_shape(_stated_input(layer), results.get(_producer(layer)))))
                result = ops[-1].output_shape
            elif kind == "Lambda" or not str(layer.get("module") or "keras").startswith("keras"):
                notes.append(f"The layer {settings.get('name')!r} is code, which may hold further image ops.")
            results[None] = results[settings.get("name", layer.get("name"))] = result
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InvalidModelError(f"{source} is not a Keras model file, or is damaged.") from error
    return Listing(tuple(ops), tuple(notes))


def _layers(model: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    settings = model["config"]
    for layer in settings.get("layers", [settings["layer"]] if "layer" in settings else []):
        yield layer
        yield from _layers(layer)


def _shape(dims: Any) -> Shape | None:
    is_shape = isinstance(dims, list) and all(
        dim is None or (isinstance(dim, int) and dim > 0) for dim in dims
    )
    return tuple(dims) if is_shape else None


def _argument(layer: Mapping[str, Any]) -> Mapping[str, Any]:
    """What Keras 3 records of the tensor that a layer of a functional model is first called on."""
    call = (layer.get("inbound_nodes") or [None])[0]
    first = call["args"][0] if isinstance(call, dict) and call.get("args") else None
    return first.get("config", {}) if isinstance(first, dict) else {}


def _producer(layer: Mapping[str, Any]) -> str | None:
    if not layer.get("inbound_nodes"):
        return None
    call = layer["inbound_nodes"][0]
    return str(_argument(layer).get("keras_history", [""])[0] if isinstance(call, dict) else call[0][0])


def _stated_input(layer: Mapping[str, Any]) -> Shape | None:
    return _shape(_argument(layer).get("shape") or (layer.get("build_config") or {}).get("input_shape"))


def _located(layer: Mapping[str, Any], shape: Shape | None) -> LocatedOp:
    kind, settings = layer["class_name"], layer["config"]
    name, first = (
        str(settings.get("name", layer.get("name"))),
        settings.get("data_format") == "channels_first",
    )
    shape = shape or (None,) * 4
    shape = (1, *shape) if len(shape) == 3 else shape
    axes, factors = (2, 3) if first else (1, 2), (None, None)
    size = settings.get("size") or (settings["height"], settings["width"])
    height, width = (int(dim) for dim in (size["config"]["value"] if isinstance(size, dict) else size))
    if min(height, width) < 1:
        raise ValueError("a size is not positive")
    dims: tuple[int | None, ...] = (height, width)
    if kind == "UpSampling2D":
        dims = tuple(
            shape[axis] and (shape[axis] or 0) * dim for axis, dim in zip(axes, (height, width), strict=True)
        )
        factors = (height, width)  # type: ignore[assignment]
    method = str(settings.get("interpolation", "nearest" if kind == "UpSampling2D" else "bilinear"))
    shown = {"interpolation": method, "antialias": bool(settings.get("antialias"))}
    op: ImageOp[Any] = ImageOp("keras", kind, {}, None, notes=(_CENTER_CROP,))
    if fitting := [key for key in ("crop_to_aspect_ratio", "pad_to_aspect_ratio") if settings.get(key)]:
        op = replace(
            op,
            settings=shown | {fitting[0]: True},
            notes=(f"It applies {fitting[0]} first, and then resizes with half-pixel centres.",),
        )
    elif kind in _RESIZES:
        spec = _resize(name, method, bool(shown["antialias"])).spec
        op = ImageOp("keras", kind, shown, replace(spec, channels_first=first))
    output = tuple(dict(zip(axes, dims, strict=True)).get(axis, dim) for axis, dim in enumerate(shape))
    # A layer casts what it is given to its own type, which is float32 unless a policy says otherwise.
    return LocatedOp(name, op, shape, "float32", output, "float32", axes, factors)


def _resize(name: str, method: str, antialias: bool) -> ImageOp[Any]:
    """What tf.image.resize runs."""
    if method in dialect.METHOD_OPS and not (antialias and method in dialect.METHOD_KERNELS):
        return dialect.resize_op(name, dialect.METHOD_OPS[method], half_pixel_centers=method != "area")
    return dialect.filling_op(
        name, kernel_type=dialect.METHOD_KERNELS.get(method, method), antialias=antialias
    )
