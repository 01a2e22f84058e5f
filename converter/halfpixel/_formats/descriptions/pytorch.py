"""torch.nn.functional.interpolate, under its own parameter names."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, TypeVar

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import pytorch as dialect
from halfpixel._formats.descriptions.call import Call, CallSite, Framework, Library
from halfpixel._formats.descriptions.layouts import joined, required, scaled_dims, spatial_axes
from halfpixel._graph.builder import TO_CHANNELS_FIRST, TO_CHANNELS_LAST
from halfpixel._graph.image.onnx_emitter import emit_resize
from halfpixel._graph.values import dtype_of
from halfpixel._parameters import Factor, Length
from halfpixel._runtime.input_files.images import ImageLayout
from halfpixel._sampling.arrays import Array, known

T = TypeVar("T", int, float)


@dataclass(frozen=True, kw_only=True)
class interpolate(Call):
    """Resizes a rank-4 tensor to `size` (height, width), or by `scale_factor`."""

    aliases = ("Upsample",)

    size: Length | tuple[Length, Length] | None = None
    scale_factor: Factor | tuple[Factor, Factor] | None = None
    mode: dialect.Mode = "nearest"
    align_corners: bool = False
    recompute_scale_factor: bool = False
    antialias: bool = False
    layout: Literal["NCHW", "NHWC"] = "NCHW"

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        site.check_dtype("image", image, dialect.DTYPES)
        axes, factors = spatial_axes(site, image, self.layout), None
        if self.scale_factor is not None and self.size is None:
            factors = _pair(self.scale_factor)
            size = scaled_dims(site, image, axes, factors, Array.floor)
        elif self.size is not None and self.scale_factor is None and not self.recompute_scale_factor:
            size = [known(dim, np.int64) for dim in _pair(self.size)]
        else:
            raise site.invalid(
                "give either 'size', or 'scale_factor' with or without 'recompute_scale_factor'"
            )
        call = dialect.Interpolate(
            self.mode,
            dtype_of(image),
            self.align_corners,
            self.antialias,
            None if self.recompute_scale_factor else factors,
        )
        if fault := call.fault():
            raise site.invalid(fault)
        size = checked_size(site, image, size, self.antialias)
        return emit_resize(site.builder, site.name, call.ops(), image, axes, joined(site, size))

    def run(self, image: np.ndarray) -> np.ndarray:
        torch, layout = import_module("torch"), ImageLayout(self.layout, {})
        resized = torch.nn.functional.interpolate(
            torch.from_numpy(layout.as_nhwc(image).transpose(TO_CHANNELS_FIRST).copy()),
            self.size,
            self.scale_factor,
            self.mode,
            # PyTorch refuses False where a flag does not apply.
            self.align_corners or None,
            self.recompute_scale_factor or None,
            self.antialias,
        )
        return layout.arranged(resized.numpy().transpose(TO_CHANNELS_LAST))


def checked_size(site: CallSite, image: ir.Value, size: Sequence[Array], antialias: bool) -> list[Array]:
    height, width = size
    if antialias and dtype_of(image) == np.float32:
        fault = "PyTorch's antialias gives wrong pixels for an output one pixel wide and several high"
        width = required(site, (width > 1) | (height < 2), width, fault)
    return [height, width]


def _pair(value: T | tuple[T, T]) -> tuple[T, T]:
    return value if isinstance(value, tuple) else (value, value)


FRAMEWORK = Framework((interpolate,), library=Library("PyTorch", "torch"))
