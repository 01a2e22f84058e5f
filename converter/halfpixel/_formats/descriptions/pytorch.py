"""torch.nn.functional.interpolate, under its own parameter names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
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
from halfpixel._sampling.arrays import Array, known

T = TypeVar("T", int, float)


@dataclass(frozen=True, kw_only=True)
class interpolate(Call):
    """Resizes a tensor of rank 3 to 5, but for its batch and channels, to `size` or by `scale_factor`."""

    aliases = ("Upsample",)

    size: Length | Sequence[Length] | None = None
    scale_factor: Factor | Sequence[Factor] | None = None
    mode: dialect.Mode = "nearest"
    align_corners: bool = False
    recompute_scale_factor: bool = False
    antialias: bool = False
    layout: Literal["NCHW", "NHWC"] = "NCHW"

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        site.check_dtype("image", image, dialect.DTYPES)
        rank, factors = len(site.shape(image)), None
        is_planar = rank in (3, 5) and self.layout == "NCHW"
        axes = range(2, rank) if is_planar else spatial_axes(site, image, self.layout)
        if self.scale_factor is not None and self.size is None:
            factors = _per_axis(site, "scale_factor", self.scale_factor, len(axes))
            size = scaled_dims(site, image, axes, factors, Array.floor)
        elif self.size is not None and self.scale_factor is None and not self.recompute_scale_factor:
            size = [known(dim, np.int64) for dim in _per_axis(site, "size", self.size, len(axes))]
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
            len(axes),
        )
        if fault := call.fault():
            raise site.invalid(fault)
        size = call.checked_size(size, partial(required, site))
        return emit_resize(site.builder, site.name, call.ops(), image, axes, joined(site, size))

    def run(self, image: np.ndarray) -> np.ndarray:
        torch = import_module("torch")
        planes = image if self.layout == "NCHW" else image.transpose(TO_CHANNELS_FIRST)
        resized: np.ndarray = torch.nn.functional.interpolate(
            torch.from_numpy(planes.copy()),
            self.size,
            self.scale_factor,
            self.mode,
            # PyTorch refuses False where a flag does not apply.
            self.align_corners or None,
            self.recompute_scale_factor or None,
            self.antialias,
        ).numpy()
        return resized if self.layout == "NCHW" else resized.transpose(TO_CHANNELS_LAST)


def _per_axis(site: CallSite, key: str, value: T | Sequence[T], count: int) -> tuple[T, ...]:
    values = tuple(value) if isinstance(value, Sequence) else (value,) * count
    if len(values) != count:
        raise site.invalid(f"{key!r} must be one number, or {count} for a tensor of rank {count + 2}")
    return values


FRAMEWORK = Framework((interpolate,), library=Library("PyTorch", "torch"))
