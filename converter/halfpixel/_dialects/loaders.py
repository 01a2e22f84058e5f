"""Pillow's Image.open with what follows it, and OpenCV's imdecode."""

import operator
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, Literal

from halfpixel._parameters import Int32
from halfpixel._sampling.decoding import Colors, LoadSpec, Orienting
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._spelling import choose
from halfpixel.errors import InvalidModelError, UnsupportedError

Mode = Literal["RGB", "L", "RGBA"]
OPS = ("open", "imdecode")
SETTINGS = {"mode": Mode, "exif_transpose": bool, "convert_first": bool, "flags": Int32}

_COLORS = {None: Colors.STORED, "L": Colors.GRAY, "RGB": Colors.RGB, "RGBA": Colors.RGBA}
# Twice Image.MAX_IMAGE_PIXELS, past which Pillow refuses a file.
_PILLOW_MAX_PIXELS = 178_956_970
_UNCHANGED, _BGR, _IGNORE_ORIENTATION, _RGB = -1, 1, 128, 256
_FLAGS = {
    "IMREAD_UNCHANGED": _UNCHANGED,
    "IMREAD_GRAYSCALE": 0,
    "IMREAD_COLOR": _BGR,
    "IMREAD_COLOR_BGR": _BGR,
    "IMREAD_COLOR_RGB": _RGB,
    "IMREAD_IGNORE_ORIENTATION": _IGNORE_ORIENTATION,
    # Known only to be refused.
    "IMREAD_ANYDEPTH": 2,
    "IMREAD_ANYCOLOR": 4,
    "IMREAD_LOAD_GDAL": 8,
    **{f"IMREAD_REDUCED_GRAYSCALE_{n}": 8 * n for n in (2, 4, 8)},
    **{f"IMREAD_REDUCED_COLOR_{n}": 8 * n | _BGR for n in (2, 4, 8)},
}
_STORED_NOTE = (
    "Its channels are the file's own, and a palette image gives its indices. Add a convert for colours."
)


def open_op(
    mode: str | None = None, exif_transpose: bool = False, convert_first: bool = False
) -> ImageOp[LoadSpec]:
    """Image.open, with ImageOps.exif_transpose and convert(mode) if they are asked for."""
    orienting = Orienting.APPLY_TO_COPY if convert_first else Orienting.APPLY
    spec = LoadSpec(
        "pillow", _COLORS[mode], orienting if exif_transpose else Orienting.IGNORE, _PILLOW_MAX_PIXELS
    )
    settings = {"exif_transpose": exif_transpose, "mode": mode, "convert_first": convert_first}
    stated = {key: value for key, value in settings.items() if value}
    return ImageOp("pillow", "open", stated, spec, notes=() if mode else (_STORED_NOTE,))


def imread_flags(flags: int | str, where: str) -> int:
    """From a number, or from names joined by `|`. Raises unless they convert."""
    if isinstance(flags, str):
        short = {name.removeprefix("IMREAD_"): name for name in _FLAGS}
        parts = (choose(part, _FLAGS, f"{where}: 'flags' cannot be", short) for part in flags.split("|"))
        number = reduce(operator.or_, parts)
    else:
        number = flags
    if number == _UNCHANGED:
        return number
    if number & ~(_BGR | _RGB | _IGNORE_ORIENTATION):
        raise UnsupportedError(
            f"cannot convert {where} with the flags {flags}. Give IMREAD_UNCHANGED, or one of IMREAD_COLOR, "
            "IMREAD_COLOR_RGB and IMREAD_GRAYSCALE, with or without IMREAD_IGNORE_ORIENTATION."
        )
    if number & _BGR and number & _RGB:
        raise InvalidModelError(f"{where}: 'flags' asks for both BGR and RGB, which OpenCV refuses.")
    return number


def imdecode_op(flags: int | str, where: str = "imdecode") -> ImageOp[LoadSpec]:
    number = imread_flags(flags, where)
    colors = {_BGR: Colors.BGR, _RGB: Colors.RGB, 0: Colors.GRAY}.get(number & (_BGR | _RGB), Colors.STORED)
    orienting = Orienting.IGNORE if number & _IGNORE_ORIENTATION else Orienting.APPLY
    return ImageOp("opencv", "imdecode", {"flags": number}, LoadSpec("opencv", colors, orienting))


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> Iterator[ImageOp[LoadSpec]]:
    yield (open_op if at.op.op_type == "open" else imdecode_op)(**settings)
