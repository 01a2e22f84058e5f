"""Outputs that say where the image lies in a pipeline's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from halfpixel._formats.descriptions.call import CallSite, Step
from halfpixel._formats.descriptions.layouts import joined
from halfpixel._formats.descriptions.steps.sides import sides_in_graph, sides_of, whole
from halfpixel._graph.nn.dims import expand
from halfpixel._sampling.arrays import Array


@dataclass(frozen=True)
class Measuring(Step):
    """A few numbers that follow from an image's height and width."""

    words: str
    numbers: Callable[[Array, Array], Sequence[Array]]
    layout: str
    dtype: str
    shape: tuple[int, ...]
    gain = 0.0

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        numbers = self.numbers(*sides_in_graph(site, inputs[0], self.layout))
        return site.builder.op("Reshape", joined(site, [x.astype(self.dtype) for x in numbers]), self.shape)

    def run(self, image: np.ndarray) -> np.ndarray:
        numbers = [each.numpy() for each in self.numbers(*sides_of(image, self.layout))]
        return np.reshape(numbers, self.shape).astype(self.dtype)

    def __str__(self) -> str:
        return self.words


@dataclass(frozen=True)
class Masking(Step):
    """An int64 1 for each pixel, in a batch of one."""

    layout: str
    gain = 0.0

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        sides = map(whole, sides_in_graph(site, inputs[0], self.layout))
        return expand(site.builder, site.builder.constant(1, np.int64), [1, *sides])

    def run(self, image: np.ndarray) -> np.ndarray:
        return np.ones([1, *(image.shape[self.layout.index(axis)] for axis in "HW")], np.int64)

    def layout_after(self, layout: str) -> str:
        return "NHW"

    def __str__(self) -> str:
        return "mark each pixel with 1"
