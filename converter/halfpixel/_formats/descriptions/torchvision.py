"""torchvision's transforms. An image is a Pillow one with its channels last, and else a tensor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any, ClassVar, Literal, cast

import numpy as np
from PIL import Image

from halfpixel._dialects import pillow, pytorch
from halfpixel._dialects.size_rules import Anchor, FixedSize, ShorterSide, SizeRule
from halfpixel._formats.descriptions.call import (
    CallError,
    Composite,
    Context,
    Framework,
    Library,
    Step,
    listed,
)
from halfpixel._formats.descriptions.steps.channels import Arranging, Graying, Picking
from halfpixel._formats.descriptions.steps.resizing import InPillow, InPyTorch, Resizing, ViaFloat
from halfpixel._formats.descriptions.steps.values import Pointwise, Rescaling
from halfpixel._formats.descriptions.steps.windows import Beyond, Bordering, Framing
from halfpixel._parameters import Int32, Length, Spelled
from halfpixel._runtime.input_files.images import as_picture

Api = Literal["v1", "v2"]
# Pillow's numbers for them come first.
Interpolation = Annotated[
    Literal["NEAREST", "LANCZOS", "BILINEAR", "BICUBIC", "BOX", "HAMMING", "NEAREST_EXACT"],
    Spelled(numbered=True),
]
_Float = Annotated[Literal["float32", "float16"], Spelled({"float": "float32", "half": "float16"})]
_TENSOR_MODES: dict[str, pytorch.Mode] = {"NEAREST": "nearest", "NEAREST_EXACT": "nearest-exact"}
_TENSOR_MODES |= {"BILINEAR": "bilinear", "BICUBIC": "bicubic", "LANCZOS": "lanczos"}


@dataclass(frozen=True)
class Settings:
    pillow_version: pillow.Version = "13"


@dataclass(frozen=True, kw_only=True)
class Transform(Composite):
    only_in_v2: ClassVar[bool] = False

    # By default v1, until a transform comes that only v2 has.
    api: Api | None = None

    def is_v2(self, context: Context) -> bool:
        calls = (*context.earlier, self)
        return self.api == "v2" if self.api else any(getattr(call, "only_in_v2", False) for call in calls)

    def live(self, image: np.ndarray, context: Context) -> Sequence[np.ndarray]:
        transforms = import_module("torchvision.transforms" + ".v2" * self.is_v2(context))
        given = {key: x for key, x in self.keywords().items() if key != "api"}
        if "interpolation" in given:
            given = {
                "size": None,
                **given,
                "interpolation": transforms.InterpolationMode[given["interpolation"]],
            }
        if "dtype" in given:
            given["dtype"] = getattr(import_module("torch"), given["dtype"])
        if isinstance(given.get("fill"), list):
            given["fill"] = tuple(given["fill"])
        return [transformed(getattr(transforms, type(self).__name__)(**given), image, context.layout)]


def transformed(transform: Any, image: np.ndarray, layout: str) -> np.ndarray:
    """What a live transform makes of an image."""
    if _is_tensor(layout):
        return np.asarray(transform(import_module("torch").from_numpy(image.copy())))
    result = transform(as_picture(image) if image.dtype == np.uint8 else image)
    return (
        np.atleast_3d(np.array(result))
        if isinstance(result, Image.Image) and "C" in layout
        else np.asarray(result)
    )


def _is_tensor(layout: str) -> bool:
    return layout.endswith("CHW")


def tensor_resampler(interpolation: str, antialias: bool) -> InPyTorch:
    if interpolation not in _TENSOR_MODES:
        raise CallError(f"torchvision has no {interpolation} for tensors")
    return InPyTorch(_TENSOR_MODES[interpolation], antialias and not interpolation.startswith("NEAREST"))


def pillow_resampler(interpolation: str, version: pillow.Version) -> InPillow:
    return InPillow(cast(pillow.Resample, interpolation.removesuffix("_EXACT")), version)


@dataclass(frozen=True, kw_only=True)
class Resize(Transform):
    """One number is the shorter side, and two are (height, width). `max_size` bounds the longer side."""

    size: Length | Sequence[Length] | None = None
    interpolation: Interpolation = "BILINEAR"
    max_size: Length | None = None
    antialias: bool = True

    def is_v2(self, context: Context) -> bool:
        return self.size is None or super().is_v2(context)

    def steps(self, context: Context) -> Mapping[str, Step]:
        if not _is_tensor(context.layout):
            resampler = pillow_resampler(self.interpolation, context.settings.pillow_version)
            return {"resize": Resizing(self._rule(), resampler, context.layout)}
        resizing = Resizing(
            self._rule(), tensor_resampler(self.interpolation, self.antialias), context.layout
        )
        is_native = self.is_v2(context) or self.interpolation.startswith("NEAREST")
        return {"resize": resizing if is_native else ViaFloat(resizing)}

    def _rule(self) -> SizeRule:
        size = () if self.size is None else listed(self.size)
        if len(size) > 2 or not (size or self.max_size):
            raise CallError("give a 'size' of one number, the shorter side, or of two: height and width")
        if self.max_size and size and (len(size) == 2 or self.max_size <= size[0]):
            raise CallError("'max_size' goes only with a smaller 'size' of one number")
        return FixedSize(*size) if len(size) == 2 else ShorterSide(size[0] if size else None, self.max_size)


@dataclass(frozen=True, kw_only=True)
class CenterCrop(Transform):
    """A smaller image is padded with 0."""

    size: Length | Sequence[Length]

    def steps(self, context: Context) -> Mapping[str, Step]:
        if len(size := listed(self.size)) > 2:
            raise CallError("give a 'size' of one number, or of two: height and width")
        return {"crop": Framing(FixedSize(size[0], size[-1]), Anchor.EVEN, layout=context.layout)}


@dataclass(frozen=True, kw_only=True)
class Pad(Transform):
    """`padding` is one number, or (left and right, top and bottom), or (left, top, right, bottom)."""

    padding: Int32 | Sequence[Int32]
    fill: float | Sequence[float] = 0
    padding_mode: Literal["constant", "edge", "reflect", "symmetric"] = "constant"

    def steps(self, context: Context) -> Mapping[str, Step]:
        amounts, beyond = listed(self.padding), Beyond(self.padding_mode)
        if len(amounts) not in (1, 2, 4) or (min(amounts) < 0 and beyond is not Beyond.CONSTANT):
            raise CallError("'padding' must have 1, 2 or 4 numbers, and none below 0 in this mode")
        fill = listed(self.fill)
        return {"pad": Bordering(*(amounts * 4)[:4], layout=context.layout, fill=fill, beyond=beyond)}


@dataclass(frozen=True, kw_only=True)
class PILToTensor(Transform):
    """Channels first."""

    def steps(self, context: Context) -> Mapping[str, Step]:
        return {"layout": Arranging(context.layout, "NCHW" if "N" in context.layout else "CHW")}


class ToImage(PILToTensor):
    """Channels first."""

    only_in_v2 = True


class ToTensor(PILToTensor):
    """Channels first, and uint8 as float32 from 0 to 1."""

    def steps(self, context: Context) -> Mapping[str, Step]:
        arranging = super().steps(context)["layout"]
        return {"layout": arranging, "scale": Rescaling("divide by", arranging.layout_after(context.layout))}


@dataclass(frozen=True, kw_only=True)
class ConvertImageDtype(Transform):
    """uint8 as a float from 0 to 1."""

    dtype: _Float = "float32"

    def steps(self, context: Context) -> Mapping[str, Step]:
        return {
            "scale": Rescaling(
                "multiply by" if self.is_v2(context) else "divide by", context.layout, self.dtype
            )
        }


@dataclass(frozen=True, kw_only=True)
class ToDtype(Transform):
    """With `scale`, uint8 becomes a float from 0 to 1."""

    only_in_v2 = True

    dtype: Annotated[Literal["float32", "float16", "uint8"], Spelled({"float": "float32"})]
    scale: bool = False

    def steps(self, context: Context) -> Mapping[str, Step]:
        if not _is_tensor(context.layout):
            raise CallError("it changes only tensors. Put ToImage before it")
        if self.dtype == "uint8":
            return {"same": Pointwise([], context.layout, "uint8", takes=["uint8"])}
        if self.scale:
            return {"scale": Rescaling("multiply by", context.layout, self.dtype)}
        return {"cast": Pointwise([], context.layout, self.dtype)}


@dataclass(frozen=True, kw_only=True)
class Normalize(Transform):
    mean: float | Sequence[float]
    std: float | Sequence[float]
    inplace: bool = False

    def steps(self, context: Context) -> Mapping[str, Step]:
        if not _is_tensor(context.layout):
            raise CallError("it takes a float tensor, channels first. Put ToTensor before it")
        operations = [("subtract", listed(self.mean)), ("divide by", listed(self.std))]
        return {"normalize": Pointwise(operations, context.layout, takes=["float32"])}


@dataclass(frozen=True, kw_only=True)
class Grayscale(Transform):
    num_output_channels: int = 1

    def steps(self, context: Context) -> Mapping[str, Step]:
        if _is_tensor(context.layout) or self.num_output_channels not in (1, 3):
            raise CallError("it converts only to 1 or 3 channels, and before ToTensor or ToImage")
        repeated = (
            {"channels": Picking([0] * 3, context.layout, [1])} if self.num_output_channels == 3 else {}
        )
        return {"gray": Graying(pillow.GRAY_WEIGHTS, context.layout), **repeated}


CALLS = (
    Resize,
    CenterCrop,
    Pad,
    ToTensor,
    PILToTensor,
    ToImage,
    ConvertImageDtype,
    ToDtype,
    Normalize,
    Grayscale,
)
FRAMEWORK = Framework(CALLS, Settings, Library("torchvision", "torchvision"))
