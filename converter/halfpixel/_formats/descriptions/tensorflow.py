"""TensorFlow's resize and crop ops, under the names that tf.raw_ops gives them. Only `run` needs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import tensorflow as dialect
from halfpixel._dialects.tensorflow.nodes import image_op
from halfpixel._formats.descriptions.call import Call, CallSite, Framework, Library
from halfpixel._formats.descriptions.layouts import box_count, spatial_axes
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._parameters import Factor, Int32, Length, plain


def run_raw_op(call: Call, **operands: object) -> np.ndarray:
    raw_op = getattr(import_module("tensorflow").raw_ops, type(call).__name__)
    return np.asarray(raw_op(**call.keywords() | operands))


def _image(site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
    spatial_axes(site, inputs[0], "NHWC")
    site.check_dtype("image", inputs[0], dialect.DTYPES)
    return inputs[0]


@dataclass(frozen=True, kw_only=True)
class ResizeArea(Call):
    """Resizes NHWC images to `size` (height, width), as float32."""

    size: tuple[Length, Length]
    align_corners: bool = False

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        op = image_op(site.name, type(self).__name__, plain(self))
        return emit_op(site.builder, site.name, op, _image(site, inputs), self.size)

    def run(self, image: np.ndarray) -> np.ndarray:
        return run_raw_op(self, images=image)


@dataclass(frozen=True, kw_only=True)
class ResizeBilinear(ResizeArea):
    """Resizes NHWC images to `size` (height, width), as float32."""

    half_pixel_centers: bool = False


class ResizeBicubic(ResizeBilinear):
    """Resizes NHWC images to `size` (height, width), as float32."""


class ResizeNearestNeighbor(ResizeBilinear):
    """Resizes NHWC images to `size` (height, width), and keeps their type."""


@dataclass(frozen=True, kw_only=True)
class ScaleAndTranslate(Call):
    """Without `scale` and `translation`, the input just fills `size`, as under tf.image.resize."""

    size: tuple[Length, Length]
    scale: tuple[Factor, Factor] | None = None
    translation: tuple[float, float] | None = None
    kernel_type: Literal[
        "lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"
    ] = "lanczos3"
    antialias: bool = True

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        if self.scale is not None:
            constants = [None, None, self.scale, self.translation or (0, 0)]
            op = image_op(site.name, "ScaleAndTranslate", plain(self), constants)
        elif any(self.translation or ()):
            raise site.invalid("a 'translation' needs a 'scale'")
        else:
            op = dialect.filling_op(site.name, kernel_type=self.kernel_type, antialias=self.antialias)
        return emit_op(site.builder, site.name, op, _image(site, inputs), self.size)

    def run(self, image: np.ndarray) -> np.ndarray:
        scale = self.scale or np.divide(self.size, image.shape[1:3], dtype=np.float32)
        return run_raw_op(self, images=image, scale=scale, translation=self.translation or (0.0, 0.0))


@dataclass(frozen=True, kw_only=True)
class CropAndResize(Call):
    """Takes `boxes` and `box_ind` as further inputs, or as keys if they are constant."""

    crop_size: tuple[Length, Length]
    boxes: Sequence[tuple[float, float, float, float]] | None = None
    box_ind: Sequence[Int32] | None = None
    method: Literal["bilinear", "nearest"] = "bilinear"
    extrapolation_value: float = 0

    operands = ("image", "boxes", "box_ind")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.boxes is not None:
            object.__setattr__(self, "operands", ("image",))

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        builder = site.builder
        if self.boxes is None:
            boxes, indices = inputs[1:]
            box_count(site, boxes, indices)
        elif self.box_ind is not None and len(self.box_ind) != len(self.boxes):
            raise site.invalid("'box_ind' needs one entry for each box")
        else:
            boxes = builder.constant(np.reshape(self.boxes, (-1, 4)), np.float32)
            indices = builder.constant(self.box_ind or [0] * len(self.boxes), np.int32)
        op = image_op(site.name, "CropAndResize", plain(self))
        return emit_op(builder, site.name, op, _image(site, inputs), boxes, indices, self.crop_size)

    def run(self, image: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        boxes, indices = operands or (self.boxes, self.box_ind or [0] * len(self.boxes or ()))
        return run_raw_op(self, image=image, boxes=np.asarray(boxes, np.float32), box_ind=indices)


FRAMEWORK = Framework(
    (ResizeBilinear, ResizeNearestNeighbor, ResizeBicubic, ResizeArea, ScaleAndTranslate, CropAndResize),
    library=Library("TensorFlow", "tensorflow", only_for_pipelines=True),
    layout="NHWC",
)
