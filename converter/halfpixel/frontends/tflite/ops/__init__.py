"""The handlers, by family. Importing this package registers them."""

from halfpixel.frontends.tflite.ops import (  # noqa: F401
    activations,
    arithmetic,
    blocks,
    control,
    conversions,
    convolutions,
    detection,
    indexing,
    logic,
    own,
    padding,
    reductions,
    resize,
    shapes,
    slicing,
)
