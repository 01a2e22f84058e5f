"""cv2.resize, under its own parameter names."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import opencv as dialect
from halfpixel._formats.descriptions.call import Call, CallSite, Framework, Library
from halfpixel._formats.descriptions.layouts import (
    Layout,
    each_image,
    joined,
    scaled_dims,
    spatial_axes,
    usual_layout,
)
from halfpixel._graph.image.onnx_emitter import emit_resize
from halfpixel._graph.values import dtype_of
from halfpixel._limits import MAX_DIM
from halfpixel._parameters import Between, Spelled
from halfpixel._sampling.arrays import Array, known

# To OpenCV, 0 means that a size or a factor is not given.
_Length = Annotated[int, Between(0, MAX_DIM)]
_Factor = Annotated[float, Between(0, MAX_DIM)]


@dataclass(frozen=True)
class Settings:
    version: dialect.Version = "5"


@dataclass(frozen=True, kw_only=True)
class resize(Call):
    """Resizes to `dsize` (width, height), or else by `fx` and `fy`."""

    dsize: tuple[_Length, _Length] | None = None
    fx: _Factor | None = None
    fy: _Factor | None = None
    interpolation: Annotated[dialect.Interpolation, Spelled(prefix="INTER_", numbered=True)] = "LINEAR"
    layout: Layout | None = None

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        site.check_dtype("image", image, dialect.dtypes(self.interpolation))
        axes, factors = spatial_axes(site, image, self.layout or usual_layout(site, image)), None
        if self.dsize and all(self.dsize):
            size = [known(dim, np.int64) for dim in reversed(self.dsize)]
        elif self.fx and self.fy:
            factors = (self.fy, self.fx)
            size = scaled_dims(site, image, axes, factors, Array.round_even)
        else:
            raise site.invalid("give a positive 'dsize' (width, height), or both 'fx' and 'fy'")
        ops = dialect.resize_ops(self.interpolation, dtype_of(image), factors, site.settings.version)
        return emit_resize(site.builder, site.name, ops, image, axes, joined(site, size))

    def run(self, image: np.ndarray) -> np.ndarray:
        cv2 = import_module("cv2")
        size = self.dsize if self.dsize and all(self.dsize) else None
        given = {
            "fx": self.fx or 0,
            "fy": self.fy or 0,
            "interpolation": getattr(cv2, f"INTER_{self.interpolation}"),
        }
        used_ipp = cv2.ipp.useIPP()
        # IPP has arithmetic of its own for these, which is not published.
        cv2.ipp.setUseIPP(used_ipp and self.interpolation not in ("CUBIC", "LANCZOS4"))
        try:
            return each_image(image, self.layout, lambda pixels: cv2.resize(pixels, size, **given))
        finally:
            cv2.ipp.setUseIPP(used_ipp)


def _settings(version: str) -> Settings:
    return Settings("5" if int(version.partition(".")[0]) >= 5 else "4")


FRAMEWORK = Framework((resize,), Settings, Library("OpenCV", "cv2", _settings))
