"""Filter kernels: the weight of an input pixel at a signed distance from the sample."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from halfpixel._sampling.arrays import Array, known, where


class Kernel(ABC):
    # Built on sin or exp, which no two libraries round alike, so the exact level allows for the last bits.
    is_transcendental = False

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def cubic_a(self) -> float | None:
        return None

    @property
    @abstractmethod
    def radius(self) -> float:
        """The distance past which no pixel is looked at."""

    @abstractmethod
    def weights(self, distance: Array) -> Array: ...


@dataclass(frozen=True)
class Box(Kernel):
    """1 within half a pixel. A pixel right on the boundary counts half."""

    name, radius = "box", 1.0

    def weights(self, distance: Array) -> Array:
        x = abs(distance)
        return ((x < 0.5).astype(x.dtype) + (x <= 0.5).astype(x.dtype)) * 0.5


@dataclass(frozen=True)
class HalfOpenBox(Kernel):
    """1 within half a pixel. Of the two pixels on its boundaries, only the later counts."""

    name, radius = "box", 0.5

    def weights(self, distance: Array) -> Array:
        return ((distance > -0.5) & (distance <= 0.5)).astype(distance.dtype)


@dataclass(frozen=True)
class Triangle(Kernel):
    name, radius = "linear", 1.0

    def weights(self, distance: Array) -> Array:
        return (1 - abs(distance)).at_least(0)


@dataclass(frozen=True)
class Cubic(Kernel):
    """Keys's cubic convolution. `a` is the slope at distance 1: -0.5 is Catmull-Rom."""

    a: float
    name, radius = "cubic", 2.0

    def weights(self, distance: Array) -> Array:
        x, a = abs(distance), self.a
        inner = (x * (a + 2) - (a + 3)) * x * x + 1
        outer = ((x * a - 5 * a) * x + 8 * a) * x - 4 * a
        return where(x < 1, inner, where(x < 2, outer, 0))

    @property
    def cubic_a(self) -> float:
        return self.a


@dataclass(frozen=True)
class Mitchell(Kernel):
    """Mitchell and Netravali's cubic, with B = C = 1/3."""

    name, radius = "mitchell", 2.0

    def weights(self, distance: Array) -> Array:
        x = abs(distance)
        inner = (x * (7 / 6) - 2) * x * x + 8 / 9
        outer = ((x * (-7 / 18) + 2) * x - 10 / 3) * x + 16 / 9
        return where(x < 1, inner, where(x < 2, outer, 0))


@dataclass(frozen=True)
class Lanczos(Kernel):
    lobes: int
    # Closer than this, the weight is 1.
    flat_within: float = 1e-3
    is_transcendental = True

    @property
    def radius(self) -> float:
        return self.lobes

    def weights(self, distance: Array) -> Array:
        x, pi = abs(distance), known(math.pi, distance.dtype)
        angle = pi * x
        windowed = angle.sin() * self.lobes * (angle / self.lobes).sin() / (pi * pi * x * x)
        return where(
            (x < self.flat_within) if self.flat_within else x.equals(0), 1, where(x > self.lobes, 0, windowed)
        )

    @property
    def name(self) -> str:
        return f"lanczos{self.lobes}"


@dataclass(frozen=True)
class Hamming(Kernel):
    """One lobe of a sinc, under a Hamming window whose two constants are float32."""

    name, radius = "hamming", 1.0

    def weights(self, distance: Array) -> Array:
        x = abs(distance)
        angle = x * math.pi
        window = (angle + math.pi / 2).sin() * float(np.float32(0.46)) + float(np.float32(0.54))
        return where(x.equals(0), 1, where(x < 1, angle.sin() / angle * window, 0))


@dataclass(frozen=True)
class MagicSharp(Kernel):
    """Costella's Magic Kernel Sharp: the quadratic B-spline, convolved with a few sharpening taps."""

    year: int
    # From the middle outwards, in any scale.
    taps: tuple[int, ...]

    def weights(self, distance: Array) -> Array:
        x = abs(distance).at_most(self.radius)
        nearest = x.round_even()
        t, taps = (
            x - nearest,
            np.array([self.taps[1], *self.taps, 0, 0, 0]) / (2 * sum(self.taps) - self.taps[0]),
        )
        before, at, after = (known(taps[i:], x.dtype).take(nearest.astype(np.int32)) for i in range(3))
        return at * (0.75 - t * t) + (before * (0.5 - t) * (0.5 - t) + after * (t + 0.5) * (t + 0.5)) * 0.5

    @property
    def radius(self) -> float:
        return len(self.taps) + 0.5

    @property
    def name(self) -> str:
        return f"magic kernel sharp {self.year}"


@dataclass(frozen=True)
class Gaussian(Kernel):
    """A standard deviation of half a pixel, cut off at three deviations."""

    is_transcendental = True
    name, radius = "gaussian", 1.5

    def weights(self, distance: Array) -> Array:
        x = abs(distance)
        return where(x < self.radius, (x * x * -2).exp(), 0)
