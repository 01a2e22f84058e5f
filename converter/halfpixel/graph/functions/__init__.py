"""Our ops as model-local functions, which run wherever the native library is absent."""

from halfpixel.graph.functions import crop, resize, snapped_crops, window_means
from halfpixel.graph.functions.registry import DOMAIN, DOMAIN_VERSION, build_function, has_function

__all__ = [
    "DOMAIN",
    "DOMAIN_VERSION",
    "build_function",
    "crop",
    "has_function",
    "resize",
    "snapped_crops",
    "window_means",
]
