"""The body of the warps."""

import numpy as np
import onnx_ir as ir

from halfpixel._graph.image.functions.body import Body
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._sampling.arrays import Array, arange, where
from halfpixel._sampling.warps import WarpMethod, blended


def warp(method: WarpMethod, body: Body, image: ir.Value, *positions: ir.Value) -> ir.Value:
    op, tracer = body.op, position_tracer(body)
    shape, batch = op("Shape", image), op("Shape", image, end=1)
    height, width = (op("Gather", shape, body.attribute(name)) for name in ("height_axis", "width_axis"))
    # The channels lie before the rows or after the columns. The other of these two is empty.
    before = op("Slice", op("Shape", image, end="@height_axis"), [1], [4])
    after = op("Slice", op("Shape", image, start="@width_axis"), [1], [4])
    outer, inner = (op("ReduceProd", op("Concat", dims, [1], axis=0)) for dims in (before, after))
    size = op("Shape", positions[0], start=1)

    def swapped(value: ir.Value, *dims: ir.Value) -> ir.Value:
        return op("Transpose", body.reshaped(value, batch, *dims, inner), perm=[0, 2, 1, 3])

    area = op("Unsqueeze", op("Mul", height, width), [0])
    pixels = op("Flatten", swapped(body.cast(image, np.float32), outer, area), axis=2)
    fill = op("Expand", body.attribute("fill_value"), op("Concat", [1], op("Mul", outer, inner), axis=0))
    pixels = op("Concat", fill, pixels, axis=0)
    lengths = [tracer.array(length, np.int64) for length in (height, width)]
    first_rows = (arange(tracer.array(body.dimension(image, 0), np.int64)) * lengths[0]).column().column()

    def pick(y: Array, x: Array) -> Array:
        numbers = (first_rows + y.astype(np.int64)) * lengths[1] + x.astype(np.int64)
        return OnnxTracer(body).array(
            op("Gather", pixels, tracer.value(where((y < 0) | (x < 0), 0, numbers + 1))), np.float32
        )

    edge = tracer.array(body.attribute("edge"), np.int64).astype(np.int32)
    rows, columns = (
        method.taps(tracer.array(places, np.float32), length.astype(np.int32), edge)
        for places, length in zip(positions, lengths, strict=True)
    )
    result = swapped(tracer.value(blended(rows, columns, pick)), op("ReduceProd", size), outer)
    return body.reshaped(result, batch, before, size, after)
