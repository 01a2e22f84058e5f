"""Every framework whose resizes halfpixel can list."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np
import numpy.typing as npt

from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.specs import ResizeSpec

# Each module has `resizes(dtype)`.
DIALECTS = {
    "onnx": "halfpixel.dialects.onnx",
    "tensorflow": "halfpixel.dialects.tensorflow",
    "tflite": "halfpixel.dialects.tflite",
    "armnn": "halfpixel.dialects.armnn",
    "acl": "halfpixel.dialects.acl",
    "mpsgraph": "halfpixel.dialects.mpsgraph",
    "pytorch": "halfpixel.dialects.pytorch",
    "opencv": "halfpixel.dialects.opencv",
    "pillow": "halfpixel.dialects.pillow",
}


def resizes(framework: str, dtype: npt.DTypeLike) -> Iterator[ImageOp[ResizeSpec]]:
    """Every resize setting that a framework offers for an element type, plainest first."""
    yield from import_module(DIALECTS[framework]).resizes(np.dtype(dtype))
