"""The calls that read an image file, each as its library does."""

from halfpixel._formats.descriptions.call import Call
from halfpixel._formats.descriptions.loaders.opencv import imdecode
from halfpixel._formats.descriptions.loaders.pillow import convert, exif_transpose, open
from halfpixel._formats.descriptions.loaders.tensorflow import (
    DecodeBmp,
    DecodeGif,
    DecodeImage,
    DecodeJpeg,
    DecodePng,
    DecodeWebP,
)

__all__ = [
    "LOADERS",
    "DecodeBmp",
    "DecodeGif",
    "DecodeImage",
    "DecodeJpeg",
    "DecodePng",
    "DecodeWebP",
    "convert",
    "exif_transpose",
    "imdecode",
    "open",
]

LOADERS: dict[str, tuple[type[Call], ...]] = {
    "pillow": (open, exif_transpose, convert),
    "opencv": (imdecode,),
    "tensorflow": (DecodeJpeg, DecodePng, DecodeBmp, DecodeGif, DecodeWebP, DecodeImage),
}
