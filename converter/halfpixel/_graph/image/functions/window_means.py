"""The body of ResizeWindowMean. It counts in integers, so it gives the kernel's bits."""

import numpy as np
import onnx_ir as ir

from halfpixel._graph.image.functions.body import Body

_LAST_AXIS = 3


def means(body: Body, image: ir.Value, row_windows: ir.Value, column_windows: ir.Value) -> ir.Value:
    op = body.op
    sums, lengths = body.cast(image, np.int64), []
    for windows, axis in ((row_windows, "height_axis"), (column_windows, "width_axis")):
        first, last = (op("Gather", windows, end, axis=1) for end in (0, 1))
        running = op("CumSum", sums, body.attribute(axis))
        after_first = op("Sub", *(op("Gather", running, end, axis=f"@{axis}") for end in (last, first)))
        sums = op("Add", op("Gather", sums, first, axis=f"@{axis}"), after_first)
        lengths.append(op("Add", body.cast(op("Sub", last, first), np.int64), 1))
    areas = op("Mul", op("Unsqueeze", lengths[0], [1]), lengths[1])
    # Channels last leaves one axis after the width.
    ones = op("Slice", [1], [0], op("Sub", [_LAST_AXIS], body.attribute("width_axis")))
    areas = op("Reshape", areas, op("Concat", op("Shape", areas), ones, axis=0))
    return body.cast(op("Div", sums, areas), np.uint8)
