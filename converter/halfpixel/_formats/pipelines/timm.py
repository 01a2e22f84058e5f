"""A timm config, as the transform that timm makes of it for evaluation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any, Literal

import numpy as np

from halfpixel._dialects.size_rules import Anchor, FixedSize, ShorterSide, SizeRule, TimmSides
from halfpixel._formats.descriptions import torchvision
from halfpixel._formats.descriptions.call import CallError, Context, Library, Step
from halfpixel._formats.descriptions.steps.resizing import Resizing
from halfpixel._formats.descriptions.steps.values import Pointwise
from halfpixel._formats.descriptions.steps.windows import Framing
from halfpixel._formats.pipelines.foreign import ForeignCall
from halfpixel._parameters import Between, Length, parameters_of, plain, read_object
from halfpixel.errors import UnsupportedError


@dataclass(frozen=True)
class TimmConfig:
    input_size: tuple[Length, Length, Length] = (3, 224, 224)
    interpolation: Literal["nearest", "bilinear", "bicubic", "box", "hamming", "lanczos"] = "bicubic"
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    crop_pct: Annotated[float, Between(1e-3, 1e3)] = 0.875
    crop_mode: Literal["center", "squash", "border"] = "center"


def read_timm(data: Mapping[str, Any], where: str) -> TimmConfig:
    """From a config.json, or from its `pretrained_cfg`. timm's transform reads none of the other keys."""
    keys = data["pretrained_cfg"] if isinstance(data.get("pretrained_cfg"), Mapping) else data
    if "naflex" in str(data.get("architecture", "")):
        raise UnsupportedError(
            f"cannot convert {where}: NaFlex models take patches. Preprocess outside the model."
        )
    return read_object(
        TimmConfig, {key: keys[key] for key in parameters_of(TimmConfig) if keys.get(key)}, where
    )


@dataclass(frozen=True)
class TimmTransform(ForeignCall):
    config: TimmConfig

    library = Library("timm", "timm")
    label = "timm's transform"

    def steps(self, context: Context) -> Mapping[str, Step]:
        config = self.config
        height, width = (math.floor(side / config.crop_pct) for side in config.input_size[1:])
        if not (height and width):
            raise CallError("its 'crop_pct' leaves no pixel")
        rule: SizeRule = ShorterSide(height) if height == width else TimmSides(height, width, longest=0)
        fill: tuple[float, ...] = (0,)
        if config.crop_mode == "squash":
            rule = FixedSize(height, width)
        elif config.crop_mode == "border":
            rule, fill = TimmSides(height, width, longest=1), tuple(round(255 * x) for x in config.mean)
        resampler = torchvision.pillow_resampler(
            config.interpolation.upper(), context.settings.pillow_version
        )
        return {
            "resize": Resizing(rule, resampler, "HWC"),
            "crop": Framing(FixedSize(*config.input_size[1:]), Anchor.EVEN, layout="HWC", fill=fill),
            **torchvision.ToTensor(self.inputs, self.output).steps(context),
            "normalize": Pointwise([("subtract", config.mean), ("divide by", config.std)], "CHW"),
        }

    def live(self, image: np.ndarray, context: Context) -> Sequence[np.ndarray]:
        transform = import_module("timm.data").create_transform(**plain(self.config))
        return [torchvision.transformed(transform, image, "HWC")]
