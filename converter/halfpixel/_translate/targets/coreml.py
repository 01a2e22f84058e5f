"""Core ML, as calls of coremltools' MIL builder."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from halfpixel._dialects import coreml as dialect
from halfpixel._sampling.arrays import known
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.warps import NormalizedCoordinates, WarpMethod, WarpSpec
from halfpixel._shapes import Shape
from halfpixel._translate.source_resize import SourceResize
from halfpixel._translate.writer import RESULT, CallStep, CallWriter, Caveat, Op, operands, python_call

_IMPORT = "from coremltools.converters.mil import Builder as mb"
_FACTORS = ("scale_factor_height", "scale_factor_width")
_UPSAMPLINGS: list[tuple[str, dict[str, Any]]] = [
    ("upsample_nearest_neighbor", {}),
    ("upsample_bilinear", {"align_corners": True}),
    ("upsample_bilinear", {"align_corners": False}),
    ("upsample_bilinear", {"align_corners": False, "half_pixel_centers": False}),
]
_TYPES = {"float32": "fp32", "float16": "fp16", "float64": "fp32", "int64": "int32", "uint32": "int32"}


class CoreML(CallWriter):
    name, title, layout = "coreml", "Core ML", "NCHW"
    interpolates_any_type = False

    def plain_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        """A factor can stand for a size only where the input's is known."""
        ops = super().plain_ops(task, dtype)
        return (op for op in ops if task.sizes_are_known or not op.op_type.startswith("upsample"))

    def fitted_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        if dtype == np.float32 and None in task.size:
            for factors in task.factors(_scaled):
                for op_type, flags in _UPSAMPLINGS:
                    yield from dialect.image_ops(
                        "", op_type, dict(zip(_FACTORS, factors, strict=True)) | flags
                    )

    def box_crop(self, task: SourceResize, dtype: np.dtype) -> ImageOp[Any] | None:
        settings = {
            "normalized_coordinates": True,
            "sampling_mode": "ALIGN_CORNERS",
            "pad_value": task.spec.border_value,
        }
        return dialect.image_ops("", "crop_resize", settings)[0] if dtype == np.float32 else None

    def warp(self, spec: WarpSpec) -> str | None:
        if spec.method is WarpMethod.BICUBIC or not spec.channels_first:
            return None
        coordinates, mode = spec.coordinates, "normalized_minus_one_to_one"
        if isinstance(coordinates, dialect.UnitCoordinates):
            coordinates, mode = coordinates.inner, "normalized_zero_to_one"
        is_normalized = isinstance(coordinates, NormalizedCoordinates)
        call = python_call(
            "mb.resample",
            "x=image",
            "coordinates=grid",
            sampling_mode=str(spec.method),
            padding_mode=next(name for name, edge in dialect.EDGES.items() if edge is spec.edge),
            padding_value=float(spec.fill_value),
            coordinates_mode=mode if is_normalized else "unnormalized",
            align_corners=getattr(coordinates, "align_corners", False),
        )
        return f"{_IMPORT}\n\n{RESULT} = {call}"

    def caveat(self, task: SourceResize, op: Op) -> Caveat | None:
        if op.settings.get("sampling_mode") == "OFFSET_CORNERS":
            return Caveat("Apple's own test of OFFSET_CORNERS is an expected failure.", is_condition=True)
        if op.settings.get("half_pixel_centers") is not None:
            return Caveat("half_pixel_centers needs iOS 16 or later.", is_condition=False)
        return None

    def size_keys(self, op: ImageOp[Any], shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
        if not op.op_type.startswith("upsample"):
            stem = "target" if op.op_type == "crop_resize" else "target_size"
            return {f"{stem}_height": size[0], f"{stem}_width": size[1]}
        if _FACTORS[0] in op.settings:
            return {}
        return {key: _factor(n or m, m) for key, n, m in zip(_FACTORS, shape[2:], size, strict=True)}

    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        lines = (f"{RESULT} = {_expression(step, operand)}" for step, operand in operands(steps))
        return "\n".join([_IMPORT, "", *lines])


def _scaled(length: int, factor: float) -> int:
    return int(dialect.scaled_length(known(length, np.int64), factor).numpy())


def _factor(source: int, target: int) -> float:
    """Well clear of both neighbouring sizes, unless the plain ratio gives this one."""
    plain = round(target / source, 6)
    return (
        plain
        if _scaled(source, plain) == target == source * plain
        else float(f"{(target + 0.5) / source:.7g}")
    )


def _expression(step: CallStep, image: str) -> str:
    keys = dict(step.keys)
    if step.op == "Transpose":
        return f"mb.transpose(x={image}, perm={keys['perm']})"
    if step.op == "Slice":
        cuts = {
            axis: (a, b - a) for axis, a, b in zip(keys["axes"], keys["starts"], keys["ends"], strict=True)
        }
        begin, size = map(list, zip(*(cuts.get(axis, (0, -1)) for axis in range(4)), strict=True))
        return f"mb.slice_by_size(x={image}, begin={begin}, size={size})"
    if step.op == "Cast":
        if step.dtype.kind in "iu":
            for function, key in (("mul", "scale"), ("add", "offset")):
                image = f"mb.{function}(x={image}, y={float(keys[key])})" if key in keys else image
            low, high = map(float, step.limits)
            image = f"mb.clip(x=mb.round(x={image}), alpha={low}, beta={high})"
        return f'mb.cast(x={image}, dtype="{_TYPES.get(step.dtype.name, step.dtype.name)}")'
    # A dynamic size is a name for the reader to define.
    names = [key for key in keys if key.startswith("target")]
    sizes = [f"{key}={length}" for key, length in zip(names, step.size, strict=False)]
    boxes = ["boxes=boxes", "box_indices=box_ind"] * (step.op == "crop_resize")
    return python_call(
        f"mb.{step.op}", f"x={image}", *boxes, *sizes, **{k: keys[k] for k in keys if k not in names}
    )
