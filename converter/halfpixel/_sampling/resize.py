"""A whole resize: a sampler for each axis, and what happens to the values."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt

from halfpixel._sampling.arithmetic import Arithmetic, Bilinear, FixedPoint, Requantization, Separable
from halfpixel._sampling.arrays import Array, known, where
from halfpixel._sampling.byte_passes import ByteRule
from halfpixel._sampling.grids import Alignment, Axis, RatioGrid
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Edge, Extrapolated, Filtered, Linear, Nearest, Sampler
from halfpixel._sampling.spec import Family, KernelCall, OpInputs, Role, Spec

AXIS_NAMES = ("rows", "columns")
AXIS_ATTRIBUTES = ("height_axis", "width_axis")
_KERNEL_INTEGERS = ("uint8", "int8", "int16")
_KERNEL_ROUNDINGS = (Rounding.HALF_AWAY, Rounding.TOWARD_ZERO, Rounding.ADD_HALF)


class ResizeLike(Spec):
    """An op that samples rows and columns apart, so that tap tables can compare it with any resize."""

    # Why no resize is equivalent, whatever its taps.
    beyond_taps: ClassVar[str | None] = None

    @abstractmethod
    def as_resize(self, placement: Sequence[float] | None) -> "ResizeSpec":
        """`placement` is a crop's box or offset. Without one, a crop takes an example."""

    def length_rule(self, placement: Sequence[float] | None, axis: int) -> Callable[[int], int] | None:
        """The output's length from the image's, for an op that is given no size."""
        return None


