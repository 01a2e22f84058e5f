"""Emit and report a decode. These ops have no function body, so the model needs the native library."""

import numpy as np
import onnx_ir as ir

from halfpixel import limits
from halfpixel.errors import InvalidModelError
from halfpixel.graph.builder import Builder
from halfpixel.graph.encoded import DECODE_OPS, FILE_OPS, HEAD_OP, SHAPE_OP, WINDOW_OP
from halfpixel.graph.functions import DOMAIN
from halfpixel.graph.values import constant_of, shape_of
from halfpixel.report import LOAD_LINE, Level, OpReport
from halfpixel.sampling.decoding import DecodeSpec
from halfpixel.sampling.ops import ImageOp

LIBRARY_METADATA = {"halfpixel.needs_library": "true", "halfpixel.load_library_with": LOAD_LINE}

# These keep every element of their first input, and those after them keep some.
_RESHAPES = frozenset({"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Transpose"})
_SELECTIONS = frozenset({"Gather", "Slice"})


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
            input_shape=(),
            input_dtype="string",
            output_shape=shape,
            output_dtype=op.spec.dtype,
            emitted=f"{DOMAIN}.{op_type}",
            level=Level.EXACT,
            attributes=dict(attributes),
            needs_library=True,
        )
    )
    return image


def jpeg_shape(builder: Builder, encoded: ir.Value) -> ir.Value:
    """A JPEG's height, width and number of stored components, as int32[3]."""
    builder.metadata.update(LIBRARY_METADATA)
    return builder.declared_op(SHAPE_OP, [encoded], {}, [(np.int32, (3,))], DOMAIN)[0]


def file_head(builder: Builder, encoded: ir.Value, length: int) -> ir.Value:
    """A file's first bytes as int32[length], with -1 past its end."""
    builder.metadata.update(LIBRARY_METADATA)
    return builder.declared_op(HEAD_OP, [encoded], {"length": length}, [(np.int32, (length,))], DOMAIN)[0]


def starts_with(builder: Builder, encoded: ir.Value, prefix: bytes) -> ir.Value:
    """Whether the file begins with `prefix`, as a boolean scalar."""
    head = file_head(builder, encoded, len(prefix))
    matches = builder.cast(builder.op("Equal", head, list(prefix)), np.int32)
    return builder.cast(builder.op("ReduceMin", matches, keepdims=0), np.bool_)


def reads_files(builder: Builder) -> bool:
    return LIBRARY_METADATA.items() <= builder.metadata.items()


def take_files_as_bytes(graph: ir.Graph) -> None:
    """Make each scalar string input that is only read as a file `uint8[n]`, which any client can feed.

    The nodes that carried the string are left unused.
    """
    for file in graph.inputs:
        if file.dtype != ir.DataType.STRING or shape_of(file) not in ((), None):
            continue
        # An input of unknown rank may be a batch, if elements are picked from it.
        for reader in _readers(file, _RESHAPES if file.shape is None else _RESHAPES | _SELECTIONS):
            reader.replace_input_with(0, file)
            file.dtype, file.shape = ir.DataType.UINT8, ir.Shape([None])


def _readers(file: ir.Value, carriers: frozenset[str]) -> list[ir.Node]:
    """The file ops that `file` reaches through `carriers`. None of them, if it has any other use."""
    readers, values = [], [file]
    for value in values:
        if value.is_graph_output():
            return []
        for node, index in value.uses():
            if node.domain == DOMAIN and node.op_type in FILE_OPS:
                readers.append(node)
            elif index == 0 and node.op_type in carriers:
                values.append(node.outputs[0])
            else:
                return []
    return readers


def _window_size(name: str, window: ir.Value | None) -> tuple[int | None, int | None]:
    known = constant_of(window)
    if known is None:
        return None, None
    if known.shape != (4,) or min(known[:2]) < 0 or min(known[2:]) < 1:
        raise InvalidModelError(
            f"node {name!r} is not valid: its window, {known.tolist()}, is not [top, left, height, width]."
        )
    return int(known[2]), int(known[3])
