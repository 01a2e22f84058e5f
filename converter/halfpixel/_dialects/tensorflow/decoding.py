"""TensorFlow's decode ops. They share one kernel, which picks the codec from the file's first bytes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from halfpixel._sampling.decoding import CHANNELS, DecodeSpec, Frames, JpegOptions
from halfpixel._sampling.ops import ImageOp
from halfpixel.errors import InvalidModelError

_NOT_BMP = ("png", "jpeg", "gif")
_JPEG_DEFAULTS = {
    "channels": 0,
    "ratio": 1,
    "fancy_upscaling": True,
    "try_recover_truncated": False,
    "acceptable_fraction": 1.0,
    "dct_method": "",
}
# Each op's behaviour before its attributes, and those attributes with their defaults.
DECODE_OPS: dict[str, tuple[DecodeSpec, dict[str, Any]]] = {
    "DecodePng": (DecodeSpec(_NOT_BMP), {"channels": 0, "dtype": "uint8"}),
    "DecodeJpeg": (DecodeSpec(_NOT_BMP), _JPEG_DEFAULTS),
    "DecodeAndCropJpeg": (DecodeSpec(("jpeg",), windowed=True), _JPEG_DEFAULTS),
    "DecodeGif": (DecodeSpec(_NOT_BMP, channels=3, frames=Frames.ALL), {}),
    "DecodeBmp": (DecodeSpec(("bmp",)), {"channels": 0}),
    "DecodeWebP": (DecodeSpec(("webp",), frames=Frames.ALL), {"channels": 0}),
    "DecodeImage": (
        DecodeSpec(tuple(CHANNELS)),
        {"channels": 0, "dtype": "uint8", "expand_animations": True},
    ),
}
_ALLOWED = {
    "channels": (0, 1, 3, 4),
    "dtype": ("uint8", "uint16", "float32"),
    "ratio": (1, 2, 4, 8),
    "dct_method": ("", "INTEGER_FAST", "INTEGER_ACCURATE"),
}
_PALETTE_NOTE = "A palette PNG gives the gray of its colours, not its indices, as in TensorFlow."


def without_webp(spec: DecodeSpec) -> DecodeSpec:
    return replace(spec, formats=tuple(kind for kind in spec.formats if kind != "webp"))


def decode_op(node: str, op_type: str, attributes: Mapping[str, Any]) -> ImageOp[DecodeSpec]:
    """`attributes` are plain values, with `dtype` by name. Missing ones take TensorFlow's defaults."""
    spec, defaults = DECODE_OPS[op_type]
    settings = {name: attributes.get(name, default) for name, default in defaults.items()}
    for name, allowed in _ALLOWED.items():
        if name in settings and settings[name] not in allowed:
            raise InvalidModelError.at(node, f"{name} must be one of {list(allowed)}, not {settings[name]!r}")
    spec = replace(
        spec, channels=settings.get("channels", spec.channels), dtype=settings.get("dtype", "uint8")
    )
    if "expand_animations" in settings:
        spec = replace(spec, frames=Frames.BY_FORMAT if settings["expand_animations"] else Frames.FIRST)
        # TensorFlow refuses these.
        if spec.channels == 1 or spec.dtype != "uint8":
            spec = without_webp(spec)
    if "ratio" in settings:
        jpeg = JpegOptions(
            accurate_dct=settings["dct_method"] == "INTEGER_ACCURATE",
            fancy_upsampling=settings["fancy_upscaling"],
            shrink=settings["ratio"],
            recover_truncated=settings["try_recover_truncated"],
            min_fraction=settings["acceptable_fraction"],
        )
        spec = replace(spec, jpeg=jpeg)
    notes = (_PALETTE_NOTE,) if spec.channels == 1 and "png" in spec.formats else ()
    return ImageOp("tensorflow", op_type, settings, spec, notes=notes)
