"""Resizes, crops and warps. Each works on the last two axes, and the dialect has its rule."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import coreml as dialect
from halfpixel._formats.coreml.node import Ints, MilNode, converts
from halfpixel._graph.builder import TO_CHANNELS_FIRST, TO_CHANNELS_LAST
from halfpixel._graph.image.onnx_emitter import emit_op, emit_resize
from halfpixel._graph.nn.dims import Dim, as_dim, choose, equals, expand, reshape, scalar, vector
from halfpixel._graph.nn.slicing import slice_axes
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._limits import MAX_DIM
from halfpixel._report import OpReport
from halfpixel._sampling.arrays import known
from halfpixel._sampling.ops import locate

# Eight float32 units: more than a box's last sample can overshoot its edge by.
_INSET = 2.0**-21


def resized(node: MilNode, x: ir.Value, settings: Mapping[str, Any], size: Sequence[Dim]) -> ir.Value:
    rank, ops = node.rank(x), dialect.image_ops(node.name, node.op_type, settings)
    node.require(rank >= 2 and dtype_of(x).kind == "f", "it needs an image of floats")
    return emit_resize(node.builder, node.name, ops, x, (rank - 2, rank - 1), vector(node.builder, size))


def upsampled(node: MilNode, x: ir.Value, settings: Mapping[str, Any], factors: Sequence[float]) -> ir.Value:
    """A size that the file states overrules the factor, which may have been rounded to float16."""
    node.require(all(0 < factor <= MAX_DIM for factor in factors), "its scale factors must be positive")
    stated = (next(iter(node.stated), None) or (None, None))[-2:]
    size = [
        given or as_dim(dialect.scaled_length(known(n, np.int64) if isinstance(n, int) else n, factor))
        for given, n, factor in zip(stated, node.dims(x)[-2:], factors, strict=True)
    ]
    shortest = (float(str(np.float32(factor))) for factor in factors)
    named = dict(zip(("scale_factor_height", "scale_factor_width"), shortest, strict=True))
    return resized(node, x, {**named, **settings}, size)


@converts("resize_bilinear")
def resize_bilinear(
    node: MilNode,
    x: ir.Value,
    target_size_height: int = 1,
    target_size_width: int = 1,
    sampling_mode: str = "DEFAULT",
) -> ir.Value:
    return resized(node, x, {"sampling_mode": sampling_mode}, (target_size_height, target_size_width))


@converts("resize_nearest_neighbor")
def resize_nearest_neighbor(
    node: MilNode, x: ir.Value, target_size_height: int, target_size_width: int
) -> ir.Value:
    return resized(node, x, {}, (target_size_height, target_size_width))


@converts("upsample_bilinear")
def upsample_bilinear(
    node: MilNode,
    x: ir.Value,
    scale_factor_height: float = 1,
    scale_factor_width: float = 1,
    align_corners: bool = True,
    half_pixel_centers: bool | None = None,
) -> ir.Value:
    centers = {} if half_pixel_centers is None else {"half_pixel_centers": half_pixel_centers}
    return upsampled(
        node, x, {"align_corners": align_corners, **centers}, (scale_factor_height, scale_factor_width)
    )


@converts("upsample_nearest_neighbor")
def upsample_nearest_neighbor(
    node: MilNode, x: ir.Value, scale_factor_height: float = 1, scale_factor_width: float = 1
) -> ir.Value:
    return upsampled(node, x, {}, (scale_factor_height, scale_factor_width))


@converts("resize")
def resize(
    node: MilNode,
    x: ir.Value,
    shape: ir.Value,
    resized_dims: int,
    interpolation_mode: Literal["LINEAR", "NEAREST_NEIGHBOR"] = "LINEAR",
    sampling_mode: str = "DEFAULT",
) -> ir.Value:
    """An entry of 0 keeps that side."""
    if resized_dims not in (1, 2):
        raise node.unsupported(f"resizes {resized_dims} axes, for which Apple states no rule")
    given: list[Dim] = [0, *node.entries(shape)[-resized_dims:]]
    size = [choose(equals(m, 0), n, m) for n, m in zip(node.dims(x)[-2:], given[-2:], strict=True)]
    return resized(node, x, {"interpolation_mode": interpolation_mode, "sampling_mode": sampling_mode}, size)


@converts("crop")
def crop(node: MilNode, x: ir.Value, crop_height: Ints, crop_width: Ints) -> ir.Value:
    builder, settings = node.builder, {"crop_height": list(crop_height), "crop_width": list(crop_width)}
    (op,) = dialect.image_ops(node.name, node.op_type, settings)
    node.require(min(*crop_height, *crop_width) >= 0, "it has a negative margin")

    def cut(planes: ir.Value) -> ir.Value:
        at = locate(node.name, op, shape_of(planes), dtype_of(planes).name, {}, {})
        node.require(all(n is None or n > 0 for n in at.output_sides), "it cuts off the whole image")
        builder.reports.append(OpReport.of(at, builder.exact, "Slice", {}, None))
        spans = (slice(before, -after or None) for before, after in (crop_height, crop_width))
        return slice_axes(builder, planes, dict(enumerate(spans, 2)))

    return node.with_rank(x, 4, cut)


@converts("crop_resize")
def crop_resize(
    node: MilNode,
    x: ir.Value,
    roi: ir.Value | None = None,
    boxes: ir.Value | None = None,
    box_indices: ir.Value | None = None,
    target_height: int = 1,
    target_width: int = 1,
    normalized_coordinates: bool = False,
    spatial_scale: float = 1,
    box_coordinate_mode: dialect.BoxMode = "CORNERS_HEIGHT_FIRST",
    sampling_mode: str = "DEFAULT",
    pad_value: float | None = None,
) -> ir.Value:
    """Before iOS 17 it takes a `roi` of rank 5, and gives rank 5."""
    builder, size = node.builder, (target_height, target_width)
    settings = {
        "normalized_coordinates": normalized_coordinates,
        "spatial_scale": spatial_scale,
        "box_coordinate_mode": box_coordinate_mode,
        "sampling_mode": sampling_mode,
    } | ({} if pad_value is None else {"pad_value": pad_value})
    (op,) = dialect.image_ops(node.name, node.op_type, settings)
    node.require(node.rank(x) == 4, "its image needs rank 4")
    copies: Dim = 1
    if roi is not None:
        boxes, box_indices, copies = _listed_boxes(node, builder.cast(roi, np.float32), node.dims(x)[0])
    if boxes is None or node.shape(boxes)[1:] not in ((4,), (None,)):
        raise node.invalid("it needs N x 4 boxes")
    corners = _unit_corners(node, builder.cast(boxes, np.float32), x, settings)
    indices = box_indices or node.op("Range", 0, builder.dimension(boxes, 0), 1)
    pixels = builder.transpose(x, TO_CHANNELS_LAST)
    crops = emit_op(builder, node.name, op, pixels, corners, builder.cast(indices, np.int32), size)
    crops = builder.transpose(crops, TO_CHANNELS_FIRST)
    return (
        crops if roi is None else reshape(builder, crops, [node.dims(roi)[0], copies, node.dims(x)[1], *size])
    )


@converts("resample")
def resample(
    node: MilNode,
    x: ir.Value,
    coordinates: ir.Value,
    sampling_mode: Literal["bilinear", "nearest"],
    padding_mode: dialect.PaddingMode,
    padding_value: float,
    coordinates_mode: dialect.CoordinatesMode,
    align_corners: bool,
) -> ir.Value:
    given = (sampling_mode, padding_mode, padding_value, coordinates_mode, align_corners)
    (op,) = dialect.image_ops(node.name, node.op_type, dict(zip(dialect.AFFINE_SETTINGS, given, strict=True)))
    return emit_op(node.builder, node.name, op, x, node.builder.cast(coordinates, np.float32))


@converts("affine")
def affine(
    node: MilNode,
    x: ir.Value,
    transform_matrix: ir.Value,
    output_height: int,
    output_width: int,
    sampling_mode: str,
    padding_mode: str,
    padding_value: float,
    coordinates_mode: str,
    align_corners: bool,
) -> ir.Value:
    given = (sampling_mode, padding_mode, padding_value, coordinates_mode, align_corners)
    (op,) = dialect.image_ops(node.name, node.op_type, dict(zip(dialect.AFFINE_SETTINGS, given, strict=True)))
    node.require(node.shape(transform_matrix)[1:] == (6,), "it needs six numbers for each image")
    if 1 in (output_height, output_width):
        raise node.unsupported("has an output one pixel wide, whose place Apple does not state")
    return emit_op(node.builder, node.name, op, x, transform_matrix, (output_height, output_width))


def _listed_boxes(node: MilNode, roi: ir.Value, batch: Dim) -> tuple[ir.Value, ir.Value, Dim]:
    """Boxes, their images, and how often each was repeated. One without an index is cut from every image."""
    builder, shape = node.builder, node.shape(roi)
    node.require(shape[1:] in ((1, 4, 1, 1), (1, 5, 1, 1)), "its roi is not N x 1 x 4 or 5 x 1 x 1")
    count = node.dims(roi)[0]
    rows = reshape(builder, roi, [count, shape[2] or 0])
    if shape[2] == 5:
        return slice_axes(builder, rows, {1: slice(1, None)}), node.op("Gather", rows, 0, axis=1), 1
    boxes = expand(builder, node.op("Unsqueeze", rows, [1]), [count, batch, 4])
    images = expand(builder, node.op("Range", 0, scalar(builder, batch), 1), [count, batch])
    return reshape(builder, boxes, [count * batch, 4]), reshape(builder, images, [count * batch]), batch


def _unit_corners(node: MilNode, boxes: ir.Value, image: ir.Value, settings: Mapping[str, Any]) -> ir.Value:
    """Top, left, bottom and right, where 1 is the last pixel."""
    op, builder, mode = node.op, node.builder, settings["box_coordinate_mode"]
    if mode.endswith("WIDTH_FIRST"):
        boxes = op("Gather", boxes, [1, 0, 3, 2], axis=1)
    if mode.startswith("CENTER"):
        centers, sizes = (op("Gather", boxes, pair * 2, axis=1) for pair in ([0, 1], [2, 3]))
        boxes = op("Add", centers, op("Mul", sizes, [-0.5, -0.5, 0.5, 0.5]))
    if settings["spatial_scale"] != 1:
        boxes = op("Mul", boxes, settings["spatial_scale"])
    if settings["normalized_coordinates"]:
        return boxes
    lasts = builder.cast(vector(builder, [length - 1 for length in node.dims(image)[2:]] * 2), np.float32)
    boxes = op("Div", boxes, op("Max", lasts, 1))
    # A box that ends on the image's edge must not be rounded out of it.
    is_inside = op("Equal", op("Clip", boxes, 0, 1), boxes)
    return op("Where", is_inside, op("Clip", boxes, _INSET, 1 - _INSET), boxes)
