"""Writes a standard Resize in the form that onnxruntime and its optimiser leave intact."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx import ResizeAttributes
from halfpixel._graph.builder import TO_CHANNELS_FIRST, Builder
from halfpixel._graph.nn.dtypes import kernel_dtype
from halfpixel._graph.values import dtype_of, shape_of

# onnxruntime folds the usual pair of Transposes into a channels-last Resize, where cubic fails or changes.
# It does not recognise a pair that puts the channels before the batch.
_HIDDEN_CHANNELS_FIRST = (1, 0, 2, 3)
_RESIZED = ("float32", "uint8", "int8", "int32")


def can_pick(dtype: np.dtype) -> bool:
    """Whether a nearest Resize in onnxruntime can move this type without changing a value."""
    return dtype.name != "bfloat16" and kernel_dtype("Resize", dtype).name in _RESIZED


def write_resize(
    builder: Builder,
    image: ir.Value,
    size: Sequence[ir.Value],
    attributes: ResizeAttributes,
    channels_first: bool,
) -> ir.Value:
    """Nearest keeps the image's type; interpolation takes float32. `size` is integer scalars."""
    dtype = dtype_of(image)
    image = builder.cast(image, kernel_dtype("Resize", dtype))
    perm: tuple[int, ...] = tuple(range(len(size) + 2)) if channels_first else TO_CHANNELS_FIRST
    # A piece of another graph has no inputs of its own, and may follow any Transpose.
    is_plain = channels_first and builder.inputs and all(x.op_type != "Transpose" for x in builder.nodes)
    if attributes.mode == "cubic" and not is_plain:
        perm = tuple(perm[axis] for axis in _HIDDEN_CHANNELS_FIRST)
    planes = builder.transpose(image, perm)
    # Full-rank `sizes`: float `scales` can lose a row, and `axes` breaks onnxruntime's optimiser.
    dims = [builder.op("Unsqueeze", builder.cast(dim, np.int64), [0]) for dim in size]
    sizes = builder.op("Concat", builder.op("Shape", planes, end=2), *dims, axis=0)
    roi = None
    if attributes.region is not None:
        (top, bottom), (left, right) = attributes.region
        roi = np.array([0, 0, top, left, 1, 1, bottom, right], np.float32)
    resized = builder.op("Resize", planes, roi, None, sizes, **attributes.stated())
    known = [None if dim.const_value is None else int(dim.const_value.numpy()) for dim in size]
    resized.shape = ir.Shape([*(shape_of(planes) or (None, None))[:2], *known])
    return builder.cast(builder.transpose(resized, np.argsort(perm).tolist()), dtype)
