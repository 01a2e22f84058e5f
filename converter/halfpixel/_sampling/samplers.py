"""Sampling rules along one axis. Each yields a tap table: every output's input pixels and weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from halfpixel._limits import check_limit
from halfpixel._sampling.arrays import Array, arange, known, stack, where
from halfpixel._sampling.grids import Axis, Grid
from halfpixel._sampling.kernels import Kernel
from halfpixel._sampling.rounding import Rounding

_MAX_TABLE_ENTRIES = 1 << 24


@dataclass(frozen=True)
class Taps:
    """Output k is the sum over j of input[indices[k, j]] * weights[k, j], over `divisor`.

    The indices -1 and n stand for the border value. A weight of 0 is padding.
    """

    indices: Array  # int32 [m, taps]
    weights: Array  # [m, taps]: float32, from a sampler
    divisor: Array | None = None

    def summed(self, real: np.ndarray, axis: int) -> np.ndarray:
        """Applied along an axis of a float32 array: tap by tap, as the kernels do, and not yet divided."""
        lines = np.moveaxis(real, axis, -1)
        total = np.zeros((*lines.shape[:-1], len(self.indices.numpy())), np.float32)
        with np.errstate(all="ignore"):
            for indices, weights in zip(self.indices.numpy().T, self.weights.numpy().T, strict=True):
                total += np.where(weights != 0, lines[..., indices] * weights, np.float32(0))
        return np.moveaxis(total, -1, axis)

    def in_float32(self) -> "Taps":
        return replace(self, weights=self.weights.astype(np.float32))

    def divided_weights(self) -> np.ndarray:
        weights = self.weights.numpy().astype(np.float64)
        with np.errstate(all="ignore"):
            return weights if self.divisor is None else np.asarray(weights / self.divisor.numpy())

    def gain_with(self, other: "Taps") -> Array:
        """The factor that applies both axes' divisors at once."""
        if self.divisor is None or other.divisor is None:
            return known(1, np.float32)
        return 1 / (self.divisor * other.divisor)


class Edge(Enum):
    """What a tap outside the image does: it reads the last pixel or the border value, or is dropped."""

    CLAMP = "edge clamping"
    BORDER = "constant border"
    EXCLUDE = "exclude_outside"


@dataclass(frozen=True)
class Method:
    """How a sampler interpolates, wherever it samples: to compare by its fields, and to show by `str`."""

    name: str
    edge: Edge | None = None
    rounding: Rounding | None = None
    cubic_a: float | None = None
    antialias: bool = False
    # Its weights are looked up, at this many positions between two pixels.
    table_steps: int | None = None
    extrapolates: bool = False

    def __str__(self) -> str:
        parts = (
            "antialiased " * self.antialias + self.name + (f" (a={self.cubic_a:g})" if self.cubic_a else ""),
            self.rounding and f"rounding {self.rounding.replace('_', ' ')}",
            self.table_steps and f"weights from a {self.table_steps}-step table",
            self.edge and self.edge.value,
            self.extrapolates and "extrapolation_value outside the image",
        )
        return ", ".join(str(part) for part in parts if part)


@dataclass(frozen=True)
class Sampler(ABC):
    grid: Grid

    @abstractmethod
    def taps(self, axis: Axis) -> Taps: ...

    @abstractmethod
    def method(self) -> Method: ...

    def check_table_size(self, axis: Axis) -> None:  # noqa: B027
        """Refuse a table past the limit, without building it. Only a filter's outgrows its images."""

    def describe(self) -> str:
        return f"{self.method()}; {self.grid.describe()}"

    @property
    def picks_pixels(self) -> bool:
        """Whether each output is one input pixel, or the border."""
        return False

    @property
    def is_transcendental(self) -> bool:
        return False


@dataclass(frozen=True)
class Nearest(Sampler):
    rounding: Rounding
    picks_pixels = True

    def indices(self, axis: Axis) -> Array:
        return clamped(self.rounding.apply(self.grid.positions(axis)), axis)

    def taps(self, axis: Axis) -> Taps:
        indices = self.indices(axis).column()
        return Taps(indices, (indices >= 0).astype(np.float32))

    def method(self) -> Method:
        return Method("nearest", rounding=self.rounding)


@dataclass(frozen=True)
class Linear(Sampler):
    edge: Edge = Edge.CLAMP
    # Left of pixel 0 both taps are that pixel. This makes the fraction negative there: a last bit moves.
    fraction_from_first_pixel: bool = False

    def pairs(self, axis: Axis) -> tuple[Array, Array]:
        """The two pixels of each output, int32 [m, 2], and the second one's share, float32 [m]."""
        positions = self.grid.positions(axis)
        below = positions.floor()
        fractions = positions - (below.at_least(0) if self.fraction_from_first_pixel else below)
        indices = clamped(stack([below, positions.ceil()]), axis, margin=int(self.edge is Edge.BORDER))
        return indices, fractions.astype(np.float32)

    def taps(self, axis: Axis) -> Taps:
        indices, fractions = self.pairs(axis)
        return Taps(indices, stack([1 - fractions, fractions]))

    def method(self) -> Method:
        return Method("linear", self.edge)


