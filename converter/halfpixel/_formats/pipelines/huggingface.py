"""A Hugging Face image processor as one call, in either of its backends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image

from halfpixel._dialects import size_rules as rules
from halfpixel._dialects.size_rules import Anchor, FixedSize, SizeRule
from halfpixel._formats.descriptions.call import CallError, Context, Library, Link, Step, chained, listed
from halfpixel._formats.descriptions.steps.channels import Arranging
from halfpixel._formats.descriptions.steps.measures import Masking, Measuring
from halfpixel._formats.descriptions.steps.resizing import InPillow, Resizing
from halfpixel._formats.descriptions.steps.values import Operation, Pointwise, float64_product
from halfpixel._formats.descriptions.steps.windows import Framing
from halfpixel._formats.descriptions.torchvision import tensor_resampler
from halfpixel._formats.pipelines.foreign import ForeignCall
from halfpixel._formats.pipelines.huggingface_config import ProcessorConfig, SizeDict
from halfpixel._formats.pipelines.processors import PROCESSORS, ProcessorClass

# From here on, ConvNext stretches the image to a square.
_CONVNEXT_SQUARE = 384
_YOLOS_MULTIPLE = 16
_SAM_SIZES = ("original_sizes", "reshaped_input_sizes")


@dataclass(frozen=True)
class Processor(ForeignCall):
    name: str
    backend: str
    config: ProcessorConfig
    # The live processor, or else the keys of its file.
    original: Any

    library = Library("transformers", "transformers")

    @property
    def label(self) -> str:
        return f"{self.name}ImageProcessor"

    @property
    def outputs(self) -> tuple[str, ...]:
        masks = ("pixel_mask",) if self.config.do_pad and self._class.padding == "masked" else ()
        return (self.output, *masks, *(_SAM_SIZES if self._class.sizing == "sam" else ()))

    def steps(self, context: Context) -> Mapping[str, Step]:
        config, steps = self.config, dict[str, Step]()
        if config.do_resize:
            resampler = (
                InPillow(config.resample, context.settings.pillow_version)
                if self.backend == "pillow"
                else tensor_resampler(config.resample.replace("NEAREST", "NEAREST_EXACT"), antialias=True)
            )
            steps["resize"] = Resizing(self._rule(), resampler, "HWC")
            if (
                self._class.sizing == "convnext"
                and (side := config.size.shortest_edge or 0) < _CONVNEXT_SQUARE
            ):
                steps["crop"] = self._crop(FixedSize(side, side))
        # DPT's Pillow class alone does not crop.
        if config.do_center_crop and self._class.crops and (self.name, self.backend) != ("DPT", "pillow"):
            steps["center_crop"] = self._crop(_fixed(config.crop_size, "crop_size"))
        steps["layout"] = Arranging("HWC", "NCHW")
        steps |= self._value_steps()
        return steps | ({"pad": padding} if (padding := self._padding("NCHW")) else {})

    def links(self, context: Context) -> list[Link]:
        links = chained(self.steps(context), self.inputs[0], self.output)
        resized = links[0].output if self.config.do_resize else self.inputs[0]
        if self._class.sizing == "sam":
            sides = Measuring("the height and width", lambda *sides: sides, "HWC", "int64", (1, 2))
            links += [
                Link(sides, (x,), name) for x, name in zip((self.inputs[0], resized), _SAM_SIZES, strict=True)
            ]
        if "pixel_mask" in self.outputs:
            padding = {"pad": step} if (step := self._padding("NHW")) else {}
            links += chained({"ones": Masking("HWC"), **padding}, resized, "pixel_mask")
        return links

    def live(self, image: np.ndarray, context: Context) -> Sequence[np.ndarray]:
        results = self._processor(
            Image.fromarray(image), return_tensors="np" if self.backend == "pillow" else "pt"
        )
        return [np.asarray(results[name]) for name in ("pixel_values", *self.outputs[1:])]

    @property
    def _class(self) -> ProcessorClass:
        return PROCESSORS[self.name]

    @cached_property
    def _processor(self) -> Any:
        if not isinstance(self.original, Mapping):
            return self.original
        transformers = import_module("transformers")
        # Version 5 gave the plain name to the other backend.
        is_renamed = hasattr(transformers, "ViTImageProcessorPil")
        suffix = "Pil" * is_renamed if self.backend == "pillow" else "Fast" * (not is_renamed)
        import_module("torchvision" if self.backend == "torchvision" else "PIL")
        return getattr(transformers, f"{self.label}{suffix}").from_dict(dict(self.original))

    def _rule(self) -> SizeRule:
        config, size, sizing = self.config, self.config.size, self._class.sizing
        short, long = size.shortest_edge, size.longest_edge
        if sizing == "convnext" and short:
            is_cropped = short < _CONVNEXT_SQUARE
            return rules.ShorterSide(int(short / config.crop_pct)) if is_cropped else FixedSize(short, short)
        if sizing == "sam" and long:
            return rules.Within(long, long, "up")
        if sizing == "dpt":
            target = _fixed(size, "size")
            return rules.DptSides(
                target.height, target.width, config.keep_aspect_ratio, config.ensure_multiple_of
            )
        if sizing in ("convnext", "sam"):
            raise CallError(f"its 'size' needs a {'longest' if sizing == 'sam' else 'shortest'}_edge")
        if short and long:
            return rules.DetrSides(short, long, _YOLOS_MULTIPLE if sizing == "yolos" else None)
        if short and sizing == "plain":
            return rules.ShorterSide(short)
        if size.max_height and size.max_width:
            return rules.Within(size.max_height, size.max_width, "down")
        return _fixed(size, "size")

    def _crop(self, size: FixedSize) -> Step:
        return Framing(size, Anchor.FLOOR if self.backend == "pillow" else Anchor.TRUNCATED, layout="HWC")

    def _value_steps(self) -> dict[str, Step]:
        config, steps = self.config, dict[str, Step]()
        mean, std = listed(config.image_mean), listed(config.image_std)
        is_efficientnet = self.name == "EfficientNet"
        has_offset = is_efficientnet and config.rescale_offset
        if self.backend == "torchvision" and config.do_rescale and config.do_normalize and not has_offset:
            # It scales the mean and the deviation instead of the image.
            with np.errstate(over="ignore"):
                scaled = [
                    np.array(x, np.float32) * np.float32(1 / config.rescale_factor) for x in (mean, std)
                ]
            if not np.isfinite(np.concatenate(scaled)).all():
                raise CallError("its 'image_mean' or 'image_std' is too large for its 'rescale_factor'")
            mean, std = (tuple(x.tolist()) for x in scaled)
        elif config.do_rescale and self.backend == "pillow":
            steps["rescale"] = float64_product(config.rescale_factor, "NCHW")
        elif config.do_rescale:
            steps["rescale"] = Pointwise([("multiply by", [config.rescale_factor])], "NCHW")
        operations: list[Operation] = [("subtract", [1])] if has_offset and config.do_rescale else []
        if config.do_normalize:
            operations += [("subtract", mean), ("divide by", std)]
        if is_efficientnet and config.include_top:
            operations.append(("divide by", listed(config.image_std)))
        return steps | ({"normalize": Pointwise(operations, "NCHW")} if operations else {})

    def _padding(self, layout: str) -> Step | None:
        """Without a size, a processor pads to the largest image of its batch, which is this one."""
        config, padding = self.config, self._class.padding if self.config.do_pad else None
        if padding == "multiple" and config.size_divisor:
            return Framing(
                rules.NextMultiple(config.size_divisor), Anchor.TRUNCATED, layout=layout, only_pads=True
            )
        if padding in ("corner", "masked") and config.pad_size:
            return Framing(_fixed(config.pad_size, "pad_size"), Anchor.CORNER, layout=layout, only_pads=True)
        return None


def _fixed(size: SizeDict, key: str) -> FixedSize:
    if not (size.height and size.width):
        raise CallError(f"its {key!r} has keys that this class does not take. Give it a height and a width")
    return FixedSize(size.height, size.width)
