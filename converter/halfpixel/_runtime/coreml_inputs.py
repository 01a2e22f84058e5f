"""What a Core ML model said of its inputs, as its conversion's metadata keeps it. See docs/coreml.md."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from halfpixel._graph.image.record import STEPS_KEY
from halfpixel._parameters import AnyFloat, read_object
from halfpixel.errors import HalfpixelError

INPUTS_KEY = "coreml.inputs"


@dataclass(frozen=True)
class CoreMLInput:
    default_shape: Sequence[int]
    # The least and greatest length of each axis, for each shape or range that Core ML takes.
    extents: Sequence[Sequence[tuple[int, int | None]]]
    float16: bool
    # For an image: the network's own order of channels. It gets pixel * scale + bias, in that order.
    colors: str | None = None
    scale: Sequence[AnyFloat] | None = None
    # None for a mean image.
    bias: Sequence[AnyFloat] | None = None


def stated_inputs(metadata: Mapping[str, str]) -> dict[str, CoreMLInput]:
    """Nothing if a pipeline has taken their place, or the entry is damaged: the model runs without it."""
    with suppress(AttributeError, HalfpixelError, RecursionError, ValueError):
        stated = {} if STEPS_KEY in metadata else json.loads(metadata.get(INPUTS_KEY, "{}"))
        return {name: read_object(CoreMLInput, each, name) for name, each in stated.items()}
    return {}