@dataclass(frozen=True)
class Filtered(Sampler):
    """Every pixel under a kernel, with the weights scaled to sum to one."""

    kernel: Kernel
    # Widens the kernel by the step when shrinking.
    antialias: bool
    edge: Edge = Edge.EXCLUDE
    # An output pixel whose centre is outside the image is 0.
    blank_outside: bool = False

    def taps(self, axis: Axis) -> Taps:
        centers = self.grid.centers(axis).column()
        length = axis.source.astype(centers.dtype)
        widening = self._widening(axis, centers.dtype)
        reach = widening * self.kernel.radius
        first, last = (centers - reach - 0.5).ceil(), (centers + reach - 0.5).floor()
        if self.edge is Edge.EXCLUDE:
            first, last = first.clip(0, length - 1), last.clip(0, length - 1)
        pixels = windows(first, last, axis)
        counted = pixels <= last
        if self.blank_outside:
            counted = counted & ((centers >= 0) & (centers <= length))
        weights = where(counted, self.kernel.weights((pixels + 0.5 - centers) * (1 / widening)), 0)
        return Taps(clamped(pixels.at_most(last), axis), normalized(weights).astype(np.float32))

    def check_table_size(self, axis: Axis) -> None:
        width = 2 * self.kernel.radius * float(self._widening(axis, np.dtype(np.float32)).numpy())
        most = int(axis.source.numpy()) if self.edge is Edge.EXCLUDE else _MAX_TABLE_ENTRIES + 1
        _check_entries(int(min(width, most)), axis)

    def _widening(self, axis: Axis, dtype: np.dtype) -> Array:
        return self.grid.step(axis).at_least(1) if self.antialias else known(1, dtype)

    def method(self) -> Method:
        return Method(self.kernel.name, self.edge, cubic_a=self.kernel.cubic_a, antialias=self.antialias)

    @property
    def is_transcendental(self) -> bool:
        return self.kernel.is_transcendental


@dataclass(frozen=True)
class Blocks(Sampler):
    """The mean of each block of one whole step's pixels. The image may cut the last block short."""

    def members(self, axis: Axis) -> Taps:
        """With an int32 weight of 1 for each pixel of a block."""
        step = self.grid.step(axis).round_even()
        first = axis.outputs(str(step.dtype)).column() * step
        last = (first + step).at_most(axis.source.astype(step.dtype)) - 1
        pixels = windows(first, last, axis)
        return Taps(clamped(pixels, axis), (pixels <= last).astype(np.int32))

    def taps(self, axis: Axis) -> Taps:
        members = self.members(axis)
        return mean_taps(members.indices, members.weights, axis)

    def method(self) -> Method:
        return Method("block average")


@dataclass(frozen=True)
class Extrapolated(Sampler):
    """Another sampler, except that a position beyond the first or last pixel gives the border value."""

    inside: Sampler

    @classmethod
    def around(cls, inside: Sampler) -> "Extrapolated":
        return cls(inside.grid, inside)

    def within(self, axis: Axis) -> Array:
        positions = self.grid.positions(axis)
        return (positions >= 0) & (positions <= (axis.source - 1).astype(positions.dtype))

    def taps(self, axis: Axis) -> Taps:
        taps, within = self.inside.taps(axis), self.within(axis).column()
        # A filter that lies wholly outside has no weight left to give the border.
        ones = (taps.indices >= -1).astype(np.float32)
        weights = where(taps.weights.row_sums().equals(0), ones / ones.row_sums(), taps.weights)
        return Taps(where(within, taps.indices, -1), weights, taps.divisor)

    def check_table_size(self, axis: Axis) -> None:
        self.inside.check_table_size(axis)

    def method(self) -> Method:
        return replace(self.inside.method(), extrapolates=True)

    @property
    def picks_pixels(self) -> bool:
        return self.inside.picks_pixels

    @property
    def is_transcendental(self) -> bool:
        return self.inside.is_transcendental


def method_of(sampler: Sampler) -> Sampler:
    """The rule for the samples inside the image."""
    return sampler.inside if isinstance(sampler, Extrapolated) else sampler


def clamped(pixels: Array, axis: Axis, margin: int = 0) -> Array:
    """Whole float positions as int32 indices, at most `margin` outside the image."""
    return pixels.clip(-margin, (axis.source + (margin - 1)).astype(pixels.dtype)).astype(np.int32)


def windows(first: Array, last: Array, axis: Axis) -> Array:
    """first, first + 1, ... for each output, as many as the widest window needs."""
    width = ((last - first).largest() + 1).at_least(1).astype(np.int32)
    if width.is_known and axis.target.is_known:
        _check_entries(int(width.numpy()), axis)
    return first + arange(width).astype(first.dtype)


def _check_entries(width: int, axis: Axis) -> None:
    entries = width * int(axis.target.numpy())
    check_limit("the number of filter taps along one axis", entries, _MAX_TABLE_ENTRIES)


def normalized(weights: Array) -> Array:
    totals = weights.row_sums()
    usable = abs(totals) >= 1000 * float(np.finfo(np.float32).tiny)
    return weights * where(usable, 1 / totals, 0)


def antialiased_taps(kernel: Kernel, centers: Array, step: Array, axis: Axis, copies: Array) -> Taps:
    """Filtered's taps in float64, in the one order of operations that fixed-point resizes share.

    Where the axis is one that the library `copies`, each output is the pixel under its centre.
    """
    centers, widening = centers.column(), step.at_least(1)
    reach = where(copies, 0.5, widening * kernel.radius)
    first = (centers - reach + 0.5).floor().at_least(0)
    last = (centers + reach + 0.5).floor().at_most(axis.source.astype(np.float64)) - 1
    pixels = windows(first, last, axis)
    weights = where(pixels <= last, kernel.weights((pixels - centers + 0.5) * (1 / widening)), 0)
    totals = weights.row_sums()
    return Taps(clamped(pixels.at_most(last), axis), weights / where(totals.equals(0), 1, totals))


def mean_taps(pixels: Array, counted: Array, axis: Axis) -> Taps:
    weights = counted.astype(np.float32)
    return Taps(clamped(pixels, axis), weights / weights.row_sums().at_least(1))
