"""What a framework must say of itself to be translated to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from halfpixel._dialects import catalog
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.warps import WarpSpec
from halfpixel._shapes import Shape
from halfpixel._translate.source_resize import SourceResize

Op = ImageOp[ResizeSpec]
RESULT = "resized"


@dataclass(frozen=True)
class Caveat:
    """Why a runtime may not give the taps that were compared."""

    text: str
    # Whether that leaves the call equivalent only on a condition.
    is_condition: bool


@dataclass(frozen=True)
class CallStep:
    """One call, with its keys as a description spells them. Nothing in it is the user's text."""

    op: str
    keys: Mapping[str, Any]
    # Of its input, and of its result. The result's dynamic dimensions are names for the reader to define.
    input_dtype: np.dtype
    dtype: np.dtype
    shape: tuple[int | str, ...]
    layout: str
    # Ends each name that C++ and Swift declare, so that the code for a model's ops can share a scope.
    suffix: str = ""

    @property
    def result(self) -> str:
        return RESULT + self.suffix

    @property
    def size(self) -> tuple[int | str, ...]:
        """The height and the width, after the depth of a volume."""
        return tuple(self.shape[self.layout.index(axis)] for axis in "DHW" if axis in self.layout)

    @property
    def limits(self) -> tuple[int, int]:
        return int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)

    def rescaled(self, operand: str) -> str:
        """A Cast's arithmetic, as an expression."""
        scaled = f"{operand} * {self.keys['scale']}" if "scale" in self.keys else operand
        return f"({scaled} + {self.keys['offset']})" if "offset" in self.keys else scaled

    def subscript(self) -> str:
        """A Slice, as Python indexes it."""
        cuts = {
            axis: f"{a}:{b}"
            for axis, a, b in zip(*map(self.keys.get, ("axes", "starts", "ends")), strict=True)
        }
        return f"[{', '.join(cuts.get(axis, ':') for axis in range(4))}]"


class CallWriter(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    language: ClassVar[str] = "python"
    # The one layout that its resizes take, if they do not take both.
    layout: ClassVar[str | None] = None
    # Whether to interpolate integers and float16 as they are, not by way of float32.
    interpolates_any_type: ClassVar[bool] = True
    # Said of an op without an equivalent.
    remedy: ClassVar[str | None] = None

    def plain_ops(self, task: SourceResize, dtype: np.dtype) -> Iterable[Op]:
        """The resizes that follow from the sizes alone."""
        return catalog.resizes(self.name, dtype)

    def fitted_ops(self, task: SourceResize, dtype: np.dtype) -> Iterable[Op]:
        """The resizes that take numbers, fitted to the task."""
        return ()

    def box_crop(self, task: SourceResize, dtype: np.dtype) -> ImageOp[Any] | None:
        """The op that crops and resizes boxes given at run time."""
        return None

    def warp(self, spec: WarpSpec) -> str | None:
        """Code that computes RESULT from `image` and `grid`, alike but for ties."""
        return None

    def caveat(self, task: SourceResize, op: Op) -> Caveat | None:
        return None

    def layout_for(self, task: SourceResize, op: ImageOp[Any]) -> str:
        return self.layout or task.layout

    def size_keys(self, op: ImageOp[Any], shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
        """How a call states its output's size: not at all, if it has scale factors."""
        return {"size": list(size)}

    @abstractmethod
    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        """Computes RESULT from `image`."""


def operands(steps: Sequence[CallStep]) -> list[tuple[CallStep, str]]:
    """Each step with the variable that it reads."""
    return [(step, RESULT if index else "image") for index, step in enumerate(steps)]


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))


def python_call(function: str, *arguments: str, indent: str = "", **keywords: object) -> str:
    """On one line if that is short. A keyword's value is written by `repr`."""
    parts = [*arguments, *(f"{key}={value!r}".replace("'", '"') for key, value in keywords.items())]
    if len(function) + len(", ".join(parts)) < 84:
        return f"{function}({', '.join(parts)})"
    return "".join([f"{function}(\n", *(f"{indent}    {part},\n" for part in parts), f"{indent})"])
