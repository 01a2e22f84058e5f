"""A tensor near a resize, told by what crops, pads, casts and scales have made of that resize's result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx_ir as ir

from halfpixel._graph.image.fusion.rules import UnfitError
from halfpixel._graph.image.sizes import trace_entries
from halfpixel._graph.tracing import retraced
from halfpixel._graph.values import attributes_of, dtype_of
from halfpixel._limits import MAX_DIM
from halfpixel._sampling.arrays import Array, arange, known, where

CHANNELS_LAST, CHANNELS_FIRST = "NHWC", "NCHW"
# Each of the 256 values, and then the one to pad with.
_UNCHANGED = np.arange(257).astype(np.uint8)
# Those that NumPy and every runtime compute alike, in float32 or float64.
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Min", "Max", "Clip", "Round", "Floor")


@dataclass(frozen=True)
class Extent:
    """One axis: some of the resize's outputs, with padding at both ends."""

    before: Array
    start: Array
    count: Array
    after: Array

    @classmethod
    def whole(cls, length: Array) -> "Extent":
        zero = known(0, np.int64)
        return cls(zero, zero, length.astype(np.int64), zero)

    @property
    def length(self) -> Array:
        return self.before + self.count + self.after

    @property
    def outputs(self) -> Array:
        return arange(self.count) + self.start

    def sliced(self, first: Array, end: Array) -> "Extent":
        """As Python slices."""
        length = self.length
        first, end = (where(x < 0, x + length, x).clip(0, length) for x in (first, end))
        end = end.at_least(first)
        skipped, reached = ((x - self.before).clip(0, self.count) for x in (first, end))
        before, count = (end.at_most(self.before) - first).at_least(0), reached - skipped
        return Extent(before, self.start + skipped, count, end - first - before - count)

    def padded(self, before: Array, after: Array) -> "Extent":
        """A negative amount crops."""
        wider = replace(self, before=self.before + before, after=self.after + after)
        return wider.sliced(known(0, np.int64), wider.length)


