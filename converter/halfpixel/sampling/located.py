"""An image op where it stands in a model: with its name, shapes and types."""

from dataclasses import dataclass

import numpy as np

from halfpixel.sampling import reference
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.specs import ResizeSpec

Shape = tuple[int | None, ...]
Sides = tuple[int | None, int | None]


@dataclass(frozen=True)
class LocatedOp:
    """None is an open side or rank. `op.spec` is None if we cannot describe the op: its notes say why."""

    name: str
    op: ImageOp[object]
    input_shape: Shape | None
    input_dtype: str
    output_shape: Shape | None
    output_dtype: str
    # The axes of a resize's rows and columns, if not its spec's. A vector has no rows.
    axes: tuple[int | None, int] | None = None
    # What the input's sides are multiplied by, where the output's follow from them.
    factors: tuple[float | None, float | None] = (None, None)
    # A crop's box or offset, if it is constant, and the only one of the only image.
    placement: tuple[float, ...] | None = None

    @property
    def spatial_axes(self) -> tuple[int | None, int]:
        return self.axes or getattr(self.op.spec, "spatial_axes", (1, 2))

    @property
    def input_sides(self) -> Sides:
        return self._sides(self.input_shape)

    @property
    def output_sides(self) -> Sides:
        return self._sides(self.output_shape)

    def resize(self, tensor: np.ndarray) -> np.ndarray:
        """The NumPy reference's result, for a resize of known output size and any rank."""
        spec, (height, width) = self.op.spec, self.output_sides
        assert isinstance(spec, ResizeSpec) and height and width
        axes = [axis for axis in self.spatial_axes if axis is not None]
        last = list(range(-len(axes), 0))
        moved = np.moveaxis(tensor, axes, last)
        planes = np.expand_dims(
            moved.reshape(-1, *np.atleast_2d(moved).shape[-2:]), 1 if spec.channels_first else 3
        )
        resized = reference.resize(planes, spec, (height, width))
        return np.moveaxis(
            resized.reshape(*moved.shape[: -len(axes)], *(height, width)[-len(axes) :]), last, axes
        )

    def _sides(self, shape: Shape | None) -> Sides:
        rows, columns = self.spatial_axes
        if shape is None or len(shape) <= columns:
            return (None, None)
        return (1 if rows is None else shape[rows], shape[columns])
