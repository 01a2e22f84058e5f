"""One image op of a source model: what it computes, and how its framework says so."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Generic, TypeVar

import numpy as np

from halfpixel.sampling.arrays import Array
from halfpixel.sampling.grids import Axis

Spec = TypeVar("Spec", covariant=True)


class Evidence(StrEnum):
    """What our description of an op has been checked against."""

    LIVE = "live runtime"
    RECORDED = "recorded vectors"
    DOCUMENTS = "documents only"


@dataclass(frozen=True)
class ImageOp(Generic[Spec]):
    """What a dialect makes of a framework's op or call."""

    framework: str
    op_type: str
    # The source's own arguments, under its own names, as values that JSON can hold.
    settings: Mapping[str, object]
    spec: Spec
    evidence: Evidence = Evidence.LIVE
    # Facts that a user of the converted model should know.
    notes: tuple[str, ...] = ()
    # Why `spec` is only equivalent to the source, where it does not follow every rounding.
    inexact_because: str | None = None
    # Where one setting has several rules, picked by both axes' lengths: whether this is the one.
    condition: Callable[[Axis, Axis], Array] | None = field(default=None, compare=False)

    def split(self, other: "ImageOp[Any]", holds: Callable[[Axis, Axis], Array]) -> "list[ImageOp[Spec]]":
        """This op where `holds`, and the other elsewhere."""
        if other == self:
            return [self]
        return [
            replace(self, condition=holds),
            replace(other, condition=lambda rows, columns: holds(rows, columns).astype(np.int32) < 1),
        ]

    def applies(self, rows: Axis, columns: Axis) -> bool:
        """Whether the framework follows `spec` at these lengths. False if that shows only at run time."""
        if self.condition is None:
            return True
        holds = self.condition(rows, columns)
        return holds.is_known and bool(holds.numpy())
