"""Reads and writes one array of pixels, with its values and type as they are."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from halfpixel._files import replacing
from halfpixel._runtime.input_files.arrays import holds_arrays, read_arrays, write_arrays
from halfpixel._runtime.input_files.images import as_picture, upright_image
from halfpixel.errors import InvalidInputError

_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "CMYK", "F", "I")
# Pillow keeps only the high bytes of a 16-bit colour PNG. Read in the other byte order, it keeps the low.
_DEEP_COLOUR: dict[object, str] = {"RGB;16B": "RGB;16L", "RGBA;16B": "RGBA;16L"}


def read_pixels(path: Path, role: str) -> np.ndarray:
    """From a .npz file, its only array or the one named `role`."""
    if not holds_arrays(path):
        return _read_image(path)
    arrays = read_arrays(path)
    if isinstance(arrays, np.ndarray):
        return arrays
    if len(arrays) != 1 and role not in arrays:
        raise InvalidInputError(
            f"{str(path)!r} holds {len(arrays)} arrays. Save one alone, or name it {role!r}."
        )
    return arrays[role] if role in arrays else next(iter(arrays.values()))


def exif_orientation(path: Path) -> int:
    """Of a file that `read_pixels` has read, and has turned by it."""
    if holds_arrays(path):
        return 1
    with Image.open(path) as file:
        tag = file.getexif().get(ExifTags.Base.Orientation, 1)
        # Pillow turns a TIFF as it loads it, so that no pixel is seen as stored.
        return int(tag) if tag in range(1, 9) and file.format != "TIFF" else 1


def write_pixels(path: Path, array: np.ndarray) -> None:
    suffix = path.suffix.lower()
    is_picture = array.dtype == np.uint8 and (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4))
    if suffix == ".npz":
        write_arrays(path, {"input": array})
    elif suffix == ".npy":
        with replacing(path) as file:
            np.save(file, array)
    elif suffix == ".png" and is_picture:
        with replacing(path) as file:
            as_picture(array).save(file, "PNG")
    else:
        raise InvalidInputError(
            f"cannot write the probe to {str(path)!r}. Name a .npy, a .npz, or for uint8 HW or HWC a .png."
        )


def _read_image(path: Path) -> np.ndarray:
    with upright_image(path) as image:
        if (low := _low_bytes(path)) is not None:
            return np.asarray(np.asarray(image, np.uint16) << 8 | low)
        if image.mode.partition(";")[0] not in _PLAIN_MODES:
            return np.asarray(
                image.convert("L" if image.mode == "1" else "RGBA" if image.has_transparency_data else "RGB")
            )
        return np.asarray(image)


def _low_bytes(path: Path) -> np.ndarray | None:
    """Of a 16-bit colour PNG. None for any other image."""
    with Image.open(path) as file:
        if file.format != "PNG" or not file.tile or file.tile[0].args not in _DEEP_COLOUR:
            return None
        file.tile = [file.tile[0]._replace(args=_DEEP_COLOUR[file.tile[0].args])]
        return np.asarray(ImageOps.exif_transpose(file))
