"""A resize as it was meant: a framework's rule, and how that framework got the output's lengths."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx import Reading
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._dialects.onnx.runtimes import ONNXRUNTIME, Runtime
from halfpixel._dialects.pytorch import Interpolate
from halfpixel._dialects.size_rules import scaled_length
from halfpixel._formats.onnx.intents.intent import Intent
from halfpixel._formats.onnx.sites import Site
from halfpixel._graph.builder import Builder
from halfpixel._graph.image.onnx_emitter import emit_resize
from halfpixel._graph.image.sizes import growth, trace_entries
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import dtype_of, upstream_of
from halfpixel._sampling.arrays import Array, known, unknown
from halfpixel._sampling.distance import error_budget
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.volumes import resize_distance
from halfpixel._shapes import shape_text
from halfpixel.errors import InvalidModelError

# Dynamic sizes are judged up to the longest that the equivalent level is promised for.
ALL_LENGTHS = range(1, 2049)
# Where a rule is continuous, or has one factor at every length, a few lengths stand for all.
_FEW_LENGTHS = (*range(1, 41), 64, 127, 128, 129, 224, 299, 375, 513)
_AWKWARD_PAIRS = ((26, 44), (104, 44), (7, 1), (1, 7), (5, 5), (13, 26), (14, 46), (480, 224), (33, 513))
_EXAMPLES = 3


@dataclass(frozen=True)
class LengthRule:
    """One axis's output length: fixed, scaled, or else as the node's sizes or scales have it at run time."""

    fixed: int | None = None
    factor: float | None = None
    dtype: str = "float64"
    # The scale is a ratio of two lengths, whose product with one of them may fall just short of the other.
    is_ratio: bool = False

    def of(self, length: Array, stated: Array) -> Array:
        """In int64. `stated` is the node's entry for this axis."""
        if self.fixed is not None:
            return known(self.fixed, np.int64)
        if self.factor is not None:
            return scaled_length(
                length, self.factor, Array.round_even if self.is_ratio else Array.floor, self.dtype
            )
        return (length.astype(np.float32) * stated).round_even().astype(np.int64) if self.is_ratio else stated

    @property
    def is_stated(self) -> bool:
        return self.fixed is None and self.factor is None


def sized_rules(sizes: ir.Value | None, image: ir.Value, places: dict[int, int]) -> list[LengthRule]:
    """For a vector of output lengths. `places` has each resized axis's place in it."""
    entries = dict(enumerate(trace_entries(sizes) or ()))
    return [
        LengthRule(fixed=entry) if isinstance(entry, int) else LengthRule(factor=growth(entry, image, axis))
        for axis, entry in ((axis, entries.get(place)) for axis, place in places.items())
    ]


