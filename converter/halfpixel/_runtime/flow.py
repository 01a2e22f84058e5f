"""What a source's graph says about how closely its outputs can agree, and what its inputs mean."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from halfpixel._sampling.spec import Role


class Effect(Enum):
    """What an op does to the values that pass through it."""

    MEASURES = auto()  # reads only the shape
    MOVES = auto()
    PICKS = auto()  # an image op that must give the same bits
    INTERPOLATES = auto()
    FILTERS = auto()  # interpolates with weights built on sin or exp
    COMPUTES = auto()
    ROUNDS = auto()  # computes in about 8 bits
    LABELS = auto()  # an argmax or a comparison
    SELECTS = auto()  # keeps the best few, in an order that the least difference can change

    @classmethod
    def of_image_op(cls, interpolates: bool, is_transcendental: bool) -> "Effect":
        return cls.FILTERS if is_transcendental else cls.INTERPOLATES if interpolates else cls.PICKS


_IMAGE_EFFECTS = (Effect.PICKS, Effect.INTERPOLATES, Effect.FILTERS)


@dataclass(frozen=True)
class FlowStep:
    """One op of a source, in no framework's terms."""

    effect: Effect
    inputs: Sequence[Hashable]
    outputs: Sequence[Hashable]
    roles: Sequence[Role | None] = ()
    # The distance between two values that the result can take, where it is quantized.
    unit: float | None = None
    # A value at one end of the result's range may come out at the other.
    wraps: bool = False
    name: str = ""


@dataclass(frozen=True)
class Lineage:
    """What has happened to a tensor since the model's inputs."""

    only_image_ops: bool = True
    interpolations: int = 0
    filtered: bool = False
    rounded: bool = False
    unit: float | None = None
    labels: bool = False
    # It follows a discontinuous op, such as an argmax, so that one rounding can change a value entirely.
    jumps: bool = False
    unordered: bool = False
    # By how much the inputs' values have been multiplied.
    gain: float = 1

    @classmethod
    def of_network(
        cls, dtype: np.dtype | None, has_steps: bool, rounds: bool = False, selects: bool = False
    ) -> "Lineage":
        """From an output's type alone. With `has_steps`, an 8-bit one may have been rounded."""
        return cls(
            only_image_ops=False,
            rounded=rounds or dtype == np.float16,
            unit=1 if has_steps and dtype in (np.uint8, np.int8) else None,
            labels=dtype in (np.int32, np.int64, np.bool_),
            jumps=selects,
        )


def lineages(
    steps: Iterable[FlowStep], inputs: Iterable[Hashable], outputs: Iterable[Hashable]
) -> list[Lineage]:
    known = all_lineages(steps, inputs)
    # What comes from constants and shapes alone may still have been computed in floats.
    return [known.get(tensor, Lineage(only_image_ops=False)) for tensor in outputs]


def all_lineages(steps: Iterable[FlowStep], inputs: Iterable[Hashable]) -> dict[Hashable, Lineage]:
    """Of every tensor that the inputs' values reach. `steps` are in an order in which they can run."""
    known = dict.fromkeys(inputs, Lineage())
    for step in steps:
        carried = step.inputs[:1] if step.effect in _IMAGE_EFFECTS else step.inputs
        before = [known[tensor] for tensor in carried if tensor in known]
        if before and step.effect is not Effect.MEASURES:
            known.update(dict.fromkeys(step.outputs, _after(step, before)))
    return known


def roles(steps: Sequence[FlowStep], inputs: Iterable[Hashable]) -> list[Role | None]:
    found: dict[Hashable, Role] = {}
    for step in reversed(steps):
        found.update({tensor: role for tensor, role in zip(step.inputs, step.roles, strict=False) if role})
        handed_on = next((found[tensor] for tensor in step.outputs if tensor in found), None)
        if step.effect is Effect.MOVES and handed_on:
            found.update(dict.fromkeys(step.inputs, handed_on))
    return [found.get(tensor) for tensor in inputs]


def _after(step: FlowStep, before: Sequence[Lineage]) -> Lineage:
    merged = Lineage(
        only_image_ops=all(each.only_image_ops for each in before),
        interpolations=max(each.interpolations for each in before),
        filtered=any(each.filtered for each in before),
        rounded=any(each.rounded for each in before),
        unit=max((each.unit for each in before if each.unit), default=None),
        labels=all(each.labels for each in before),
        jumps=any(each.jumps for each in before),
        unordered=any(each.unordered for each in before),
    )
    if step.effect in (Effect.MOVES, Effect.PICKS):
        return merged
    if step.effect in _IMAGE_EFFECTS:
        return replace(
            merged,
            interpolations=merged.interpolations + 1,
            filtered=merged.filtered or step.effect is Effect.FILTERS,
            rounded=merged.rounded or step.unit is not None,
            unit=step.unit or merged.unit,
            labels=False,
        )
    return replace(
        merged,
        only_image_ops=False,
        rounded=merged.rounded or step.effect is Effect.ROUNDS,
        unit=step.unit,
        labels=step.effect is Effect.LABELS,
        jumps=merged.jumps or step.wraps or step.effect in (Effect.LABELS, Effect.SELECTS),
        unordered=merged.unordered or step.effect is Effect.SELECTS,
    )
