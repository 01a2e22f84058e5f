"""TFLite's two resize builtins, under the names of their options."""

from collections.abc import Sequence
from dataclasses import dataclass

import onnx_ir as ir

from halfpixel._dialects import tflite as dialect
from halfpixel._formats.descriptions.call import Call, CallSite, Framework
from halfpixel._formats.descriptions.layouts import spatial_axes
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.values import dtype_of
from halfpixel._parameters import Length


@dataclass(frozen=True, kw_only=True)
class _Builtin(Call):
    size: tuple[Length, Length]
    align_corners: bool = False
    half_pixel_centers: bool = False

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        op = dialect.resize_op(
            site.name,
            type(self).__name__,
            dtype_of(image),
            align_corners=self.align_corners,
            half_pixel_centers=self.half_pixel_centers,
            exact=site.builder.exact,
            input_size=[site.shape(image)[axis] for axis in spatial_axes(site, image, "NHWC")],
            output_size=self.size,
        )
        return emit_op(site.builder, site.name, op, image, self.size)


class RESIZE_BILINEAR(_Builtin):
    """Resizes NHWC images to `size` (height, width)."""


class RESIZE_NEAREST_NEIGHBOR(_Builtin):
    """Resizes NHWC images to `size` (height, width)."""


FRAMEWORK = Framework((RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR), layout="NHWC")