@dataclass(frozen=True)
class ResizeIntent(Intent):
    # One, or one for each range of sizes.
    ops: Sequence[ImageOp[Any]]
    # Each resized axis, with its place in the node's scales or sizes.
    places: dict[int, int]
    rules: Sequence[LengthRule]
    # The source's result is float32, and the nodes that follow expect that.
    widens: bool = False
    call: Interpolate | None = None

    def located(self, site: Site) -> LocatedOp:
        at, node = site.located, site.located.handle
        lengths = self._lengths(node)
        shape = [
            dict(zip(self.places, lengths, strict=True)).get(axis, n)
            for axis, n in enumerate(node.input_shape)
        ]
        axes = [None, *self.places][-2:]
        op = (
            self._op_at(self._axes(node, lengths))
            if None not in (*lengths, *self._sides(node))
            else self.ops[0]
        )
        dtype = "float32" if self.widens else at.input_dtype
        sides = (axes[0], axes[1] or 0)
        return replace(at, op=op, output_shape=tuple(shape), output_dtype=dtype, axes=sides, handle=None)

    def fault(self, site: Site) -> str | None:
        node: ResizeNode = site.located.handle
        if self.widens:
            return f"it interpolates in {node.dtype.name}, where the source gives float32"
        copies = None not in self._sides(node) and self._lengths(node) == self._sides(node)
        if self.call and self.call.rounds_bytes and not copies and not _is_quantized(site.image):
            return "it rounds 8-bit values in another way"
        return self.difference_in(ONNXRUNTIME, node)

    def difference_in(self, runtime: Runtime, node: ResizeNode) -> str | None:
        """How the node samples there, if not as was meant."""
        node = replace(node, attributes=runtime.heeded(node.attributes))
        if None not in (*self._sides(node), *self._lengths(node)):
            return self._difference(node, runtime.reading)
        faults = ((sample, self._difference(sample, runtime.reading)) for sample in self._samples(node))
        if not (found := list(islice((pair for pair in faults if pair[1]), _EXAMPLES))):
            return None
        sizes = [f"{shape_text(self._sides(x))} to {shape_text(self._lengths(x))}" for x, _ in found]
        others = f" So too from {' and '.join(sizes[1:])}" if sizes[1:] else ""
        return f"its sizes are dynamic, and from {sizes[0]} {found[0][1]}.{others}".rstrip(".")

    def write(self, builder: Builder, name: str, *operands: ir.Value) -> ir.Value:
        (image, *stated), tracer = operands, position_tracer(builder)
        if image.shape is None:
            image.shape = ir.Shape([None] * max(max(self.places) + 1, len(self.places) + 2))
        size = [
            rule.of(
                tracer.array(builder.dimension(image, axis)),
                tracer.array(builder.op("Gather", stated[0], place)) if rule.is_stated else unknown(np.int64),
            )
            for (axis, place), rule in zip(self.places.items(), self.rules, strict=True)
        ]
        size = self.call.checked_size(size, tracer.require) if self.call else size
        result = emit_resize(builder, name, self.ops, image, list(self.places), tracer.vector(size))
        if self.widens or dtype_of(result) == dtype_of(image):
            return result
        return tracer.value(
            replace(self.ops[0].spec, to_float32=False).from_real(
                OnnxTracer(builder).array(result), dtype_of(image)
            )
        )

    def _sides(self, node: ResizeNode) -> tuple[int | None, ...]:
        return tuple(node.input_shape[axis] for axis in self.places)

    def _lengths(self, node: ResizeNode) -> tuple[int | None, ...]:
        entries = node.scales or node.sizes or ()
        dtype = np.float32 if node.scales else np.int64
        lengths = (
            rule.of(_array(node.input_shape[axis], np.int64), _array(entries[place], dtype))
            for (axis, place), rule in zip(self.places.items(), self.rules, strict=True)
        )
        return tuple(int(length.numpy()) if length.is_known else None for length in lengths)

    def _axes(self, node: ResizeNode, lengths: Sequence[int | None]) -> list[Axis]:
        axes = [Axis.of(n or 1, m or 1) for n, m in zip(self._sides(node), lengths, strict=True)]
        return [Axis.of(1, 1), *axes] if len(axes) == 1 else axes

    def _op_at(self, axes: Sequence[Axis]) -> ImageOp[Any]:
        return next(op for op in self.ops if op.applies(*axes[-2:]))

    def _difference(self, node: ResizeNode, reading: Reading) -> str | None:
        """At known lengths."""
        lengths = self._lengths(node)
        if 0 in lengths:
            return None
        try:
            found = node.read(reading, [None, *self.places][-max(len(self.places), 2) :])
        except InvalidModelError:
            return "its output has no pixels"
        if (made := tuple((found.output_shape or ())[axis] for axis in self.places)) != lengths:
            return f"its output is {shape_text(made)}, where {shape_text(lengths)} was meant"
        axes = self._axes(node, lengths)
        meant: Any = self._op_at(axes).spec
        if found.is_huge or meant == found.op.spec:
            return None
        apart = resize_distance(meant, found.op.spec, axes, error_budget(meant, np.float32))  # type: ignore[arg-type]
        if not apart.pixels:
            return None
        if meant.picks_pixels:
            return f"it takes other pixels for {apart.pixels:.1%} of its output"
        return f"it can be off by {apart.largest:.2g} of the input's range"

    def _samples(self, node: ResizeNode) -> Iterator[ResizeNode]:
        """The node at some lengths in place of its dynamic ones, the same for each axis."""
        rules = zip(self.rules, self._sides(node), strict=True)
        is_periodic = all(rule.factor or (side and rule.fixed) for rule, side in rules)
        has_ties = self.ops[0].spec.picks_pixels and not is_periodic
        lengths = [*self._miscounted(node), *(ALL_LENGTHS if has_ties else _FEW_LENGTHS)]
        lengths += [ALL_LENGTHS[-1]] * self.ops[0].spec.picks_pixels
        is_free = any(rule.is_stated for rule in self.rules)
        seen = set()
        for n, m in (*_AWKWARD_PAIRS * is_free, *zip(lengths, lengths[::-1], strict=True)):
            shape, entries = list(node.input_shape), list(node.scales or node.sizes or ())
            for (axis, place), rule in zip(self.places.items(), self.rules, strict=True):
                shape[axis] = length = shape[axis] or n
                if entries[place] is None:
                    due = (
                        m
                        if rule.is_stated
                        else int(rule.of(known(length, np.int64), unknown(np.int64)).numpy())
                    )
                    entries[place] = float(np.float32(due) / np.float32(length)) if node.scales else due
            if (key := (*shape, *entries)) not in seen and 0 not in entries:
                seen.add(key)
                given: dict[str, Any] = {"scales" if node.scales else "sizes": entries}
                yield replace(node, input_shape=tuple(shape), **given)

    def _miscounted(self, node: ResizeNode) -> Iterator[int]:
        """The first input length for which a float32 scale gives an axis another length than was meant."""
        lengths = known(ALL_LENGTHS, np.int64)
        for place, rule in zip(self.places.values(), self.rules, strict=True):
            if node.scales and (scale := node.scales[place]) and rule.factor:
                made = scaled_length(lengths, scale, dtype="float32").numpy()
                yield from lengths.numpy()[made != rule.of(lengths, lengths).numpy()][:1].tolist()


