"""ONNX's Resize, under the names of its attributes and inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx import DTYPES
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._dialects.size_rules import scaled_length
from halfpixel._formats.descriptions.call import Call, CallSite, Framework
from halfpixel._formats.descriptions.layouts import axis_lengths, joined
from halfpixel._graph.image.onnx_emitter import emit_resize
from halfpixel._graph.values import dtype_of
from halfpixel._parameters import Between, Factor, Length, plain
from halfpixel._sampling.arrays import known
from halfpixel._sampling.spec import Family
from halfpixel._sampling.volumes import VolumeSpec

_Flag = Annotated[int, Between(0, 1)]


@dataclass(frozen=True, kw_only=True)
class Resize(Call):
    """Resize as onnxruntime computes it. `roi`, `scales` and `sizes` are its constant inputs."""

    sizes: Sequence[Length] | None = None
    scales: Sequence[Factor] | None = None
    roi: Sequence[float] | None = None
    axes: Sequence[int] | None = None
    mode: Literal["nearest", "linear", "cubic"] = "nearest"
    coordinate_transformation_mode: Literal[
        "half_pixel",
        "asymmetric",
        "align_corners",
        "pytorch_half_pixel",
        "half_pixel_symmetric",
        "tf_half_pixel_for_nn",
        "tf_crop_and_resize",
    ] = "half_pixel"
    nearest_mode: Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"] | None = None
    antialias: _Flag | None = None
    exclude_outside: _Flag | None = None
    cubic_coeff_a: float | None = None
    extrapolation_value: float | None = None
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] | None = None

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        shape = site.shape(image)
        site.check_dtype("image", image, DTYPES)
        roi, scales = (
            None if each is None else np.array(each, np.float32).tolist() for each in (self.roi, self.scales)
        )
        located = ResizeNode(site.name, shape, dtype_of(image), plain(self), roi, scales, self.sizes).read()
        (rows, columns), op = located.spatial_axes, located.op
        if rows is None:
            raise site.invalid("its image has rank 1, where a resize needs two axes")
        axes = VolumeSpec.sampled_axes if located.family == Family.VOLUME else (rows, columns)
        listed = [axis % len(shape) for axis in self.axes or range(len(shape))]
        if self.sizes and any(shape[axis] is None for axis in listed if axis not in axes):
            raise site.unsupported(
                "its dynamic dimensions hide which two axes it resizes", "List those two in 'axes'"
            )
        if self.antialias and dtype_of(image) == np.int8:
            raise site.unsupported("onnxruntime antialiases int8 wrongly", "Cast to float32 around it")
        size = []
        for axis, length in zip(axes, axis_lengths(site, image, axes), strict=True):
            if (dim := (located.output_shape or ())[axis]) is not None:
                size.append(known(dim, np.int64))
            elif scales is None and axis in listed:
                raise site.unsupported("keep_aspect_ratio_policy needs the input's size", "Give its shape")
            else:
                factor = dict(zip(listed, scales or (), strict=False)).get(axis, 1)
                size.append(scaled_length(length, factor, dtype="float32"))
        return emit_resize(site.builder, site.name, [op], image, axes, joined(site, size))


FRAMEWORK = Framework((Resize,))
