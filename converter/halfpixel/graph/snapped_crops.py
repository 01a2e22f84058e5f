"""Writes the crops whose corners snap to pixels, and reports them."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from halfpixel.graph.builder import Builder
from halfpixel.graph.functions import DOMAIN
from halfpixel.graph.reporting import report_op
from halfpixel.graph.values import Shape, shape_of
from halfpixel.limits import check_tensor_size
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.snapped_crops import SnappedCropSpec, SnappedResizeSpec


def emit_snapped_crop(
    builder: Builder, name: str, op: ImageOp[SnappedCropSpec], inputs: Sequence[ir.Value]
) -> ir.Value:
    """`inputs` are NHWC images, float32 boxes [K, 4] and their int32 image indices [K]."""
    attributes = {"box": op.spec.box, "extrapolation_value": float(op.spec.extrapolation_value)}
    return _emit(builder, name, op, "SnappedCrop", inputs, attributes, (None, None))


def emit_snapped_resize(
    builder: Builder,
    name: str,
    op: ImageOp[SnappedResizeSpec],
    inputs: Sequence[ir.Value],
    size: tuple[int, int],
) -> ir.Value:
    """`inputs` as for `emit_snapped_crop`."""
    op_type = "SnappedCropBilinear" if op.spec.interpolates else "SnappedCropNearest"
    operands = [*inputs, builder.constant(size, np.int32)]
    count = (shape_of(inputs[1]) or (None,))[0]
    attributes = {"extrapolation_value": float(op.spec.extrapolation_value)}
    return _emit(builder, name, op, op_type, operands, attributes, (count, *size))


def _emit(
    builder: Builder,
    name: str,
    op: ImageOp[object],
    op_type: str,
    operands: Sequence[ir.Value],
    attributes: dict[str, float],
    sides: Shape,
) -> ir.Value:
    shape = (*sides, (shape_of(operands[0]) or (None,))[-1])
    check_tensor_size(name, shape, np.dtype(np.float32).itemsize)
    (result,) = builder.declared_op(op_type, operands, attributes, [(np.float32, shape)], DOMAIN)
    why_not_resize = "its boxes come at run time, and snap to pixels"
    report_op(builder, name, op, operands[0], result, f"{DOMAIN}.{op_type}", {**attributes}, why_not_resize)
    return result
