"""Arm NN's Resize and ResizeBilinear layers, on its CpuRef and CpuAcc backends."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from halfpixel._dialects import acl
from halfpixel._dialects.arm_tensors import (
    TENSOR_SETTINGS,
    DataType,
    checked_quantization,
    data_type_name,
    tensor_arguments,
    tensor_settings,
)
from halfpixel._parameters import one_of
from halfpixel._sampling.arithmetic import Bilinear, Requantization
from halfpixel._sampling.grids import Alignment, RatioGrid
from halfpixel._sampling.ops import Evidence, ImageOp, LocatedOp, check_flags
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Linear, Nearest
from halfpixel.errors import UnsupportedError

FRAMEWORK = "armnn"
OLDEST, NEWEST = "20.08", "23.08"
BACKENDS = CPU_REF, CPU_ACC = ("CpuRef", "CpuAcc")
# In the order of their numbers in a file.
METHODS = NEAREST, BILINEAR = ("NearestNeighbor", "Bilinear")
DATA_TYPES = {
    "Float32": DataType("float32"),
    "Float16": DataType("float16"),
    "QAsymmU8": DataType("uint8", is_quantized=True),
    "QAsymmS8": DataType("int8", is_quantized=True),
    "QSymmS8": DataType("int8", is_quantized=True),
    "QSymmS16": DataType("int16", is_quantized=True),
    "Signed32": DataType("int32"),
    "Signed64": DataType("int64"),
    "Boolean": DataType("bool"),
}
_RESIZE_TYPES = {
    CPU_REF: ("Float32", "Float16", "QAsymmU8", "QAsymmS8", "QSymmS16"),
    CPU_ACC: ("Float32", "Float16", "QAsymmU8", "QAsymmS8"),
}
_AARCH64_NOTE = (
    "The exact level follows CpuRef on x86-64. On aarch64 it fuses multiply-adds, so there a model stays "
    "equivalent, not exact."
)


OPS = ("Resize", "ResizeBilinear")
SETTINGS = {"version": str, "backend": one_of(*BACKENDS), "method": one_of(*METHODS), **TENSOR_SETTINGS}
SETTINGS |= {"align_corners": bool, "half_pixel_centers": bool}


@dataclass(frozen=True)
class ResizeDescriptor:
    """A ResizeDescriptor but for its size, and where it runs. The fields are a call description's keys."""

    method: str
    align_corners: bool = False
    half_pixel_centers: bool = False
    layout: str = "NCHW"
    quantization: Requantization | None = None
    data_type: str | None = None
    version: str = OLDEST
    backend: str = CPU_REF

    def settings(self) -> dict[str, object]:
        return {
            "version": self.version,
            "backend": self.backend,
            "method": self.method,
            "align_corners": self.align_corners,
            "half_pixel_centers": self.half_pixel_centers,
            **tensor_settings(self.layout, self.quantization),
        }


def resize_op(
    name: str, resize: ResizeDescriptor, dtype: np.dtype, op_type: str = "Resize"
) -> ImageOp[ResizeSpec]:
    check_flags(name, "Arm NN", resize.align_corners, resize.half_pixel_centers)
    data_type = data_type_name(name, DATA_TYPES, dtype, resize.quantization is not None, resize.data_type)
    if data_type not in _RESIZE_TYPES[resize.backend]:
        raise UnsupportedError.at(
            name,
            f"Arm NN's {resize.backend} backend does not resize {data_type}",
            f"Use one of {', '.join(_RESIZE_TYPES[resize.backend])}",
        )
    op = (_reference if resize.backend == CPU_REF else _accelerated)(name, resize, dtype)
    op = replace(op, framework=FRAMEWORK, op_type=op_type, settings=resize.settings())
    if dtype != np.float16 or resize.method == NEAREST:
        return op
    if resize.version == OLDEST:
        return replace(op, spec=replace(op.spec, rounding=Rounding.HALF_AWAY))
    unknown = f"Float16 ties round away in {OLDEST} and to even in {NEWEST}, and nothing between was run"
    return op if resize.version == NEWEST else replace(op, inexact_because=op.inexact_because or unknown)


