"""Hugging Face's image processors: each class's defaults, and what it does that its config does not state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_HALVES = {"image_mean": (0.5, 0.5, 0.5), "image_std": (0.5, 0.5, 0.5)}
_OPENAI = {
    "image_mean": (0.48145466, 0.4578275, 0.40821073),
    "image_std": (0.26862954, 0.26130258, 0.27577711),
}
_COMMON = {"do_resize": True, "do_rescale": True, "do_normalize": True, "rescale_factor": 1 / 255}
_BILINEAR, _BICUBIC = {"resample": "BILINEAR"}, {"resample": "BICUBIC"}
_CROP = {"do_center_crop": True, "crop_size": 224}
# A bare number for `size` is the shorter side, and not both.
_OBLONG = {"default_to_square": False}
_DETR = {
    **_IMAGENET,
    **_BILINEAR,
    **_OBLONG,
    "size": {"shortest_edge": 800, "longest_edge": 1333},
    "do_pad": True,
}
_CLIP = {**_OPENAI, **_BICUBIC, **_OBLONG, **_CROP, "size": 224}
_MOBILENET = {**_HALVES, **_BILINEAR, **_OBLONG, **_CROP, "size": 256}


@dataclass(frozen=True)
class ProcessorClass:
    own_defaults: Mapping[str, Any]
    # The models whose configs may leave the processor unnamed.
    model_types: str
    sizing: Literal["plain", "convnext", "detr", "rt_detr", "yolos", "dpt", "sam"] = "plain"
    # Whether it reads `do_center_crop`, and how it reads `do_pad`.
    crops: bool = True
    padding: Literal["corner", "masked", "multiple"] | None = "corner"

    @property
    def defaults(self) -> dict[str, Any]:
        return {**_COMMON, **self.own_defaults}


def _detector(
    model_types: str, sizing: Literal["detr", "rt_detr", "yolos"] = "detr", **others: Any
) -> ProcessorClass:
    return ProcessorClass({**_DETR, **others}, model_types, sizing, crops=False, padding="masked")


PROCESSORS = {
    "ViT": ProcessorClass({**_HALVES, **_BILINEAR, "size": 224}, "vit vit_mae vit_msn swin swinv2 ijepa"),
    "DeiT": ProcessorClass({**_HALVES, **_BICUBIC, **_CROP, "size": 256}, "deit"),
    "Beit": ProcessorClass(
        {**_HALVES, **_BICUBIC, "size": 224, "crop_size": 224}, "beit data2vec-vision", padding=None
    ),
    "ConvNext": ProcessorClass(
        {**_HALVES, **_BICUBIC, **_OBLONG, "size": 384, "crop_pct": 224 / 256},
        "convnext convnextv2 cvt regnet resnet",
        "convnext",
        padding=None,
    ),
    "Bit": ProcessorClass(_CLIP, "bit dinov2 focalnet hiera"),
    "CLIP": ProcessorClass(_CLIP, "clip"),
    "ChineseCLIP": ProcessorClass(_CLIP, "chinese_clip"),
    "Siglip": ProcessorClass({**_HALVES, **_BICUBIC, **_OBLONG, "size": (224, 224)}, "siglip"),
    "Blip": ProcessorClass({**_OPENAI, **_BICUBIC, "size": 384}, "blip blip-2"),
    "Detr": _detector("detr table-transformer"),
    "ConditionalDetr": _detector("conditional_detr"),
    "DeformableDetr": _detector("deformable_detr"),
    "RTDetr": _detector("rt_detr", "rt_detr", size=(640, 640), do_normalize=False, do_pad=False),
    "Yolos": _detector("yolos", "yolos"),
    "Segformer": ProcessorClass(
        {**_IMAGENET, **_BILINEAR, "size": 512}, "segformer upernet", crops=False, padding=None
    ),
    "DPT": ProcessorClass(
        {**_HALVES, **_BICUBIC, "size": 384}, "dpt depth_anything", "dpt", padding="multiple"
    ),
    "Sam": ProcessorClass(
        {**_IMAGENET, **_BILINEAR, "size": {"longest_edge": 1024}, "do_pad": True, "pad_size": 1024},
        "sam",
        "sam",
    ),
    "MobileNetV1": ProcessorClass(_MOBILENET, "mobilenet_v1"),
    "MobileNetV2": ProcessorClass(_MOBILENET, "mobilenet_v2", padding=None),
    "EfficientNet": ProcessorClass(
        {**_HALVES, **_BICUBIC, "size": 346, "crop_size": 289, "include_top": True},
        "efficientnet align",
        padding=None,
    ),
}
