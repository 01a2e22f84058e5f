"""OpenCV's imdecode."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from halfpixel._dialects.loaders import imdecode_op, imread_flags
from halfpixel._formats.descriptions.call import CallSite
from halfpixel._formats.descriptions.loaders.file_call import FileCall
from halfpixel._parameters import Int32
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.spec import Spec


@dataclass(frozen=True, kw_only=True)
class imdecode(FileCall):
    """A file as uint8 HWC, even when it is gray. `flags` is a number, or names joined by `|`."""

    flags: str | Int32 = "IMREAD_COLOR"

    def image_op(self, site: CallSite) -> ImageOp[Spec]:
        return imdecode_op(self.flags, site.where)

    def run(self, image: np.ndarray) -> np.ndarray:
        pixels = import_module("cv2").imdecode(image, imread_flags(self.flags, "imdecode"))
        if pixels is None:
            raise ValueError("imdecode cannot read the file")
        return np.atleast_3d(pixels)
