"""Adds an image op, once it is written, to the conversion's report."""

import numpy as np
import onnx_ir as ir

from halfpixel.graph.builder import Builder
from halfpixel.graph.values import dtype_of, shape_of
from halfpixel.report import Level, OpReport
from halfpixel.sampling.ops import ImageOp


def report_op(
    builder: Builder,
    name: str,
    op: ImageOp[object],
    image: ir.Value,
    result: ir.Value,
    emitted: str,
    attributes: dict[str, object],
    why_not_resize: str | None = None,
    needs_library: bool = False,
    *,
    factors: tuple[int | None, int | None] = (None, None),
    placement: np.ndarray | None = None,
) -> None:
    """Add one image op to the conversion's report. `placement` is a crop's constant boxes or offsets."""
    is_single = placement is not None and placement.shape[:-1] == (shape_of(image) or ())[:1] == (1,)
    falls_short = builder.exact and op.inexact_because is not None
    builder.reports.append(
        OpReport(
            name=name,
            source=op,
            input_shape=shape_of(image),
            input_dtype=dtype_of(image).name,
            output_shape=shape_of(result),
            output_dtype=dtype_of(result).name,
            emitted=emitted,
            level=Level.EXACT if builder.exact and not falls_short else Level.EQUIVALENT,
            attributes=attributes,
            why_not_resize=why_not_resize,
            needs_library=needs_library,
            factors=factors,
            placement=tuple(placement[0].tolist()) if placement is not None and is_single else None,
            notes=(f"It stays equivalent, not exact: {op.inexact_because}.",) if falls_short else (),
        )
    )
