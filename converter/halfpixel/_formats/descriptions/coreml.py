"""MIL's resizes and its crop of boxes, under their own parameter names. Images are NCHW."""

from collections.abc import Sequence
from dataclasses import dataclass

import onnx_ir as ir

from halfpixel._dialects.coreml import BoxMode, SamplingMode
from halfpixel._formats.coreml.node import MilNode
from halfpixel._formats.coreml.ops import images
from halfpixel._formats.descriptions.call import Call, CallSite, Framework
from halfpixel._formats.descriptions.layouts import box_count, spatial_axes
from halfpixel._parameters import Factor, Length


@dataclass(frozen=True, kw_only=True)
class _MilCall(Call):
    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        site.check_dtype("image", inputs[0], ["float32"])
        spatial_axes(site, inputs[0], "NCHW")
        keys = self.keywords() | dict(zip(self.operands[1:], inputs[1:], strict=True))
        node = MilNode(site.builder, site.name, type(self).__name__)
        result: ir.Value = getattr(images, node.op_type)(node, inputs[0], **keys)
        return result


@dataclass(frozen=True, kw_only=True)
class resize_nearest_neighbor(_MilCall):
    """Takes the pixel under each output's centre."""

    target_size_height: Length
    target_size_width: Length


@dataclass(frozen=True, kw_only=True)
class resize_bilinear(resize_nearest_neighbor):
    """Interpolates, where `sampling_mode` says."""

    sampling_mode: SamplingMode = "DEFAULT"


@dataclass(frozen=True, kw_only=True)
class upsample_nearest_neighbor(_MilCall):
    """A factor only gives the size."""

    scale_factor_height: Factor = 1
    scale_factor_width: Factor = 1


@dataclass(frozen=True, kw_only=True)
class upsample_bilinear(upsample_nearest_neighbor):
    """Without `half_pixel_centers`, that is the opposite of `align_corners`."""

    align_corners: bool = True
    half_pixel_centers: bool | None = None


@dataclass(frozen=True, kw_only=True)
class crop_resize(_MilCall):
    """As from iOS 17 on, with `boxes` and `box_indices` as further inputs."""

    operands = ("image", "boxes", "box_indices")

    target_height: Length = 1
    target_width: Length = 1
    normalized_coordinates: bool = False
    spatial_scale: Factor = 1
    box_coordinate_mode: BoxMode = "CORNERS_HEIGHT_FIRST"
    sampling_mode: SamplingMode = "DEFAULT"
    pad_value: float = 0

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        box_count(site, inputs[1], inputs[2])
        return super().emit(site, inputs)


FRAMEWORK = Framework(
    (resize_bilinear, resize_nearest_neighbor, upsample_bilinear, upsample_nearest_neighbor, crop_resize),
    layout="NCHW",
)
