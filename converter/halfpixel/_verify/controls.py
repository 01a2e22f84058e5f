"""Faults that are put into the model's input on purpose. A check that passes them has shown nothing."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from halfpixel._runtime.envelopes import unwrapped, wrapped
from halfpixel._runtime.input_files.images import IMAGE_DAMAGE, ImageLayout
from halfpixel._runtime.noise import noise_like
from halfpixel._runtime.runner import Arrays
from halfpixel._runtime.tensors import ValueInfo


@dataclass(frozen=True)
class Control:
    fault: str
    # The axis that it acts on, and what it does to an array that has this axis first.
    axis: str
    change: Callable[[np.ndarray], np.ndarray]
    # Whether a check that lets it through counts as no check.
    is_required: bool = False

    def applied(self, inputs: Sequence[ValueInfo], feed: Arrays) -> list[np.ndarray]:
        return [
            self._on_files(info, array) if info.encoded_image else self._on_tensor(array)
            for info, array in zip(inputs, feed, strict=True)
        ]

    def applies(self, inputs: Sequence[ValueInfo], feed: Arrays) -> bool:
        """Whether the feed has anything for it to act on, such as colours to swap."""
        return any(
            info.encoded_image
            or (self._position(array) is not None if self.axis else array.dtype.kind not in "OSUc")
            for info, array in zip(inputs, feed, strict=True)
        )

    def _position(self, array: np.ndarray) -> int | None:
        if array.dtype.kind in "OSU" or array.ndim < 2 or not array.size:
            return None
        # What has no image's shape is taken for features, with their channels last.
        layout = ImageLayout.of(array.shape) if array.ndim < 5 else None
        axes = (layout.axes if layout else "HWC").rjust(array.ndim, "N")
        position = axes.find(self.axis)
        is_fit = array.shape[position] in (3, 4) if self.axis == "C" else array.shape[position] > 1
        return position if position >= 0 and is_fit else None

    def _on_tensor(self, array: np.ndarray) -> np.ndarray:
        if not self.axis:
            return array if array.dtype.kind in "OSUc" else self.change(array)
        if (position := self._position(array)) is None:
            return array
        return np.ascontiguousarray(np.moveaxis(self.change(np.moveaxis(array, position, 0)), 0, position))

    def _on_files(self, info: ValueInfo, files: np.ndarray) -> np.ndarray:
        if files.dtype == np.uint8:
            return np.frombuffer(self._on_file(info, files.tobytes()), np.uint8)
        return np.array([self._on_file(info, file) for file in files.flat], object).reshape(files.shape)

    def _on_file(self, info: ValueInfo, content: bytes) -> bytes:
        file = io.BytesIO()
        try:
            with Image.open(io.BytesIO(unwrapped(content, info._envelopes))) as image:
                pixels = self._on_tensor(np.asarray(image.convert("RGB")))
                Image.fromarray(pixels).save(file, image.format, quality=100, subsampling=0)
        except IMAGE_DAMAGE:
            # The control then shows nothing on this file, and made-up ones follow.
            return content
        return wrapped(file.getvalue(), info._envelopes)


def _with_last_replaced(lines: np.ndarray) -> np.ndarray:
    return np.concatenate([lines[:-1], lines[:1]])


CONTROLS = (
    Control("another input", "", lambda array: noise_like(array, seed=1), is_required=True),
    Control("a mirrored input", "W", np.flipud, is_required=True),
    Control(
        "swapped red and blue", "C", lambda planes: planes[[2, 1, 0, 3][: len(planes)]], is_required=True
    ),
    Control("an input upside down", "H", np.flipud),
    Control("a shift by one pixel", "W", lambda columns: np.concatenate([columns[:1], columns[:-1]])),
    Control("a wrong last row", "H", _with_last_replaced),
)
