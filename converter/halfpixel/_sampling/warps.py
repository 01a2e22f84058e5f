"""Warps, in which each output pixel has a position of its own. They are not separable, so have no tables."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum, StrEnum
from functools import reduce
from operator import add

import numpy as np
import numpy.typing as npt

from halfpixel._sampling.arrays import Array, arange, fused_multiply_add, known, where
from halfpixel._sampling.kernels import Cubic
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel._sampling.spec import Family, KernelCall, OpInputs, Role, Spec

# Up to here float32 holds a position's neighbours.
_FAR = 2.0**23
# Along one axis: each tap's int32 pixels, with -1 for the fill value, and its weights unless it is alone.
WarpTaps = list[tuple[Array, Array | None]]


class WarpEdge(IntEnum):
    """What a tap outside the image reads. The examples are the pixels -2 to 2."""

    FILL = 0
    CLAMP = 1  # 0 0 0 1 2
    MIRROR = 2  # 2 1 0 1 2
    SYMMETRIC = 3  # 1 0 0 1 2


class WarpMethod(StrEnum):
    NEAREST = "nearest"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"

    def taps(self, positions: Array, length: Array, edge: Array) -> WarpTaps:
        """`length` and `edge`, which is a WarpEdge, are int32."""
        # NaN counts as far away.
        positions = where(positions >= -_FAR, positions.at_most(_FAR), -_FAR)
        if self is WarpMethod.NEAREST:
            return [(_folded(positions.round_even(), length, edge), None)]
        below = positions.floor()
        if self is WarpMethod.BILINEAR:
            weights = {0: below + 1 - positions, 1: positions - below}
        else:
            weights = {tap: Cubic(-0.75).weights(positions - below - tap) for tap in range(-1, 3)}
        return [(_folded(below + tap, length, edge), weight) for tap, weight in weights.items()]


def _folded(whole: Array, length: Array, edge: Array) -> Array:
    pixels, repeat = whole.astype(np.int32), edge.equals(WarpEdge.SYMMETRIC).astype(np.int32)
    period = ((length - 1 + repeat) * 2).at_least(1)
    turned = where(pixels < 0, -pixels - repeat, pixels)
    turned = turned - turned // period * period
    mirrored = where(turned < length, turned, period - turned - repeat)
    pixels = where(edge < WarpEdge.MIRROR, pixels, mirrored)
    inside = pixels.clip(0, length - 1)
    return where(inside.equals(pixels) | (edge > WarpEdge.FILL), inside, -1)


def blended(rows: WarpTaps, columns: WarpTaps, pick: Callable[[Array, Array], Array]) -> Array:
    """`pick` gives the channels-last pixels at some rows and columns. Each row is summed first."""

    def summed(taps: WarpTaps, values: Callable[[Array], Array]) -> Array:
        return reduce(
            add, (values(at) if share is None else values(at) * share.column() for at, share in taps)
        )

    return summed(rows, lambda y: summed(columns, lambda x: pick(y, x)))


class Coordinates(ABC):
    """What the numbers in a warp's grid mean."""

    @abstractmethod
    def positions(self, values: Array, length: Array) -> Array:
        """Along an axis of this float32 length, where input pixel i lies at i."""

    @abstractmethod
    def describe(self) -> str: ...


@dataclass(frozen=True)
class NormalizedCoordinates(Coordinates):
    """-1 and 1 are the image's edges, or the centres of its corner pixels."""

    align_corners: bool
    # The product is unrounded.
    fused: bool = False

    def positions(self, values: Array, length: Array) -> Array:
        if self.align_corners:
            return (values + 1) * ((length - 1) * 0.5)
        if self.fused:
            return fused_multiply_add(values + 1, length * 0.5, -0.5)
        return (values + 1) * (length * 0.5) - 0.5

    def describe(self) -> str:
        return f"-1 to 1 spans the {'corner pixels' if self.align_corners else 'image'}"


