"""Tells what kind of pipeline a user has given, and reads it as a description."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import PIL

from halfpixel._files import read_bytes
from halfpixel._formats.descriptions import json_text, pillow, torchvision
from halfpixel._formats.descriptions.call import Call
from halfpixel._formats.descriptions.description import IMAGE, Description, Entry, read_call, read_mapping
from halfpixel._formats.options import Options
from halfpixel._formats.pipelines.decoding import with_decoder
from halfpixel._formats.pipelines.huggingface import Processor
from halfpixel._formats.pipelines.huggingface_config import NAME_KEYS, class_of, read_config
from halfpixel._formats.pipelines.timm import TimmTransform, read_timm
from halfpixel._formats.pipelines.transforms import LiveTransform, is_transform
from halfpixel._limits import MAX_DESCRIPTION_BYTES
from halfpixel._spelling import folded
from halfpixel.errors import InvalidInputError, InvalidModelError

# In the order in which transformers looks for them. The last is timm's, or else a model's.
CONFIG_FILES = ("processor_config.json", "preprocessor_config.json", "config.json")
_PROCESSOR_KEYS = {*NAME_KEYS, "do_resize", "do_normalize", "do_rescale", "image_mean"}
_KINDS = (
    "Give a Hugging Face preprocessor_config.json or a timm config.json, its dict or its folder; a live "
    "processor or torchvision transform; or a call description."
)


def is_processor(given: object) -> bool:
    names = [kind.__name__ for kind in type(given).__mro__ if kind.__module__.startswith("transformers.")]
    return "ImageProcessingMixin" in names or (
        "ProcessorMixin" in names and hasattr(given, "image_processor")
    )


def read_pipeline(given: object, options: Options) -> Description:
    if isinstance(given, Description):
        return given
    description = _read(given, options.backend)
    if options.backend and not isinstance(description.entries[0].call, Processor):
        raise InvalidInputError(
            "the option 'backend' is for a Hugging Face config, and this pipeline is none. Drop it."
        )
    return with_decoder(description) if options.decode else description


def _read(given: object, backend: str | None) -> Description:
    if isinstance(given, Call):
        return read_call(given)
    if is_processor(given):
        return _live_processor(getattr(given, "image_processor", given), backend)
    if is_transform(given):
        return _of_call(LiveTransform((IMAGE.name,), "tensor", given), "torchvision")
    if isinstance(given, Mapping):
        return _from_json(given, None, backend)
    if not isinstance(given, Path):
        raise InvalidInputError(f"a {type(given).__name__} is not a pipeline. {_KINDS}")
    if not os.path.exists(given) and len(given.parts) == 2 and given.suffix != ".json":  # noqa: PTH110
        raise InvalidInputError(
            f"there is no file or folder {str(given)!r}. halfpixel fetches nothing from a model hub: "
            "download the model's config, and give its path."
        )
    if not given.is_dir():
        return _from_json(_json(given), given, backend)
    for path in (given / name for name in CONFIG_FILES):
        if path.is_file() and (_is_config(data := _json(path))):
            return _from_json(data, path, backend)
    raise InvalidModelError(f"the folder {str(given)!r} holds no preprocessing config. {_KINDS}")


def _json(path: Path) -> Any:
    return json_text.parse(read_bytes(path, limit=MAX_DESCRIPTION_BYTES), repr(str(path)))


def _is_timm(data: Mapping[Any, Any]) -> bool:
    return "pretrained_cfg" in data or {"input_size", "mean"} <= data.keys()


def _is_config(data: object) -> bool:
    if not isinstance(data, Mapping) or not {"framework", "calls", "op"}.isdisjoint(
        folded(str(x)) for x in data
    ):
        return False
    return (
        _is_timm(data)
        or isinstance(data.get("image_processor"), Mapping)
        or not _PROCESSOR_KEYS.isdisjoint(data)
    )


def _from_json(data: Any, path: Path | None, backend: str | None) -> Description:
    where = repr(str(path)) if path else "the config"
    if not _is_config(data):
        if isinstance(data, Mapping) and "model_type" in data:
            raise InvalidModelError(f"{where} describes a model, and not its preprocessing. {_KINDS}")
        return read_mapping(data)
    if _is_timm(data):
        config = read_timm(data, where)
        image = replace(IMAGE, shape=(None, None, config.input_size[0]))
        return replace(_of_call(TimmTransform((image.name,), "tensor", config), "timm"), inputs=(image,))
    keys = data["image_processor"] if isinstance(data.get("image_processor"), Mapping) else data
    beside = path.with_name("config.json") if path and not any(map(keys.get, NAME_KEYS)) else None
    model = _json(beside) if beside and beside.is_file() else None
    name, named = class_of(keys, model.get("model_type") if isinstance(model, Mapping) else None, where)
    backend = backend or named or "pillow"
    other = "torchvision" if backend == "pillow" else "pillow"
    call = Processor((IMAGE.name,), "pixel_values", name, backend, read_config(keys, name, where), keys)
    note = f"It follows the {backend} backend of {call.label}. The other gives other bits: --backend {other}."
    return replace(_of_call(call, "transformers"), notes=(note,))


def _live_processor(processor: Any, backend: str | None) -> Description:
    kind, where = type(processor), "the processor"
    # A subclass from elsewhere may do anything under a known name.
    stated = (
        kind.__name__ if kind.__module__.startswith("transformers.") else f"{kind.__module__}.{kind.__name__}"
    )
    name, named = class_of({NAME_KEYS[0]: stated}, None, where)
    own = "torchvision" if getattr(processor, "backend", named) == "torchvision" else "pillow"
    if backend not in (None, own):
        raise InvalidInputError(
            f"{kind.__name__} is of the {own} backend, not of {backend}. Drop the option 'backend'."
        )
    call = Processor(
        (IMAGE.name,), "pixel_values", name, own, read_config(processor.to_dict(), name, where), processor
    )
    return replace(
        _of_call(call, "transformers"), notes=(f"It follows {kind.__name__}, of the {own} backend.",)
    )


def _of_call(call: Call, framework: str) -> Description:
    """Its Python code would use the Pillow that is installed."""
    settings = torchvision.Settings(pillow.settings_of(PIL.__version__).version)
    entry = Entry(call, framework, settings)
    return Description(framework, settings, (IMAGE,), (entry,), call.outputs, is_pipeline=True)
