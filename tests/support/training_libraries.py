"""The real resizes of PyTorch, OpenCV and Pillow, on NHWC arrays, under a call description's keys."""

import numpy as np
from PIL import Image

from tests.support.frameworks import cv2, torch


def pytorch_resize(image, **parameters):
    planes = torch.from_numpy(image.transpose(0, 3, 1, 2).copy())
    return torch.nn.functional.interpolate(planes, **parameters).numpy().transpose(0, 2, 3, 1)


def opencv_resize(image, interpolation, dsize=None, **factors):
    flag = getattr(cv2, f"INTER_{interpolation}")
    return np.stack([np.atleast_3d(cv2.resize(each, dsize, interpolation=flag, **factors)) for each in image])


def pillow_resize(image, resample, size):
    def resized(array):
        return np.asarray(Image.fromarray(array).resize(size, Image.Resampling[resample]))

    if image.dtype == np.uint8 and image.shape[3] == 3:
        return np.stack([resized(each) for each in image])
    return np.stack([np.dstack([resized(plane) for plane in each.transpose(2, 0, 1)]) for each in image])


def installed_version(framework):
    """The top-level keys that describe the installed library."""
    if framework == "pytorch":
        return {}
    major = int((cv2 if framework == "opencv" else Image).__version__.split(".")[0])
    return {"version": str(min(major, 5) if framework == "opencv" else min(max(major, 11), 13))}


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
