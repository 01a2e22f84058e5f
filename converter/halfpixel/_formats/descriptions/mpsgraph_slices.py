"""MPSGraph's sliceTensor, which Apple models on TensorFlow's strided slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import onnx_ir as ir

from halfpixel._formats.descriptions.call import CallSite
from halfpixel._formats.descriptions.layouts import axis_lengths, required
from halfpixel._formats.descriptions.mpsgraph_operands import GraphCall
from halfpixel._graph.nn.dims import Dim, as_dim, declare_shape
from halfpixel._graph.nn.slicing import masked_index, strided_slice
from halfpixel._limits import MAX_RANK
from halfpixel._parameters import Also, Between, Int32, Length
from halfpixel._sampling.arrays import Array, known, where

_Mask = Annotated[int, Between(0, 2**32 - 1)]
_FORMS = (
    "give 'dimension', 'start' and 'length'; or 'starts' and 'ends', with any of 'strides' and the masks; or "
    "'startTensor' and 'sizeTensor', with or without 'squeezeMask'"
)
_EACH_AXIS = "one for each axis"


@dataclass(frozen=True, kw_only=True)
class sliceTensor(GraphCall):
    """Crops one axis, or takes a strided slice of all."""

    dimension: Annotated[int | None, Between(-MAX_RANK, MAX_RANK - 1), Also("dimensionIndex")] = None
    start: Int32 | None = None
    length: Length | None = None
    starts: Sequence[int] | None = None
    ends: Sequence[int] | None = None
    strides: Sequence[Int32] | None = None
    startTensor: str | Sequence[int] | None = None
    endTensor: str | Sequence[int] | None = None
    strideTensor: str | Sequence[Int32] | None = None
    sizeTensor: str | Sequence[Length] | None = None
    startMask: _Mask = 0
    endMask: _Mask = 0
    squeezeMask: _Mask = 0

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (tensor,) = inputs
        shape = site.shape(tensor)
        lengths = axis_lengths(site, tensor, range(len(shape)))
        starts, ends, strides, sizes = (
            self.vector(site, keys, np.int64, len(shape), _EACH_AXIS)
            for keys in (
                ("starts", "startTensor"),
                ("ends", "endTensor"),
                ("strides", "strideTensor"),
                ["sizeTensor"],
            )
        )
        one_axis = (self.dimension, self.start, self.length)
        strided = ends or strides or self.startMask or self.endMask
        if self.dimension is not None and self.start is not None and self.length is not None:
            if starts or sizes or strided or self.squeezeMask:
                raise site.invalid(_FORMS)
            if not -len(shape) <= self.dimension < len(shape):
                raise site.invalid(f"'dimension' is {self.dimension}, but the tensor has {len(shape)} axes")
            windows = {
                self.dimension % len(shape): (known(self.start, np.int64), known(self.length, np.int64))
            }
            return self._crop(site, tensor, lengths, windows)
        if one_axis == (None,) * 3 and starts and sizes and not strided:
            return self._crop(site, tensor, lengths, dict(enumerate(zip(starts, sizes, strict=True))))
        if one_axis != (None,) * 3 or not starts or not ends or sizes:
            raise site.invalid(_FORMS)
        if self.startMask & self.squeezeMask:
            raise site.unsupported(
                "an axis is in both startMask and squeezeMask, where Apple's header ignores its start and "
                "TensorFlow does not",
                "Take it out of startMask",
            )
        steps = []
        for axis, stride in enumerate(strides or [known(1, np.int64)] * len(shape)):
            steps.append(as_dim(required(site, abs(stride) > 0, stride, "a stride cannot be 0")))
            if self.squeezeMask >> axis & 1:
                inside = (starts[axis] >= -lengths[axis]) & (starts[axis] < lengths[axis]) & (stride > 0)
                fault = f"the squeezed axis {axis} needs a start inside it, and a positive stride"
                starts[axis] = required(site, inside, starts[axis], fault)
        masks = {"begin_mask": self.startMask, "end_mask": self.endMask, "shrink_axis_mask": self.squeezeMask}
        index = masked_index([*map(as_dim, starts)], [*map(as_dim, ends)], steps, masks)
        return strided_slice(site.builder, tensor, index)

    def _crop(
        self,
        site: CallSite,
        tensor: ir.Value,
        lengths: Sequence[Array],
        windows: dict[int, tuple[Array, Array]],
    ) -> ir.Value:
        index: list[slice | Dim] = [slice(None)] * len(lengths)
        shape: list[Dim | None] = list(site.shape(tensor))
        for axis, (start, size) in windows.items():
            first = where(start < 0, start + lengths[axis], start)
            inside = (first >= 0) & (size > 0) & (size <= lengths[axis] - first)
            at = as_dim(required(site, inside, first, f"the slice must lie inside axis {axis} of its tensor"))
            shape[axis] = length = as_dim(size)
            index[axis] = at if self.squeezeMask >> axis & 1 else slice(at, at + length)
        kept = [length for axis, length in enumerate(shape) if not self.squeezeMask >> axis & 1]
        return declare_shape(strided_slice(site.builder, tensor, index), kept)
