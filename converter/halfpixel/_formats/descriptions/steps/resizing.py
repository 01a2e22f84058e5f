"""A resize whose size follows from the image's, in the library that does it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import opencv, pillow, pytorch
from halfpixel._dialects.size_rules import SizeRule
from halfpixel._formats.descriptions import opencv as opencv_calls
from halfpixel._formats.descriptions import pillow as pillow_calls
from halfpixel._formats.descriptions import pytorch as pytorch_calls
from halfpixel._formats.descriptions.call import CallSite, Step
from halfpixel._formats.descriptions.layouts import each_image, required, spatial_axes
from halfpixel._formats.descriptions.steps.sides import check_size, sides_in_graph, sides_of, whole
from halfpixel._formats.descriptions.steps.values import Pointwise
from halfpixel._graph.image.onnx_emitter import emit_resize
from halfpixel._graph.nn.dims import vector
from halfpixel._graph.values import dtype_of
from halfpixel._sampling.arrays import Array
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.resize import ResizeSpec


class Resampler(ABC):
    """One library's resize with one setting. `str` names both."""

    @abstractmethod
    def ops(self, site: CallSite, image: ir.Value, channels: int | None) -> list[ImageOp[ResizeSpec]]: ...

    @abstractmethod
    def run(self, pixels: np.ndarray, height: int, width: int) -> np.ndarray:
        """On one HWC image."""

    def checked(self, site: CallSite, image: ir.Value, size: Sequence[Array]) -> Sequence[Array]:
        """`size`, once the library is known to resize to it rightly."""
        return size


@dataclass(frozen=True)
class InPillow(Resampler):
    resample: pillow.Resample
    version: pillow.Version

    def ops(self, site: CallSite, image: ir.Value, channels: int | None) -> list[ImageOp[ResizeSpec]]:
        site.check_dtype("image", image, pillow.dtypes(self.resample))
        if channels not in (1, 3):
            raise site.unsupported(
                "its image may have an alpha channel, which Pillow treats apart",
                "Convert the image to RGB first",
            )
        return pillow.resize_ops(self.resample, dtype_of(image), self.version)

    def run(self, pixels: np.ndarray, height: int, width: int) -> np.ndarray:
        call = pillow_calls.resize("image", "resized", size=(width, height), resample=self.resample)
        return np.asarray(call.run(pixels))

    def __str__(self) -> str:
        return f"Pillow's {self.resample}"


@dataclass(frozen=True)
class InOpenCv(Resampler):
    interpolation: opencv.Interpolation
    version: opencv.Version

    def ops(self, site: CallSite, image: ir.Value, channels: int | None) -> list[ImageOp[ResizeSpec]]:
        site.check_dtype("image", image, opencv.dtypes(self.interpolation))
        return opencv.resize_ops(self.interpolation, dtype_of(image), None, self.version)

    def run(self, pixels: np.ndarray, height: int, width: int) -> np.ndarray:
        call = opencv_calls.resize(
            "image", "resized", dsize=(width, height), interpolation=self.interpolation
        )
        return np.asarray(call.run(pixels))

    def __str__(self) -> str:
        return f"OpenCV's {self.interpolation}"


@dataclass(frozen=True)
class InPyTorch(Resampler):
    mode: pytorch.Mode
    antialias: bool

    def ops(self, site: CallSite, image: ir.Value, channels: int | None) -> list[ImageOp[ResizeSpec]]:
        site.check_dtype("image", image, pytorch.DTYPES)
        call = pytorch.Interpolate(self.mode, dtype_of(image), antialias=self.antialias)
        if fault := call.fault():
            raise site.invalid(fault)
        return call.ops()

    def checked(self, site: CallSite, image: ir.Value, size: Sequence[Array]) -> Sequence[Array]:
        call = pytorch.Interpolate(self.mode, dtype_of(image), antialias=self.antialias)
        return call.checked_size(size, partial(required, site))

    def run(self, pixels: np.ndarray, height: int, width: int) -> np.ndarray:
        call = pytorch_calls.interpolate(
            "image", "resized", size=(height, width), mode=self.mode, antialias=self.antialias, layout="NHWC"
        )
        return np.asarray(call.run(pixels[None])[0])

    def __str__(self) -> str:
        return f"PyTorch's {'antialiased ' * self.antialias}{self.mode}"


@dataclass(frozen=True)
class Resizing(Step):
    rule: SizeRule
    resampler: Resampler
    layout: str

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        axes = spatial_axes(site, image, self.layout)
        check_size(site, image, self.layout, self.rule)
        channels = site.shape(image)[self.layout.index("C")] if "C" in self.layout else 1
        sides = self.resampler.checked(site, image, self.rule(*sides_in_graph(site, image, self.layout)))
        size = vector(site.builder, list(map(whole, sides)))
        return emit_resize(
            site.builder, site.name, self.resampler.ops(site, image, channels), image, axes, size
        )

    def run(self, image: np.ndarray) -> np.ndarray:
        height, width = (int(side.numpy()) for side in self.rule(*sides_of(image, self.layout)))
        return each_image(image, self.layout, lambda pixels: self.resampler.run(pixels, height, width))

    def __str__(self) -> str:
        return f"resize {self.rule}, with {self.resampler}"


@dataclass(frozen=True)
class ViaFloat(Step):
    """A resize in float32, whose result is rounded back to the image's type."""

    resizing: Resizing

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        resized = self.resizing.emit(site, [site.builder.cast(inputs[0], np.float32)])
        return Pointwise([], self.resizing.layout, dtype_of(inputs[0]).name).emit(site, [resized])

    def run(self, image: np.ndarray) -> np.ndarray:
        resized = self.resizing.run(image.astype(np.float32))
        return Pointwise([], self.resizing.layout, image.dtype.name).run(resized)

    def __str__(self) -> str:
        return f"{self.resizing}, in float32"
