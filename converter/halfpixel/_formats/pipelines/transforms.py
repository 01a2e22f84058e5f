"""Live torchvision transforms, v1 and v2, with timm's additions and the presets of pretrained weights."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from halfpixel._dialects.size_rules import Anchor, FixedSize, TimmSides
from halfpixel._formats.descriptions import torchvision
from halfpixel._formats.descriptions.call import CallError, Context, Library, Step, listed
from halfpixel._formats.descriptions.steps.resizing import Resizing
from halfpixel._formats.descriptions.steps.windows import Beyond, Framing
from halfpixel._formats.pipelines.foreign import ForeignCall
from halfpixel._parameters import parameters_of, read_object
from halfpixel.errors import UnsupportedError

_HOMES = ("torchvision.transforms", "timm.data")
_CALLS = {call.__name__: call for call in torchvision.CALLS}
_CALLS |= {"MaybeToTensor": torchvision.ToTensor, "MaybePILToTensor": torchvision.PILToTensor}
_RANDOM = (
    "Rand",
    "Augment",
    "AugMix",
    "Jitter",
    "GaussianBlur",
    "GaussianNoise",
    "Elastic",
    "CutMix",
    "MixUp",
    "JPEG",
)
# On one RGB image, these change nothing.
_IDLE = ("RGB", "ToPureTensor", "Identity")
_WIRING = {"inputs": "image", "output": "image"}


def is_transform(given: object) -> bool:
    kind = type(given)
    return kind.__module__.startswith(_HOMES) or (kind.__name__ == "Sequential" and _is_torch(kind))


@dataclass(frozen=True)
class LiveTransform(ForeignCall):
    transform: Any

    library = Library("torchvision", "torchvision")
    label = "the transform"

    def steps(self, context: Context) -> Mapping[str, Step]:
        steps: dict[str, Step] = {}
        for number, transform in enumerate(_flattened(self.transform), 1):
            name = type(transform).__name__
            try:
                for part, step in _steps(transform, context):
                    steps[f"{number} {name}/{part}"] = step
                    context = replace(context, layout=step.layout_after(context.layout))
            except CallError as error:
                raise CallError(f"{name}: {error}") from error
        if not steps:
            raise CallError("it does nothing")
        return steps

    def live(self, image: np.ndarray, context: Context) -> Sequence[np.ndarray]:
        first = next(_flattened(self.transform))
        if type(first).__name__ == "ToPILImage":
            return [np.asarray(self.transform(image))]
        return [torchvision.transformed(self.transform, image, context.layout)]


def _flattened(transform: Any) -> Iterator[Any]:
    name = type(transform).__name__
    if isinstance(transform, list | tuple) or (name in ("Compose", "Sequential") and is_transform(transform)):
        for each in getattr(transform, "transforms", transform):
            yield from _flattened(each)
    else:
        yield transform


def _steps(transform: Any, context: Context) -> Iterator[tuple[str, Step]]:
    kind, name = type(transform), type(transform).__name__
    is_known = is_transform(transform) or (_is_torch(kind) and name == "Identity")
    if is_known and (
        name in _IDLE or (name == "ToPILImage" and context.layout == "HWC" and not transform.mode)
    ):
        return
    if is_known and name in _CALLS:
        keys = {key: getattr(transform, key, None) for key in parameters_of(_CALLS[name])}
        if name == "Resize":
            keys["antialias"] = bool(keys["antialias"])
        yield from _call(_CALLS[name], keys | {"api": "v2" if ".v2" in kind.__module__ else "v1"}, context)
    elif is_known and name in ("ImageClassification", "SemanticSegmentation", "ObjectDetection"):
        yield from _preset(transform, context)
    elif (
        is_known
        and name == "ResizeKeepRatio"
        and not (transform.random_scale_prob or transform.random_aspect_prob)
    ):
        resampler = torchvision.pillow_resampler(
            _plain(transform.interpolation), context.settings.pillow_version
        )
        yield (
            "resize",
            Resizing(
                TimmSides(transform.size[0], transform.size[1], transform.longest), resampler, context.layout
            ),
        )
    elif is_known and name == "CenterCropOrPad":
        fill, beyond = listed(transform.fill), Beyond(transform.padding_mode)
        yield (
            "crop",
            Framing(FixedSize(*transform.size), Anchor.EVEN, layout=context.layout, fill=fill, beyond=beyond),
        )
    elif is_known and (name == "ResizeKeepRatio" or any(word in name for word in _RANDOM)):
        raise UnsupportedError(
            f"cannot convert {name}: it is a random augmentation. Give the transform for evaluation."
        )
    else:
        raise UnsupportedError(
            f"cannot convert the transform {getattr(transform, '__name__', name)}: it is not one of "
            f"torchvision's {', '.join(call.__name__ for call in torchvision.CALLS)}. "
            "Leave it out, and do it outside the model."
        )


def _preset(transform: Any, context: Context) -> Iterator[tuple[str, Step]]:
    keys = vars(transform)
    calls: list[tuple[type[torchvision.Transform], dict[str, Any]]] = []
    if keys.get("resize_size"):
        calls.append(
            (torchvision.Resize, {"size": keys["resize_size"], "interpolation": keys["interpolation"]})
        )
    if "crop_size" in keys:
        calls.append((torchvision.CenterCrop, {"size": keys["crop_size"]}))
    calls.append((torchvision.ToTensor, {}))
    if "mean" in keys:
        calls.append((torchvision.Normalize, {"mean": keys["mean"], "std": keys["std"]}))
    for call, given in calls:
        for part, step in _call(call, given, context):
            yield part, step
            context = replace(context, layout=step.layout_after(context.layout))


def _call(
    call: type[torchvision.Transform], keys: Mapping[str, Any], context: Context
) -> Iterator[tuple[str, Step]]:
    given = {key: _plain(value) for key, value in keys.items()} | _WIRING
    yield from read_object(call, given, call.__name__).steps(context).items()


def _plain(value: Any) -> Any:
    """An attribute of a transform, as a description would spell it."""
    if isinstance(value, Enum):
        return value.name
    if type(value).__name__ == "dtype":
        return str(value).removeprefix("torch.")
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _is_torch(kind: type) -> bool:
    return kind.__module__.startswith("torch.nn.")
