"""An image's height and width, as size rules take and give them."""

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.size_rules import Sides
from halfpixel._formats.descriptions.call import CallSite
from halfpixel._formats.descriptions.layouts import axis_lengths, spatial_axes
from halfpixel._graph.nn.dims import Dim, as_dim
from halfpixel._sampling.arrays import Array, known


def sides_in_graph(site: CallSite, image: ir.Value, layout: str) -> Sides:
    height, width = axis_lengths(site, image, spatial_axes(site, image, layout))
    return height.astype(np.float64), width.astype(np.float64)


def sides_of(image: np.ndarray, layout: str) -> Sides:
    height, width = (known(image.shape[layout.index(axis)], np.float64) for axis in "HW")
    return height, width


def whole(length: Array) -> Dim:
    return as_dim(length.astype(np.int64))
