"""What a TensorFlow node computes, from its type, attributes and constant inputs. Needs no TensorFlow."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from halfpixel.dialects import tensorflow as dialect
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.specs import ResizeSpec

RESIZE_OPS = (*dialect.RESIZE_OPS, "ScaleAndTranslate")


def resize_op(
    name: str, op_type: str, attributes: Mapping[str, Any], constants: Sequence[np.ndarray | None] = ()
) -> ImageOp[ResizeSpec]:
    """One of RESIZE_OPS. `constants` has each input's value, or None. Attributes may be left out."""
    if op_type != "ScaleAndTranslate":
        return dialect.resize_op(
            name,
            op_type,
            align_corners=attributes.get("align_corners", False),
            half_pixel_centers=attributes.get("half_pixel_centers", False),
        )
    scale, translation = (None if pair is None else pair.ravel().tolist() for pair in constants[2:4])
    return dialect.scale_and_translate_op(
        name,
        kernel_type=attributes.get("kernel_type", "lanczos3"),
        antialias=attributes.get("antialias", True),
        scale=scale,
        translation=translation,
    )