@dataclass(frozen=True)
class View:
    # Some of N, H, W and C. Any other is of length one.
    axes: str
    count: Array
    channels: Array
    extents: Mapping[str, Extent]
    # Which of the image's channels it has, unless it has them all in order.
    picks: tuple[int, ...] | None = None
    # [1 or channels, 257]: what has become of each uint8. None for a resize that gives another type.
    levels: np.ndarray | None = None
    is_cropped: bool = False
    is_padded: bool = False

    @classmethod
    def of(cls, axes: str, lengths: Mapping[str, Array], dtype: np.dtype) -> "View":
        extents = {axis: Extent.whole(lengths[axis]) for axis in "HW"}
        return cls(
            axes, lengths["N"], lengths["C"], extents, levels=_UNCHANGED[None] if dtype == np.uint8 else None
        )

    @property
    def lengths(self) -> dict[str, Array]:
        return {"N": self.count, "C": self.channels} | {
            axis: extent.length for axis, extent in self.extents.items()
        }

    @property
    def keeps_values(self) -> bool:
        is_unchanged = self.levels is None or (
            self.levels.dtype == np.uint8 and (self.levels == _UNCHANGED).all()
        )
        return bool(is_unchanged) and self.picks is None and not self.is_padded

    def has_layout(self, layout: str) -> bool:
        return self.axes == "".join(axis for axis in layout if axis in self.axes)

    def after(self, node: ir.Node, inputs: Sequence[Array | None]) -> "View":
        """`inputs` has None for the image."""
        operands, attributes = [x for x in inputs if x is not None], attributes_of(node)
        match node.op_type:
            case _ if node.op_type in ("Cast", *_ARITHMETIC) or (
                node.op_type == "Gather" and inputs[0] is not None
            ):
                return replace(self, levels=self._changed_levels(node, inputs))
            case _ if inputs[0] is not None:
                raise UnfitError
            case "Transpose" if "perm" in attributes:
                return replace(self, axes="".join(self.axes[at] for at in attributes["perm"]))
            case "Unsqueeze":
                return self._unsqueezed(_numbers(operands[0]))
            case "Squeeze" if operands:
                dropped = {self.axes[at] for at in _numbers(operands[0])}
                if any(_numbers(self.lengths[axis]) != [1] or axis in "HW" for axis in dropped):
                    raise UnfitError
                return replace(self, axes="".join(axis for axis in self.axes if axis not in dropped))
            case "Gather" if self.axes[attributes.get("axis", 0)] == "C":
                return self._picked(operands[0])
            case "Slice" if len(operands) >= 3 and all(set(_numbers(x)) == {1} for x in operands[3:]):
                return self._sliced(*operands[:3])
            case "Pad" if attributes.get("mode", "constant") == "constant" and len(node.inputs) <= 3:
                return self._padded(node, operands[0], operands[1] if operands[1:] else known(0))
        raise UnfitError

    def _unsqueezed(self, places: Sequence[int]) -> "View":
        axes, unused = list(self.axes), [axis for axis in "NC" if axis not in self.axes]
        if len(places) > len(unused):
            raise UnfitError
        for at in sorted(place % (len(axes) + len(places)) for place in places):
            axes.insert(at, unused.pop(0 if at == 0 else -1))
        return replace(self, axes="".join(axes))

    def _picked(self, indices: Array) -> "View":
        chosen, (channels,) = _numbers(indices), _numbers(self.channels)
        if self.levels is None or indices.numpy().ndim != 1 or not all(0 <= at < channels for at in chosen):
            raise UnfitError
        picks = tuple((self.picks or range(channels))[at] for at in chosen)
        levels = self.levels[chosen] if len(self.levels) > 1 else self.levels
        return replace(self, channels=known(len(picks), np.int64), picks=picks, levels=levels)

    def _sliced(self, starts: Array, ends: Array, places: Array) -> "View":
        extents = dict(self.extents)
        for index, axis in enumerate(self.axes[at] for at in _numbers(places)):
            if axis not in extents:
                raise UnfitError
            bounds = (
                x.take(known(index)).astype(np.int64).clip(-2 * MAX_DIM, 2 * MAX_DIM) for x in (starts, ends)
            )
            extents[axis] = extents[axis].sliced(*bounds)
        return replace(self, extents=extents, is_cropped=True)

    def _padded(self, node: ir.Node, amounts: Array, fill: Array) -> "View":
        if self.levels is None:
            raise UnfitError
        extents, levels = dict(self.extents), self.levels.copy()
        levels[:, -1] = _numbers(fill)[0]
        if self.is_padded and levels.tobytes() != self.levels.tobytes():
            raise UnfitError
        stated = trace_entries(node.inputs[1]) if node.inputs[1] else None
        for at, axis in enumerate(self.axes):
            ends = (at, at + len(self.axes))
            if axis in extents:
                extents[axis] = extents[axis].padded(*(amounts.take(known(each)) for each in ends))
            elif stated is None or any(stated[each] != 0 for each in ends):
                raise UnfitError
        return replace(self, extents=extents, levels=levels, is_cropped=True, is_padded=True)

    def _changed_levels(self, node: ir.Node, inputs: Sequence[Array | None]) -> np.ndarray:
        if self.levels is None or not all(x is None or x.is_known for x in inputs):
            raise UnfitError
        dtype, levels = dtype_of(node.outputs[0]), self.levels
        if node.op_type == "Gather":
            table = inputs[0].numpy() if inputs[0] is not None else levels
            if (
                table.ndim != 1
                or table.dtype.kind not in "fiu"
                or not 0 <= levels.min() <= levels.max() < len(table)
            ):
                raise UnfitError
            return np.asarray(table[levels])
        if node.op_type == "Cast":
            # A value out of range is undefined, and onnxruntime may skip a trip through float16.
            with np.errstate(all="ignore"):
                cast = levels.astype(dtype)
            fits = dtype.kind == "f" or (dtype.kind in "iu" and np.array_equal(cast, np.trunc(levels)))
            if not fits or levels.dtype == np.float16:
                raise UnfitError
            return cast
        operands = [known(levels) if x is None else self._by_channel(x.numpy()) for x in inputs]
        if dtype.name not in ("float32", "float64") or (result := retraced(node, operands)) is None:
            raise UnfitError
        if np.isnan(result.numpy()).any():
            raise UnfitError
        return result.numpy()

    def _by_channel(self, constant: np.ndarray) -> Array:
        lengths = zip(self.axes[::-1], constant.shape[::-1], strict=False)
        varies = [axis for axis, length in lengths if length != 1]
        if constant.ndim > len(self.axes) or (
            varies and (varies != ["C"] or _numbers(self.channels) != [constant.size])
        ):
            raise UnfitError
        return known(constant.reshape(-1, 1))


def _numbers(array: Array) -> list[int]:
    if not array.is_known:
        raise UnfitError
    return list(array.numpy().ravel().tolist())
