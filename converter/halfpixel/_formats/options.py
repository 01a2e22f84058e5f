"""What a user may say about a source, beyond the source itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral

from halfpixel._formats.quantization import QuantizationRequest
from halfpixel._graph.nchw import NOTHING_TURNED, NchwNames
from halfpixel._graph.target import DEFAULT_TARGET, Target
from halfpixel._limits import MAX_RANK, check_limit, check_tensor_size
from halfpixel._shapes import Shape, merged_shape, shape_text, shapes_agree
from halfpixel.errors import InvalidInputError

# In place of a name in `shapes`, for a model with one input.
ONLY_INPUT = ""
BACKENDS = ("pillow", "torchvision")
# What `like` can be, and whose pixels that is.
LIKES = {
    "pytorch": "PyTorch",
    "tensorflow": "TensorFlow",
    "onnx": "ONNX's formula",
    "onnxruntime": "onnxruntime",
}


@dataclass(frozen=True)
class Options:
    # Input name to shape. None leaves a dimension dynamic.
    shapes: Mapping[str, tuple[int | None, ...]] = field(default_factory=dict)
    signature: str | None = None
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    # Read a TFLite model's resizes as Arm NN's parser does.
    as_armnn: bool = False
    # A pipeline takes a file's bytes.
    decode: bool = False
    # Which of its two processors a Hugging Face config means.
    backend: str | None = None
    # Whose pixels an ONNX model's image ops were meant to give.
    like: str | None = None
    # These two are of the model to write, whatever its source.
    target: Target = DEFAULT_TARGET
    as_nchw: NchwNames = NOTHING_TURNED
    # For .tflite output.
    quantize: QuantizationRequest | None = None

    @classmethod
    def checked(
        cls,
        shapes: Mapping[str, Sequence[int | None]] | None = None,
        signature: str | None = None,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        as_armnn: bool = False,
        decode: bool = False,
        backend: str | None = None,
        like: str | None = None,
    ) -> "Options":
        """From the arguments of a public function."""
        if not isinstance(shapes or {}, Mapping):
            raise InvalidInputError(
                "shapes must map input names to shapes, as in {'image': [1, 224, 224, 3]}."
            )
        if backend not in (None, *BACKENDS):
            raise InvalidInputError(f"the backend must be {' or '.join(BACKENDS)}, not {backend!r}.")
        if like is not None:
            spellings = {**{key: key for key in LIKES}, "torch": "pytorch", "tf": "tensorflow"}
            if (word := str(like).strip().lower()) not in spellings:
                raise InvalidInputError(f"`like` must be one of {', '.join(LIKES)}, not {like!r}.")
            like = spellings[word]
        fixed = {name: _checked_shape(name, shape) for name, shape in (shapes or {}).items()}
        return cls(
            fixed, signature, names_of(inputs), names_of(outputs), bool(as_armnn), bool(decode), backend, like
        )

    def given(self) -> list[str]:
        """The options that are set, but for those that every format takes."""
        return [
            key for key, value in vars(self).items() if value and key not in ("shapes", "target", "as_nchw")
        ]

    def input_shapes(
        self, declared: Mapping[str, Shape | None], aliases: Mapping[str, str] = {}, resizable: bool = False
    ) -> dict[str, Shape | None]:
        """Each graph input's shape, with `shapes` applied. `aliases` gives inputs further names.

        A shape fixes dynamic dimensions. Only in a `resizable` format can it replace the others.
        """
        if ONLY_INPUT in self.shapes and (len(declared) != 1 or len(self.shapes) > 1):
            raise InvalidInputError(
                f"say which input each shape is for, as NAME=SHAPE. The inputs are {list(declared)}."
            )
        shapes = dict(declared)
        for key, shape in self.shapes.items():
            name = (
                next(iter(shapes)) if key == ONLY_INPUT else key if key in shapes else aliases.get(key, key)
            )
            if name not in shapes:
                raise InvalidInputError(
                    f"the model has no input {key!r}. It has: {', '.join(map(repr, shapes))}."
                )
            stated = (None,) * len(shape) if declared[name] is None else declared[name] or ()
            if len(stated) != len(shape):
                raise InvalidInputError(
                    f"input {name!r} has {len(stated)} dimensions, but the shape given has {len(shape)}."
                )
            if not resizable and not shapes_agree(stated, shape):
                raise InvalidInputError(
                    f"input {name!r} has the shape {shape_text(stated)}, which {shape_text(shape)} "
                    "contradicts. Only dynamic dimensions can be fixed."
                )
            shapes[name] = shape if resizable else merged_shape(shape, stated)
        return shapes


def names_of(names: Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _checked_shape(name: str, shape: Sequence[object]) -> tuple[int | None, ...]:
    if not isinstance(shape, Sequence) or not all(
        dim is None or (isinstance(dim, Integral) and (int(dim) > 0 or dim == -1)) for dim in shape
    ):
        raise InvalidInputError(
            f"the shape {shape!r} of {name!r} must list positive integers, or None for a dynamic dimension."
        )
    dims = tuple(int(dim) if isinstance(dim, Integral) and dim != -1 else None for dim in shape)
    check_limit(f"the rank of {name!r}", len(dims), MAX_RANK)
    check_tensor_size(name, dims, 1)
    return dims
