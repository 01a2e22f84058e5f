"""One image op of a source: what it computes, how its framework says so, and where it stands in a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from halfpixel._limits import MAX_DIM, MAX_STORED_TABLE_DIM, check_limit, check_tensor_size
from halfpixel._sampling.arrays import Array
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.spec import Family, Role, Spec
from halfpixel._shapes import Shape, Size
from halfpixel.errors import InvalidModelError

# None is an op that halfpixel cannot describe: its notes say why.
SpecT = TypeVar("SpecT", bound=Spec | None, covariant=True)


class Evidence(StrEnum):
    """What our description of an op has been checked against."""

    LIVE = "live runtime"
    RECORDED = "recorded vectors"
    DOCUMENTS = "documents only"


@dataclass(frozen=True)
class ImageOp(Generic[SpecT]):
    """What a dialect makes of a framework's op or call."""

    framework: str
    op_type: str
    # The source's own arguments, under its own names, as values that JSON can hold.
    settings: Mapping[str, object]
    spec: SpecT
    evidence: Evidence = Evidence.LIVE
    # Facts that a user of the converted model should know.
    notes: tuple[str, ...] = ()
    # Why `spec` is only equivalent to the source, where it does not follow every rounding.
    inexact_because: str | None = None
    # Where one setting has several rules, picked by both axes' lengths: whether this is the one.
    condition: Callable[[Axis, Axis], Array] | None = field(default=None, compare=False)
    # Where the framework has several kernel sets for one setting: the one that `spec` follows.
    kernels: str | None = None

    def split(self, other: "ImageOp[Any]", holds: Callable[[Axis, Axis], Array]) -> "list[ImageOp[SpecT]]":
        """This op where `holds`, and the other elsewhere: each only where its own condition holds too."""
        if other == self:
            return [self]

        def chosen(op: ImageOp[Any], outcome: int, rows: Axis, columns: Axis) -> Array:
            is_due = holds(rows, columns).astype(np.int32).equals(outcome)
            return is_due if op.condition is None else is_due & op.condition(rows, columns)

        return [
            replace(op, condition=partial(chosen, op, outcome)) for op, outcome in ((self, 1), (other, 0))
        ]

    def channels_last(self) -> "ImageOp[SpecT]":
        """As a runner traces it. A spec that has only one layout keeps that."""
        spec: Any = self.spec
        return (
            replace(self, spec=replace(spec, channels_first=False), condition=None)
            if hasattr(spec, "channels_first")
            else self
        )

    def applies(self, rows: Axis, columns: Axis) -> bool:
        """Whether the framework follows `spec` at these lengths. False if that shows only at run time."""
        if self.condition is None:
            return True
        holds = self.condition(rows, columns)
        return holds.is_known and bool(holds.numpy())


