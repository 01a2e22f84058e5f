"""TensorFlow's resize ops, as its CPU kernels compute them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from halfpixel._dialects.tensorflow import sampling
from halfpixel._sampling import kernels
from halfpixel._sampling.arithmetic import Bilinear, Separable
from halfpixel._sampling.grids import Alignment, RatioGrid
from halfpixel._sampling.ops import ImageOp, check_flags
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Edge, Filtered, Linear, Nearest
from halfpixel.errors import InvalidModelError

FRAMEWORK = "tensorflow"
RESIZE_OPS = ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea")
# What tf.image.resize runs for a method, and with antialias. Any other method names a kernel.
METHOD_OPS = dict(zip(("bilinear", "nearest", "bicubic", "area"), RESIZE_OPS, strict=True))
METHOD_KERNELS = {"bilinear": "triangle", "bicubic": "keyscubic"}
KERNELS: dict[str, kernels.Kernel] = {
    "lanczos1": kernels.Lanczos(1),
    "lanczos3": kernels.Lanczos(3),
    "lanczos5": kernels.Lanczos(5),
    "gaussian": kernels.Gaussian(),
    "box": kernels.Box(),
    "triangle": kernels.Triangle(),
    "keyscubic": kernels.Cubic(-0.5),
    "mitchellcubic": kernels.Mitchell(),
}
DTYPES = ("float32", "float16", "float64", "uint8", "int8", "uint16", "int16", "int32", "int64")
_BICUBIC_TABLE_STEPS = 1024


def resize_op(
    name: str, op_type: str, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> ImageOp[ResizeSpec]:
    """One of RESIZE_OPS. All but nearest give float32."""
    check_flags(name, "TensorFlow", align_corners, half_pixel_centers)
    settings = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
    # Where a single pixel is stretched, bilinear and nearest give that pixel by either rule.
    stretches = align_corners and op_type in ("ResizeBicubic", "ResizeArea")
    grid = RatioGrid(
        Alignment.from_flags(align_corners, half_pixel_centers), aligns_single_pixel=not stretches
    )
    if op_type == "ResizeNearestNeighbor":
        spec = ResizeSpec.of(
            Nearest(grid, Rounding.HALF_UP if align_corners or half_pixel_centers else Rounding.FLOOR)
        )
    elif op_type == "ResizeBilinear":
        spec = ResizeSpec.of(Linear(grid), arithmetic=Bilinear.LERP, to_float32=True)
    elif op_type == "ResizeBicubic":
        # The flag also changes the kernel and the edges.
        a, edge = (-0.5, Edge.EXCLUDE) if half_pixel_centers else (-0.75, Edge.CLAMP)
        sampler = sampling.ResizeBicubicSampler(grid, kernels.Cubic(a), edge, _BICUBIC_TABLE_STEPS)
        spec = ResizeSpec.of(sampler, arithmetic=Separable(vertical_first=True), to_float32=True)
    else:
        del settings["half_pixel_centers"]
        spec = ResizeSpec.of(sampling.ResizeAreaSampler(grid), arithmetic=Separable(), to_float32=True)
    return ImageOp(FRAMEWORK, op_type, settings, spec)


def scale_and_translate_op(
    name: str,
    *,
    kernel_type: str,
    antialias: bool,
    scale: Sequence[float] | None,
    translation: Sequence[float] | None,
) -> ImageOp[ResizeSpec]:
    """`scale` and `translation` are (rows, columns), or None where they are computed at run time."""
    if kernel_type.lower() not in KERNELS:
        raise InvalidModelError(
            f"node {name!r} has the kernel_type {kernel_type!r}. Use one of {', '.join(KERNELS)}."
        )
    if scale is not None and not (len(scale) == 2 and all(0 < factor < math.inf for factor in scale)):
        raise InvalidModelError(f"node {name!r} has the scale {list(scale)}. Give two positive numbers.")
    if translation is not None and not (len(translation) == 2 and all(map(math.isfinite, translation))):
        raise InvalidModelError(
            f"node {name!r} has the translation {list(translation)}. Give two finite numbers."
        )
    factors, shifts = (
        [None, None] if pair is None else list(map(float, pair)) for pair in (scale, translation)
    )
    rows, columns = (
        Filtered(
            sampling.ScaleAndTranslateGrid(factor, shift),
            KERNELS[kernel_type.lower()],
            antialias,
            blank_outside=True,
        )
        for factor, shift in zip(factors, shifts, strict=True)
    )
    settings = {
        "kernel_type": kernel_type,
        "antialias": antialias,
        "scale": None if scale is None else factors,
        "translation": None if translation is None else shifts,
    }
    spec = ResizeSpec(rows, columns, Separable(vertical_first=True), to_float32=True)
    return ImageOp(FRAMEWORK, "ScaleAndTranslate", settings, spec)


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    """ScaleAndTranslate is listed as tf.image.resize calls it: scaled to fill the output."""
    if dtype.name not in DTYPES:
        return
    for op_type in RESIZE_OPS:
        for flags in ({"half_pixel_centers": True}, {}, {"align_corners": True}):
            if op_type != "ResizeArea" or "half_pixel_centers" not in flags:
                yield resize_op(op_type, op_type, **flags)
    for antialias in (True, False):
        for kernel_type in sorted(KERNELS, key=lambda kernel: kernel not in ("triangle", "keyscubic")):
            yield filling_op("ScaleAndTranslate", kernel_type=kernel_type, antialias=antialias)


def filling_op(name: str, *, kernel_type: str, antialias: bool) -> ImageOp[ResizeSpec]:
    """ScaleAndTranslate with the ratios of the lengths as its scale, and no translation."""
    op = scale_and_translate_op(
        name, kernel_type=kernel_type, antialias=antialias, scale=None, translation=None
    )
    sampler = replace(op.spec.rows, grid=sampling.ImageResizeGrid())
    return replace(
        op,
        settings={"kernel_type": kernel_type, "antialias": antialias},
        spec=replace(op.spec, rows=sampler, columns=sampler),
    )
