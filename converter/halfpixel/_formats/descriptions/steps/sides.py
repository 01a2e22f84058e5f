"""An image's height and width, as size rules take and give them."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.size_rules import Sides
from halfpixel._formats.descriptions.call import CallSite
from halfpixel._formats.descriptions.layouts import axis_lengths, spatial_axes
from halfpixel._graph.nn.dims import Dim, as_dim
from halfpixel._graph.values import dtype_of
from halfpixel._limits import MAX_DIM, check_limit, check_tensor_size
from halfpixel._sampling.arrays import Array, known


def sides_in_graph(site: CallSite, image: ir.Value, layout: str) -> Sides:
    height, width = axis_lengths(site, image, spatial_axes(site, image, layout))
    return height.astype(np.float64), width.astype(np.float64)


def sides_of(image: np.ndarray, layout: str) -> Sides:
    height, width = (known(image.shape[layout.index(axis)], np.float64) for axis in "HW")
    return height, width


def check_size(
    site: CallSite, image: ir.Value, layout: str, rule: Callable[[Array, Array], Sequence[Array]]
) -> None:
    """Hold the sides that `rule` gives to the limits. For an image of open size, a single pixel stands in."""
    shape, axes = list(site.shape(image)), spatial_axes(site, image, layout)
    lengths = [shape[axis] for axis in axes]
    sides = rule(*(known(length if length and all(lengths) else 1, np.float64) for length in lengths))
    for axis, side in zip(axes, sides, strict=True):
        shape[axis] = length = max(int(side.numpy()), 0)
        check_limit(f"an output dimension of node {site.name!r}", length, MAX_DIM)
    check_tensor_size(site.name, shape, dtype_of(image).itemsize)


def whole(length: Array) -> Dim:
    return as_dim(length.astype(np.int64))
