"""Finds tf.repeat along an image's rows or columns, which is how Keras enlarges by nearest neighbour.

As a Resize it is one pass instead of two, and needs no change of layout between convolutions.
"""

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx import ResizeAttributes
from halfpixel._graph.builder import Builder
from halfpixel._graph.image.sizes import growth, trace_entries
from halfpixel._graph.image.standard_resize import can_pick, write_resize
from halfpixel._graph.values import constant_of, dtype_of, shape_of

_NEAREST = ResizeAttributes("nearest", "asymmetric", nearest_mode="floor")
_REPEATS = "repeats"


def repeated_pixels(builder: Builder, tiled: ir.Value, new_shape: ir.Value) -> ir.Value | None:
    """What a Reshape gives, if it ends a repeat by a power of two, where no runtime rounds a position."""
    found = _tiled_image(tiled)
    if found is None:
        return None
    image, factors = found
    entries, dims = trace_entries(new_shape) or [], shape_of(image) or ()
    if len(entries) != 4 or not all(
        growth(entry, image, axis) == factor if dim is None else entry == dim * factor
        for axis, (entry, dim, factor) in enumerate(zip(entries, dims, factors, strict=True))
    ):
        return None
    image, earlier = image.meta.get(_REPEATS, (image, 1))
    factors = factors * earlier
    size = [builder.op("Mul", builder.dimension(image, axis), factors[axis]) for axis in (1, 2)]
    result = write_resize(builder, image, size, _NEAREST, channels_first=False)
    result.meta[_REPEATS] = (image, factors)
    return result


def _tiled_image(tiled: ir.Value) -> tuple[ir.Value, np.ndarray] | None:
    """The image that is tiled along a new axis after its rows or columns, and each axis's factor."""
    tile = tiled.producer()
    if tile is None or tile.op_type != "Tile" or tile.inputs[0] is None:
        return None
    unsqueeze = tile.inputs[0].producer()
    if unsqueeze is None or unsqueeze.op_type != "Unsqueeze" or (image := unsqueeze.inputs[0]) is None:
        return None
    multiples, axes = constant_of(tile.inputs[1]), constant_of(unsqueeze.inputs[1])
    if (
        multiples is None
        or axes is None
        or axes.tolist() not in ([2], [3])
        or len(shape_of(image) or ()) != 4
    ):
        return None
    factor = int(multiples[axes[0]])
    if factor.bit_count() != 1 or (np.delete(multiples, axes) != 1).any() or not can_pick(dtype_of(image)):
        return None
    return image, np.delete(multiples, axes - 1)
