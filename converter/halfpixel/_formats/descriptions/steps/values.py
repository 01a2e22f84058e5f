"""Steps that change each value by itself: rescaling, normalising and casts."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import onnx_ir as ir

from halfpixel._formats.descriptions.call import CallSite, Step
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import dtype_of
from halfpixel._sampling.arithmetic import Requantization
from halfpixel._sampling.arrays import Array, known
from halfpixel._sampling.rounding import Rounding

_OPERATORS = {
    "multiply by": operator.mul,
    "divide by": operator.truediv,
    "add": operator.add,
    "subtract": operator.sub,
}
# An operator's name, and one number, or one for each channel.
Operation = tuple[str, Sequence[float]]


@dataclass(frozen=True)
class Pointwise(Step):
    """Operations in float32, in this order. An integer result is rounded to even, and saturates."""

    operations: Sequence[Operation]
    layout: str
    dtype: str = "float32"
    # The types that the library takes here. None is any.
    takes: Sequence[str] | None = None
    # Of a quantized result.
    zero_point: int = 0

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        tracer, shape = OnnxTracer(site.builder), site.shape(inputs[0])
        if self.takes:
            site.check_dtype("image", inputs[0], self.takes)
        for name, values in self.operations:
            if len(values) != 1 and (len(self.layout) != len(shape) or "C" not in self.layout):
                raise site.invalid("it has a value for each channel, and its image has no channel axis")
            if len(values) != 1 and (channels := shape[self.layout.index("C")]) not in (None, len(values)):
                raise site.invalid(f"it has {len(values)} values for the {channels} channels of its image")
            if name == "divide by" and not np.array(values, np.float32).all():
                raise site.invalid("it divides by zero")
        return tracer.value(self._applied(tracer.array(inputs[0])))

    def run(self, image: np.ndarray) -> np.ndarray:
        return self._applied(known(image)).numpy()

    @property
    def gain(self) -> float:
        factors = np.ones(1)
        for name, values in self.operations:
            if name.endswith("by"):
                factors = _OPERATORS[name](factors, np.abs(values))
        return float(factors.max())

    def _applied(self, image: Array) -> Array:
        real, dtype = image.astype(np.float32), np.dtype(self.dtype)
        for name, values in self.operations:
            if any(value != int(name.endswith("by")) for value in values):
                shape = [] if len(values) == 1 else [-1, *[1] * len(self.layout.partition("C")[2])]
                real = _OPERATORS[name](real, known(np.reshape(values, shape), np.float32))
        if dtype.kind not in "iu":
            return real.astype(dtype)
        return Requantization(output_zero_point=self.zero_point).quantize(real, Rounding.HALF_EVEN, dtype)

    def __str__(self) -> str:
        words = (f"{name} {', '.join(f'{x:.6g}' for x in values)}" for name, values in self.operations)
        return "; ".join(
            [*words, f"as {self.dtype}" + f" with zero at {self.zero_point}" * bool(self.zero_point)]
        )


@dataclass(frozen=True)
class Rescaling(Step):
    """uint8 as a float from 0 to 1. A product and a quotient round some values differently."""

    how: Literal["multiply by", "divide by"]
    layout: str
    dtype: str = "float32"
    gain = 1 / 255

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        return self._for(dtype_of(inputs[0])).emit(site, inputs)

    def run(self, image: np.ndarray) -> np.ndarray:
        return self._for(image.dtype).run(image)

    def _for(self, dtype: np.dtype) -> Pointwise:
        operations = [(self.how, [255 if self.how == "divide by" else 1 / 255])] if dtype == np.uint8 else []
        return Pointwise(operations, self.layout, self.dtype, takes=["uint8", "float32", "float16"])

    def __str__(self) -> str:
        return str(self._for(np.dtype(np.uint8)))


def float64_product(scale: float, layout: str) -> Step:
    """uint8 times a float64, stored as float32. One float32 operation mostly gives the same 256 values."""
    levels = np.arange(256, dtype=np.uint8)
    product = _Float64Product(scale)
    for operation in (("multiply by", [scale]), ("divide by", [1 / scale if scale else 1])):
        if np.array_equal(Pointwise([operation], layout).run(levels), product.run(levels)):
            return Pointwise([operation], layout)
    return product


@dataclass(frozen=True)
class _Float64Product(Step):
    scale: float

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        table = site.builder.constant(self.run(np.arange(256)))
        return site.builder.op("Gather", table, site.builder.cast(inputs[0], np.int32))

    def run(self, image: np.ndarray) -> np.ndarray:
        return (image.astype(np.float64) * self.scale).astype(np.float32)

    @property
    def gain(self) -> float:
        return abs(self.scale)

    def __str__(self) -> str:
        return f"multiply by {self.scale:.6g} in float64; as float32"
