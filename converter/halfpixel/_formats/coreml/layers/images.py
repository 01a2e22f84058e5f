"""Resizes and crops. In the report, each has the name that Apple's documents give the layer."""

from dataclasses import replace

import onnx_ir as ir

from halfpixel._formats.coreml.layer import NetworkLayer, converts_layer
from halfpixel._formats.coreml.layers.convolutions import border_amounts
from halfpixel._formats.coreml.ops import images
from halfpixel._formats.coreml.schema import enum_name
from halfpixel._graph.nn.dims import Dim
from halfpixel._graph.nn.slicing import slice_axes


@converts_layer("upsample")
def upsample(layer: NetworkLayer) -> ir.Value:
    params, settings = layer.params, {"mode": layer.enum("mode")}
    if settings["mode"] != "NN":
        settings["linearUpsampleMode"] = layer.enum("linearUpsampleMode")
    factors = list(params.fractionalScalingFactor or params.scalingFactor or [1, 1])
    return images.upsampled(replace(layer, op_type="Upsample"), layer.x, settings, factors)


@converts_layer("resizeBilinear")
def resize_bilinear(layer: NetworkLayer) -> ir.Value:
    settings = {"samplingMethod": enum_name(layer.params.mode, "samplingMethod")}
    size = list(layer.params.targetSize) or [1, 1]
    return images.resized(replace(layer, op_type="ResizeBilinear"), layer.x, settings, size)


@converts_layer("crop")
def crop(layer: NetworkLayer) -> ir.Value:
    """A second input gives the size."""
    x, *like = layer.inputs
    margins: list[Dim] = list(border_amounts(layer.params.cropAmounts))
    if like:
        axes = list(
            zip(layer.params.offset or [0, 0], layer.dims(like[0])[-2:], layer.dims(x)[-2:], strict=True)
        )
        margins = [margin for start, size, length in axes for margin in (start, length - start - size)]
        if not all(isinstance(margin, int) for margin in margins):
            spans = (slice(start, start + size) for start, size, _ in axes)
            return slice_axes(layer.builder, x, dict(enumerate(spans, layer.axis(x, -2))))
    top, bottom, left, right = (margin for margin in margins if isinstance(margin, int))
    return images.crop(replace(layer, op_type="Crop"), x, [top, bottom], [left, right])


@converts_layer("cropResize")
def crop_resize(layer: NetworkLayer) -> ir.Value:
    params, (x, roi) = layer.params, layer.inputs
    height, width = params.targetSize or [1, 1]
    return images.crop_resize(
        replace(layer, op_type="CropResize"),
        layer.op("Squeeze", x, [0]) if layer.rank(x) == 5 else x,
        roi,
        target_height=height,
        target_width=width,
        normalized_coordinates=params.normalizedCoordinates,
        spatial_scale=params.spatialScale or 1.0,
        box_coordinate_mode=enum_name(params.boxIndicesMode, "boxMode"),  # type: ignore[arg-type]
        sampling_mode=enum_name(params.mode, "samplingMethod"),
    )
