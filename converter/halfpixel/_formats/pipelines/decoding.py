"""Puts in front of a pipeline the loader that its library's users would call."""

from dataclasses import replace
from typing import Any

from halfpixel._formats.descriptions.description import FILE, Description, read_mapping
from halfpixel._formats.pipelines.fitting import fitting_call, image_layout
from halfpixel._formats.source import InputTraits
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._shapes import as_shape
from halfpixel.errors import InvalidInputError

PILLOW_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_FLAGS = {1: "IMREAD_GRAYSCALE", 3: "IMREAD_COLOR"}


def with_decoder(description: Description) -> Description:
    if any(entry.call.reads_file for entry in description.entries):
        return description
    image, *others = description.inputs
    layout = image_layout(ValueInfo(image.name, None, as_shape(image.shape)), InputTraits(), "HWC")
    channels = image.shape[layout.index("C")] if layout and "C" in layout else 1
    channels = 3 if channels in (None, -1) else channels
    framework, calls = _loader(description.framework, channels or 3)
    if layout is None or not calls:
        raise InvalidInputError(
            f"the loader cannot give input {image.name!r} its shape, {list(image.shape)}. "
            "Drop the option 'decode', or start the description with the calls that read the file."
        )
    # The file takes the input's name, and the calls that read the input read the pixels.
    pixels = f"{image.name}/pixels"
    is_plain = (layout, image.dtype) == ("HWC", "uint8")
    calls[0]["inputs"], calls[-1]["output"] = image.name, pixels if is_plain else f"{image.name}/decoded"
    for call in calls[:-1]:
        call["output"] = f"{image.name}/{call['op']}"
    loading = list(read_mapping({"framework": framework, "calls": calls}).entries)
    if not is_plain:
        loading.append(fitting_call(loading[-1], calls[-1]["output"], pixels, "HWC", layout, image.dtype))
    entries = (
        replace(
            x,
            call=replace(
                x.call, inputs=tuple(pixels if name == image.name else name for name in x.call.inputs)
            ),
        )
        for x in description.entries
    )
    return replace(
        description,
        inputs=(replace(FILE, name=image.name), *others),
        entries=(*loading, *entries),
        is_pipeline=True,
    )


def _loader(framework: str, channels: int) -> tuple[str, list[dict[str, Any]]]:
    if framework == "opencv":
        return "opencv", [{"op": "imdecode", "flags": _FLAGS[channels]}] if channels in _FLAGS else []
    if channels not in PILLOW_MODES:
        return framework, []
    if framework in ("tensorflow", "tflite"):
        return "tensorflow", [{"op": "DecodeImage", "channels": channels, "expand_animations": False}]
    # Hugging Face's load_image turns a photograph upright. torchvision's and timm's data sets do not.
    upright = [{"op": "exif_transpose"}] if framework == "transformers" else []
    return "pillow", [{"op": "open"}, *upright, {"op": "convert", "mode": PILLOW_MODES[channels]}]
