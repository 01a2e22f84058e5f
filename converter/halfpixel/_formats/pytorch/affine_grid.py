"""affine_grid, at dynamic sizes too, and with the base grid that PyTorch's own kernel has."""

from functools import cache
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.pytorch.warps import base_grid
from halfpixel._formats.pytorch.environment import require
from halfpixel._graph.builder import Builder
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._graph.values import dtype_of, shape_of

AFFINE_GRID = "affine_grid_generator"


@cache
def dynamic_op() -> Any:
    """It stands for ATen's while a module is traced, since tracing that one fixes the grid's size."""
    torch = require()
    schema = "(Tensor theta, SymInt[] size, bool align_corners) -> Tensor"
    op = torch.library.custom_op(
        f"halfpixel::{AFFINE_GRID}", torch.affine_grid_generator, mutates_args=(), schema=schema
    )
    op.register_fake(lambda theta, size, _: theta.new_empty([size[0], *size[2:], len(size) - 2]))
    return getattr(torch.ops.halfpixel, AFFINE_GRID).default


def keeping_sizes_dynamic() -> Any:
    """A context in which to export a module."""
    torch, op = require(), dynamic_op()

    def affine_grid(theta: Any, size: Any, align_corners: bool | None = None) -> Any:
        return op(theta, list(size), bool(align_corners))

    class Swapping(torch.overrides.TorchFunctionMode):  # type: ignore[name-defined,misc]
        def __torch_function__(
            self, function: Any, types: Any, arguments: Any = (), keywords: Any = None
        ) -> Any:
            is_grid = function in (torch.nn.functional.affine_grid, torch.affine_grid_generator)
            return (affine_grid if is_grid else function)(*arguments, **(keywords or {}))

    return Swapping()


def write_affine_grid(builder: Builder, theta: ir.Value, size: ir.Value, align_corners: bool) -> ir.Value:
    """The exporter's own base grid is a rounding off, which decides the ties of a nearest warp."""
    op, tracer, count = builder.op, position_tracer(builder), (shape_of(size) or (4,))[0] or 4
    lengths = [tracer.array(op("Gather", size, axis)) for axis in range(2, count)]
    sides, parts = op("Concat", tracer.vector(lengths), [1], axis=0), []
    for trailing, length in enumerate(reversed(lengths), 1):
        line = op("Reshape", tracer.value(base_grid(length, align_corners)), [-1, *[1] * trailing])
        parts.append(op("Expand", line, sides))
    points = op(
        "Reshape", op("Concat", *parts, op("Expand", np.float32(1), sides), axis=-1), [1, -1, count - 1]
    )
    grid = op("MatMul", points, builder.transpose(builder.cast(theta, np.float32), [0, 2, 1]))
    shape = op("Concat", [-1], tracer.vector(lengths), [count - 2], axis=0)
    return builder.cast(op("Reshape", grid, shape), dtype_of(theta))
