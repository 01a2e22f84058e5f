"""A model's inputs and outputs. An image is uint8 [H, W, 3] in RGB order, or [H, W, 1]."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import MilNode
from halfpixel._formats.coreml.schema import Message, chosen, enum_name
from halfpixel._graph.nn.dims import reshape
from halfpixel._shapes import Shape
from halfpixel.errors import InvalidModelError

_COLORS = {"RGB": "RGB", "BGR": "BGR", "GRAYSCALE": "L", "GRAYSCALE_FLOAT16": "L"}
_NUMBERS = {"doubleType": "float32", "int64Type": "int64"}
# The least and the greatest length of each axis. None is no bound.
Extent = Sequence[tuple[int, int | None]]


@dataclass(frozen=True)
class Feature:
    name: str
    # None for what is no tensor: a label, a dictionary or a sequence.
    dtype: np.dtype | None
    default_shape: tuple[int, ...] = ()
    # One for each listed shape, or one with the ranges. Empty for a fixed shape.
    extents: Sequence[Extent] = ()
    # For an image, the order in which the network has its channels.
    colors: str | None = None
    # What an optional input holds when it is left out.
    default: float | None = None

    @classmethod
    def of(cls, description: Message) -> "Feature":
        name, (kind, stated) = description.name, chosen(description.type)
        try:
            if kind == "imageType":
                return cls._image(name, stated)
            if kind == "multiArrayType":
                return cls._array(name, stated, description.type.isOptional)
        except (KeyError, ValueError) as error:
            raise InvalidModelError(f"the feature {name!r} has no valid type: {error}.") from error
        return cls(name, np.dtype(_NUMBERS[kind]) if kind in _NUMBERS else None)

    @classmethod
    def _image(cls, name: str, stated: Message) -> "Feature":
        space, ranges = enum_name(stated, "colorSpace"), stated.imageSizeRange
        count = len(_COLORS[space])
        extents = [_fixed([size.height, size.width, count]) for size in stated.enumeratedSizes.sizes]
        if stated.HasField("imageSizeRange"):
            extents = [[_range(ranges.heightRange), _range(ranges.widthRange), (count, count)]]
        dtype = np.dtype(np.float32 if space == "GRAYSCALE_FLOAT16" else np.uint8)
        return cls(name, dtype, (stated.height, stated.width, count), extents, _COLORS[space])

    @classmethod
    def _array(cls, name: str, stated: Message, is_optional: bool) -> "Feature":
        extents = [_fixed(each.shape) for each in stated.enumeratedShapes.shapes]
        if stated.shapeRange.sizeRanges:
            extents = [list(map(_range, stated.shapeRange.sizeRanges))]
        dtype = {"INT32": np.int32, "INT8": np.int8}.get(enum_name(stated, "dataType"), np.float32)
        shape = tuple(stated.shape) or tuple(low for low, _ in (extents[0] if extents else ()))
        defaults = stated.intDefaultValue, stated.floatDefaultValue, stated.doubleDefaultValue
        return cls(name, np.dtype(dtype), shape, extents, default=sum(defaults) if is_optional else None)

    @property
    def shape(self) -> Shape:
        """With None for each length that may vary. Listed shapes of another rank are not served."""
        extents = [each for each in self.extents if len(each) == len(self.default_shape)]
        return tuple(
            length if length > 0 and all(each[axis] == (length, length) for each in extents) else None
            for axis, length in enumerate(self.default_shape)
        )

    def allows(self, shape: Shape) -> bool:
        return not self.extents or any(
            len(extent) == len(shape)
            and all(
                n is None or low <= n <= (high or n) for n, (low, high) in zip(shape, extent, strict=True)
            )
            for extent in self.extents
        )

    def opened(self, node: MilNode, value: ir.Value) -> ir.Value:
        """As a network takes it: an image as float NCHW, and a number as a vector."""
        if not self.colors:
            return value if node.rank(value) else node.op("Unsqueeze", value, [0])
        planes = node.builder.transpose(value, [2, 0, 1])
        planes = node.op("Gather", planes, [2, 1, 0]) if self.colors == "BGR" else planes
        return node.op("Unsqueeze", node.builder.cast(planes, np.float32), [0])

    def closed(self, node: MilNode, value: ir.Value, least_rank: int | None = None) -> ir.Value:
        """From what a network gave. Axes of length 1 come and go as the description has them.

        Many files state no shape, or a wrong one. Then it loses those in front, down to `least_rank`.
        """
        builder, shape = node.builder, node.shape(value)
        stated = self.default_shape and not self.colors
        if stated and [n for n in shape if n != 1] == [n for n in self.default_shape if n != 1]:
            value = reshape(builder, value, self.default_shape)
        else:
            rank = len(self.default_shape) or least_rank or len(shape)
            if (extra := len(shape) - rank) > 0 and set(shape[:extra]) == {1}:
                value = node.op("Squeeze", value, list(range(extra)))
        if not self.colors:
            return builder.cast(value, self.dtype or np.float32)
        planes = node.op("Unsqueeze", value, [0]) if node.rank(value) == 2 else value
        shape = node.shape(planes)
        node.require(
            len(shape) == 3 and shape[0] in (None, len(self.colors)), "it is no image of its colours"
        )
        planes = builder.cast(planes, np.float32)
        planes = (
            builder.saturating_cast(node.op("Round", planes), np.uint8) if self.dtype == np.uint8 else planes
        )
        planes = node.op("Gather", planes, [2, 1, 0]) if self.colors == "BGR" else planes
        return builder.transpose(planes, [1, 2, 0])


def _fixed(shape: Sequence[int]) -> Extent:
    return [(length, length) for length in shape]


def _range(stated: Message) -> tuple[int, int | None]:
    return stated.lowerBound, stated.upperBound if stated.upperBound > 0 else None
