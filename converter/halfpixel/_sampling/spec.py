"""What every kind of image op says of itself. The emitters and the commands know an op by this alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import ClassVar

import numpy as np
import numpy.typing as npt

from halfpixel._sampling.arrays import Array, unknown
from halfpixel._sampling.grids import Axis
from halfpixel._shapes import Shape


class Family(StrEnum):
    """Ops that `verify` may pair with each other. A new kind of op can name a family of its own."""

    RESIZE = "resize"
    BOXES = "boxes"
    WINDOWS = "windows"
    DECODE = "decode"
    VOLUME = "volume"
    WARP = "warp"
    REGIONS = "regions"


class Role(Enum):
    """What an input after the image means."""

    SIZE = auto()  # int32 (height, width) of the output, after its depth if it has one
    SCALE = auto()  # float32 (rows, columns)
    TRANSLATION = auto()  # float32 (rows, columns)
    REGION = auto()  # float32 (top, left, bottom, right), in pixels
    BOXES = auto()  # float32 [K, 4]: top, left, bottom, right
    BOX_INDICES = auto()  # int32 [K]
    OFFSETS = auto()  # float32 [N, 2]
    WINDOW = auto()  # int32 (top, left, height, width)
    GRID = auto()  # floats [N, h, w, 2]: x, y
    MATRICES = auto()  # float32 [N or 1, entries]


@dataclass(frozen=True)
class OpInputs:
    """What an op is given, known now or only at run time. An image file has no `size` and no `axes`."""

    dtype: np.dtype
    operands: Mapping[Role, Array]
    # The image's int32 lengths, along the axes that the op samples.
    size: Array
    axes: tuple[Axis, ...]
    # Their int32 number, for the resizes that ask.
    channels: Array = field(default_factory=lambda: unknown(np.int32))


@dataclass(frozen=True)
class KernelCall:
    """One of our ops, as ONNX and TFLite alike call it."""

    op_type: str
    # The inputs after the image.
    operands: tuple[Array, ...] = ()
    attributes: Mapping[str, object] = field(default_factory=dict)
    # Turns the op's result into the source's.
    then: Callable[[Array], Array] = lambda result: result


class Spec(ABC):
    """What an image op computes. A subclass is a frozen dataclass."""

    # None for an op that is checked only end to end.
    family: ClassVar[str | None] = None
    # For the report, where the op might be taken for a resize.
    why_not_resize: ClassVar[str | None] = None
    least_size: ClassVar[int] = 1

    @abstractmethod
    def describe(self) -> str:
        """The rule in a few words."""

    @abstractmethod
    def kernel_call(self, inputs: OpInputs) -> KernelCall: ...

    def reference(self, image: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        """The result in NumPy, with one operand for each role. A decode has no such definition."""
        raise NotImplementedError

    @property
    def roles(self) -> tuple[Role, ...]:
        """Its inputs after the image."""
        return (Role.SIZE,)

    @property
    def spatial_axes(self) -> tuple[int, int]:
        """Of the rows and the columns."""
        return (1, 2)

    @property
    def sampled_axes(self) -> tuple[int, ...]:
        """Those, after the depth of a volume. The image also has a batch and channels."""
        return self.spatial_axes

    @property
    def picks_pixels(self) -> bool:
        """Whether each output is one input pixel, or a constant."""
        return False

    @property
    def copies_values(self) -> bool:
        """Whether the result must have the same bits at every level."""
        return self.picks_pixels

    @property
    def is_transcendental(self) -> bool:
        """Whether its weights are built on sin or exp, which no two libraries round alike."""
        return False

    def output_dtype(self, input_dtype: npt.DTypeLike) -> np.dtype:
        return np.dtype(input_dtype)

    def output_shape(self, shape: Shape, size: Shape, boxes: int | None) -> Shape | None:
        """From the image's shape, the output size that the op is given, and its number of boxes."""
        is_given = Role.SIZE in self.roles or Role.GRID in self.roles
        resized = dict(zip(self.sampled_axes, size, strict=True)) if is_given else {}
        if Role.BOXES in self.roles:
            resized[0] = boxes
        return tuple(resized.get(axis, length) for axis, length in enumerate(shape))
