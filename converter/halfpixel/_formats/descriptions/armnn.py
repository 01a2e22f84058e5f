"""Arm NN's resize layers, under its descriptors' field names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import onnx_ir as ir

from halfpixel._dialects import armnn as dialect
from halfpixel._dialects.arm_tensors import Layout, Quantization, requantization
from halfpixel._formats.descriptions.call import Call, CallSite, Framework
from halfpixel._formats.descriptions.layouts import spatial_axes
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.values import dtype_of
from halfpixel._parameters import Also, Length, Spelled

# fmt: off
Version = Annotated[
    Literal["20.08", "20.11", "21.02", "21.05", "21.08", "21.11", "22.02", "22.05", "22.08", "22.11", "23.02",
            "23.05", "23.08"],
    Spelled(prefix="v"),
]
# fmt: on
Backend = Literal["CpuRef", "CpuAcc"]
DataType = Annotated[
    Literal["Float32", "Float16", "QAsymmU8", "QAsymmS8", "QSymmS8", "QSymmS16", "Signed32", "Boolean"],
    Spelled(prefix="DataType_"),
]


@dataclass(frozen=True)
class Settings:
    version: Version = "20.08"
    backend: Backend = "CpuRef"


@dataclass(frozen=True, kw_only=True)
class Resize(Call):
    """A Resize layer, with the fields of its ResizeDescriptor."""

    aliases = ("ResizeDescriptor", "ResizeLayer", "AddResizeLayer")

    out_height: Annotated[Length, Also("TargetHeight")]
    out_width: Annotated[Length, Also("TargetWidth")]
    method: Annotated[
        Literal["NearestNeighbor", "Bilinear"],
        Spelled({"Nearest": "NearestNeighbor"}, prefix="ResizeMethod_"),
    ] = "NearestNeighbor"
    align_corners: Annotated[bool, Also("BilinearAlignCorners")] = False
    half_pixel_centers: bool = False
    layout: Layout = "NCHW"
    quantization: Quantization | None = None
    # Follows from the input's dtype, unless it is QSymmS8.
    data_type: DataType | None = None
    # In place of the description's own.
    version: Version | None = None
    backend: Backend | None = None

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        spatial_axes(site, inputs[0], self.layout)
        stated = {key: getattr(self, key) or value for key, value in vars(site.settings).items()}
        stated["quantization"] = requantization(self.quantization)
        resize = self.copied_into(dialect.ResizeDescriptor, **stated)
        op = dialect.resize_op(site.name, resize, dtype_of(inputs[0]), type(self).__name__)
        return emit_op(site.builder, site.name, op, inputs[0], (self.out_height, self.out_width))


@dataclass(frozen=True, kw_only=True)
class ResizeBilinear(Resize):
    """The older layer, which Arm NN runs as a bilinear Resize."""

    aliases = ("ResizeBilinearDescriptor", "ResizeBilinearLayer", "AddResizeBilinearLayer")

    method: Annotated[Literal["Bilinear"], Spelled(prefix="ResizeMethod_")] = "Bilinear"


FRAMEWORK = Framework((Resize, ResizeBilinear), Settings)
