"""Crops whose corners snap to whole pixels, and are then resized as images of their own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from halfpixel.limits import MAX_SIDE, MAX_TENSOR_BYTES
from halfpixel.sampling import reference
from halfpixel.sampling.arrays import Array, arange, fused_multiply_add, known, where
from halfpixel.sampling.grids import Alignment, Axis, RatioGrid
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Edge, Linear, Nearest
from halfpixel.sampling.specs import Arithmetic, ResizeSpec

MAX_CROP_ELEMENTS = MAX_TENSOR_BYTES // 4
_GRID = RatioGrid(Alignment.ORIGIN)


@dataclass(frozen=True)
class SnappedCropSpec:
    """One box of NHWC images, as float32 HWC. Its size follows from the box."""

    box: int
    # What lies outside the image.
    extrapolation_value: float

    def describe(self) -> str:
        return "a crop with its corners snapped to pixels"


@dataclass(frozen=True)
class SnappedResizeSpec:
    """Every box of NHWC images, resized to one size, as float32 NHWC."""

    interpolates: bool
    # What lies outside the image, and also past the end of each crop.
    extrapolation_value: float

    @property
    def resize(self) -> ResizeSpec:
        """What happens to each crop."""
        if not self.interpolates:
            return ResizeSpec.of(Nearest(_GRID, Rounding.FLOOR))
        return ResizeSpec.of(
            Linear(_GRID, Edge.BORDER),
            arithmetic=Arithmetic.FUSED_CORNERS,
            border_value=self.extrapolation_value,
        )

    def describe(self) -> str:
        return f"crops with their corners snapped to pixels, then {self.resize.describe()}"


@dataclass(frozen=True)
class Span:
    """The pixels of boxes along one axis: `first` to `last` inclusive, maybe backwards. All are int32."""

    first: Array
    last: Array
    image_length: Array

    @cached_property
    def length(self) -> Array:
        return abs(self.last - self.first) + 1

    def pixels(self, offsets: Array) -> Array:
        """The image's pixel at each offset into the crop, or -1 outside the crop or the image."""
        pixels = where(self.last < self.first, self.first - offsets, self.first + offsets)
        return where((offsets < self.length) & (pixels >= 0) & (pixels < self.image_length), pixels, -1)

    def positions(self, count: Array) -> Array:
        """Where `count` output pixels sample the crop."""
        return _GRID.positions(Axis(self.length, count))


def snap(corners: Array, image_length: Array) -> Array:
    """Whole float32 pixels, from corners at which 0 is the first pixel and 1 the last."""
    return fused_multiply_add(corners, (image_length - 1).astype(np.float32), 0.5).floor()


def is_usable(snapped: Array) -> Array:
    """False for a corner that is huge or not finite."""
    return abs(snapped) <= MAX_SIDE


def crop(images: np.ndarray, boxes: np.ndarray, indices: np.ndarray, spec: SnappedCropSpec) -> np.ndarray:
    """The definition, in NumPy. Raises ValueError where our ops fail."""
    if not 0 <= spec.box < len(boxes) or len(boxes) != len(indices):
        raise ValueError(f"there is no box {spec.box} with an index")
    if not 0 <= indices[spec.box] < len(images):
        raise ValueError(f"the index of box {spec.box} is out of range")
    spans = []
    for axis in (0, 1):
        length = known(images.shape[1 + axis], np.int32)
        ends = snap(known(boxes[spec.box, axis::2]), length)
        if not is_usable(ends).numpy().all():
            raise ValueError(f"box {spec.box} is huge or not finite")
        spans.append(Span(known(ends.numpy()[0], np.int32), known(ends.numpy()[1], np.int32), length))
    if int(spans[0].length.numpy()) * int(spans[1].length.numpy()) * images.shape[3] > MAX_CROP_ELEMENTS:
        raise ValueError(f"box {spec.box} is huge")
    rows, columns = (span.pixels(arange(span.length)).numpy() for span in spans)
    image = images[indices[spec.box]].astype(np.float32)
    padded = np.pad(image, [(0, 1), (0, 1), (0, 0)], constant_values=spec.extrapolation_value)
    return np.asarray(padded[np.ix_(rows, columns)])


def crop_and_resize(
    images: np.ndarray, boxes: np.ndarray, indices: np.ndarray, spec: SnappedResizeSpec, size: tuple[int, int]
) -> np.ndarray:
    result = np.empty((len(boxes), *size, images.shape[3]), np.float32)
    for box in range(len(boxes)):
        cropped = crop(images, boxes, indices, SnappedCropSpec(box, spec.extrapolation_value))
        result[box] = reference.resize(cropped[None], spec.resize, size)[0]
    return result
