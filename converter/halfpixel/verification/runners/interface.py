"""What verification needs from a source, whatever its framework."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

import numpy as np

from halfpixel.feeding import ValueInfo
from halfpixel.sampling.ops import ImageOp
from halfpixel.verification.flow import Nature, Role

Arrays = Sequence[np.ndarray]


class Family(Enum):
    RESIZE = auto()
    CROP = auto()
    WINDOWS = auto()
    DECODE = auto()


@dataclass(frozen=True)
class Description:
    inputs: tuple[ValueInfo, ...]
    roles: tuple[Role | None, ...]
    output_names: tuple[str, ...]
    natures: tuple[Nature, ...]
    # The ways in which the source can be run, in words. The first is the one to follow.
    variants: tuple[str, ...]
    # Those that a faithful image op may follow, in that order.
    promised: tuple[str, ...]
    # False where halfpixel's own description stands in for the framework.
    is_live: bool = True
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class OpCall:
    """An image op, with the operands that it got in one run. The first is the image, channels last."""

    name: str
    family: Family
    # The spec is a ResizeSpec for a resize, and None otherwise.
    op: ImageOp[object]
    operands: tuple[np.ndarray, ...]
    # By which its runner knows it.
    key: int


class Runner(Protocol):
    """Each method raises RunError if the framework fails."""

    def describe(self) -> Description: ...

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]: ...

    def trace(self, feed: Arrays, variant: str) -> list[OpCall]:
        """The image ops in the order in which they run."""

    def run_op(self, call: OpCall, variant: str) -> np.ndarray:
        """The op alone, on `call.operands`."""
