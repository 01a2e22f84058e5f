"""What a TensorFlow node computes, from its type, attributes and constant inputs. Needs no TensorFlow."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from halfpixel._dialects import tensorflow as resizing
from halfpixel._dialects.tensorflow.crops import CROP_AND_RESIZE, GLIMPSE_OPS, crop_and_resize_op, glimpse_op
from halfpixel._dialects.tensorflow.decoding import DECODE_OPS, decode_op, without_webp
from halfpixel._dialects.tensorflow.warps import PROJECTIVE_OPS, projective_op
from halfpixel._parameters import AnyFloat, Text
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.spec import Spec

SAMPLING_OPS = (*resizing.RESIZE_OPS, "ScaleAndTranslate", CROP_AND_RESIZE, *GLIMPSE_OPS, *PROJECTIVE_OPS)
OPS = (*SAMPLING_OPS, *DECODE_OPS)
_FLAGS = "align_corners half_pixel_centers antialias centered normalized expand_animations fancy_upscaling"
SETTINGS = {
    **dict.fromkeys((*_FLAGS.split(), "try_recover_truncated"), bool),
    **dict.fromkeys(("kernel_type", "method", "dtype", "dct_method", "interpolation", "fill_mode"), Text),
    **dict.fromkeys(("scale", "translation"), tuple[float, float] | None),
    **dict.fromkeys(("extrapolation_value", "acceptable_fraction", "fill_value"), AnyFloat),
    **dict.fromkeys(("channels", "ratio"), int),
    "noise": Literal["zero"],
}
resizes = resizing.resizes


def image_op(
    name: str, op_type: str, attributes: Mapping[str, Any], constants: Sequence[npt.ArrayLike | None] = ()
) -> ImageOp[Spec]:
    """One of OPS, whose inputs follow its spec's roles. `constants` has the inputs' known values."""
    if op_type in DECODE_OPS:
        return decode_op(name, op_type, attributes)
    if op_type in GLIMPSE_OPS:
        return glimpse_op(name, op_type, attributes)
    if op_type in PROJECTIVE_OPS:
        return projective_op(name, op_type, attributes, constants[3] if len(constants) > 3 else 0)
    if op_type == CROP_AND_RESIZE:
        return crop_and_resize_op(name, op_type, attributes)
    if op_type in resizing.RESIZE_OPS:
        flags = {key: attributes.get(key, False) for key in ("align_corners", "half_pixel_centers")}
        return resizing.resize_op(name, op_type, **flags)
    scale, translation = (None if x is None else np.ravel(x).tolist() for x in constants[2:4] or (None, None))
    kernel_type, antialias = attributes.get("kernel_type", "lanczos3"), attributes.get("antialias", True)
    return resizing.scale_and_translate_op(
        name, kernel_type=kernel_type, antialias=antialias, scale=scale, translation=translation
    )


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[Spec]]:
    if at.op.op_type == "ScaleAndTranslate" and "scale" not in settings:
        return [resizing.filling_op(at.name, **settings)]
    if at.op.op_type == "DecodeImage":
        # Models that were converted before it read WebP stay as they are.
        op = decode_op(at.name, "DecodeImage", settings)
        return [op, replace(op, spec=without_webp(op.spec))]
    constants = [None, None, settings.get("scale"), settings.get("translation")]
    return [image_op(at.name, at.op.op_type, {**settings, "uniform_noise": False}, constants)]
