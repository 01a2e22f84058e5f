"""MPSGraph's sliceTensor, which Apple models on TensorFlow's strided slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import onnx_ir as ir

from halfpixel.frontends.calls.call import Site
from halfpixel.frontends.calls.mpsgraph_operands import GraphCall
from halfpixel.frontends.calls.planes import joined, required, sides
from halfpixel.graph.tracing import OnnxTracer
from halfpixel.limits import MAX_RANK
from halfpixel.parameters import Also, Between, Int32, Side
from halfpixel.sampling.arrays import Array, known, where

_Mask = Annotated[int, Between(0, 2**32 - 1)]
_FORMS = (
    "give 'dimension', 'start' and 'length'; or 'starts' and 'ends', with any of 'strides' and the masks; or "
    "'startTensor' and 'sizeTensor', with or without 'squeezeMask'"
)
_EACH_AXIS = "one for each axis"


@dataclass(frozen=True)
class _Cut:
    """Python's [start:end:stride] along an axis of `length`."""

    length: Array
    start: Array
    end: Array
    stride: Array

    def count(self) -> int | None:
        parts = (self.length, self.start, self.end, self.stride)
        if not all(part.is_known for part in parts):
            return None
        length, start, end, stride = (int(part.numpy()) for part in parts)
        return len(range(length)[start:end:stride])

    def onnx_end(self) -> Array:
        """Going backwards from before the first element gives nothing, where ONNX would give that element."""
        return where(self.stride > 0, self.end, where(self.start < -self.length, 0, self.end))


@dataclass(frozen=True, kw_only=True)
class sliceTensor(GraphCall):
    """Crops one axis, or takes a strided slice of all."""

    dimension: Annotated[int | None, Between(-MAX_RANK, MAX_RANK - 1), Also("dimensionIndex")] = None
    start: Int32 | None = None
    length: Side | None = None
    starts: Sequence[int] | None = None
    ends: Sequence[int] | None = None
    strides: Sequence[Int32] | None = None
    startTensor: str | Sequence[int] | None = None
    endTensor: str | Sequence[int] | None = None
    strideTensor: str | Sequence[Int32] | None = None
    sizeTensor: str | Sequence[Side] | None = None
    startMask: _Mask = 0
    endMask: _Mask = 0
    squeezeMask: _Mask = 0

    def emit(self, site: Site, inputs: Sequence[ir.Value]) -> ir.Value:
        (tensor,) = inputs
        shape = site.shape(tensor)
        lengths = sides(site, tensor, range(len(shape)))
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
        cuts = {}
        for axis, stride in enumerate(strides or [known(1, np.int64)] * len(shape)):
            stride = required(site, abs(stride) > 0, stride, "a stride cannot be 0")
            far = known(2**62, np.int64)
            start = where(stride > 0, far * 0, -1) if self.startMask >> axis & 1 else starts[axis]
            end = where(stride > 0, far, -far) if self.endMask >> axis & 1 else ends[axis]
            cuts[axis] = _Cut(lengths[axis], start, end, stride)
        return self._slice(site, tensor, cuts)

    def _crop(
        self, site: Site, tensor: ir.Value, lengths: Sequence[Array], windows: dict[int, tuple[Array, Array]]
    ) -> ir.Value:
        cuts, shape = {}, list(site.shape(tensor))
        for axis, (start, size) in windows.items():
            first = where(start < 0, start + lengths[axis], start)
            inside = (first >= 0) & (size > 0) & (size <= lengths[axis] - first)
            first = required(site, inside, first, f"the slice must lie inside axis {axis} of its tensor")
            cuts[axis] = _Cut(lengths[axis], first, first + size, known(1, np.int64))
            shape[axis] = int(size.numpy()) if size.is_known else None
        result = self._slice(site, tensor, cuts)
        result.shape = ir.Shape([side for axis, side in enumerate(shape) if not self.squeezeMask >> axis & 1])
        return result

    def _slice(self, site: Site, tensor: ir.Value, cuts: dict[int, _Cut]) -> ir.Value:
        builder, shape = site.builder, list(site.shape(tensor))
        for axis in sorted(cuts, reverse=True):
            cut = cuts[axis]
            if self.squeezeMask >> axis & 1:
                inside = (cut.start >= -cut.length) & (cut.start < cut.length) & (cut.stride > 0)
                fault = f"the squeezed axis {axis} needs a start inside it, and a positive stride"
                index = OnnxTracer(builder).value(required(site, inside, cut.start, fault))
                tensor = builder.op("Gather", tensor, index, axis=axis)
                del shape[axis]
            elif cut.count() is None or cut.count() != shape[axis] or cut.stride.numpy() != 1:
                start, end, stride = (
                    joined(site, [part]) for part in (cut.start, cut.onnx_end(), cut.stride)
                )
                tensor = builder.op("Slice", tensor, start, end, [axis], stride)
                shape[axis] = cut.count()
                tensor.shape = ir.Shape(shape)
        return tensor
