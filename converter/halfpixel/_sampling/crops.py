"""Crops: boxes that are resampled to one size, and windows that are copied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from halfpixel._sampling.arrays import Array, arange, known, where
from halfpixel._sampling.grids import Axis, Grid, OffsetGrid
from halfpixel._sampling.resize import ResizeLike, ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Extrapolated, Linear, Nearest
from halfpixel._sampling.spec import Family, KernelCall, OpInputs, Role
from halfpixel._shapes import Shape

# Stands for a box that comes at run time: top, left, bottom, right.
EXAMPLE_BOX = (0.125, 0.21, 0.77, 0.9375)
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
        return "tf_crop_and_resize, with each box as the roi"


class BoxSpec(ResizeLike):
    """Crops of boxes in channels-last images, as float32."""

    roles: tuple[Role, ...] = (Role.BOXES, Role.BOX_INDICES, Role.SIZE)

    def output_dtype(self, input_dtype: npt.DTypeLike) -> np.dtype:
        return np.dtype(np.float32)

    def call(self, op_type: str, inputs: OpInputs, **attributes: float) -> KernelCall:
        return KernelCall(op_type, tuple(inputs.operands[role] for role in self.roles), attributes)


@dataclass(frozen=True)
class BoxCropSpec(BoxSpec):
    """Each box is sampled to one size."""

    family = Family.BOXES

    nearest: bool
    # What a sample outside the image gives.
    extrapolation_value: float = 0.0

    @property
    def picks_pixels(self) -> bool:
        return self.nearest

    def sampler(self, grid: BoxGrid) -> Nearest | Linear:
        """The rule for the samples inside the image."""
        return Nearest(grid, Rounding.HALF_UP) if self.nearest else Linear(grid)

    def as_resize(self, placement: Sequence[float] | None) -> ResizeSpec:
        rows, columns = (Extrapolated.around(self.sampler(grid)) for grid in _grids(placement or EXAMPLE_BOX))
        return ResizeSpec(rows, columns, to_float32=True, border_value=self.extrapolation_value)

    def describe(self) -> str:
        method = "nearest" if self.nearest else "linear"
        return f"{method} crops of boxes, align_corners; {self.extrapolation_value:g} outside"

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        op_type = "CropAndResizeNearest" if self.nearest else "CropAndResizeBilinear"
        return self.call(op_type, inputs, extrapolation_value=self.extrapolation_value)

    def reference(self, image: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        boxes, indices, size = operands
        crops = np.full((len(boxes), *size, image.shape[3]), self.extrapolation_value, np.float32)
        rows, columns = map(Axis.of, image.shape[1:3], size)
        for crop, box, index in zip(crops, boxes, indices, strict=True):
            down, across = _grids(box)
            inside = np.outer(down.inside(rows).numpy(), across.inside(columns).numpy())
            if inside.any():
                resize = ResizeSpec(self.sampler(down), self.sampler(across), to_float32=True)
                crop[inside] = resize.reference(image[index][None], size)[0][inside]
        return crops


@dataclass(frozen=True)
class WindowSpec(ResizeLike):
    """One window of each channels-last image, placed by a float offset (y, x). Zeros lie outside it."""

    roles = (Role.SIZE, Role.OFFSETS)
    family = Family.WINDOWS
    least_size = 0

    # The offset counts whole images instead of pixels.
    normalized: bool
    # It is then halved, so that -1 to 1 spans the image.
    halved: bool
    # It counts from the image's centre instead of its corner.
    from_center: bool
    # It places the window's centre instead of its corner.
    places_center: bool
    picks_pixels = True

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

    def as_resize(self, placement: Sequence[float] | None) -> ResizeSpec:
        grids = (_WindowGrid(self, offset) for offset in placement or (None, None))
        rows, columns = (Extrapolated.around(Nearest(grid, Rounding.FLOOR)) for grid in grids)
        return ResizeSpec(rows, columns)

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        size = inputs.operands[Role.SIZE]
        return KernelCall(
            "CropWindows", (self.corners(inputs.operands[Role.OFFSETS], inputs.size, size), size)
        )

    def reference(self, image: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        (size, offsets), lengths = operands, image.shape[1:3]
        corners = self.corners(known(offsets, np.float32), known(lengths, np.int32), known(size, np.int32))
        windows = np.zeros((len(image), *size, image.shape[3]), image.dtype)
        for window, pixels, corner in zip(windows, image, corners.numpy(), strict=True):
            (y, rows_inside), (x, columns_inside) = (
                (part.numpy() for part in window_pixels(known(start), axis))
                for start, axis in zip(corner, map(Axis.of, lengths, size), strict=True)
            )
            window[np.ix_(rows_inside, columns_inside)] = pixels[np.ix_(y[rows_inside], x[columns_inside])]
        return windows


@dataclass(frozen=True)
class _WindowGrid(Grid):
    spec: WindowSpec
    # None puts the window at the image's corner.
    place: float | None

    def positions(self, axis: Axis) -> Array:
        if self.place is None:
            return axis.outputs()
        corner = self.spec.corners(known(self.place, np.float32), axis.source, axis.target)
        return axis.outputs() + corner.astype(np.float32)

    def step(self, axis: Axis) -> Array:
        return known(1, np.float32)

    def describe(self) -> str:
        return self.spec.describe()


@dataclass(frozen=True)
class MarginCropSpec(ResizeLike):
    """Cuts margins off channels-first images. That is a slice in every format, so it has no kernel."""

    roles = ()
    spatial_axes = (2, 3)
    picks_pixels = True

    # Before and after.
    rows: tuple[int, int]
    columns: tuple[int, int]

    def describe(self) -> str:
        return "cuts off {} and {} rows, and {} and {} columns".format(*self.rows, *self.columns)

    def as_resize(self, placement: Sequence[float] | None) -> ResizeSpec:
        rows, columns = (Nearest(OffsetGrid(1, -x[0]), Rounding.FLOOR) for x in (self.rows, self.columns))
        return ResizeSpec(rows, columns, channels_first=True)

    def length_rule(self, placement: Sequence[float] | None, axis: int) -> Callable[[int], int]:
        return lambda length: length - sum((self.rows, self.columns)[axis])

    def output_shape(self, shape: Shape, size: Shape, boxes: int | None) -> Shape:
        return (*shape[:2], *(n and self.length_rule(None, axis)(n) for axis, n in enumerate(shape[2:])))

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        raise NotImplementedError


def window_pixels(corners: Array, axis: Axis) -> tuple[Array, Array]:
    """The pixels of the windows that start at the column `corners`, as int64, and which are in the image."""
    pixels = corners.astype(np.int64) + arange(axis.target).astype(np.int64)
    return pixels, (pixels >= 0) & (pixels < axis.source.astype(np.int64))


def _grids(box: Sequence[float]) -> tuple[BoxGrid, BoxGrid]:
    top, left, bottom, right = (known(edge, np.float32) for edge in box)
    return BoxGrid(top, bottom), BoxGrid(left, right)