def _is_quantized(value: ir.Value | None) -> bool:
    """Whether its integers stand for floats, which the source never rounded."""
    value = upstream_of(value, "Concat", "MaxPool", "Reshape", "Resize", "Slice", "Transpose")
    node = None if value is None else value.producer()
    return node is not None and node.op_type.startswith(("QLinear", "Quantize"))


def _array(value: float | None, dtype: type[np.generic]) -> Array:
    return unknown(dtype) if value is None else known(value, dtype)


def places_of(node: ResizeNode, axes: Sequence[int]) -> dict[int, int] | None:
    """None if the node does not list one of these axes, or resizes another, or does more than resize."""
    listed = node.listed_axes()
    is_plain = node.roi is None and node.stated("keep_aspect_ratio_policy") == "stretch"
    fits = is_plain and set(axes) <= set(listed) and node.keeps_all_but(axes)
    return {axis: listed.index(axis) for axis in axes} if fits else None


def own_intent(site: Site, reading: Reading) -> ResizeIntent | None:
    """The node's own rule in one reading, and the lengths that onnxruntime gives it."""
    at, node = site.located, site.located.handle
    assert at.op.spec is not None
    axes = at.op.spec.sampled_axes if len(at.op.spec.sampled_axes) == 3 else at.spatial_axes
    listed, rules = node.listed_axes(), []
    places = {axis: listed.index(axis) if axis in listed else 0 for axis in axes if axis is not None}
    for (axis, place), sized in zip(
        places.items(), sized_rules(site.operands[1], site.image, places), strict=True
    ):
        length, scale = (at.output_shape or ())[axis], node.scales and node.scales[place]
        if length or scale or axis not in listed:
            rules.append(LengthRule(length, scale if axis in listed else 1, "float32"))
        elif node.sizes and node.stated("keep_aspect_ratio_policy") == "stretch":
            rules.append(sized)
        else:
            return None
    # A scale that comes at run time is part of the rule, which no table of ours follows.
    with suppress(InvalidModelError):
        if None not in (node.scales or ()):
            return ResizeIntent([node.read(reading, axes).op], places, rules)
    return None
