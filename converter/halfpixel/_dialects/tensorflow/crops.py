"""TensorFlow's crop ops, as its CPU kernels compute them. Missing attributes take TensorFlow's defaults."""

from collections.abc import Mapping
from typing import Any

from halfpixel._dialects.tensorflow import FRAMEWORK
from halfpixel._sampling.crops import BoxCropSpec, WindowSpec
from halfpixel._sampling.ops import ImageOp
from halfpixel.errors import InvalidModelError, UnsupportedError

CROP_AND_RESIZE = "CropAndResize"
GLIMPSE_OPS = ("ExtractGlimpse", "ExtractGlimpseV2")


def crop_and_resize_op(name: str, op_type: str, attributes: Mapping[str, Any]) -> ImageOp[BoxCropSpec]:
    method, fill = attributes.get("method", "bilinear"), float(attributes.get("extrapolation_value", 0))
    if method not in ("bilinear", "nearest"):
        raise InvalidModelError(f"node {name!r} has the method {method!r}. Use bilinear or nearest.")
    settings = {"method": method, "extrapolation_value": fill}
    return ImageOp(FRAMEWORK, op_type, settings, BoxCropSpec(method == "nearest", fill))


def glimpse_op(name: str, op_type: str, attributes: Mapping[str, Any]) -> ImageOp[WindowSpec]:
    """One of GLIMPSE_OPS."""
    if attributes.get("noise", "uniform") != "zero":
        raise UnsupportedError.at(
            name, f"{op_type} fills what lies outside the image with random noise", "Pass noise='zero'"
        )
    if attributes.get("uniform_noise", True):
        raise InvalidModelError(
            f"node {name!r} sets both uniform_noise and noise, which TensorFlow refuses. Set noise alone."
        )
    centered, normalized = attributes.get("centered", True), attributes.get("normalized", True)
    # Unless both flags are set, the second version places the window's corner, and does not halve.
    as_first_version = op_type == "ExtractGlimpse" or (centered and normalized)
    spec = WindowSpec(
        normalized, halved=centered and as_first_version, from_center=centered, places_center=as_first_version
    )
    return ImageOp(
        FRAMEWORK, op_type, {"centered": centered, "normalized": normalized, "noise": "zero"}, spec
    )
