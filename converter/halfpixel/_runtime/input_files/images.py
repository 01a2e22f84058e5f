"""Fits image files to a model's input. docs/commands.md states the rule."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from halfpixel._runtime.tensors import ValueInfo
from halfpixel.errors import InvalidInputError

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_WORDS = {1: "gray", 2: "gray and alpha", 3: "RGB", 4: "RGBA"}
_LAYOUTS = {2: ("HW",), 3: ("HWC", "CHW", "NHW"), 4: ("NHWC", "NCHW")}
_Shape = Sequence[int | str | None]


@dataclass(frozen=True)
class ImageLayout:
    """The meaning of a tensor's axes, such as NHWC, and those of their lengths that are fixed."""

    axes: str
    fixed: dict[str, int]

    @classmethod
    def of(cls, shape: _Shape | None) -> "ImageLayout | None":
        """None if the shape cannot be an image's. A channel axis of known length beats a dynamic one."""
        shape = (None,) * 4 if shape is None else shape
        layouts = [
            cls(axes, {axis: dim for axis, dim in zip(axes, shape, strict=True) if isinstance(dim, int)})
            for axes in _LAYOUTS.get(len(shape), ())
        ]
        known = [layout for layout in layouts if layout.fixed.get("C") in _MODES]
        return next(iter(known or [layout for layout in layouts if "C" not in layout.fixed]), None)

    def arranged(self, batch: np.ndarray) -> np.ndarray:
        """From NHWC."""
        order = [*self.axes, *(axis for axis in "NHWC" if axis not in self.axes)]
        moved = batch.transpose(["NHWC".index(axis) for axis in order])
        return np.ascontiguousarray(moved.reshape(moved.shape[: len(self.axes)]))


def default_levels(dtype: np.dtype) -> tuple[float, float]:
    """The values of black and white."""
    if dtype.kind not in "iu":
        return 0, 1
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.itemsize <= 2 else (0, 255)


def stored(unit: np.ndarray, dtype: np.dtype, levels: tuple[float, float]) -> np.ndarray:
    """Values between 0 and 1, as `dtype` between black and white."""
    values = levels[0] + unit.astype(np.float64) * (levels[1] - levels[0])
    if dtype.kind in "iu":
        values = values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(np.rint(values) if dtype.kind in "iub" else values).astype(dtype)


def fit_images(
    paths: Sequence[Path], info: ValueInfo, levels: tuple[float, float] | None
) -> tuple[list[np.ndarray], str]:
    """One tensor for each run that the images need, and what was done to them, in words."""
    layout = ImageLayout.of(info.shape)
    if layout is None or info.dtype is None or info.dtype.kind in "OSUc":
        raise InvalidInputError(
            f"input {info.name!r} ({info.dtype}, shape {list(info.shape or ())}) cannot hold an image. "
            "Give it a .npy file."
        )
    channels = layout.fixed.get("C", 3 if "C" in layout.axes else 1)
    images = [_read(path, channels) for path in paths]
    dims = dict(zip("HW", images[0].shape, strict=False)) | layout.fixed
    height, width = dims["H"], dims["W"]
    levels = levels or default_levels(info.dtype)
    batch = stored(np.stack([_stretched(image, height, width) for image in images]), info.dtype, levels)
    count = layout.fixed.get("N", len(paths) if "N" in layout.axes else 1)
    if count == 0 or len(paths) % count:
        raise InvalidInputError(f"input {info.name!r} takes {count} images at a time, not {len(paths)}.")
    resized = any(image.shape[:2] != (height, width) for image in images)
    words = (
        f"{_WORDS[channels]}, {'stretched (antialiased bilinear) to' if resized else 'at its own'} "
        f"height {height} and width {width}, {layout.axes}, {info.dtype} from {levels[0]:g} to {levels[1]:g}"
    )
    return [layout.arranged(part) for part in np.split(batch, len(paths) // count)], words


@contextmanager
def upright_image(path: Path) -> Iterator[Image.Image]:
    """An image file, turned by its EXIF tag. What Pillow raises within becomes a one-line error."""
    try:
        with Image.open(path) as file:
            yield ImageOps.exif_transpose(file)
    except UnidentifiedImageError as error:
        raise InvalidInputError(f"{str(path)!r} is not an image, a .npy or a .npz file.") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InvalidInputError(f"cannot read the image {str(path)!r}: {error}.") from error


def _read(path: Path, channels: int) -> np.ndarray:
    """Upright, as HWC between 0 and 1."""
    with upright_image(path) as image:
        if image.mode.startswith("I"):
            # Pillow's own conversion would clip 16-bit gray at 255.
            gray = np.asarray(image).clip(0, 65535) / 65535
            return np.dstack([np.ones_like(gray) if band == "A" else gray for band in _MODES[channels]])
        return np.atleast_3d(np.asarray(image.convert("RGBA").convert(_MODES[channels]), np.float32) / 255)


def _stretched(image: np.ndarray, height: int, width: int) -> np.ndarray:
    if image.shape[:2] == (height, width):
        return image
    planes = (Image.fromarray(plane) for plane in image.astype(np.float32).transpose(2, 0, 1))
    return np.dstack(
        [np.asarray(plane.resize((width, height), Image.Resampling.BILINEAR)) for plane in planes]
    )
