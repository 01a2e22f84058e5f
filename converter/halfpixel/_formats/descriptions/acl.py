"""The Arm Compute Library's scale and crop functions, under its parameter names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import onnx_ir as ir

from halfpixel._dialects import acl as dialect
from halfpixel._dialects.arm_tensors import Layout, Quantization, requantization
from halfpixel._formats.descriptions.call import Call, CallSite, Framework
from halfpixel._formats.descriptions.layouts import box_count, spatial_axes
from halfpixel._graph.image.acl_area import emit_acl_area
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.values import dtype_of
from halfpixel._parameters import Also, Between, Length, Spelled

Version = Annotated[Literal["18.05", "20.08", "24.02.1"], Spelled({"24.02": "24.02.1"}, prefix="v")]
Policy = Annotated[Literal["NEAREST_NEIGHBOR", "BILINEAR", "AREA"], Spelled({"NEAREST": "NEAREST_NEIGHBOR"})]
DataType = Literal[
    "U8", "S8", "U16", "S16", "U32", "S32", "F16", "F32",
    "QASYMM8", "QASYMM8_SIGNED", "QSYMM8", "QASYMM16", "QSYMM16"
]  # fmt: skip


@dataclass(frozen=True)
class Settings:
    version: Version | None = None


@dataclass(frozen=True, kw_only=True)
class _Function(Call):
    quantization: Quantization | None = None
    # Follows from the input's dtype, and whether there is a quantization.
    data_type: DataType | None = None
    # In place of the description's own.
    version: Version | None = None

    def release(self, site: CallSite) -> str:
        version: str | None = self.version or site.settings.version
        if version is None:
            raise site.invalid(
                f"ACL's releases differ, so give 'version': one of {', '.join(dialect.VERSIONS)}"
            )
        return version


@dataclass(frozen=True, kw_only=True)
class NEScale(_Function):
    """NEScale, or NEScaleKernel with the `dx`, `dy` and `offsets` that NEScale computes."""

    aliases = ("NEScaleKernel",)
    null_keys = dict.fromkeys(("dx", "dy", "offsets"), "Leave it out: it is derived as NEScale derives it")

    out_height: Length
    out_width: Length
    policy: Annotated[Policy, Also("interpolation_policy")]
    border_mode: Literal["UNDEFINED", "CONSTANT", "REPLICATE"]
    constant_border_value: float = 0
    sampling_policy: Literal["CENTER", "TOP_LEFT"] = "CENTER"
    align_corners: bool = False
    use_padding: bool | None = None
    layout: Layout = "NCHW"

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        image, size = inputs[0], (self.out_height, self.out_width)
        shape = [site.shape(image)[axis] for axis in spatial_axes(site, image, self.layout)]
        quantization = requantization(self.quantization)
        scale = self.copied_into(dialect.Scale, version=self.release(site), quantization=quantization)
        op = dialect.scale_op(site.name, scale, dtype_of(image))
        if (means := dialect.area_op(site.name, scale, dtype_of(image), shape, size)) is not None:
            return emit_acl_area(site.builder, site.name, means, image, size)
        return emit_op(site.builder, site.name, op, image, size)


@dataclass(frozen=True, kw_only=True)
class _Crop(_Function):
    operands = ("image", "boxes", "box_ind")

    extrapolation_value: float = 0
    layout: Layout = "NHWC"

    def box_count(self, site: CallSite, inputs: Sequence[ir.Value]) -> int | None:
        """Check the inputs as the library does."""
        tensor = dtype_of(inputs[0]), self.layout, bool(self.quantization), self.data_type
        dialect.check_crop_input(site.name, self.release(site), *tensor)
        spatial_axes(site, inputs[0], self.layout)
        return box_count(site, *inputs[1:])


@dataclass(frozen=True, kw_only=True)
class NECropKernel(_Crop):
    """One box, with its corners snapped to pixels. The result is float32 HWC, of the box's size."""

    crop_box_ind: Annotated[int, Between(0, 2**31 - 1)] = 0

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        count = self.box_count(site, inputs)
        if count is not None and self.crop_box_ind >= count:
            raise site.invalid(f"'crop_box_ind' is {self.crop_box_ind}, but the boxes end at {count - 1}")
        op = dialect.crop_op(self.release(site), self.crop_box_ind, self.extrapolation_value)
        return emit_op(site.builder, site.name, op, *inputs)


@dataclass(frozen=True)
class Coordinates2D:
    x: Annotated[Length, Also("width")]
    y: Annotated[Length, Also("height")]


@dataclass(frozen=True, kw_only=True)
class NECropResize(_Crop):
    """Every box, snapped to pixels and then resized. The result is float32 NHWC."""

    out_height: Length | None = None
    out_width: Length | None = None
    method: Policy = "BILINEAR"
    # The library's own way to give both.
    crop_size: Coordinates2D | None = None

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        self.box_count(site, inputs)
        if self.out_height and self.out_width and not self.crop_size:
            size = (self.out_height, self.out_width)
        elif self.crop_size and not (self.out_height or self.out_width):
            size = (self.crop_size.y, self.crop_size.x)
        else:
            raise site.invalid("give either 'out_height' and 'out_width', or 'crop_size'")
        op = dialect.crop_resize_op(site.name, self.release(site), self.method, self.extrapolation_value)
        return emit_op(site.builder, site.name, op, *inputs, size)


FRAMEWORK = Framework((NEScale, NECropKernel, NECropResize), Settings)
