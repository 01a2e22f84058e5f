"""What verification needs from a source, whatever its framework."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.spec import Role

Arrays = Sequence[np.ndarray]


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
    # False where halfpixel's own description stands in for the framework.
    is_live: bool = True
    notes: tuple[str, ...] = ()


class Runner(Protocol):
    """Each method raises RunError if the framework fails."""

    def describe(self) -> SourceInfo: ...

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]: ...

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        """The image ops in the order in which they run. Those with one `handle` are reported as one."""

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        """The op alone, on `call.operands`."""

    def close(self) -> None:
        """End whatever process it has started."""
        return