@dataclass(frozen=True)
class LocatedOp:
    """An op with its name, and the shapes and types that it has in the source. None is a dynamic rank."""

    name: str
    op: ImageOp[Spec | None]
    input_shape: Shape | None
    input_dtype: str
    output_shape: Shape | None
    output_dtype: str
    # The axes of a resize's rows and columns, if not its spec's. A vector has no rows.
    axes: tuple[int | None, int] | None = None
    # What the input's height and width are multiplied by, where the output's follow from them.
    factors: tuple[float | None, float | None] = (None, None)
    # A crop's box or offset, if it is constant, and the only one of the only image.
    placement: tuple[float, ...] | None = None
    # What stands for the op in a converted model.
    emitted: str | None = field(default=None, compare=False)
    # By which its format or runner knows it, and the image and operands that it got in one run.
    handle: Any = field(default=None, repr=False, compare=False)
    operands: tuple[np.ndarray, ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def traced(
        cls, name: str, op: ImageOp[Spec | None], operands: tuple[np.ndarray, ...], handle: int
    ) -> "LocatedOp":
        """As a runner saw it, before its result. The image is channels last."""
        dtype = "string" if operands[0].dtype == np.object_ else operands[0].dtype.name
        return cls(name, op, operands[0].shape, dtype, None, dtype, handle=handle, operands=operands)

    @property
    def family(self) -> str | None:
        return self.op.spec.family if self.op.spec else None

    @property
    def spatial_axes(self) -> tuple[int | None, int]:
        return self.axes or (self.op.spec.spatial_axes if self.op.spec else (1, 2))

    @property
    def sampled_lengths(self) -> list[tuple[int | None, int | None]]:
        """The input's and the output's: along a volume's depth, and then the rows and the columns."""
        before, after = (
            dict(enumerate(shape or ())).get(2) for shape in (self.input_shape, self.output_shape)
        )
        sides = zip(self.input_sides, self.output_sides, strict=True)
        return [*[(before, after)] * (self.family == Family.VOLUME), *sides]

    @property
    def channel_axis(self) -> int:
        return 1 if self.spatial_axes in ((2, 3), (3, 4)) else 3

    @property
    def channels(self) -> int | None:
        return dict(enumerate(self.input_shape or ())).get(self.channel_axis)

    @property
    def input_sides(self) -> Size:
        return self._size(self.input_shape)

    @property
    def output_sides(self) -> Size:
        return self._size(self.output_shape)

    @property
    def is_huge(self) -> bool:
        """Such an op gets its tables at run time, so that a small file cannot make us build huge ones."""
        return any((length or 0) > MAX_STORED_TABLE_DIM for pair in self.sampled_lengths for length in pair)

    @property
    def known_axes(self) -> list[Axis]:
        """Each sampled axis, or none if a dimension is dynamic or too long to compare."""
        axes = [Axis.of(n, m) for n, m in self.sampled_lengths if n and m and not self.is_huge]
        return axes if len(axes) == len(self.sampled_lengths) else []

    def resize(self, tensor: np.ndarray) -> np.ndarray:
        """The NumPy reference's result, for a resize of known output size and any rank."""
        assert self.op.spec is not None
        if self.family == Family.VOLUME:
            return self.op.spec.reference(tensor, np.array([m for _, m in self.sampled_lengths]))
        axes = [axis for axis in self.spatial_axes if axis is not None]
        last = list(range(-len(axes), 0))
        moved = np.moveaxis(tensor, axes, last)
        channel_axis = 3 if self.op.spec.spatial_axes == (1, 2) else 1
        planes = np.expand_dims(moved.reshape(-1, *np.atleast_2d(moved).shape[-2:]), channel_axis)
        size = np.array(self.output_sides)
        resized = self.op.spec.reference(planes, size).reshape(
            *moved.shape[: -len(axes)], *size[-len(axes) :]
        )
        return np.moveaxis(resized, last, axes)

    def _size(self, shape: Shape | None) -> Size:
        rows, columns = self.spatial_axes
        if shape is None or len(shape) <= columns:
            return (None, None)
        return (1 if rows is None else shape[rows], shape[columns])


def locate(
    name: str,
    op: ImageOp[Spec],
    shape: Shape | None,
    dtype: str,
    shapes: Mapping[Role, Shape | None],
    values: Mapping[Role, np.ndarray | None],
) -> LocatedOp:
    """Check an op against what is known of its inputs, and work out its result. A size may hold None."""
    spec = op.spec

    def require(holds: bool, fault: str) -> None:
        if not holds:
            raise InvalidModelError.at(name, fault)

    def check_size(which: str, lengths: Shape) -> None:
        for length in lengths:
            positive = length is None or length >= spec.least_size
            require(positive, f"its {which} has a dimension of {length}, and sizes must be positive")
            check_limit(f"an {which} dimension of node {name!r}", length or 0, MAX_DIM)

    size = values.get(Role.SIZE)
    if (window := values.get(Role.WINDOW)) is not None:
        is_window = window.shape == (4,) and min(window[:2]) >= 0 and min(window[2:]) > 0
        require(is_window, f"its window, {window.tolist()}, is not [top, left, height, width]")
        size = window[2:]
    if (grid := shapes.get(Role.GRID)) is not None:
        require(len(grid) == 4 and grid[3] in (None, 2), "its grid is not [batch, height, width, 2]")
        size = np.array(grid[1:3], object)
    count = len(spec.sampled_axes)
    fits = shapes.get(Role.SIZE) in (None, (None,), (count,)) and (size is None or size.shape == (count,))
    require(
        fits,
        f"it needs a size of {'two numbers:' if count == 2 else 'three numbers: depth,'} height and width",
    )
    lengths = (None,) * count if size is None else tuple(size.tolist())
    check_size("output", lengths)
    if spec.family == Family.DECODE:
        shape = ()
    else:
        shape = (None,) * (count + 2) if shape is None else shape
        require(len(shape) == count + 2, f"its image has rank {len(shape)}, not {count + 2}")
        check_size("input", tuple(shape[axis] for axis in spec.sampled_axes))
    counts = (each[0] for each in map(shapes.get, (Role.BOX_INDICES, Role.BOXES)) if each)
    boxes = next((each for each in counts if each is not None), None)
    result, result_dtype = spec.output_shape(shape, lengths, boxes), spec.output_dtype(dtype)
    check_tensor_size(name, result or (), result_dtype.itemsize)
    placement = None
    for role, length in ((Role.BOXES, 4), (Role.OFFSETS, 2)):
        if (places := values.get(role)) is not None and places.shape == (1, length) and shape[0] == 1:
            placement = tuple(places[0].tolist())
    return LocatedOp(name, op, shape, dtype, result, result_dtype.name, placement=placement)


def check_flags(name: str, framework: str, align_corners: bool, half_pixel_centers: bool) -> None:
    if align_corners and half_pixel_centers:
        raise InvalidModelError(
            f"node {name!r} sets both align_corners and half_pixel_centers, which {framework} refuses. "
            "Set one at most."
        )