@dataclass(frozen=True)
class ResizeSpec(ResizeLike):
    """A resize of the two spatial axes. Both samplers are of one class."""

    family = Family.RESIZE

    rows: Sampler
    columns: Sampler
    arithmetic: Arithmetic = Bilinear.LERP
    channels_first: bool = False
    # Interpolated results are float32, whatever the input, instead of the input's type.
    to_float32: bool = False
    # How an interpolated or requantized value gets back to an integer type, or to float16.
    rounding: Rounding = Rounding.HALF_EVEN
    requantization: Requantization = field(default_factory=Requantization)
    # In the input's own type, before any dequantization.
    border_value: float = 0.0
    # What is computed on uint8. The samplers are then its close likeness, by which resizes are compared.
    on_bytes: ByteRule | None = None

    @classmethod
    def of(cls, sampler: Sampler, **rest: Any) -> "ResizeSpec":
        return cls(sampler, sampler, **rest)

    @property
    def roles(self) -> tuple[Role, ...]:
        if self.rows.grid.takes_region:
            return (Role.SIZE, Role.REGION)
        is_placed = self.rows.grid.takes_operands or self.columns.grid.takes_operands
        return (Role.SIZE, Role.SCALE, Role.TRANSLATION) if is_placed else (Role.SIZE,)

    @property
    def spatial_axes(self) -> tuple[int, int]:
        return (2, 3) if self.channels_first else (1, 2)

    @property
    def samplers(self) -> tuple[Sampler, ...]:
        return (self.rows, self.columns)

    @property
    def picks_pixels(self) -> bool:
        return self.rows.picks_pixels

    @property
    def copies_values(self) -> bool:
        return self.picks_pixels and not self.requantization.changes_values

    @property
    def is_transcendental(self) -> bool:
        return self.rows.is_transcendental and self.on_bytes is None

    @property
    def separable(self) -> Separable:
        """The passes, where a sampler has too many taps for a bilinear formula."""
        return self.arithmetic if isinstance(self.arithmetic, Separable) else Separable(vertical_first=True)

    @property
    def stores_first_pass(self) -> bool:
        return self.separable.stores_first_pass

    @property
    def clips_first_pass(self) -> bool:
        """Whether what overshoots is cut off between the passes. That shows beside sharp edges."""
        return self.stores_first_pass and isinstance(self.rows, Filtered) and self.rows.kernel.radius > 1

    @property
    def passes(self) -> dict[int, "ResizeSpec"]:
        """By axis and in order, the float32 resizes as which the first release wrote one that clips."""
        if not self.clips_first_pass:
            return {}
        kept = replace(self.rows, grid=RatioGrid(Alignment.CENTERS))
        single = replace(
            self, arithmetic=Separable(self.separable.vertical_first), to_float32=True, on_bytes=None
        )
        by_axis = replace(single, columns=kept), replace(single, rows=kept)
        return {axis: by_axis[axis] for axis in self.separable.order}

    def in_order(self, rows: Axis, columns: Axis) -> "ResizeSpec":
        """With the order of the passes that it has at these known lengths."""
        if self.on_bytes is None or not self.on_bytes.goes_vertical_first(rows, columns).numpy():
            return self
        return replace(self, arithmetic=replace(self.separable, vertical_first=True))

    def output_dtype(self, input_dtype: npt.DTypeLike) -> np.dtype:
        return np.dtype(np.float32 if self.to_float32 else input_dtype)

    def describe(self) -> str:
        rows, columns = self.rows.describe(), self.columns.describe()
        return rows if rows == columns else f"rows: {rows}. Columns: {columns}"

    def as_resize(self, placement: Sequence[float] | None) -> "ResizeSpec":
        return self

    def from_real(self, real: Array, input_dtype: np.dtype) -> Array:
        """An interpolated, dequantized result in the output's type."""
        dtype = self.output_dtype(input_dtype)
        if dtype.kind in "iu":
            return self.requantization.quantize(real, self.rounding, dtype)
        rounds_away = dtype == np.float16 and self.rounding is Rounding.HALF_AWAY
        return real.half_away() if rounds_away else real.astype(dtype)

    def from_picked(self, picked: Array, input_dtype: np.dtype) -> Array:
        """Pixels that were only moved, in the output's type."""
        if self.requantization.changes_values:
            return self.from_real(self.requantization.dequantize(picked), input_dtype)
        return picked.astype(self.output_dtype(input_dtype))

    def with_border(self, resized: Array, axes: Sequence[Axis]) -> Array:
        """Our op reads no border where a region reaches outside the image, so this puts it in."""
        for sampler, axis, place in zip(self.samplers, axes, self.spatial_axes, strict=True):
            within = sampler.within(axis) if isinstance(sampler, Extrapolated) else known(True)
            if not (within.is_known and within.numpy().all()):
                resized = where(within.along(place, 4), resized, self.border_value)
        return resized

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        (rows, columns), dtype = inputs.axes, inputs.dtype
        attributes: dict[str, object] = dict(zip(AXIS_ATTRIBUTES, self.spatial_axes, strict=True))

        def then(result: Array) -> Array:
            return self.from_real(
                self.requantization.dequantize(self.with_border(result, inputs.axes)), dtype
            )

        if self.on_bytes is not None:
            passes = self.on_bytes.passes(rows, columns, inputs.channels)
            return KernelCall(passes.op_type, passes.operands, attributes | passes.attributes)
        if isinstance(self.rows, Nearest) and isinstance(self.columns, Nearest):
            indices = (self.rows.indices(rows), self.columns.indices(columns))
            return KernelCall("ResizeNearest", indices, attributes, lambda x: self.from_picked(x, dtype))
        if not (isinstance(self.rows, Linear) and isinstance(self.columns, Linear)):
            down, across = self.rows.taps(rows), self.columns.taps(columns)
            taps = (down.indices, down.weights, across.indices, across.weights, down.gain_with(across))
            if isinstance(self.rows, Extrapolated):
                taps = (taps[0].at_least(0), taps[1], taps[2].at_least(0), *taps[3:])
            attributes["first_pass"] = "vertical" if self.separable.vertical_first else "horizontal"
            return KernelCall("ResizeSeparable", taps, attributes, then)
        pairs, suffix = (*self.rows.pairs(rows), *self.columns.pairs(columns)), ""
        # A horizontal pass and then a vertical one are the formula "blend".
        formulas = {FixedPoint: "fixed_point", Separable: str(Bilinear.BLEND)}
        attributes["arithmetic"] = formulas.get(type(self.arithmetic), str(self.arithmetic))
        if self.rows.edge is Edge.BORDER:
            suffix, attributes["border_value"] = "Bordered", float(self.border_value)
        if self.output_dtype(dtype).name not in _KERNEL_INTEGERS or self.rounding not in _KERNEL_ROUNDINGS:
            return KernelCall(f"ResizeBilinear{suffix}", pairs, attributes, then)
        for key, value in asdict(self.requantization).items():
            attributes[key] = float(value) if key.endswith("scale") else int(value)
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        attributes |= {"output_min": low, "output_max": high, "rounding": str(self.rounding)}
        return KernelCall(f"ResizeBilinearInteger{suffix}", pairs, attributes)

    def reference(self, image: np.ndarray, *operands: npt.ArrayLike) -> np.ndarray:
        pixels = image.transpose(0, 2, 3, 1) if self.channels_first else image
        given = {role: known(x, np.float32) for role, x in zip(self.roles[1:], operands[1:], strict=True)}
        rows, columns = (
            placed(Axis.of(pixels.shape[1 + index], length), index, given)
            for index, length in enumerate(np.asarray(operands[0]))
        )
        result = self._resized(pixels, rows, columns).numpy()
        return np.ascontiguousarray(result.transpose(0, 3, 1, 2) if self.channels_first else result)

    def _resized(self, pixels: np.ndarray, rows: Axis, columns: Axis) -> Array:
        if self.on_bytes is not None:
            return known(
                self.on_bytes.passes(rows, columns, known(pixels.shape[3], np.int32)).resized(pixels)
            )
        if isinstance(self.rows, Nearest) and isinstance(self.columns, Nearest):
            picked = pixels[:, self.rows.indices(rows).numpy()][:, :, self.columns.indices(columns).numpy()]
            return self.from_picked(known(picked), pixels.dtype)
        # With one more row and column at the end, the indices -1 and n both read the border.
        border = [(0, 0), (0, 1), (0, 1), (0, 0)]
        padded = np.pad(known(pixels).astype(np.float32).numpy(), border, constant_values=self.border_value)
        real = self.requantization.dequantize(known(padded))
        is_linear = isinstance(self.rows, Linear) and isinstance(self.columns, Linear)
        if is_linear and not isinstance(self.arithmetic, Separable):
            (ys, fy), (xs, fx) = self.rows.pairs(rows), self.columns.pairs(columns)  # type: ignore[attr-defined]
            corners = [known(real.numpy()[:, y][:, :, x]) for y in ys.numpy().T for x in xs.numpy().T]
            real = self.arithmetic.blend(*corners, fy.column().column(), fx.column())  # type: ignore[call-arg]
            return self.from_real(real, pixels.dtype)
        taps, (first, second) = (self.rows.taps(rows), self.columns.taps(columns)), self.separable.order
        real = known(taps[first].summed(real.numpy(), first + 1))
        if self.stores_first_pass:
            real = self.from_real(real, pixels.dtype).astype(np.float32)
        real = known(taps[second].summed(real.numpy(), second + 1))
        return self.from_real(real * taps[0].gain_with(taps[1]), pixels.dtype)


def placed(axis: Axis, index: int, operands: Mapping[Role, Array]) -> Axis:
    """The rows (0) or the columns (1), with their share of an op's inputs after its size."""

    def entry(role: Role, at: int = index) -> Array:
        return operands[role].take(known(at, np.int32))

    if Role.SCALE in operands:
        return replace(axis, scale=entry(Role.SCALE), offset=entry(Role.TRANSLATION))
    if Role.REGION in operands:
        return replace(axis, region=(entry(Role.REGION), entry(Role.REGION, index + 2)))
    return axis
