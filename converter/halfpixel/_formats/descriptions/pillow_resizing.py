"""What Image.resize and Image.reduce do around their filters: alpha, the box, and a first reduction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import pillow as dialect
from halfpixel._formats.descriptions.call import CallSite
from halfpixel._formats.descriptions.layouts import axis_lengths, joined, required
from halfpixel._graph.image.onnx_emitter import emit_resize
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import dtype_of
from halfpixel._sampling.arrays import Array, known, where
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.resize import ResizeSpec

_ALPHA_NOTE = "The colours are multiplied by alpha before it, and divided by alpha after it."
_OPAQUE = 255

# A start and an end in float64, for the rows and for the columns.
Stretches = Sequence[tuple[Array, Array]]


@dataclass(frozen=True)
class PillowResizing:
    """Sizes are int64 scalars, height first, and may be known only at run time."""

    site: CallSite
    axes: tuple[int, int]
    version: str = "13"
    # The channel axis and its length, if the last channel is alpha.
    alpha: tuple[int, int] | None = None

    def resize(
        self,
        image: ir.Value,
        size: Sequence[Array],
        resample: str,
        box: dialect.Box | None = None,
        gap: float | None = None,
    ) -> ir.Value:
        lengths, stretches = axis_lengths(self.site, image, self.axes), self._stretches(image, box)
        # Before 13, Pillow forgets the gap of an image with alpha.
        reduces = resample != "NEAREST" and (self.alpha is None or self.version == "13")

        def resized(pixels: ir.Value) -> ir.Value:
            if gap is None or not reduces:
                return self._filtered(pixels, size, resample, box and stretches)
            support = dialect.KERNELS[resample].radius - 0.5
            pixels, rest = self._shrunk(pixels, size, stretches, gap, support if box else None)
            return self._filtered(pixels, size, resample, rest or (box and stretches))

        if self.alpha is None:
            return resized(image)
        rows, columns = (
            m.equals(n) & (end - start).equals(n.astype(np.float64))
            for n, m, (start, end) in zip(lengths, size, stretches, strict=True)
        )
        return self._premultiplied(image, resized, copies=rows & columns)

    def reduce(self, image: ir.Value, factors: tuple[int, int], box: dialect.Box | None = None) -> ir.Value:
        """`factors` are those of the rows and of the columns."""
        cropped = self._cropped(image, self._stretches(image, box)) if box else image
        given = [known(each, np.int64) for each in factors]
        if self.alpha is None or factors == (1, 1):
            return replace(self, alpha=None)._reduced(cropped, given, self.site.name)
        return self._premultiplied(cropped, lambda x: self._reduced(x, given, self.site.name), known(False))

    def _stretches(self, image: ir.Value, box: dialect.Box | None) -> Stretches:
        lengths = [each.astype(np.float64) for each in axis_lengths(self.site, image, self.axes)]
        if box is None:
            return [(known(0, np.float64), length) for length in lengths]
        if box[0] >= box[2] or box[1] >= box[3]:
            raise self.site.invalid("its 'box' (left, top, right, bottom) is empty")
        return [(known(box[at], np.float64), known(box[at + 2], np.float64)) for at in (1, 0)]

    def _within(self, image: ir.Value, stretches: Stretches, values: Sequence[Array]) -> ir.Value:
        """`values` as a vector, once the image is seen to hold the stretches. Pillow compares in float32."""
        rows, columns = (
            end.astype(np.float32) <= length.astype(np.float32)
            for (_, end), length in zip(stretches, axis_lengths(self.site, image, self.axes), strict=True)
        )
        vector = OnnxTracer(self.site.builder).array(joined(self.site, values))
        checked = required(self.site, rows & columns, vector, "its 'box' reaches past the image")
        return OnnxTracer(self.site.builder).value(checked)

    def _cropped(self, image: ir.Value, kept: Stretches, needed: Stretches | None = None) -> ir.Value:
        starts, ends = ([each.astype(np.int64) for each in side] for side in zip(*kept, strict=True))
        checked = self._within(image, needed or kept, ends)
        return self.site.builder.op("Slice", image, joined(self.site, starts), checked, list(self.axes))

    def _filtered(
        self, image: ir.Value, size: Sequence[Array], resample: str, stretches: Stretches | None
    ) -> ir.Value:
        dtype, name = dtype_of(image), self.site.name
        if not stretches:
            ops = dialect.resize_ops(resample, dtype, self.version)
            return self._emit(name, ops, image, joined(self.site, size))
        (top, bottom), (left, right) = stretches
        if not all(each.is_known for each in (left, top, right, bottom)):
            ops = dialect.resize_ops(resample, dtype, self.version, run_time_box=True)
            return self._emit(name, ops, image, joined(self.site, size), self._region(stretches))
        if all(map(_is_crop, stretches, size)):
            resample = "NEAREST"
        box = (float(left.numpy()), float(top.numpy()), float(right.numpy()), float(bottom.numpy()))
        ops = dialect.resize_ops(resample, dtype, self.version, box)
        return self._emit(name, ops, image, self._within(image, stretches, size))

    def _shrunk(
        self, image: ir.Value, size: Sequence[Array], stretches: Stretches, gap: float, support: float | None
    ) -> tuple[ir.Value, Stretches | None]:
        """The image, reduced to at least `gap` times the size, and the box in that, unless it is as it was.

        With a `support`, only the pixels within that many steps of the box are reduced.
        """
        steps = [
            (end - start) / m.astype(np.float64) for (start, end), m in zip(stretches, size, strict=True)
        ]
        factors = [(step / gap).floor().at_least(1) for step in steps]
        reduces = (factors[0] > 1) | (factors[1] > 1)
        if reduces.is_known and not reduces.numpy():
            return image, None
        if support is not None:
            lengths = (each.astype(np.float64) for each in axis_lengths(self.site, image, self.axes))
            kept = [
                (
                    where(reduces, (start - step * support).floor().at_least(0), 0),
                    where(reduces, (end + step * support).ceil().at_most(length), length),
                )
                for (start, end), step, length in zip(stretches, steps, lengths, strict=True)
            ]
            image = self._cropped(image, kept, stretches)
            stretches = [(a - first, b - first) for (a, b), (first, _) in zip(stretches, kept, strict=True)]
        reduced = self._reduced(
            image, [each.astype(np.int64) for each in factors], f"{self.site.name}/reduce"
        )
        return reduced, [(a / each, b / each) for (a, b), each in zip(stretches, factors, strict=True)]

    def _reduced(self, image: ir.Value, factors: Sequence[Array], name: str) -> ir.Value:
        lengths = axis_lengths(self.site, image, self.axes)
        size = [(n + each - 1) // each for n, each in zip(lengths, factors, strict=True)]
        if all(each.is_known for each in factors):
            ops = dialect.reduce_ops(dtype_of(image), (int(factors[1].numpy()), int(factors[0].numpy())))
            return self._emit(name, ops, image, joined(self.site, size))
        blocks = self._region([(known(0), m * each) for m, each in zip(size, factors, strict=True)])
        return self._emit(name, dialect.reduce_ops(dtype_of(image)), image, joined(self.site, size), blocks)

    def _region(self, stretches: Stretches) -> ir.Value:
        sides = zip(*stretches, strict=True)
        return joined(self.site, [each.astype(np.float32) for side in sides for each in side])

    def _emit(
        self, name: str, ops: Sequence[ImageOp[ResizeSpec]], image: ir.Value, *operands: ir.Value
    ) -> ir.Value:
        noted = [replace(op, notes=(*op.notes, _ALPHA_NOTE)) if self.alpha else op for op in ops]
        return emit_resize(self.site.builder, name, noted, image, self.axes, *operands)

    def _premultiplied(
        self, image: ir.Value, apply: Callable[[ir.Value], ir.Value], copies: Array
    ) -> ir.Value:
        """Where Pillow `copies` the image, it loses nothing to alpha."""
        assert self.alpha is not None
        (axis, channels), tracer = self.alpha, OnnxTracer(self.site.builder)
        is_alpha = (np.arange(channels) == channels - 1).reshape(
            -1, *[1] * (len(self.site.shape(image)) - 1 - axis)
        )

        def with_alpha(pixels: ir.Value) -> tuple[Array, Array]:
            alpha = self.site.builder.op("Gather", pixels, [channels - 1], axis=axis)
            values, factor = (tracer.array(each).astype(np.int32) for each in (pixels, alpha))
            return values, where(known(is_alpha) | copies, _OPAQUE, factor)

        values, alpha = with_alpha(image)
        multiplied = (values * alpha + _OPAQUE // 2) // _OPAQUE
        values, alpha = with_alpha(apply(tracer.value(multiplied.astype(np.uint8))))
        divided = values * _OPAQUE // where(alpha > 0, alpha, _OPAQUE)
        return tracer.value(divided.at_most(_OPAQUE).astype(np.uint8))


def _is_crop(stretch: tuple[Array, Array], length: Array) -> bool:
    """Whole pixels at their own size, which Pillow copies with no filter if that holds along both axes."""
    start, end = (each.astype(np.float32) for each in stretch)
    holds = start.equals(start.floor()) & (end - start).equals(length.astype(np.float32))
    return holds.is_known and bool(holds.numpy())
