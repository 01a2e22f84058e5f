"""The parameters that Arm NN's and ACL's calls share."""

from dataclasses import astuple
from typing import Annotated, Literal

import onnx_ir as ir

from halfpixel._dialects.arm_tensors import Quantization
from halfpixel._formats.descriptions.call import Site
from halfpixel._parameters import Also, Spelled
from halfpixel._report import shape_text
from halfpixel._sampling.arithmetic import Requantization
from halfpixel._sampling.spec import Shape

Layout = Annotated[Literal["NHWC", "NCHW"], Spelled(prefix="DataLayout_"), Also("DataLayout")]


def requantization(quantization: Quantization | None) -> Requantization | None:
    return None if quantization is None else Requantization(*astuple(quantization))


def image_shape(site: Site, image: ir.Value, layout: str) -> Shape:
    shape = site.shape(image)
    if len(shape) != len(layout):
        raise site.invalid(f"its image must be {layout}, not {shape_text(shape)}")
    return shape
