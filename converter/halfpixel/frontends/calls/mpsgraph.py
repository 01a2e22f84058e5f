"""MPSGraph's resize and slice calls, under Apple's parameter names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import onnx_ir as ir

from halfpixel.dialects import mpsgraph as dialect
from halfpixel.frontends.calls.call import Call, Framework, Site
from halfpixel.frontends.calls.parameters import Side, Spelled
from halfpixel.frontends.calls.planes import Layout, resize_axes, spatial_axes


@dataclass(frozen=True, kw_only=True)
class resize(Call):
    size: tuple[Side, Side]
    mode: Annotated[Literal["nearest", "bilinear"], Spelled(prefix="MPSGraphResize")]
    centerResult: bool = False
    alignCorners: bool = False
    layout: Layout

    def emit(self, site: Site, inputs: Sequence[ir.Value]) -> ir.Value:
        op = dialect.resize_op(self.mode, center_result=self.centerResult, align_corners=self.alignCorners)
        return resize_axes(site, op, inputs[0], spatial_axes(site, inputs[0], self.layout), self.size)


FRAMEWORK = Framework((resize,))
