"""Emit and report a decode. These ops have no function body, so the model needs the native library."""

import numpy as np
import onnx_ir as ir

from halfpixel import limits
from halfpixel.errors import InvalidModelError
from halfpixel.graph.builder import Builder
from halfpixel.graph.encoded import DECODE_OPS, DOMAIN, WINDOW_OP
from halfpixel.graph.values import constant_of, dtype_of, shape_of
from halfpixel.report import LOAD_LINE, Level, OpReport
from halfpixel.sampling.decoding import DecodeSpec
from halfpixel.sampling.ops import ImageOp

LIBRARY_METADATA = {"halfpixel.needs_library": "true", "halfpixel.load_library_with": LOAD_LINE}


def decode_call(spec: DecodeSpec) -> tuple[str, dict[str, int | float | str]]:
    """The name and the attributes of the op that does what `spec` says."""
    return WINDOW_OP if spec.windowed else DECODE_OPS[spec.dtype], {
        "formats": ",".join(spec.formats),
        "channels": spec.channels,
        "frames": str(spec.frames),
        "jpeg_dct": "accurate" if spec.jpeg.accurate_dct else "fast",
        "jpeg_fancy_upsampling": int(spec.jpeg.fancy_upsampling),
        "jpeg_shrink": spec.jpeg.shrink,
        "jpeg_recover_truncated": int(spec.jpeg.recover_truncated),
        "jpeg_min_fraction": float(spec.jpeg.min_fraction),
        "max_pixels": limits.MAX_DECODED_PIXELS,
        "max_frames": limits.MAX_DECODED_FRAMES,
        "max_bytes": limits.MAX_DECODED_BYTES,
    }


def decode(
    builder: Builder, name: str, op: ImageOp[DecodeSpec], encoded: ir.Value, window: ir.Value | None = None
) -> ir.Value:
    """Decode `encoded`, which is `uint8[n]` or one string. A windowed spec also takes `window`, int32[4]."""
    op_type, attributes = decode_call(op.spec)
    shape = op.spec.output_shape(*_window_size(name, window))
    operands = [encoded] if window is None else [encoded, window]
    (image,) = builder.declared_op(op_type, operands, attributes, [(op.spec.dtype, shape)], DOMAIN)
    builder.metadata.update(LIBRARY_METADATA)
    builder.reports.append(
        OpReport(
            name=name,
            source=op,
            input_shape=shape_of(encoded),
            input_dtype="uint8" if dtype_of(encoded) == np.uint8 else "string",
            output_shape=shape,
            output_dtype=op.spec.dtype,
            emitted=f"{DOMAIN}.{op_type}",
            level=Level.EXACT,
            attributes=dict(attributes),
            needs_library=True,
        )
    )
    return image


def _window_size(name: str, window: ir.Value | None) -> tuple[int | None, int | None]:
    known = constant_of(window)
    if known is None:
        return None, None
    if known.shape != (4,) or min(known[:2]) < 0 or min(known[2:]) < 1:
        raise InvalidModelError(
            f"node {name!r} is not valid: its window, {known.tolist()}, is not [top, left, height, width]."
        )
    return int(known[2]), int(known[3])
