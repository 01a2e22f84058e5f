"""Shapes in which a dimension, or the rank, may be dynamic."""

from collections.abc import Iterable
from itertools import zip_longest

# None is a dynamic dimension. In place of a whole shape, it is a dynamic rank.
Shape = tuple[int | None, ...]
# Height and width.
Size = tuple[int | None, int | None]


def as_shape(dims: Iterable[object]) -> Shape:
    """Formats spell a dynamic dimension as -1, a name or a value of their own."""
    return tuple(dim if isinstance(dim, int) and dim >= 0 else None for dim in dims)


def shapes_agree(shape: Shape | None, other: Shape | None) -> bool:
    """Whether one tensor can have both."""
    return merged_shape(shape, other) == merged_shape(other, shape)


def merged_shape(shape: Shape | None, other: Shape | None) -> Shape | None:
    """`shape`, with what it leaves dynamic taken from `other`."""
    if shape is None or other is None or len(shape) != len(other):
        return other if shape is None else shape
    return tuple(b if a is None else a for a, b in zip(shape, other, strict=True))


def common_shape(shape: Shape | None, other: Shape | None) -> Shape | None:
    """What holds of a value that may have either shape."""
    if shape is None or other is None or len(shape) != len(other):
        return None
    return tuple(a if a == b else None for a, b in zip(shape, other, strict=True))


def shape_text(shape: tuple[int | None, ...] | None) -> str:
    if shape is None:
        return "any shape"
    return "x".join("?" if dim is None else str(dim) for dim in shape) or "scalar"


def broadcast_shape(shapes: Iterable[Shape]) -> Shape:
    columns = zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(max(set(dims) - {1}, key=lambda dim: dim or 0, default=1) for dims in columns)[::-1]