@dataclass(frozen=True)
class Warp(Spec):
    """Samples an image at the positions that follow from its other inputs."""

    family = Family.WARP

    method: WarpMethod
    _: KW_ONLY
    edge: WarpEdge = WarpEdge.FILL
    fill_value: float = 0.0
    channels_first: bool = False

    @abstractmethod
    def positions(self, operands: Mapping[Role, Array], height: Array, width: Array) -> tuple[Array, ...]:
        """Of the rows and of the columns, each [N or 1, h, w]. The image's lengths are float32."""

    @abstractmethod
    def describe_positions(self) -> str: ...

    @property
    def spatial_axes(self) -> tuple[int, int]:
        return (2, 3) if self.channels_first else (1, 2)

    @property
    def picks_pixels(self) -> bool:
        return self.method is WarpMethod.NEAREST

    def describe(self) -> str:
        outside = f"{self.fill_value:g}" if self.edge is WarpEdge.FILL else self.edge.name.lower()
        return f"a {self.method} warp; {self.describe_positions()}; outside: {outside}"

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        positions = self.positions(inputs.operands, *(axis.source.astype(np.float32) for axis in inputs.axes))
        attributes: dict[str, object] = dict(zip(AXIS_ATTRIBUTES, self.spatial_axes, strict=True))
        attributes |= {"edge": int(self.edge), "fill_value": float(self.fill_value)}
        return KernelCall(
            f"Warp{self.method.title()}", positions, attributes, lambda x: x.astype(inputs.dtype)
        )

    def reference(self, image: np.ndarray, *operands: npt.ArrayLike) -> np.ndarray:
        pixels = (image.transpose(0, 2, 3, 1) if self.channels_first else image).astype(np.float32)
        rows, columns = self.taps(operands, *pixels.shape[1:3])
        # With one more row and column at the end, the index -1 reads the fill value.
        padded = np.pad(pixels, [(0, 0), (0, 1), (0, 1), (0, 0)], constant_values=self.fill_value)
        images = np.arange(len(pixels))[:, None, None]
        result = blended(rows, columns, lambda y, x: known(padded[images, y.numpy(), x.numpy()])).numpy()
        return (result.transpose(0, 3, 1, 2) if self.channels_first else result).astype(image.dtype, "C")

    def taps(self, operands: Sequence[npt.ArrayLike], height: int, width: int) -> list[WarpTaps]:
        """Of the rows and of the columns."""
        lengths, edge = [known(each, np.int32) for each in (height, width)], known(self.edge, np.int32)
        given = dict(zip(self.roles, map(known, operands), strict=False))
        positions = self.positions(given, *(length.astype(np.float32) for length in lengths))
        return [self.method.taps(*pair, edge) for pair in zip(positions, lengths, strict=True)]


@dataclass(frozen=True)
class WarpSpec(Warp):
    """Samples an image at the (x, y) of a grid [N, h, w, 2]."""

    roles = (Role.GRID,)

    coordinates: Coordinates

    def positions(self, operands: Mapping[Role, Array], height: Array, width: Array) -> tuple[Array, ...]:
        grid = operands[Role.GRID].astype(np.float32)
        return tuple(
            self.coordinates.positions(grid.component(axis), n) for axis, n in ((1, height), (0, width))
        )

    def describe_positions(self) -> str:
        return self.coordinates.describe()


@dataclass(frozen=True)
class MatrixWarp(Warp):
    """Each image, or all alike, has a row of numbers that leads from an output pixel to its position."""

    roles = (Role.MATRICES, Role.SIZE)
    why_not_resize = "it follows a matrix, which no Resize or GridSample takes"

    @abstractmethod
    def mapped(
        self, entry: Callable[[int], Array], y: Array, x: Array, height: Array, width: Array
    ) -> tuple[Array, ...]:
        """As `positions`, from the outputs' rows and columns. `entry` gives one of the numbers."""

    def positions(self, operands: Mapping[Role, Array], height: Array, width: Array) -> tuple[Array, ...]:
        matrices, size = operands[Role.MATRICES], operands[Role.SIZE].astype(np.int32)
        rows, columns = (arange(size.component(axis)).astype(np.float32) for axis in (0, 1))
        return self.mapped(
            lambda index: matrices.component(index).column().column(), rows.column(), columns, height, width
        )
