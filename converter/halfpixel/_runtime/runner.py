"""What verification needs from a source, whatever its framework."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from halfpixel._runtime.flow import FlowStep, Lineage
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.spec import Role

Arrays = Sequence[np.ndarray]
# The variant that stands in for a framework.
REFERENCE = "halfpixel's own reference"


@dataclass(frozen=True)
class SourceInfo:
    inputs: tuple[ValueInfo, ...]
    roles: tuple[Role | None, ...]
    output_names: tuple[str, ...]
    lineages: tuple[Lineage, ...]
    # The ways in which the source can be run, in words. The first is the one to follow.
    variants: tuple[str, ...]
    # Those that a faithful image op may follow, in that order.
    promised: tuple[str, ...]
    notes: tuple[str, ...] = ()
    # For a framework that a user may have only on another machine.
    takes_recordings: bool = False
    # False where halfpixel does not promise this framework's very bits.
    can_be_exact: bool = True
    # Its outputs are known only once it has run, when it must be described again.
    learns_outputs: bool = False
    # Image ops that are known beforehand to stay equivalent, whatever level is asked for.
    inexact_ops: tuple[str, ...] = ()


@dataclass(frozen=True)
class InnerTensors:
    """A source's graph, and the values that it held in one run."""

    steps: Sequence[FlowStep]
    inputs: Sequence[Hashable]
    outputs: Sequence[Hashable]
    # The outputs, and whichever others can be seen.
    arrays: Mapping[Hashable, np.ndarray]


@dataclass(frozen=True)
class Stage:
    """What one step of a pipeline gave."""

    name: str
    action: str
    array: np.ndarray
    lineage: Lineage


class Runner(Protocol):
    """Each method raises RunError if the framework fails."""

    def describe(self) -> SourceInfo: ...

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]: ...

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        """The image ops in the order in which they run. Those with one `handle` are reported as one."""

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        """The op alone, on `call.operands`."""

    def tap(self, feed: Arrays, variant: str) -> InnerTensors | None:
        """None if the framework does not show them."""
        return None

    def stages(self, feed: Arrays) -> list[Stage]:
        """For a source that starts with a pipeline: its steps that lead to the image, in order."""
        return []

    def close(self) -> None:
        """End whatever process it has started."""
        return
