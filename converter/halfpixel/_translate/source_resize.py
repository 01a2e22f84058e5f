"""What is to be translated: one resize of rank-4 images, and the sizes at which a call must match it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from halfpixel._dialects.onnx import Reading
from halfpixel._limits import MAX_STORED_TABLE_DIM, check_limit
from halfpixel._sampling.arrays import known
from halfpixel._sampling.crops import EXAMPLE_BOX
from halfpixel._sampling.distance import Distance, distance, error_budget
from halfpixel._sampling.grids import Axis, OffsetGrid
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.resize import ResizeLike, ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Nearest, Sampler, method_of
from halfpixel._sampling.spec import Role
from halfpixel._shapes import Shape, Size, shape_text
from halfpixel.errors import UnsupportedError

# (input, output) lengths that stand in for dynamic ones: camera sizes, and pairs with awkward ties.
SAMPLE_LENGTHS = (
    (480, 224), (375, 299), (1080, 512), (64, 128), (33, 513), (224, 301),
    (20, 6), (26, 11), (14, 46), (2, 41), (8, 47), (7, 13),
)  # fmt: skip
# What turns a position into one that rounds half up to the same pixel.
_SHIFTS = {Rounding.FLOOR: -0.5, Rounding.CEIL: 0.5}

Axes = tuple[Axis, Axis]


@dataclass(frozen=True)
class Line:
    """Output k samples the input at start + k * step."""

    start: float
    step: float
    source: int
    target: int

    @property
    def region(self) -> tuple[float, float]:
        """The first and last sample, where 0 is the first pixel and 1 the last."""
        last = max(self.source - 1, 1)
        return self.start / last, (self.start + self.step * (self.target - 1)) / last


@dataclass(frozen=True)
class SourceResize:
    located: LocatedOp
    spec: ResizeSpec
    # Rank 4, in the spec's layout.
    shape: Shape
    size: Size
    samples: tuple[Axes, ...]
    # Why even a call with the same taps is equivalent only on a condition.
    condition: str | None = None
    # Why no call is equivalent, whatever its taps.
    mismatch: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.located.input_dtype)

    @property
    def output_dtype(self) -> np.dtype:
        return np.dtype(self.located.output_dtype)

    @property
    def layout(self) -> str:
        return "NCHW" if self.spec.channels_first else "NHWC"

    @property
    def sizes_are_known(self) -> bool:
        return None not in (*self.size, *(self.shape[axis] for axis in self.spec.spatial_axes))

    def distance_to(self, spec: ResizeSpec, axes: Axes) -> Distance:
        return distance(self.spec, spec, axes, error_budget(self.spec, self.dtype))

    def fitted_lines(self) -> Iterator[tuple[Line, Line, Callable[[float], float]]]:
        """The source's row and column positions as lines, with a way to shorten a call's numbers."""
        pairs = list(zip((self.spec.rows, self.spec.columns), self.samples[0], strict=True))
        plain, cleared = (tuple(fit(*pair) for pair in pairs) for fit in (_line, _line_clear_of_ties))
        for rows, columns in dict.fromkeys((plain, cleared)):
            for shorten in (_short, _float32):
                yield rows, columns, shorten

    def factors(self, length_of: Callable[[int, float], int]) -> Iterator[tuple[float, float]]:
        """Scale factors, if a framework's `length_of` gives the right output lengths from them."""
        fitted = map(_line, (self.spec.rows, self.spec.columns), self.samples[0])
        rows, columns = (
            factor or (_short(1 / line.step) if line.step > 0 else 0.0)
            for factor, line in zip(self.located.factors, fitted, strict=True)
        )
        if all(
            length_of(lengths(axis)[0], factor) == lengths(axis)[1]
            for axes in self.samples
            for axis, factor in zip(axes, (rows, columns), strict=True)
        ):
            yield float(rows), float(columns)


def lengths(axis: Axis) -> tuple[int, int]:
    return int(axis.source.numpy()), int(axis.target.numpy())


def sample_axes(
    sources: Size, targets: Size, rules: Sequence[Callable[[int], int] | None] = (None, None)
) -> tuple[Axes, ...]:
    """The known lengths, with SAMPLE_LENGTHS for the dynamic ones. A rule gives an output length."""
    found = {}
    for pair in zip(SAMPLE_LENGTHS, (*SAMPLE_LENGTHS[1:], SAMPLE_LENGTHS[0]), strict=True):
        dims = []
        for source, target, rule, (usual_source, usual_target) in zip(
            sources, targets, rules, pair, strict=True
        ):
            source = source or usual_source
            dims.append((source, target or (rule(source) if rule else usual_target)))
            check_limit("a dimension to compare tap by tap", max(dims[-1]), MAX_STORED_TABLE_DIM)
        if all(target > 0 for _, target in dims):
            found[tuple(dims)] = (_filling(*dims[0]), _filling(*dims[1]))
    return tuple(found.values())