def parsed_tflite_op(
    name: str, resize: ResizeDescriptor, dtype: np.dtype, op_type: str
) -> ImageOp[ResizeSpec]:
    """A TFLite resize with the flags in `resize`, as it runs once Arm NN's parser has dropped some."""
    kept = replace(
        resize, align_corners=resize.align_corners and resize.method == BILINEAR, half_pixel_centers=False
    )
    op = resize_op(name, kept, dtype)
    dropped = [key for key, value in resize.settings().items() if value != op.settings[key]]
    if not dropped:
        return op
    note = f"Arm NN's TFLite parser drops this {op_type}'s {' and '.join(dropped)}, unlike LiteRT."
    return replace(op, notes=(note, *op.notes))


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    """Every resize of one element type. Integers have a scale of 1 and an offset of 0."""
    quantization = None if dtype.kind == "f" else Requantization()
    flags = ((False, False), (False, True), (True, False))
    for backend, method, (aligns, centers) in itertools.product(BACKENDS, (BILINEAR, NEAREST), flags):
        if any(DATA_TYPES[key].dtype == dtype.name for key in _RESIZE_TYPES[backend]):
            yield resize_op(
                "", ResizeDescriptor(method, aligns, centers, "NHWC", quantization, backend=backend), dtype
            )


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[ResizeSpec]]:
    resize = ResizeDescriptor(**tensor_arguments(settings))
    return [resize_op(at.name, resize, np.dtype(at.input_dtype), at.op.op_type)]


def _reference(name: str, resize: ResizeDescriptor, dtype: np.dtype) -> ImageOp[ResizeSpec]:
    grid = RatioGrid(Alignment.from_flags(resize.align_corners, resize.half_pixel_centers))
    if resize.method == NEAREST:
        spec = ResizeSpec.of(
            Nearest(grid, Rounding.FLOOR if grid.alignment is Alignment.ORIGIN else Rounding.HALF_UP)
        )
    else:
        spec = ResizeSpec.of(Linear(grid), arithmetic=Bilinear.BLEND)
    spec = replace(spec, channels_first=resize.layout == "NCHW")
    if dtype.kind != "f":
        quantization = checked_quantization(name, resize.quantization)
        spec = replace(spec, rounding=Rounding.HALF_AWAY, requantization=quantization)
    evidence = {OLDEST: Evidence.LIVE, NEWEST: Evidence.RECORDED}.get(resize.version, Evidence.DOCUMENTS)
    return ImageOp(
        FRAMEWORK, "Resize", {}, spec, evidence, (_AARCH64_NOTE,) if resize.method == BILINEAR else ()
    )


def _accelerated(name: str, resize: ResizeDescriptor, dtype: np.dtype) -> ImageOp[ResizeSpec]:
    scale = acl.Scale(
        acl.MIDDLE,
        acl.BILINEAR if resize.method == BILINEAR else acl.NEAREST,
        acl.REPLICATE,
        sampling_policy=acl.CENTER if resize.half_pixel_centers else acl.TOP_LEFT,
        align_corners=resize.align_corners,
        layout=resize.layout,
        quantization=resize.quantization,
    )
    # Without Armv8.2, Arm NN converts Float16 to Float32 around the layer.
    op = acl.scale_op(name, scale, np.dtype(np.float32) if dtype.kind == "f" else dtype)
    if resize.version == OLDEST:
        return op
    later = f"CpuAcc runs a later ACL than {acl.MIDDLE} in this release, whose order of sums was not measured"
    return replace(
        op, evidence=Evidence.DOCUMENTS, inexact_because=later if resize.method == BILINEAR else None
    )
