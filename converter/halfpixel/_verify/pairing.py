"""Pairs a source's inputs and outputs with those of a model that any converter may have made."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from halfpixel._graph.builder import TO_CHANNELS_FIRST, TO_CHANNELS_LAST
from halfpixel._graph.nchw import NOTHING_TURNED
from halfpixel._runtime.runner import Arrays
from halfpixel._runtime.tensors import ValueInfo, as_channels_last, fixed_shape
from halfpixel._shapes import merged_shape, shape_text, shapes_agree
from halfpixel._verify.judging import differences
from halfpixel._verify.twins import Levels, TwinInput, laid_out_like, split_like
from halfpixel.errors import HalfpixelError

# A source's type, and the model's after a tool has made it float16.
_HALVED = (np.dtype(np.float32), np.dtype(np.float16))
# What converters add to a name.
_DECORATION = re.compile(r"^serving_default_|:0$")


class PairingError(HalfpixelError):
    """The model's inputs or outputs are not the source's."""


class Pairing:
    """`inputs` are the source's, with dimensions that only the model fixes. `notes` tell what was assumed."""

    def __init__(
        self,
        source: Sequence[ValueInfo],
        model: Sequence[ValueInfo],
        levels: Levels = None,
        is_halved: bool = False,
    ) -> None:
        self._is_halved = is_halved
        # An ONNX source may have been made channels first itself.
        turned, already = (next((x._as_nchw for x in infos), NOTHING_TURNED) for infos in (model, source))
        self._transposed, self._turned_outputs = (
            {*new} - {*old} for new, old in zip(turned, already, strict=True)
        )
        model = [as_channels_last(info) if info.name in self._transposed else info for info in model]
        if len(source) != len(model):
            names = [[info.name for info in infos] for infos in (model, source)]
            raise PairingError(f"the model takes the inputs {names[0]} where the source takes {names[1]}")
        order = _paired(
            [info.name for info in source],
            [info.name for info in model],
            lambda own, other: (
                _merged(source[own], model[other]) is None,
                source[own].dtype != model[other].dtype,
            ),
        )
        self._targets = [model[index] for index in order]
        self._guesses_layout = False
        self._output_order: list[int] = []
        self.notes: list[str] = []
        self._has_coreml = any(info._coreml for info in (*source, *model))
        # By input: how the source, or the model, gets the values that are made for its Core ML twin.
        pairs = list(zip(source, self._targets, strict=True))
        self._source_twins = [TwinInput.of(other, own, levels) for own, other in pairs]
        self._model_twins = [TwinInput.of(own, other, levels) for own, other in pairs]
        self.inputs = []
        for (own, other), first, second in zip(pairs, self._source_twins, self._model_twins, strict=True):
            twin = first or second
            self.inputs.append(replace(twin.info, name=own.name) if twin else self._input(own, other))
            self.notes += [twin.note] if twin else []

    @property
    def has_image_twin(self) -> bool:
        twins = filter(None, (*self._source_twins, *self._model_twins))
        return any(twin.info._coreml and twin.info._coreml.colors for twin in twins)

    def source_feed(self, arrays: Arrays) -> Arrays:
        return _converted(self._source_twins, arrays)

    def feed(self, arrays: Arrays) -> dict[str, Any]:
        """The source's inputs as the model takes them."""
        feed: dict[str, Any] = {}
        for info, array in zip(self._targets, _converted(self._model_twins, arrays), strict=True):
            if info.encoded_image:
                feed[info.name] = array.tolist() if array.dtype == np.object_ else array.tobytes()
            else:
                array = array.astype(np.float16) if (array.dtype, info.dtype) == _HALVED else array
                feed[info.name] = (
                    array.transpose(TO_CHANNELS_FIRST) if info.name in self._transposed else array
                )
        return feed

    def outputs(
        self, names: Sequence[str], expected: Arrays, own: Sequence[str], actual: Arrays
    ) -> list[np.ndarray]:
        """The model's results in the source's order. Those with unlike names go to the likest values."""
        if self._has_coreml and len(own) == 1 < len(names) and (parts := split_like(actual[0], expected)):
            return parts
        if len(own) < len(names):
            raise PairingError(
                f"the model gives the outputs {list(own)} where the source gives {list(names)}"
            )
        actual = [
            np.transpose(array, TO_CHANNELS_LAST) if name in self._turned_outputs else np.asarray(array)
            for name, array in zip(own, actual, strict=True)
        ]
        if not self._output_order:
            self._output_order = _paired(
                names, own, lambda i, j: _distance(self._laid_out(actual[j], expected[i]), expected[i])
            )
            if len(own) > len(names):
                self.notes.append("The model has more outputs than the source, which are not checked.")
        return [
            self._laid_out(actual[index], like)
            for index, like in zip(self._output_order, expected, strict=True)
        ]

    def _laid_out(self, array: np.ndarray, like: np.ndarray) -> np.ndarray:
        if self._has_coreml:
            return laid_out_like(array, like)
        if self._is_halved and (like.dtype, array.dtype) == _HALVED:
            array = array.astype(np.float32)
        if self._guesses_layout and array.ndim == 4 and array.shape != like.shape:
            return array.transpose(TO_CHANNELS_LAST)
        return array

    def _input(self, own: ValueInfo, other: ValueInfo) -> ValueInfo:
        if own.encoded_image or other.encoded_image:
            if not own.encoded_image and own.dtype and own.dtype.kind == "f":
                raise PairingError(
                    f"input {other.name!r} takes an image file where the source's is {own.dtype} "
                    "(if it was converted with --preprocess and --decode, give the same here)"
                )
            return own
        if (own.dtype, other.dtype) not in (*[_HALVED] * self._is_halved, (own.dtype, own.dtype)):
            hint = " (if it was converted with --preprocess, give the same here)" * (other.dtype == np.uint8)
            raise PairingError(
                f"input {other.name!r} is {other.dtype} where the source's is {own.dtype}{hint}"
            )
        merged = _merged(own, other)
        if (
            merged is None
            and other.shape is not None
            and len(other.shape) == 4
            and other.name not in self._transposed
        ):
            merged, self._guesses_layout = _merged(own, as_channels_last(other)), True
            self._transposed.add(other.name)
            self.notes.append(f"The model takes {other.name!r} channels first, so it was transposed.")
        if merged is None:
            found, due = (shape_text(fixed_shape(info)) for info in (other, own))
            raise PairingError(
                f"input {other.name!r} has the shape {found} where the source's is {due} "
                "(if that is meant, give the shape with --shape)"
            )
        return merged


