"""Crops: boxes that are resampled to one size, and windows that are copied. With their NumPy references."""

from dataclasses import dataclass

import numpy as np

from halfpixel.sampling import reference
from halfpixel.sampling.arrays import Array, arange, known, where
from halfpixel.sampling.grids import Axis, Grid
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Extrapolated, Linear, Nearest
from halfpixel.sampling.specs import ResizeSpec

# Farther out than any image reaches, with room for a window's length within int32.
_FAR = 2.0**30


@dataclass(frozen=True)
class BoxGrid(Grid):
    """The first output lies at `start` and the last at `end`, where 0 is the first pixel and 1 the last.

    Both are float32: scalars, or a column with a row for each box. A single output lies midway.
    On 5 pixels, 0.25 to 1 in 3 outputs is 1, 2.5, 4.
    """

    start: Array
    end: Array

    def positions(self, axis: Axis) -> Array:
        last = (axis.source - 1).astype(np.float32)
        # Halving is exact, so the middle rounds once, as it would on its way from float64.
        first = where(axis.target > 1, self.start, (self.start + self.end) * 0.5) * last
        return first + axis.outputs() * self.step(axis)

    def step(self, axis: Axis) -> Array:
        last, gaps = ((length - 1).astype(np.float32) for length in (axis.source, axis.target))
        return where(axis.target > 1, (self.end - self.start) * last / gaps, 0)

    def inside(self, axis: Axis) -> Array:
        """Which outputs lie between the first and the last pixel. The NaN of a huge box does not."""
        positions = self.positions(axis)
        return (positions >= 0) & (positions <= (axis.source - 1).astype(np.float32))

    def describe(self) -> str:
        return "corner pixels aligned to each box"


@dataclass(frozen=True)
class BoxCropSpec:
    """Each box (top, left, bottom, right) of a channels-last image is sampled to one size, as float32."""

    nearest: bool
    # What a sample outside the image gives.
    extrapolation_value: float = 0.0

    def sampler(self, grid: BoxGrid) -> Nearest | Linear:
        """The rule for the samples inside the image."""
        return Nearest(grid, Rounding.HALF_UP) if self.nearest else Linear(grid)

    def as_resize(self, box: np.ndarray) -> ResizeSpec:
        """One known box, as a resize of its image."""
        top, left, bottom, right = (known(edge, np.float32) for edge in box)
        rows, columns = (
            Extrapolated.around(self.sampler(grid)) for grid in (BoxGrid(top, bottom), BoxGrid(left, right))
        )
        return ResizeSpec(rows, columns, to_float32=True, border_value=self.extrapolation_value)

    def describe(self) -> str:
        method = "nearest" if self.nearest else "linear"
        return f"{method} crops of boxes; {self.extrapolation_value:g} outside"


@dataclass(frozen=True)
class WindowSpec:
    """One window of each channels-last image, placed by a float offset (y, x). Zeros lie outside it."""

    # The offset counts whole images instead of pixels.
    normalized: bool
    # It is then halved, so that -1 to 1 spans the image.
    halved: bool
    # It counts from the image's centre instead of its corner.
    from_center: bool
    # It places the window's centre instead of its corner.
    places_center: bool

    def corners(self, offsets: Array, lengths: Array, size: Array) -> Array:
        """Each window's first pixel, int32 [N, 2], from the (height, width) of image and window."""
        image, window = lengths.astype(np.float32), size.astype(np.float32)
        position = offsets * image if self.normalized else offsets
        if self.halved:
            position = position * 0.5
        if self.from_center:
            position = position + image * 0.5
        if self.places_center:
            position = position - window * 0.5
        # The cast truncates toward zero. NaN counts as far away.
        return where(abs(position) < _FAR, position, -_FAR).astype(np.int32)

    def describe(self) -> str:
        return "a window of each image; 0 outside"


def window_pixels(corners: Array, axis: Axis) -> tuple[Array, Array]:
    """The pixels of the windows that start at the column `corners`, as int64, and which are in the image."""
    pixels = corners.astype(np.int64) + arange(axis.target).astype(np.int64)
    return pixels, (pixels >= 0) & (pixels < axis.source.astype(np.int64))


def crop_boxes(
    images: np.ndarray, boxes: np.ndarray, indices: np.ndarray, size: tuple[int, int], spec: BoxCropSpec
) -> np.ndarray:
    crops = np.empty((len(boxes), *size, images.shape[3]), np.float32)
    rows, columns = Axis.of(images.shape[1], size[0]), Axis.of(images.shape[2], size[1])
    for crop, box, index in zip(crops, boxes, indices, strict=True):
        top, left, bottom, right = (known(edge, np.float32) for edge in box)
        down, across = BoxGrid(top, bottom), BoxGrid(left, right)
        inside = np.outer(down.inside(rows).numpy(), across.inside(columns).numpy())
        crop[...] = spec.extrapolation_value
        if inside.any():
            resize = ResizeSpec(spec.sampler(down), spec.sampler(across), to_float32=True)
            crop[inside] = reference.resize(images[index][None], resize, size)[0][inside]
    return crops


def crop_windows(
    images: np.ndarray, offsets: np.ndarray, size: tuple[int, int], spec: WindowSpec
) -> np.ndarray:
    lengths = images.shape[1:3]
    corners = spec.corners(known(offsets, np.float32), known(lengths, np.int32), known(size, np.int32))
    windows = np.zeros((len(images), *size, images.shape[3]), images.dtype)
    for window, image, corner in zip(windows, images, corners.numpy(), strict=True):
        (y, rows_inside), (x, columns_inside) = (
            (part.numpy() for part in window_pixels(known(start), Axis.of(length, side)))
            for start, length, side in zip(corner, lengths, size, strict=True)
        )
        window[np.ix_(rows_inside, columns_inside)] = image[np.ix_(y[rows_inside], x[columns_inside])]
    return windows
