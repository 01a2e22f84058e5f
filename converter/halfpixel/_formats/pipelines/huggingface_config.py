"""Reads a Hugging Face processor's config: which class it means, and the keys that change pixels."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from halfpixel._dialects.pillow import Resample
from halfpixel._formats.pipelines.processors import PROCESSORS
from halfpixel._parameters import Between, Length, Spelled, parameters_of, read_object
from halfpixel._spelling import nearest_hint, shown
from halfpixel.errors import InvalidModelError, UnsupportedError

NAME_KEYS = ("image_processor_type", "feature_extractor_type")
_CLASS_NAME = re.compile(r"(\w+?)(?:ImageProcessor|FeatureExtractor)(Fast|Pil)?")
# These change nothing in `pixel_values` for one RGB image. Nor does a key that starts with an underscore.
_HARMLESS = {
    *NAME_KEYS,
    *("processor_class", "transformers_version", "model_input_names", "return_tensors", "device"),
    *("disable_grouping", "input_data_format", "image_seq_length", "do_convert_rgb"),
    *("format", "do_convert_annotations", "return_segmentation_masks"),
    *("do_reduce_labels", "reduce_labels", "mask_size", "mask_pad_size"),
}
_REMEDY = "List its steps in a call description instead (docs/preprocessing.md)"


@dataclass(frozen=True)
class SizeDict:
    height: Length | None = None
    width: Length | None = None
    shortest_edge: Length | None = None
    longest_edge: Length | None = None
    max_height: Length | None = None
    max_width: Length | None = None


@dataclass(frozen=True)
class ProcessorConfig:
    do_resize: bool = False
    size: SizeDict = SizeDict()
    resample: Annotated[Resample, Spelled(numbered=True)] = "BILINEAR"
    crop_pct: Annotated[float, Between(1e-3, 1e3)] = 224 / 256
    keep_aspect_ratio: bool = False
    ensure_multiple_of: Length = 1
    do_center_crop: bool = False
    crop_size: SizeDict = SizeDict()
    do_rescale: bool = False
    rescale_factor: Annotated[float, Between(1e-30, 1e30)] = 1 / 255
    rescale_offset: bool = False
    do_normalize: bool = False
    image_mean: float | tuple[float, float, float] = 0
    image_std: float | tuple[float, float, float] = 1
    include_top: bool = False
    do_pad: bool = False
    pad_size: SizeDict | None = None
    size_divisor: Length | None = None


def class_of(data: Mapping[str, Any], model_type: object, where: str) -> tuple[str, str | None]:
    """The processor, and the backend that its name asks for. `model_type` is from the config beside it."""
    name = next((data[key] for key in NAME_KEYS if data.get(key)), None)
    if name is None:
        for key, each in PROCESSORS.items():
            if model_type in each.model_types.split():
                return key, None
        cause = (
            f"none is known for the model type {shown(model_type)}"
            if model_type
            else "no config.json is beside it"
        )
        raise InvalidModelError(
            f"{where} names no processor class, and {cause}. Give the model's folder, or add a key such as "
            '"image_processor_type": "ViTImageProcessor".'
        )
    parts = _CLASS_NAME.fullmatch(name) if isinstance(name, str) else None
    if parts is None or parts[1] not in PROCESSORS:
        raise UnsupportedError(
            f"cannot convert {where}: the processor class {shown(name)} is not known. "
            f"Known: {', '.join(PROCESSORS)}. {_REMEDY}."
        )
    return parts[1], {"Fast": "torchvision", "Pil": "pillow"}.get(parts[2])


def read_config(data: Mapping[str, Any], name: str, where: str) -> ProcessorConfig:
    processor, given = (
        PROCESSORS[name],
        {str(key): value for key, value in data.items() if not _is_harmless(key, value)},
    )
    # Older spellings, as the classes that have them read them.
    longest, has_mask = given.pop("max_size", 1333), given.pop("pad_and_return_pixel_mask", None)
    if processor.sizing in ("detr", "yolos"):
        given = {"do_pad": True if has_mask is None else has_mask, **given}
        if type(given.get("size")) is int:
            given["size"] = {"shortest_edge": given["size"], "longest_edge": longest}
    if given.pop("use_square_size", False) and name == "CLIP":
        if given.get("size", 224) not in (224, {"shortest_edge": 224}, {"height": 224, "width": 224}):
            raise UnsupportedError(
                f"cannot convert {where}: versions of transformers read 'use_square_size' differently. "
                "Drop it, and give 'size' a height and a width."
            )
        given["size"] = (224, 224)
    keys = {**processor.defaults, **given}
    is_square = keys.pop("default_to_square", True)
    for key in keys.keys() - parameters_of(ProcessorConfig).keys():
        if keys[key] is not None and not (keys[key] is False and key.startswith("do_")):
            hint = nearest_hint(key, {each: each for each in parameters_of(ProcessorConfig)})
            raise UnsupportedError(
                f"cannot convert {where}: its key {shown(key)} is not known, and may change pixels.{hint} "
                "If it does not, remove it."
            )
        del keys[key]
    for key in ("size", "crop_size", "pad_size"):
        keys[key] = _size_keys(keys.get(key), is_square or key != "size")
    for flag, needed in (
        ("do_resize", "resample"),
        ("do_normalize", "image_mean"),
        ("do_normalize", "image_std"),
    ):
        if keys.get(flag) and keys.get(needed) is None:
            raise InvalidModelError(f"{where} sets {flag!r}, and so needs {needed!r}.")
    return read_object(ProcessorConfig, keys, where)


def _is_harmless(key: object, value: object) -> bool:
    is_usual_layout = key == "data_format" and getattr(value, "value", value) in (None, "channels_first")
    is_model_code = key == "auto_map" and not re.search("ImageProcessor|FeatureExtractor", str(value))
    return key in _HARMLESS or str(key).startswith("_") or is_usual_layout or is_model_code


def _size_keys(size: object, is_square: bool) -> object:
    if isinstance(size, list | tuple) and len(size) == 2:
        return dict(zip(("height", "width"), size, strict=True))
    if isinstance(size, int | float):
        return {"height": size, "width": size} if is_square else {"shortest_edge": size}
    return size
