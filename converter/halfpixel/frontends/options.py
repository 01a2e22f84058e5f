"""What a user may say about a source, beyond the source itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral

from halfpixel.errors import InvalidInputError
from halfpixel.limits import MAX_RANK, check_limit, check_tensor_size

# In place of a name in `shapes`, for a model with one input.
ONLY_INPUT = ""


@dataclass(frozen=True)
class Options:
    # Input name to shape. None leaves a dimension open.
    shapes: Mapping[str, tuple[int | None, ...]] = field(default_factory=dict)
    signature: str | None = None
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    # Read a TFLite model's resizes as Arm NN's parser does.
    as_armnn: bool = False

    @classmethod
    def checked(
        cls,
        shapes: Mapping[str, Sequence[int | None]] | None = None,
        signature: str | None = None,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        as_armnn: bool = False,
    ) -> "Options":
        """From the arguments of a public function."""
        if not isinstance(shapes or {}, Mapping):
            raise InvalidInputError(
                "shapes must map input names to shapes, as in {'image': [1, 224, 224, 3]}."
            )
        fixed = {name: _checked_shape(name, shape) for name, shape in (shapes or {}).items()}
        return cls(fixed, signature, _names(inputs), _names(outputs), bool(as_armnn))

    def shapes_for(self, input_names: Sequence[str]) -> dict[str, tuple[int | None, ...]]:
        """`shapes`, with the name filled in where it was left out."""
        if ONLY_INPUT in self.shapes and (len(input_names) != 1 or len(self.shapes) > 1):
            raise InvalidInputError(
                f"say which input each shape is for, as NAME=SHAPE. The inputs are {list(input_names)}."
            )
        return {input_names[0] if name == ONLY_INPUT else name: shape for name, shape in self.shapes.items()}


def _names(names: Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _checked_shape(name: str, shape: Sequence[object]) -> tuple[int | None, ...]:
    if not isinstance(shape, Sequence) or not all(
        side is None or (isinstance(side, Integral) and (int(side) > 0 or side == -1)) for side in shape
    ):
        raise InvalidInputError(
            f"the shape {shape!r} of {name!r} must list positive integers, or None for an open side."
        )
    sides = tuple(int(side) if isinstance(side, Integral) and side != -1 else None for side in shape)
    check_limit(f"the rank of {name!r}", len(sides), MAX_RANK)
    check_tensor_size(name, sides, 1)
    return sides
