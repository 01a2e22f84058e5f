"""Pillow's Image.crop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from PIL import Image

from halfpixel._dialects.size_rules import FixedSize
from halfpixel._formats.descriptions.call import CallError, Composite, Context, Step
from halfpixel._formats.descriptions.layouts import each_image
from halfpixel._formats.descriptions.steps.windows import Boxing
from halfpixel._limits import MAX_DIM
from halfpixel._parameters import Between

_Edge = Annotated[float, Between(-MAX_DIM, MAX_DIM)]


@dataclass(frozen=True, kw_only=True)
class crop(Composite):
    """`box` is (left, upper, right, lower). What lies outside the image is 0."""

    box: tuple[_Edge, _Edge, _Edge, _Edge]

    def steps(self, context: Context) -> Mapping[str, Step]:
        left, top, right, bottom = map(round, self.box)
        if right <= left or bottom <= top:
            raise CallError("'box' is empty. Give (left, upper, right, lower)")
        return {"crop": Boxing(left, top, FixedSize(bottom - top, right - left), layout=context.layout)}

    def live(self, image: np.ndarray, context: Context) -> Sequence[np.ndarray]:
        def cropped(pixels: np.ndarray) -> np.ndarray:
            planes = map(Image.fromarray, np.moveaxis(pixels, 2, 0))
            return np.dstack([np.asarray(plane.crop(self.box)) for plane in planes])

        return [each_image(image, context.layout, cropped)]


CALLS = (crop,)
