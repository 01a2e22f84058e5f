"""Which of our ops computes a resize, with which tables and attributes, in ONNX and TFLite alike."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from halfpixel.sampling.arrays import Array
from halfpixel.sampling.grids import Axis
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Edge, Linear, Nearest
from halfpixel.sampling.specs import Arithmetic, ResizeSpec

_KERNEL_INTEGERS = ("uint8", "int8", "int16")
_KERNEL_ROUNDINGS = (Rounding.HALF_AWAY, Rounding.TOWARD_ZERO, Rounding.ADD_HALF)
# What the interpolating kernels read as it is, so that no Cast need run first.
INTERPOLATED_INPUTS = frozenset(
    {
        "float32",
        "float16",
        "bfloat16",
        "float64",
        "uint8",
        "int8",
        "uint16",
        "int16",
        "uint32",
        "int32",
        "int64",
    }
)


@dataclass(frozen=True)
class KernelCall:
    op_type: str
    # The inputs after the image.
    tables: tuple[Array, ...]
    attributes: dict[str, object]
    # Otherwise the result has the image's type.
    gives_float32: bool
    # Otherwise the values are still those of the input's quantization.
    requantizes: bool = False


def resize_call(spec: ResizeSpec, rows: Axis, columns: Axis, dtype: np.dtype) -> KernelCall:
    attributes: dict[str, object] = dict(zip(("height_axis", "width_axis"), spec.spatial_axes, strict=True))
    if isinstance(spec.rows, Nearest) and isinstance(spec.columns, Nearest):
        return KernelCall(
            "ResizeNearest", (spec.rows.indices(rows), spec.columns.indices(columns)), attributes, False
        )
    if isinstance(spec.rows, Linear) and isinstance(spec.columns, Linear):
        pairs = (*spec.rows.pairs(rows), *spec.columns.pairs(columns))
        return _bilinear_call(spec, pairs, attributes, spec.rows.edge is Edge.BORDER, dtype)
    down, across = spec.rows.taps(rows), spec.columns.taps(columns)
    first = spec.arithmetic if spec.arithmetic is Arithmetic.HORIZONTAL_FIRST else Arithmetic.VERTICAL_FIRST
    tables = (down.indices, down.weights, across.indices, across.weights, down.gain_with(across))
    return KernelCall("ResizeSeparable", tables, {**attributes, "first_pass": str(first)}, True)


def _bilinear_call(
    spec: ResizeSpec,
    tables: tuple[Array, ...],
    attributes: dict[str, object],
    bordered: bool,
    dtype: np.dtype,
) -> KernelCall:
    attributes = {**attributes, "arithmetic": str(spec.arithmetic)}
    suffix = "Bordered" if bordered else ""
    if bordered:
        attributes["border_value"] = float(spec.border_value)
    if spec.output_dtype(dtype).name not in _KERNEL_INTEGERS or spec.rounding not in _KERNEL_ROUNDINGS:
        return KernelCall(f"ResizeBilinear{suffix}", tables, attributes, True)
    limits = np.iinfo(dtype)
    for key, value in asdict(spec.requantization).items():
        attributes[key] = float(value) if key.endswith("scale") else int(value)
    attributes |= {
        "output_min": int(limits.min),
        "output_max": int(limits.max),
        "rounding": str(spec.rounding),
    }
    return KernelCall(f"ResizeBilinearInteger{suffix}", tables, attributes, False, requantizes=True)


def without_axes(attributes: Mapping[str, object]) -> dict[str, object]:
    """The attributes that a report shows. The layout pass may yet change the axes."""
    return {key: value for key, value in attributes.items() if not key.endswith("_axis")}
