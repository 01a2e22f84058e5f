"""Bodies of the resizes of three axes."""

import numpy as np
import onnx_ir as ir

from halfpixel._graph.image.functions.body import Body

_AXES = (2, 3, 4)


def nearest(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    for axis, indices in zip(_AXES, tables, strict=True):
        image = body.op("Gather", image, indices, axis=axis)
    return image


def separable(body: Body, image: ir.Value, *tables: ir.Value) -> ir.Value:
    op, image = body.op, body.cast(image, np.float32)
    for axis, indices, weights in list(zip(_AXES, tables[::2], tables[1::2], strict=True))[::-1]:
        if trailing := list(range(2, 2 + _AXES[-1] - axis)):
            weights = op("Unsqueeze", weights, trailing)
        image = op(
            "ReduceSum", op("Mul", op("Gather", image, indices, axis=axis), weights), [axis + 1], keepdims=0
        )
    return image