def _filling(source: int, target: int) -> Axis:
    """With the scale and offset to assume, should the op take them at run time."""
    scale = known(target, np.float32) / source
    return Axis(known(source, np.int32), known(target, np.int32), scale, known(0, np.float32))


def _line(sampler: Sampler, axis: Axis) -> Line:
    method, (source, target) = method_of(sampler), lengths(axis)
    first, last = method.grid.positions(axis).numpy()[[0, -1]].tolist()
    step = (last - first) / (target - 1) if target > 1 else float(method.grid.step(axis).numpy())
    shift = _SHIFTS.get(method.rounding, 0.0) if isinstance(method, Nearest) else 0.0
    return Line(first + shift, step, source, target)


def _line_clear_of_ties(sampler: Sampler, axis: Axis) -> Line:
    """Moved well off its ties, so that no order of arithmetic takes another pixel."""
    line, method = _line(sampler, axis), method_of(sampler)
    if isinstance(method, Nearest) and line.step:
        for start in (line.start + sign / (4 * line.target) for sign in (1, -1)):
            moved = Nearest(OffsetGrid(1 / line.step, -start / line.step), Rounding.HALF_UP)
            if np.array_equal(method.indices(axis).numpy(), moved.indices(axis).numpy()):
                return Line(start, line.step, line.source, line.target)
    return line


def _short(number: float) -> float:
    return round(float(f"{number:.6g}"), 6) + 0.0


def _float32(number: float) -> float:
    return float(str(np.float32(number))) + 0.0


_PER_BOX = (
    f"The source takes its boxes at run time, and this call crops one image at one box, {list(EXAMPLE_BOX)}. "
    "Each box needs a call of its own."
)
_PER_WINDOW = (
    "The source takes each window's place at run time, and this call crops every image at its corner."
)
_FILLS = "The source's scale and offset come at run time. They are taken as output / input length, and 0."
_WHOLE = "The source works out at run time which region it resizes. That is taken as the whole image."
_CONDITIONS = {Role.BOXES: _PER_BOX, Role.OFFSETS: _PER_WINDOW, Role.SCALE: _FILLS, Role.REGION: _WHOLE}


def as_source_resize(located: LocatedOp, source: ResizeLike) -> SourceResize:
    spec, placement = source.as_resize(located.placement), located.placement
    shape, notes = _as_images(located, spec)
    rules = [
        source.length_rule(placement, axis) if factor is None else _scaled_length(factor)
        for axis, factor in enumerate(located.factors)
    ]
    size = located.output_sides if Role.SIZE in source.roles else (None, None)
    samples = tuple(
        axes for axes in sample_axes(located.input_sides, size, rules) if located.op.applies(*axes)
    )
    if not samples:
        raise UnsupportedError("it runs at none of the sample sizes. Give the input's shape.")
    if Role.SIZE not in source.roles:
        height, width = (n and rule and rule(n) for n, rule in zip(located.input_sides, rules, strict=True))
        size = (height, width)
    condition = None if placement else next(filter(None, map(_CONDITIONS.get, source.roles)), None)
    shape = (1, *shape[1:]) if Role.BOXES in source.roles else shape
    return SourceResize(located, spec, shape, size, samples, condition, source.beyond_taps, notes)


def _as_images(located: LocatedOp, spec: ResizeSpec) -> tuple[Shape, tuple[str, ...]]:
    shape = located.input_shape or (None,) * 4
    if len(shape) == 4 and located.spatial_axes == spec.spatial_axes:
        return shape, ()
    others = [dim for axis, dim in enumerate(shape) if axis not in located.spatial_axes]
    images = (1, None if None in others else int(np.prod(np.array(others, int))), *located.input_sides)
    axes = [axis for axis in located.spatial_axes if axis is not None]
    return images, (
        f"The call takes the tensor with its axes {axes} moved last, reshaped to {shape_text(images)}.",
    )


def _scaled_length(factor: float) -> Callable[[int], int]:
    return lambda length: Reading.ONNXRUNTIME.scaled_length(length, factor)
