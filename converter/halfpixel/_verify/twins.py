"""Compares a Core ML model with a twin: the same network, with another framework's inputs and outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from halfpixel._runtime.input_files.images import ImageLayout, stored
from halfpixel._runtime.runner import Arrays, InnerTensors, Runner, SourceInfo
from halfpixel._runtime.tensors import ValueInfo, fixed_shape, with_sign_of
from halfpixel._sampling.ops import LocatedOp
from halfpixel._shapes import as_shape, merged_shape, shapes_agree
from halfpixel._verify.judging import differences

Levels = tuple[float, float] | None


@dataclass(frozen=True)
class TwinInput:
    """Values are made for the Core ML side, and `converted` gives the twin the same."""

    info: ValueInfo
    converted: Callable[[np.ndarray], np.ndarray]
    note: str

    @classmethod
    def of(cls, own: ValueInfo, twin: ValueInfo, levels: Levels) -> "TwinInput | None":
        """None if `own` is no Core ML input, or the two take the same, or cannot."""
        traits, dtype = own._coreml, twin.dtype
        if traits is None or twin._coreml or dtype is None or twin.encoded_image or own.shape is None:
            return None
        shape = as_shape(own.shape)
        is_alike = shapes_agree(shape, fixed_shape(twin))
        if is_alike and own.dtype == dtype:
            return None
        ours = ImageLayout("HWC", {"C": len(traits.colors)}) if traits.colors else ImageLayout.of(shape)
        theirs = ImageLayout.of(twin.shape)
        if is_alike and not traits.colors:
            return (
                cls(own, lambda x: x.astype(dtype), f"The twin takes {twin.name!r} as {dtype}.")
                if dtype.kind == "f"
                else None
            )
        if ours is None or theirs is None or theirs.fixed.get("N", 1) != 1:
            return None
        due = tuple(theirs.fixed.get(axis) for axis in ours.axes)
        if not shapes_agree(shape, due):
            return None
        scale, bias = (np.array(each or [0], np.float32) for each in (traits.scale, traits.bias))

        def converted(array: np.ndarray) -> np.ndarray:
            batch = ours.as_nhwc(array)[..., :: -1 if traits.colors == "BGR" else 1]
            if traits.colors and levels:
                batch = stored(batch / 255, dtype, levels)
            elif traits.colors and dtype.kind == "f":
                batch = batch * scale + bias
            return theirs.arranged(with_sign_of(batch, dtype).astype(dtype))

        note = f"The twin takes {twin.name!r} as {dtype} {theirs.axes}."
        if traits.colors:
            is_scaled = dtype.kind == "f" and not levels
            scaling = (
                "with the Core ML model's scale and bias"
                if traits.bias
                else "without the Core ML model's mean image"
            )
            values = scaling if is_scaled else f"from {levels or (0, 255)}"
            note += f" It got the image in {traits.colors} order, {values}. --range sets other values."
        return cls(replace(own, shape=merged_shape(shape, due)), converted, note)


class TwinRunner(Runner):
    """A source that is given the Core ML side's inputs."""

    def __init__(
        self, runner: Runner, inputs: Sequence[ValueInfo], feed: Callable[[Arrays], Arrays], is_half: bool
    ) -> None:
        self._runner, self._inputs, self._feed, self._is_half = runner, tuple(inputs), feed, is_half

    def describe(self) -> SourceInfo:
        info = self._runner.describe()
        # Each of its weights has been rounded, which a twin's have not.
        lineages = (
            replace(x, rounded=True, only_image_ops=False) if self._is_half else x for x in info.lineages
        )
        return replace(info, inputs=self._inputs, lineages=tuple(lineages))

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        return self._runner.run(self._feed(feed), variant)

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        return self._runner.trace(self._feed(feed), variant)

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        return self._runner.run_op(call, variant)

    def tap(self, feed: Arrays, variant: str) -> InnerTensors | None:
        """Another converter's graph has other tensors."""
        return None


def laid_out_like(array: np.ndarray, like: np.ndarray) -> np.ndarray:
    """With other axes of length 1, the channels at the other end, or another type, if that fits."""
    # Core ML has indices and truth values as floats or int32.
    with np.errstate(invalid="ignore"):
        cast = array.astype(like.dtype) if {array.dtype.kind, like.dtype.kind} <= set("fiub") else array
    if array.dtype.kind == like.dtype.kind == "f" or np.array_equal(cast, array):
        array = cast
    if array.shape == like.shape:
        return array
    turned = [np.moveaxis(array, *axes) for axes in ((-3, -1), (-1, -3))] if array.ndim > 2 else []
    fits = [x.reshape(like.shape) for x in (array, *turned) if x.squeeze().shape == like.squeeze().shape]
    return min(fits, key=lambda each: differences(each, like).sum(), default=array)


def split_like(joined: np.ndarray, likes: Arrays) -> list[np.ndarray] | None:
    """The twin's outputs, where the Core ML model gives them side by side in one."""
    rows = joined.size // max(joined.shape[-1], 1) if joined.ndim else 0
    if not rows or any(like.size % rows for like in likes) or sum(like.size for like in likes) != joined.size:
        return None
    parts = np.split(joined, np.cumsum([like.size // rows for like in likes])[:-1], axis=-1)
    return [part.reshape(like.shape) for part, like in zip(parts, likes, strict=True)]
