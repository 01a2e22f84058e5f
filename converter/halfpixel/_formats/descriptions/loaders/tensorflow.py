"""TensorFlow's decoders, under the names of tf.raw_ops, which are also tf.io's."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from halfpixel._dialects.tensorflow.decoding import DECODE_OPS, decode_op
from halfpixel._formats.descriptions.call import CallSite
from halfpixel._formats.descriptions.loaders.file_call import FileCall
from halfpixel._formats.descriptions.tensorflow import run_raw_op
from halfpixel._parameters import Int32, Text
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.spec import Spec


class _Decoder(FileCall):
    def image_op(self, site: CallSite) -> ImageOp[Spec]:
        op = decode_op(site.name, type(self).__name__, self._attributes())
        if op.spec.output_shape((), (None, None), None) is None:
            raise site.unsupported(
                "the rank of its result depends on the file", "Set 'expand_animations' to false"
            )
        return op

    def run(self, image: np.ndarray) -> np.ndarray:
        return run_raw_op(self, contents=image.tobytes())

    def _attributes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DECODE_OPS[type(self).__name__][1]}


@dataclass(frozen=True, kw_only=True)
class DecodeJpeg(_Decoder):
    """A JPEG, a PNG or a still GIF as uint8 HWC."""

    channels: Int32 = 0
    ratio: Int32 = 1
    fancy_upscaling: bool = True
    try_recover_truncated: bool = False
    acceptable_fraction: float = 1
    dct_method: Text = ""


@dataclass(frozen=True, kw_only=True)
class DecodePng(_Decoder):
    """A PNG, a JPEG or a still GIF as HWC."""

    channels: Int32 = 0
    dtype: Literal["uint8", "uint16"] = "uint8"


@dataclass(frozen=True, kw_only=True)
class DecodeBmp(_Decoder):
    """A BMP as uint8 HWC."""

    channels: Int32 = 0


@dataclass(frozen=True, kw_only=True)
class DecodeGif(_Decoder):
    """A GIF's frames as uint8 NHWC."""


@dataclass(frozen=True, kw_only=True)
class DecodeWebP(_Decoder):
    """A WebP's frames as uint8 NHWC."""

    channels: Int32 = 0


@dataclass(frozen=True, kw_only=True)
class DecodeImage(_Decoder):
    """A file of any of these formats as HWC. Unlike TensorFlow's, it takes the first frame by default."""

    channels: Int32 = 0
    dtype: Literal["uint8", "uint16", "float32"] = "uint8"
    expand_animations: bool = False