def _converted(twins: Sequence[TwinInput | None], arrays: Arrays) -> Arrays:
    return [twin.converted(array) if twin else array for twin, array in zip(twins, arrays, strict=True)]


def _paired(names: Sequence[str], others: Sequence[str], cost: Callable[[int, int], Any]) -> list[int]:
    """For each name, the index of another: the same one, or a decorated one, or else the cheapest."""
    pairs: dict[int, int] = {}
    for plain in (str, lambda name: _DECORATION.sub("", name)):
        for own, name in enumerate(names):
            alike = [
                i for i, other in enumerate(others) if plain(other) == plain(name) and i not in pairs.values()
            ]
            if alike and own not in pairs:
                pairs[own] = alike[0]
    free = [(own, other) for own in range(len(names)) for other in range(len(others))]
    free = [(own, other) for own, other in free if own not in pairs and other not in pairs.values()]
    for own, other in sorted(free, key=lambda pair: cost(*pair)):
        if own not in pairs and other not in pairs.values():
            pairs[own] = other
    return [pairs[own] for own in range(len(names))]


def _distance(actual: np.ndarray, expected: np.ndarray) -> tuple[int, float]:
    if actual.shape == expected.shape and actual.dtype == expected.dtype:
        return 0, float(differences(actual, expected).sum() / max(expected.size, 1))
    return 1 + (actual.ndim != expected.ndim), abs(actual.size - expected.size)


def _merged(own: ValueInfo, other: ValueInfo) -> ValueInfo | None:
    """None if the two shapes contradict each other."""
    ours, theirs = fixed_shape(own), fixed_shape(other)
    return replace(own, shape=merged_shape(ours, theirs)) if shapes_agree(ours, theirs) else None
