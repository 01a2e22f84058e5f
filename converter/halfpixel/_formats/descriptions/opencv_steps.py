"""OpenCV's colour conversions and borders, and the letterbox that Ultralytics builds on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Literal

import numpy as np

from halfpixel._dialects.opencv import Interpolation
from halfpixel._dialects.size_rules import Anchor, FixedSize, NextMultiple, Within
from halfpixel._formats.descriptions.call import CallError, Composite, Context, Link, Step, listed
from halfpixel._formats.descriptions.layouts import each_image
from halfpixel._formats.descriptions.steps.channels import Arranging, Graying, Picking
from halfpixel._formats.descriptions.steps.measures import Measuring
from halfpixel._formats.descriptions.steps.resizing import InOpenCv, Resizing
from halfpixel._formats.descriptions.steps.windows import Beyond, Bordering, Framing
from halfpixel._limits import MAX_DIM
from halfpixel._parameters import Also, Between, Length, Spelled
from halfpixel._sampling.arrays import Array

# In the order of their numbers.
Code = Literal[
    "BGR2BGRA", "BGRA2BGR", "BGR2RGBA", "RGBA2BGR", "BGR2RGB", "BGRA2RGBA",
    "BGR2GRAY", "RGB2GRAY", "GRAY2BGR", "GRAY2BGRA", "BGRA2GRAY", "RGBA2GRAY",
]  # fmt: skip
_SAME_CODES = {"RGB2RGBA": "BGR2BGRA", "RGBA2RGB": "BGRA2BGR", "RGB2BGRA": "BGR2RGBA", "BGRA2RGB": "RGBA2BGR"}
_SAME_CODES |= {
    "RGB2BGR": "BGR2RGB",
    "RGBA2BGRA": "BGRA2RGBA",
    "GRAY2RGB": "GRAY2BGR",
    "GRAY2RGBA": "GRAY2BGRA",
}
_SAME_CODES |= {f"COLOR_{alias}": code for alias, code in _SAME_CODES.items()}
# 0.299, 0.587 and 0.114 in 15 bits.
_GRAY_WEIGHTS = {"R": 9798, "G": 19235, "B": 3735}
BorderType = Literal["CONSTANT", "REPLICATE", "REFLECT", "WRAP", "REFLECT_101"]
_BEYOND = {"CONSTANT": Beyond.CONSTANT, "REPLICATE": Beyond.EDGE, "REFLECT": Beyond.SYMMETRIC}
_BEYOND |= {"WRAP": Beyond.WRAP, "REFLECT_101": Beyond.REFLECT}
_Amount = Annotated[int, Between(0, MAX_DIM)]


@dataclass(frozen=True, kw_only=True)
class cvtColor(Composite):
    """A gray result has no channel axis."""

    code: Annotated[Code, Spelled(_SAME_CODES, prefix="COLOR_", numbered=True)]

    def steps(self, context: Context) -> Mapping[str, Step]:
        (before, after), layout = self.code.split("2"), context.layout
        if after == "GRAY":
            gray = Graying([_GRAY_WEIGHTS[colour] for colour in before[:3]], layout)
            return {"gray": gray, "plane": Arranging(layout, layout.replace("C", ""))}
        if before == "GRAY":
            full = layout if "C" in layout else f"{layout}C"
            picks = [None if colour == "A" else 0 for colour in after]
            return {"channel": Arranging(layout, full), "colour": Picking(picks, full, [1])}
        order = [before.index(colour) if colour in before else None for colour in after]
        return {"colour": Picking(order, layout, [len(before)])}

    def live(self, image: np.ndarray, context: Context) -> Sequence[np.ndarray]:
        cv2, layout = import_module("cv2"), context.layout
        code = getattr(cv2, f"COLOR_{self.code}")
        if "C" not in layout:
            image, layout = image[..., None], f"{layout}C"
        result = each_image(image, layout, lambda pixels: cv2.cvtColor(pixels, code))
        return [result.squeeze(layout.index("C")) if self.code.endswith("GRAY") else result]


@dataclass(frozen=True, kw_only=True)
class copyMakeBorder(Composite):
    top: _Amount
    bottom: _Amount
    left: _Amount
    right: _Amount
    borderType: Annotated[
        BorderType,
        Spelled({"BORDER_DEFAULT": "REFLECT_101", "DEFAULT": "REFLECT_101"}, prefix="BORDER_", numbered=True),
    ]
    value: float | Sequence[float] = 0

    def steps(self, context: Context) -> Mapping[str, Step]:
        fill = listed(self.value)
        if len(fill) > 4:
            raise CallError("'value' has more than four numbers")
        # To OpenCV, one number is the first channel's, and the others are 0.
        amounts = self.left, self.top, self.right, self.bottom
        beyond = _BEYOND[self.borderType]
        return {"pad": Bordering(*amounts, layout=context.layout, fill=(*fill, 0, 0, 0), beyond=beyond)}

    def live(self, image: np.ndarray, context: Context) -> Sequence[np.ndarray]:
        cv2 = import_module("cv2")
        given = self.top, self.bottom, self.left, self.right, getattr(cv2, f"BORDER_{self.borderType}")
        return [each_image(image, context.layout, lambda x: cv2.copyMakeBorder(x, *given, value=self.value))]


@dataclass(frozen=True, kw_only=True)
class letterbox(Composite):
    """Fits the image into `size` (height, width), and pads it to that, or with `auto` to a `stride`."""

    aliases = ("LetterBox",)

    size: Annotated[Length | tuple[Length, Length], Also("new_shape")]
    value: Annotated[float | Sequence[float], Also("padding_value", "color")] = 114
    auto: bool = False
    stride: Length = 32
    scaleup: bool = True
    center: bool = True
    interpolation: Annotated[Interpolation, Spelled(prefix="INTER_", numbered=True)] = "LINEAR"
    # Names for two further outputs. A point of the result is (x - left, y - top) / scale in the image.
    scale_output: str | None = None
    offsets_output: str | None = None

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.output, *filter(None, (self.scale_output, self.offsets_output)))

    def steps(self, context: Context) -> Mapping[str, Step]:
        resampler = InOpenCv(self.interpolation, context.settings.version)
        return {"resize": Resizing(self._rule, resampler, context.layout), "pad": self._frame(context.layout)}

    def links(self, context: Context) -> list[Link]:
        def offsets(height: Array, width: Array) -> list[Array]:
            return [0 - start for start, _ in self._frame(layout).spans(*self._rule(height, width))][::-1]

        layout = context.layout
        measures = {
            self.scale_output: Measuring(
                "the scale", lambda *x: [self._rule.scale(*x)], layout, "float32", (1,)
            ),
            self.offsets_output: Measuring("the left and top borders", offsets, layout, "float32", (2,)),
        }
        further = (Link(step, (self.inputs[0],), name) for name, step in measures.items() if name)
        return [*further, *super().links(context)]

    @property
    def _rule(self) -> Within:
        return Within(listed(self.size)[0], listed(self.size)[-1], "even", self.scaleup)

    def _frame(self, layout: str) -> Framing:
        size = self._rule.height, self._rule.width
        rule = NextMultiple(self.stride, size) if self.auto else FixedSize(*size)
        anchor = Anchor.TRUNCATED if self.center else Anchor.CORNER
        return Framing(rule, anchor, layout=layout, fill=listed(self.value), only_pads=True)


CALLS = (cvtColor, copyMakeBorder, letterbox)
