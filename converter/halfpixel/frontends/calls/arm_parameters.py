"""The parameters that Arm NN's and ACL's calls share."""

from dataclasses import astuple, dataclass
from typing import Annotated, Literal

import onnx_ir as ir

from halfpixel.frontends.calls.call import Site
from halfpixel.frontends.calls.parameters import Also, Int32, Spelled
from halfpixel.graph.values import Shape
from halfpixel.report import shape_text
from halfpixel.sampling.specs import Requantization

Layout = Annotated[Literal["NHWC", "NCHW"], Spelled(prefix="DataLayout_"), Also("DataLayout")]


@dataclass(frozen=True)
class Quantization:
    """real = (stored - offset) * scale, for a call's input and for its output."""

    input_scale: float
    input_offset: Annotated[Int32, Also("input_zero_point")]
    output_scale: float
    output_offset: Annotated[Int32, Also("output_zero_point")]


def requantization(quantization: Quantization | None) -> Requantization | None:
    return None if quantization is None else Requantization(*astuple(quantization))


def image_shape(site: Site, image: ir.Value, layout: str) -> Shape:
    shape = site.shape(image)
    if len(shape) != len(layout):
        raise site.invalid(f"its image must be {layout}, not {shape_text(shape)}")
    return shape
