"""Pillow's Image.resize and Image.reduce, under their own parameter names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import onnx_ir as ir
from PIL import Image

from halfpixel._dialects import pillow as dialect
from halfpixel._formats.descriptions.call import Call, CallSite, Framework, Library
from halfpixel._formats.descriptions.layouts import Layout, each_image, spatial_axes, usual_layout
from halfpixel._formats.descriptions.pillow_resizing import PillowResizing
from halfpixel._graph.values import dtype_of
from halfpixel._limits import MAX_DIM
from halfpixel._parameters import Between, Length, Spelled
from halfpixel._sampling.arrays import known

Mode = Literal["L", "P", "F", "I", "LA", "RGB", "RGBA", "CMYK"]
_Pixel = Annotated[int, Between(0, MAX_DIM)]
_CHANNELS = {"L": 1, "P": 1, "F": 1, "I": 1, "LA": 2, "RGB": 3, "RGBA": 4, "CMYK": 4}
# What Image.fromarray makes of a uint8 array with this many channels.
_USUAL_MODES = {2: "LA", 4: "RGBA"}


@dataclass(frozen=True)
class Settings:
    version: dialect.Version = "13"


@dataclass(frozen=True, kw_only=True)
class resize(Call):
    """Resizes the image, or its `box`, to `size` (width, height). `mode` is the image's."""

    size: tuple[Length, Length]
    resample: Annotated[dialect.Resample, Spelled({"ANTIALIAS": "LANCZOS"}, numbered=True)] = "BICUBIC"
    box: dialect.Box | None = None
    reducing_gap: Annotated[float, Between(1, MAX_DIM)] | None = None
    mode: Mode | None = None
    layout: Layout | None = None

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        # Pillow never blends palette indices.
        resample = "NEAREST" if self.mode == "P" else self.resample
        if resample in dialect.NEW_IN_13 and site.settings.version != "13":
            raise site.invalid(f"Pillow has {resample} only from version 13 on")
        site.check_dtype("image", image, dialect.dtypes(resample))
        resizing = _resizing(site, image, self.mode, self.layout, blends=resample != "NEAREST")
        size = [known(length, np.int64) for length in reversed(self.size)]
        return resizing.resize(image, size, resample, self.box, self.reducing_gap)

    def run(self, image: np.ndarray) -> np.ndarray:
        resample = Image.Resampling["NEAREST" if self.mode == "P" else self.resample]
        return _each_picture(
            image,
            self.mode,
            self.layout,
            lambda x: x.resize(self.size, resample, self.box, self.reducing_gap),
        )


@dataclass(frozen=True, kw_only=True)
class reduce(Call):
    """Averages blocks of `factor` (width, height) pixels, in the image or in its `box`."""

    factor: Length | tuple[Length, Length]
    box: tuple[_Pixel, _Pixel, _Pixel, _Pixel] | None = None
    mode: Mode | None = None
    layout: Layout | None = None

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        if self.mode == "P":
            raise site.invalid("Pillow does not reduce mode P")
        site.check_dtype("image", image, dialect.DTYPES)
        columns, rows = self.factor if isinstance(self.factor, tuple) else (self.factor, self.factor)
        return _resizing(site, image, self.mode, self.layout).reduce(image, (rows, columns), self.box)

    def run(self, image: np.ndarray) -> np.ndarray:
        return _each_picture(image, self.mode, self.layout, lambda x: x.reduce(self.factor, self.box))


def _resizing(
    site: CallSite, image: ir.Value, mode: str | None, layout: str | None, blends: bool = True
) -> PillowResizing:
    layout = layout or usual_layout(site, image)
    resizing = PillowResizing(site, spatial_axes(site, image, layout), site.settings.version)
    channels = site.shape(image)[layout.index("C")] if "C" in layout else 1
    if mode is not None and channels not in (None, _CHANNELS[mode]):
        raise site.invalid(f"mode {mode} does not fit an image of {channels} channels")
    if not blends or dtype_of(image) != np.uint8:
        return resizing
    if mode is None and channels is None:
        raise site.invalid("Pillow treats an alpha channel apart, so give 'mode' or the number of channels")
    mode = mode or _USUAL_MODES.get(channels or 0)
    if mode is None or mode not in _USUAL_MODES.values():
        return resizing
    return replace(resizing, alpha=(layout.index("C"), _CHANNELS[mode]))


def _each_picture(
    image: np.ndarray, mode: str | None, layout: str | None, apply: Callable[[Image.Image], Image.Image]
) -> np.ndarray:
    def applied(pixels: np.ndarray) -> np.ndarray:
        # Pillow has several channels only in 8 bits, and treats all but alpha alike.
        is_picture = pixels.dtype == np.uint8 and pixels.shape[2] in (2, 3, 4) and mode != "CMYK"
        parts = [pixels] if is_picture else np.moveaxis(pixels, 2, 0)
        return np.dstack([np.asarray(apply(Image.fromarray(part))) for part in parts])

    return each_image(image, layout, applied)


def settings_of(version: str) -> Settings:
    release = tuple(map(int, version.split(".")[:2]))
    return Settings("13" if release >= (13, 0) else "12" if release >= (12, 2) else "11")


FRAMEWORK = Framework((resize, reduce), Settings, Library("Pillow", "PIL", settings_of))
