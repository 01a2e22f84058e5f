"""Checks a call's images and boxes, and computes with their dimensions."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.size_rules import scaled_length
from halfpixel._formats.descriptions.call import CallSite
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._limits import check_tensor_size
from halfpixel._runtime.input_files.images import ImageLayout
from halfpixel._sampling.arrays import Array
from halfpixel._shapes import shape_text

Layout = Literal["NHWC", "NCHW", "HWC", "CHW", "HW"]
_USUAL_LAYOUTS = {2: "HW", 3: "HWC"}


def spatial_axes(site: CallSite, image: ir.Value, layout: str) -> tuple[int, int]:
    rank = len(site.shape(image))
    if rank != len(layout):
        raise site.invalid(f"the layout {layout} has {len(layout)} axes, but the image has {rank}")
    return layout.index("H"), layout.index("W")


def usual_layout(site: CallSite, image: ir.Value) -> str:
    """Channels last, as NumPy holds images."""
    return _USUAL_LAYOUTS.get(len(site.shape(image)), "NHWC")


def each_image(
    array: np.ndarray, layout: str | None, resize: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Apply a library's function of one HWC image to an array in any layout."""
    layout = layout or _USUAL_LAYOUTS.get(array.ndim, "NHWC")
    axes = ImageLayout(layout)
    return axes.arranged(np.stack([np.atleast_3d(resize(image)) for image in axes.as_nhwc(array)]))


def axis_lengths(site: CallSite, image: ir.Value, axes: Sequence[int]) -> list[Array]:
    """The lengths of some axes, as int64 scalars."""
    return [position_tracer(site.builder).array(site.builder.dimension(image, axis)) for axis in axes]


def joined(site: CallSite, scalars: Sequence[Array]) -> ir.Value:
    return position_tracer(site.builder).vector(scalars)


def required(site: CallSite, holds: Array, value: Array, fault: str) -> Array:
    """`value`, once `holds` is checked: now if it is known, or else whenever the model runs."""
    if holds.is_known and not holds.numpy():
        raise site.invalid(fault)
    return position_tracer(site.builder).require(holds, value, fault)


def scaled_dims(
    site: CallSite,
    image: ir.Value,
    axes: Sequence[int],
    factors: Sequence[float],
    rounded: Callable[[Array], Array],
) -> list[Array]:
    check_tensor_size(site.name, map(int, factors), 1)
    pairs = zip(axis_lengths(site, image, axes), factors, strict=True)
    return [scaled_length(length, factor, rounded) for length, factor in pairs]


def box_count(site: CallSite, boxes: ir.Value, indices: ir.Value) -> int | None:
    site.check_dtype("boxes", boxes, ["float32"])
    site.check_dtype("box_ind", indices, ["int32"])
    corners, listed = site.shape(boxes), site.shape(indices)
    counts = {*corners[:1], *listed} - {None}
    if corners[1:] not in ((4,), (None,)) or len(listed) != 1 or len(counts) > 1:
        raise site.invalid(
            f"boxes must be Kx4 and box_ind K, not {shape_text(corners)} and {shape_text(listed)}"
        )
    return counts.pop() if counts else None
