"""Fits image files to a model's input. docs/commands.md states the rule."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from halfpixel._file_kinds import HEAD_BYTES, other_kind
from halfpixel._files import read_bytes
from halfpixel._limits import check_tensor_size
from halfpixel._runtime.tensors import ValueInfo
from halfpixel.errors import InvalidInputError

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_WORDS = {1: "gray", 2: "gray and alpha", 3: "RGB", 4: "RGBA"}
_LAYOUTS = {2: ("HW",), 3: ("HWC", "CHW", "NHW"), 4: ("NHWC", "NCHW")}
_WHITES = (1, 255, 65535)
# Where the model leaves the batch size dynamic.
LARGEST_BATCH = 32
_MOST_BATCH_VALUES = 1 << 25
# What Pillow raises for a damaged file.
IMAGE_DAMAGE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
_Shape = Sequence[int | str | None]


@dataclass(frozen=True)
class ImageLayout:
    """The meaning of a tensor's axes, such as NHWC, and those of their lengths that are fixed."""

    axes: str
    fixed: dict[str, int] = field(default_factory=dict)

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
        moved = batch.transpose(["NHWC".index(axis) for axis in self._order])
        return np.ascontiguousarray(moved.reshape(moved.shape[: len(self.axes)]))

    def as_nhwc(self, tensor: np.ndarray) -> np.ndarray:
        whole = tensor.reshape(*tensor.shape, *[1] * (4 - tensor.ndim))
        return np.ascontiguousarray(whole.transpose([self._order.index(axis) for axis in "NHWC"]))

    @property
    def _order(self) -> list[str]:
        """Its own axes, and then those that it lacks."""
        return [*self.axes, *(axis for axis in "NHWC" if axis not in self.axes)]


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


def as_picture(pixels: np.ndarray) -> Image.Image:
    """From HW or HWC. Pillow takes gray only without a channel axis."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


class FittedImages:
    """Image files as one input's tensor for each run. A file is decoded only when its run comes."""

    def __init__(self, paths: Sequence[Path], info: ValueInfo, levels: tuple[float, float] | None) -> None:
        layout = ImageLayout.of(info.shape)
        if layout is None or info.dtype is None or info.dtype.kind in "OSUc":
            raise InvalidInputError(
                f"input {info.name!r} ({info.dtype}, shape {list(info.shape or ())}) cannot hold an image. "
                "Give it a .npy file."
            )
        # Most bad files show in their headers, which spares the runs before them.
        for path in paths:
            with _opened(path):
                pass
        self._layout, self._dtype, self._levels = layout, info.dtype, levels or default_levels(info.dtype)
        self._channels = layout.fixed.get("C", 3 if "C" in layout.axes else 1)
        dims = dict(zip("HW", _read(paths[0], self._channels).shape, strict=False)) | layout.fixed
        self._height, self._width, self._is_resized = dims["H"], dims["W"], False
        # The pixels are scaled in float64.
        check_tensor_size(info.name, (self._height, self._width, self._channels), 8)
        # A pipeline takes one picture as it is, and would resize it a second time.
        self._keeps_sizes = layout == ImageLayout("HWC", {"C": self._channels}) and info.dtype == np.uint8
        count = layout.fixed.get("N", None if "N" in layout.axes else 1)
        if count == 0 or len(paths) % (count or 1):
            raise InvalidInputError(f"input {info.name!r} takes {count} images at a time, not {len(paths)}.")
        self.has_dynamic_batch = count is None
        fitting = _MOST_BATCH_VALUES // max(self._height * self._width * self._channels, 1)
        self.batches = batched(paths, count or max(1, min(LARGEST_BATCH, fitting)))

    def tensor(self, paths: Sequence[Path]) -> np.ndarray:
        return self._layout.arranged(np.stack([self._fitted(path) for path in paths]))

    def __str__(self) -> str:
        """What was done to the images so far."""
        size = "stretched (antialiased bilinear) to" if self._is_resized else "at its own"
        size += f" height {self._height} and width {self._width}"
        size = "each at its own size" if self._is_resized and self._keeps_sizes else size
        return (
            f"{_WORDS[self._channels]}, {size}, "
            f"{self._layout.axes}, {self._dtype} from {self._levels[0]:g} to {self._levels[1]:g}"
        )

    def _fitted(self, path: Path) -> np.ndarray:
        image = _read(path, self._channels)
        self._is_resized |= image.shape[:2] != (self._height, self._width)
        image = image if self._keeps_sizes else _stretched(image, self._height, self._width)
        return stored(image, self._dtype, self._levels)


def batched(paths: Sequence[Path], count: int) -> list[Sequence[Path]]:
    return [paths[start : start + count] for start in range(0, len(paths), count)]


@contextmanager
def upright_image(path: Path) -> Iterator[Image.Image]:
    """An image file, turned by its EXIF tag. What Pillow raises within becomes a one-line error."""
    with _opened(path) as file:
        yield ImageOps.exif_transpose(file)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as file:
            yield file
    except UnidentifiedImageError as error:
        head = read_bytes(path, HEAD_BYTES)
        kind = other_kind(path, head) if head[4:8] == b"ftyp" else None
        raise InvalidInputError(
            f"{str(path)!r} is {kind or 'not an image, a .npy or a .npz file'}."
        ) from error
    except IMAGE_DAMAGE as error:
        raise InvalidInputError(f"cannot read the image {str(path)!r}: {error}.") from error


def _read(path: Path, channels: int) -> np.ndarray:
    """Upright, as HWC between 0 and 1."""
    with upright_image(path) as image:
        if image.mode.startswith(("I", "F")):
            # Pillow's own conversion would clip these at 255, and round floats down.
            gray = np.asarray(image) / _white(path, image)
            return np.dstack([np.ones_like(gray) if band == "A" else gray for band in _MODES[channels]])
        opaque = (
            image
            if image.mode == "RGB" and channels == 3
            else image.convert("RGBA").convert(_MODES[channels])
        )
        return np.atleast_3d(np.asarray(opaque, np.float32) / 255)


def _white(path: Path, image: Image.Image) -> float:
    """A float or 32-bit file does not state its white. Its values may overshoot that, as a filter's do."""
    # Pillow scales a deep PGM file to 16 bits, and holds it in 32.
    if image.mode.startswith("I;16") or (image.mode == "I" and read_bytes(path, 1) == b"P"):
        return 65535
    largest = np.abs(np.asarray(image, np.float64)).max()
    for white in _WHITES[image.mode != "F" :]:
        if largest < 2 * white:
            return white
    raise InvalidInputError(
        f"cannot tell white in {str(path)!r}, which holds the value {largest:g}. Give a .npy file."
    )


def _stretched(image: np.ndarray, height: int, width: int) -> np.ndarray:
    if image.shape[:2] == (height, width):
        return image
    planes = (Image.fromarray(plane) for plane in image.astype(np.float32).transpose(2, 0, 1))
    return np.dstack(
        [np.asarray(plane.resize((width, height), Image.Resampling.BILINEAR)) for plane in planes]
    )
