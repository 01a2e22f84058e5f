"""Pillow's Image.resize, under its own parameter names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import onnx_ir as ir
from PIL import Image

from halfpixel._dialects import pillow as dialect
from halfpixel._formats.descriptions.call import Call, CallSite, Framework, Library
from halfpixel._formats.descriptions.layouts import Layout, each_image, spatial_axes, usual_layout
from halfpixel._graph.image.onnx_emitter import emit_resize
from halfpixel._graph.values import dtype_of
from halfpixel._parameters import Length, Spelled

_CHANNELS = {"L": 1, "P": 1, "F": 1, "I": 1, "LA": 2, "RGB": 3, "RGBA": 4, "CMYK": 4}
# What Image.fromarray makes of a uint8 array with this many channels.
_USUAL_MODES = {2: "LA", 4: "RGBA"}


@dataclass(frozen=True)
class Settings:
    version: dialect.Version = "13"


@dataclass(frozen=True, kw_only=True)
class resize(Call):
    """Resizes to `size` (width, height). `mode` is the image's."""

    null_keys = dict.fromkeys(("box", "reducing_gap"), "Only a plain resize of the whole image converts")

    size: tuple[Length, Length]
    resample: Annotated[dialect.Resample, Spelled({"ANTIALIAS": "LANCZOS"}, numbered=True)] = "BICUBIC"
    mode: Literal["L", "P", "F", "I", "LA", "RGB", "RGBA", "CMYK"] | None = None
    layout: Layout | None = None

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        layout = self.layout or usual_layout(site, image)
        axes = spatial_axes(site, image, layout)
        channels = site.shape(image)[layout.index("C")] if "C" in layout else 1
        if self.mode is not None and channels not in (None, _CHANNELS[self.mode]):
            raise site.invalid(f"mode {self.mode} does not fit an image of {channels} channels")
        # Pillow never blends palette indices.
        resample = "NEAREST" if self.mode == "P" else self.resample
        site.check_dtype("image", image, dialect.dtypes(resample))
        if resample != "NEAREST" and dtype_of(image) == np.uint8:
            self._refuse_alpha(site, channels)
        ops = dialect.resize_ops(resample, dtype_of(image), site.settings.version)
        return emit_resize(site.builder, site.name, ops, image, axes, self.size[::-1])

    def run(self, image: np.ndarray) -> np.ndarray:
        resample = Image.Resampling["NEAREST" if self.mode == "P" else self.resample]

        def resized(pixels: np.ndarray) -> np.ndarray:
            # Pillow has several channels only in 8 bits, and treats those that convert alike.
            parts = (
                [pixels] if pixels.dtype == np.uint8 and pixels.shape[2] == 3 else np.moveaxis(pixels, 2, 0)
            )
            return np.dstack(
                [np.asarray(Image.fromarray(part).resize(self.size, resample)) for part in parts]
            )

        return each_image(image, self.layout, resized)

    def _refuse_alpha(self, site: CallSite, channels: int | None) -> None:
        if self.mode is None and channels is None:
            raise site.invalid(
                "Pillow treats an alpha channel apart, so give 'mode' or the number of channels"
            )
        mode = self.mode or _USUAL_MODES.get(channels or 0)
        if mode in _USUAL_MODES.values():
            raise site.unsupported(
                f"Pillow multiplies {mode} by its alpha in 8 bits and divides afterwards, which magnifies a "
                "rounding past one step",
                "Convert the image to RGB first, or give the mode CMYK for four independent channels",
            )


def settings_of(version: str) -> Settings:
    release = tuple(map(int, version.split(".")[:2]))
    return Settings("13" if release >= (13, 0) else "12" if release >= (12, 2) else "11")


FRAMEWORK = Framework((resize,), Settings, Library("Pillow", "PIL", settings_of))
