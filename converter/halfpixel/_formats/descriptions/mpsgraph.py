"""MPSGraph's resize calls, under Apple's parameter names."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import mpsgraph as dialect
from halfpixel._formats.descriptions.call import CallSite, Framework
from halfpixel._formats.descriptions.layouts import Layout, axis_lengths, joined, required, spatial_axes
from halfpixel._formats.descriptions.mpsgraph_operands import GraphCall
from halfpixel._formats.descriptions.mpsgraph_slices import sliceTensor
from halfpixel._graph.image.onnx_emitter import emit_resize
from halfpixel._graph.values import dtype_of
from halfpixel._limits import MAX_DIM, MAX_STORED_TABLE_DIM
from halfpixel._parameters import Also, Length, Spelled
from halfpixel._sampling.arrays import Array, known
from halfpixel._sampling.grids import Axis

_ONE, _ZERO = known(1, np.float32), known(0, np.float32)


@dataclass(frozen=True, kw_only=True)
class _Resize(GraphCall):
    size: Sequence[Length] | None = None
    sizeTensor: str | Sequence[Length] | None = None
    layout: Annotated[Layout, Spelled(prefix="MPSGraphTensorNamedDataLayout")] | None = None
    centerResult: bool = False
    alignCorners: bool = False
    scaleOffset: Sequence[float] | None = None
    scaleOffsetTensor: str | Sequence[float] | None = None
    scale: Sequence[float] | None = None
    scaleTensor: str | Sequence[float] | None = None
    offset: Sequence[float] | None = None
    # One of Apple's Swift names has this slip.
    offsetTensor: Annotated[str | Sequence[float] | None, Also("offsetTenor")] = None

    @property
    @abstractmethod
    def rounding_mode(self) -> str | None:
        """None for bilinear."""

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        site.check_dtype(
            "image", image, dialect.NEAREST_DTYPES if self.rounding_mode else dialect.BILINEAR_DTYPES
        )
        site, rank = replace(site, name=self.name or site.name), len(site.shape(image))
        if rank < 2:
            raise site.invalid(f"its image has rank {rank}, where a resize needs two axes")
        axes = range(rank) if self.layout is None else spatial_axes(site, image, self.layout)
        requests = dict(zip(axes, self._requests(site, axis_lengths(site, image, axes)), strict=True))
        if self.layout is not None:
            return self._resize_pair(site, image, requests)
        return self._resize_any_axes(site, image, requests)

    def _requests(self, site: CallSite, lengths: Sequence[Array]) -> list[Axis]:
        """What the call asks of each axis that it names."""
        count, free = len(lengths), self.layout is None
        meaning = "one for each axis, since there is no 'layout'" if free else "height and width"
        size = self.vector(site, ("size", "sizeTensor"), np.int64, count, meaning)
        if size is None:
            raise site.invalid(f"give 'size' or 'sizeTensor': {meaning}")
        both = self.vector(
            site, ("scaleOffset", "scaleOffsetTensor"), np.float32, 4, "scaleY, scaleX, offsetY, offsetX"
        )
        scales, offsets = (
            self.vector(site, (key, f"{key}Tensor"), np.float32, count, meaning)
            for key in ("scale", "offset")
        )
        if both is not None and (free or scales or offsets):
            raise site.invalid("'scaleOffset' needs a 'layout', and takes the place of 'scale' and 'offset'")
        if both is not None:
            scales, offsets = both[:2], both[2:]
        if scales is None and offsets is None:
            return list(map(Axis, lengths, size))
        if scales is None or offsets is None or self.centerResult or self.alignCorners:
            raise site.invalid("a scale and an offset go together, and without centerResult or alignCorners")
        scales = [
            required(
                site, (each >= 1 / MAX_DIM) & (each <= MAX_DIM), each, "a scale must be from 2^-24 to 2^24"
            )
            for each in scales
        ]
        offsets = [
            required(site, abs(each) <= MAX_DIM, each, "an offset must be within 2^24 of 0")
            for each in offsets
        ]
        return list(map(Axis, lengths, size, scales, offsets))

    def _resize_any_axes(self, site: CallSite, image: ir.Value, requests: dict[int, Axis]) -> ir.Value:
        changes = {axis: _changes(request) for axis, request in requests.items()}
        certain = [axis for axis, flag in changes.items() if flag.is_known and flag.numpy()]
        if len(certain) > 2:
            raise site.unsupported(
                f"it resizes the {len(certain)} axes {certain}, and nothing is known of MPSGraph past two",
                "Resize two axes at most in one call",
            )
        pending = [axis for axis, flag in changes.items() if axis in certain or not flag.is_known]
        if len(pending) > 2:
            count = sum((flag.astype(np.int32) for flag in changes.values()), known(0, np.int32))
            image = site.builder.require((count <= 2).data, image, "a resize may change two axes at most")
        dtype = dtype_of(image)
        # Where only the run shows which two axes change, each pair gets a pass, with no rounding between.
        if len(pending) > 2 and self.rounding_mode is None:
            image = site.builder.cast(image, np.float32)
        for start in range(0, max(len(pending), 1), 2):
            pair = {axis: requests[axis] for axis in pending[start : start + 2]}
            for axis in [axis for axis in reversed(requests) if axis not in pair][: 2 - len(pair)]:
                (length,) = axis_lengths(site, image, [axis])
                is_placed = requests[axis].scale is not None
                pair[axis] = Axis(length, length, _ONE, _ZERO) if is_placed else Axis(length, length)
            image = self._resize_pair(site, image, dict(sorted(pair.items())))
        rounds = dtype.kind in "iu" and dtype_of(image).kind == "f"
        return site.builder.cast(site.builder.op("Round", image) if rounds else image, dtype)

    def _resize_pair(self, site: CallSite, image: ir.Value, requests: dict[int, Axis]) -> ir.Value:
        (first, rows), (second, columns) = requests.items()
        scales, offsets = (
            [part for part in pair if part is not None]
            for pair in ((rows.scale, columns.scale), (rows.offset, columns.offset))
        )
        if scales:
            op = dialect.offset_op(self.rounding_mode, _stated(scales), _stated(offsets))
        else:
            op = dialect.resize_op(
                self.rounding_mode, center_result=self.centerResult, align_corners=self.alignCorners
            )
        op = dialect.with_caveats(op, [_if_known(rows), _if_known(columns)])
        operands = [joined(site, pair) for pair in ([rows.target, columns.target], scales, offsets) if pair]
        return emit_resize(site.builder, site.name, [op], image, (first, second), *operands)


@dataclass(frozen=True, kw_only=True)
class resize(_Resize):
    """Nearest, with roundPreferCeil, or bilinear."""

    aliases = ("resizeTensor",)

    mode: Annotated[Literal["nearest", "bilinear"], Spelled(prefix="MPSGraphResize", numbered=True)]

    @property
    def rounding_mode(self) -> str | None:
        return "roundPreferCeil" if self.mode == "nearest" else None


@dataclass(frozen=True, kw_only=True)
class resizeNearest(_Resize):
    """Nearest, with a choice of rounding."""

    aliases = ("resizeNearestWithTensor",)

    nearestRoundingMode: Annotated[
        dialect.RoundingMode, Spelled(prefix="MPSGraphResizeNearestRoundingMode", numbered=True)
    ] = "roundPreferCeil"

    @property
    def rounding_mode(self) -> str:
        return self.nearestRoundingMode


@dataclass(frozen=True, kw_only=True)
class resizeBilinear(_Resize):
    """Bilinear."""

    aliases = ("resizeBilinearWithTensor",)

    @property
    def rounding_mode(self) -> None:
        return None


def _changes(request: Axis) -> Array:
    kept = request.source.equals(request.target)
    if request.scale is not None and request.offset is not None:
        kept = kept & request.scale.equals(1) & request.offset.equals(0)
    return kept.astype(np.int32) < 1


def _stated(scalars: Sequence[Array]) -> list[float | None]:
    # By way of the shortest text, so that a report shows 0.6 for float32's 0.6.
    return [float(str(each.numpy())) if each.is_known else None for each in scalars]


def _if_known(axis: Axis) -> Axis | None:
    lengths = [int(dim.numpy()) for dim in (axis.source, axis.target) if axis.is_known]
    return Axis.of(*lengths) if lengths and 0 < min(lengths) <= max(lengths) <= MAX_STORED_TABLE_DIM else None


FRAMEWORK = Framework((resize, resizeNearest, resizeBilinear, sliceTensor))
