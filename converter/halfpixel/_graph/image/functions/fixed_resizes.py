"""The resizes of floats and of quantized values, at fixed sizes."""

import numpy as np

from halfpixel._graph.image.functions.body import InlineBody
from halfpixel._graph.image.functions.constant_taps import Lines
from halfpixel._graph.image.functions.resize import requantized
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._sampling.arrays import Array, known, where
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel._sampling.volumes import VolumeSpec


def rows_and_columns(body: InlineBody) -> tuple[Lines, Lines]:
    height, width = (body.attributes[name] for name in AXIS_ATTRIBUTES)
    return Lines(body, height, width), Lines(body, width, height)


def bilinear(body: InlineBody, image: Array, *tables: Array) -> Array:
    """Its tables may come at run time. Columns go first, which gives the bits of "lerp"."""
    (rows, columns), (row_pairs, down, column_pairs, across) = rows_and_columns(body), tables
    if "border_value" in body.attributes:
        # One line at the end serves both sides.
        row_pairs, column_pairs = (
            where(pairs < 0, lines.count(image), pairs)
            for lines, pairs in ((rows, row_pairs), (columns, column_pairs))
        )
        amounts = known([0] * 4 + [axis in (rows.axis, columns.axis) for axis in range(4)], np.int64)
        image = rows.node(
            "Pad", image.astype(np.float32), amounts, known(body.attributes["border_value"], np.float32)
        )
    image, row_pairs = rows.in_use(image, row_pairs)
    for lines, pairs, fractions in ((columns, column_pairs, across), (rows, row_pairs, down)):
        start, end = (lines.picked(image, pairs.component(tap)).astype(np.float32) for tap in (0, 1))
        only_picks = fractions.is_known and not fractions.numpy().any()
        image = start if only_picks else start + (end - start) * lines.along(fractions)
    return image


def integer(body: InlineBody, image: Array, *tables: Array) -> Array:
    tracer = OnnxTracer(body)
    return tracer.array(requantized(body, tracer.value(bilinear(body, image, *tables)), tracer.value(image)))


def separable(body: InlineBody, image: Array, *tables: Array) -> Array:
    """Its tables may come at run time."""
    passes = zip(rows_and_columns(body), tables[:4:2], (tables[1] * tables[4], tables[3]), strict=True)
    for lines, indices, weights in passes:
        if indices.is_known and weights.is_known:
            image = lines.summed(image, indices.numpy(), weights.numpy())
        else:
            image = lines.gathered_sum(image, indices, weights)
    return image


def volume(body: InlineBody, image: Array, *tables: Array) -> Array:
    for axis, indices, weights in zip(VolumeSpec.sampled_axes, tables[::2], tables[1::2], strict=True):
        image = Lines(body, axis, 3 if axis == 4 else 4, 5).summed(image, indices.numpy(), weights.numpy())
    return image
