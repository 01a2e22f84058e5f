"""The real resizes of PyTorch, OpenCV and Pillow, on NHWC arrays, under a call description's keys."""

import numpy as np
import pytest
from PIL import Image

from halfpixel._formats.descriptions.pillow import settings_of
from tests.support.frameworks import cv2, torch

_PILLOW = settings_of(Image.__version__).version
needs_pillow_13 = pytest.mark.skipif(_PILLOW != "13", reason="needs Pillow 13")


def pytorch_resize(image, **parameters):
    planes = torch.from_numpy(image.transpose(0, 3, 1, 2).copy())
    return torch.nn.functional.interpolate(planes, **parameters).numpy().transpose(0, 2, 3, 1)


def opencv_resize(image, interpolation, dsize=None, **factors):
    flag = getattr(cv2, f"INTER_{interpolation}")
    used_ipp = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(used_ipp and interpolation != "CUBIC")
    try:
        return np.stack([np.atleast_3d(cv2.resize(x, dsize, interpolation=flag, **factors)) for x in image])
    finally:
        cv2.ipp.setUseIPP(used_ipp)


def pillow_resize(image, resample, size, mode=None, **others):
    return each_picture(image, lambda x: x.resize(size, Image.Resampling[resample], **others), mode)


def each_picture(image, apply, mode=None):
    """With the mode CMYK, no channel is alpha."""

    def applied(array):
        return np.asarray(apply(Image.fromarray(array)))

    if image.dtype == np.uint8 and image.shape[3] in ((3,) if mode == "CMYK" else (2, 3, 4)):
        return np.stack([applied(each) for each in image])
    return np.stack([np.dstack([applied(plane) for plane in each.transpose(2, 0, 1)]) for each in image])


def installed_version(framework):
    """The top-level keys that describe the installed library."""
    if framework == "pytorch":
        return {}
    if framework == "opencv":
        return {"version": str(min(int(cv2.__version__.split(".")[0]), 5))}
    return {"version" if framework == "pillow" else "pillow_version": _PILLOW}


def size_parameter(framework, size):
    height, width = map(int, size)
    if framework == "pytorch":
        return {"size": (height, width)}
    return {"dsize" if framework == "opencv" else "size": (width, height)}


LIBRARIES = {
    "pytorch": ("interpolate", pytorch_resize),
    "opencv": ("resize", opencv_resize),
    "pillow": ("resize", pillow_resize),
}
