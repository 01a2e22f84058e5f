"""The Arm Compute Library's scale and crop functions, as its optimised aarch64 builds compute them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfpixel._dialects.acl.area import NEScaleAreaSpec
from halfpixel._dialects.acl.crops import NECropKernelSpec, NECropResizeSpec
from halfpixel._dialects.arm_tensors import (
    TENSOR_SETTINGS,
    DataType,
    checked_quantization,
    data_type_name,
    tensor_arguments,
    tensor_settings,
)
from halfpixel._parameters import Int32, one_of
from halfpixel._sampling.arithmetic import Bilinear, Requantization
from halfpixel._sampling.grids import Alignment, Evaluation, RatioGrid
from halfpixel._sampling.ops import Evidence, ImageOp, LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Edge, Linear, Nearest
from halfpixel.errors import InvalidModelError, UnsupportedError

FRAMEWORK = "acl"
VERSIONS = OLDEST, MIDDLE, NEWEST = ("18.05", "20.08", "24.02.1")
NEAREST, BILINEAR, AREA = ("NEAREST_NEIGHBOR", "BILINEAR", "AREA")
UNDEFINED, CONSTANT, REPLICATE = ("UNDEFINED", "CONSTANT", "REPLICATE")
CENTER, TOP_LEFT = ("CENTER", "TOP_LEFT")
DATA_TYPES = {
    "U8": DataType("uint8"),
    "S8": DataType("int8"),
    "U16": DataType("uint16"),
    "S16": DataType("int16"),
    "U32": DataType("uint32"),
    "S32": DataType("int32"),
    "F16": DataType("float16"),
    "F32": DataType("float32"),
    "QASYMM8": DataType("uint8", is_quantized=True),
    "QASYMM8_SIGNED": DataType("int8", is_quantized=True),
    "QSYMM8": DataType("int8", is_quantized=True),
    "QASYMM16": DataType("uint16", is_quantized=True),
    "QSYMM16": DataType("int16", is_quantized=True),
}
# F16 needs a build for Armv8.2, and the newest release's is the only such build that was measured.
_SCALE_TYPES = {
    OLDEST: ("U8", "S16", "F32"),
    MIDDLE: ("U8", "S16", "F32", "QASYMM8", "QASYMM8_SIGNED"),
    NEWEST: ("U8", "S8", "S16", "F16", "F32", "QASYMM8", "QASYMM8_SIGNED"),
}
_CROP_TYPES = {
    MIDDLE: ("U8", "U16", "S16", "U32", "S32", "F32"),
    NEWEST: ("U8", "U16", "S16", "U32", "S32", "F16", "F32"),
}

_OTHER_SUMS = f"ACL {NEWEST} sums channels-last taps in an order that depends on the type and the channel"
_UNDEFINED_NOTE = (
    "ACL leaves the pixels that reach past the edge undefined here. "
    "halfpixel gives them a CONSTANT border of {}."
)
_CHANNEL_NOTE = (
    "When AREA shrinks, ACL computes every output channel from input channel 0. So does this model."
)
_OVERREACH_NOTE = (
    "If one dimension grows, ACL's first windows read past the border, into the row or image stored before. "
    "So does this model; before the first image, where ACL's result is undefined, it reads {}."
)
_RAW_COPY_NOTE = "Nearest copies the stored integers, and ignores the output's different quantization."


OPS = ("NEScale", "NECropKernel", "NECropResize")
SETTINGS = {
    "version": one_of(*VERSIONS),
    **dict.fromkeys(("policy", "method"), one_of(NEAREST, BILINEAR, AREA)),
    "border_mode": one_of(UNDEFINED, CONSTANT, REPLICATE),
    "sampling_policy": one_of(CENTER, TOP_LEFT),
    **dict.fromkeys(("align_corners", "use_padding"), bool),
    **dict.fromkeys(("constant_border_value", "extrapolation_value"), float),
    "crop_box_ind": Int32,
    **TENSOR_SETTINGS,
}


@dataclass(frozen=True)
class Scale:
    """NEScale's arguments, with the library's defaults. The fields are a call description's keys."""

    version: str
    policy: str
    border_mode: str
    constant_border_value: float = 0
    sampling_policy: str = CENTER
    align_corners: bool = False
    # None is the release's default.
    use_padding: bool | None = None
    layout: str = "NCHW"
    quantization: Requantization | None = None
    data_type: str | None = None

    def settings(self) -> dict[str, object]:
        optional = {
            "constant_border_value": self.constant_border_value if self.border_mode == CONSTANT else None,
            "sampling_policy": self.sampling_policy,
            "align_corners": None if self.version == OLDEST else self.align_corners,
            "use_padding": self.use_padding,
        }
        return {
            "version": self.version,
            "policy": self.policy,
            "border_mode": self.border_mode,
            **{key: value for key, value in optional.items() if value is not None},
            **tensor_settings(self.layout, self.quantization),
        }

    @property
    def alignment(self) -> Alignment:
        return Alignment.from_flags(self.align_corners, self.sampling_policy == CENTER)

    @property
    def edge(self) -> Edge:
        return Edge.CLAMP if self.border_mode == REPLICATE else Edge.BORDER


def scale_op(name: str, scale: Scale, dtype: np.dtype) -> ImageOp[ResizeSpec]:
    """NEScale, nearest or bilinear. For AREA, the nearest that takes over when neither side shrinks."""
    data_type = data_type_name(name, DATA_TYPES, dtype, scale.quantization is not None, scale.data_type)
    _check_scale(name, scale, data_type)
    quantization = checked_quantization(name, scale.quantization)
    channels_first = scale.layout == "NCHW"
    if scale.policy != BILINEAR:
        rounding = Rounding.FLOOR if scale.alignment is Alignment.ORIGIN else Rounding.HALF_UP
        spec = ResizeSpec.of(Nearest(RatioGrid(scale.alignment), rounding), channels_first=channels_first)
        notes: tuple[str, ...] = (_RAW_COPY_NOTE,) if quantization.changes_values else ()
        notes += ("AREA is nearest when neither side shrinks.",) if scale.policy == AREA else ()
        return ImageOp(FRAMEWORK, "NEScale", scale.settings(), spec, Evidence.RECORDED, notes)
    border_value = _border_value(name, scale, dtype)
    rounds = scale.quantization is not None
    is_rewritten = scale.version == NEWEST and not channels_first
    if is_rewritten and dtype.itemsize == 1:
        if scale.border_mode == REPLICATE:
            rounds = True
        elif data_type == "QASYMM8" and not quantization.changes_values:
            rounds, quantization = False, Requantization()
    rounding = Rounding.HALF_AWAY if rounds else Rounding.TOWARD_ZERO
    spec = ResizeSpec.of(
        Linear(RatioGrid(scale.alignment, Evaluation.FUSED), scale.edge),
        arithmetic=Bilinear.FUSED_CORNERS,
        channels_first=channels_first,
        rounding=Rounding.HALF_EVEN if dtype.kind == "f" else rounding,
        requantization=quantization,
        border_value=border_value,
    )
    notes = _border_notes(scale, border_value)
    inexact_because = _OTHER_SUMS if is_rewritten else None
    return ImageOp(FRAMEWORK, "NEScale", scale.settings(), spec, Evidence.RECORDED, notes, inexact_because)


def area_op(
    name: str, scale: Scale, dtype: np.dtype, input_size: Sequence[int | None], output_size: Sequence[int]
) -> ImageOp[NEScaleAreaSpec] | None:
    """NEScale where AREA shrinks a dimension, or may. Otherwise None: `scale_op` is all that it does."""
    dims = list(zip(input_size, output_size, strict=True))
    if scale.policy != AREA or all(source is not None and source <= target for source, target in dims):
        return None
    enlarging = scale_op(name, scale, dtype)
    fault = "crashes" if scale.version == NEWEST else None if dtype == np.uint8 else "writes garbage"
    if fault and any(source is not None and source > target for source, target in dims):
        raise UnsupportedError.at(
            name,
            f"ACL {scale.version} {fault} when AREA shrinks {dtype.name}",
            f"Use BILINEAR, or uint8 with version {OLDEST} or {MIDDLE}",
        )
    border_value = int(_border_value(name, scale, dtype)) if fault is None else 0
    notes = [_CHANNEL_NOTE, *_border_notes(scale, border_value)]
    if any(source is None or source < target for source, target in dims):
        notes.append(_OVERREACH_NOTE.format(border_value))
    if fault:
        notes = [
            f"ACL {scale.version} {fault} when AREA shrinks {dtype.name}, so a larger input is an error."
        ]
    spec = NEScaleAreaSpec(
        scale.alignment, scale.edge, border_value, enlarging.spec, can_shrink=fault is None
    )
    return ImageOp(FRAMEWORK, "NEScale", enlarging.settings, spec, Evidence.RECORDED, tuple(notes))


def check_crop_input(
    name: str, version: str, dtype: np.dtype, layout: str, is_quantized: bool, stated: str | None
) -> None:
    """Refuse an image that NECropKernel, and so NECropResize, does not take."""
    if version not in _CROP_TYPES:
        raise UnsupportedError.at(
            name, f"ACL {version} has no crop", f"Use version {' or '.join(_CROP_TYPES)}"
        )
    data_type = data_type_name(name, DATA_TYPES, dtype, is_quantized, stated)
    _check_type(name, f"ACL {version}'s crop", data_type, _CROP_TYPES[version])
    if layout != "NHWC":
        raise UnsupportedError.at(name, f"ACL's crop does not take {layout}", "Use NHWC")


def crop_op(version: str, crop_box_ind: int, extrapolation_value: float) -> ImageOp[NECropKernelSpec]:
    settings = {"version": version, "crop_box_ind": crop_box_ind, "extrapolation_value": extrapolation_value}
    spec = NECropKernelSpec(crop_box_ind, extrapolation_value)
    return ImageOp(FRAMEWORK, "NECropKernel", settings, spec, Evidence.RECORDED)


def crop_resize_op(
    name: str, version: str, method: str, extrapolation_value: float
) -> ImageOp[NECropResizeSpec]:
    if method == AREA:
        raise UnsupportedError.at(name, "NECropResize does not take AREA", f"Use {BILINEAR} or {NEAREST}")
    settings = {"version": version, "method": method, "extrapolation_value": extrapolation_value}
    spec = NECropResizeSpec(method == BILINEAR, extrapolation_value)
    note = "This is not TensorFlow's crop_and_resize: boxes snap to pixels"
    note += (
        ", and enlarging fades the last rows and columns into extrapolation_value."
        if spec.interpolates
        else "."
    )
    inexact_because = _OTHER_SUMS if spec.interpolates and version == NEWEST else None
    return ImageOp(FRAMEWORK, "NECropResize", settings, spec, Evidence.RECORDED, (note,), inexact_because)


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    """Every distinct NEScale but AREA, which is no resize of each channel. A constant border is 0."""
    seen = set()
    methods = ((BILINEAR, REPLICATE), (NEAREST, REPLICATE), (BILINEAR, CONSTANT))
    grids = ((CENTER, False), (TOP_LEFT, False), (TOP_LEFT, True))
    for quantization, version, (policy, border_mode), (sampling, aligns) in itertools.product(
        (None, Requantization()), (MIDDLE, NEWEST), methods, grids
    ):
        scale = Scale(version, policy, border_mode, 0, sampling, aligns, None, "NHWC", quantization)
        with suppress(InvalidModelError, UnsupportedError):
            op = scale_op("", scale, dtype)
            if op.spec not in seen:
                seen.add(op.spec)
                yield op


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> list[ImageOp[Any]]:
    if at.op.op_type != "NEScale":
        return [
            crop_op(**settings) if at.op.op_type == "NECropKernel" else crop_resize_op(at.name, **settings)
        ]
    scale, dtype = Scale(**tensor_arguments(settings)), np.dtype(at.input_dtype)
    size = [length or 0 for length in at.output_sides]
    return [area_op(at.name, scale, dtype, at.input_sides, size) or scale_op(at.name, scale, dtype)]


def _check_type(name: str, what: str, data_type: str, allowed: Sequence[str]) -> None:
    if data_type not in allowed:
        later = f", or version {NEWEST}" if data_type == "F16" else ""
        raise UnsupportedError.at(
            name, f"{what} does not take {data_type}", f"Use one of {', '.join(allowed)}{later}"
        )


def _check_scale(name: str, scale: Scale, data_type: str) -> None:
    version, library = scale.version, f"ACL {scale.version}'s NEScale"
    _check_type(name, library, data_type, _SCALE_TYPES[version])
    is_area = scale.policy == AREA
    refusals = (
        (
            version == OLDEST and (scale.sampling_policy != CENTER or scale.align_corners),
            "has neither TOP_LEFT sampling nor align_corners",
            f"Use CENTER, or version {MIDDLE}",
        ),
        (version == OLDEST and scale.use_padding is False, "always pads", "Remove use_padding"),
        (
            scale.align_corners and scale.sampling_policy == CENTER,
            "cannot align corners with CENTER",
            "Use TOP_LEFT",
        ),
        (
            version == MIDDLE and scale.use_padding is False and scale.border_mode != CONSTANT,
            f"needs padding for a border that is {scale.border_mode}",
            "Set use_padding, or use CONSTANT",
        ),
        (version == NEWEST and scale.use_padding, "does not support padding", "Set use_padding to false"),
        (is_area and scale.layout != "NCHW", f"has no AREA for {scale.layout}", "Use NCHW"),
        (is_area and version != OLDEST and data_type != "U8", f"has no AREA for {data_type}", "Use U8"),
        (
            data_type == "S8"
            and (scale.layout, scale.policy, scale.border_mode) != ("NHWC", BILINEAR, REPLICATE),
            "takes S8 only as NHWC with BILINEAR and REPLICATE",
            "Use those, or give a quantization for QASYMM8_SIGNED",
        ),
    )
    for applies, cause, remedy in refusals:
        if applies:
            raise UnsupportedError.at(name, f"{library} {cause}", remedy)


def _border_value(name: str, scale: Scale, dtype: np.dtype) -> float:
    """As the tensor's own type holds it."""
    value = scale.constant_border_value if scale.border_mode == CONSTANT else 0
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    if not float(limits.min) <= value <= float(limits.max) or (dtype.kind != "f" and value != int(value)):
        raise InvalidModelError(
            f"node {name!r} has the constant_border_value {value}, which {dtype.name} cannot hold. "
            "Give a stored value."
        )
    return float(dtype.type(value))


def _border_notes(scale: Scale, border_value: float) -> tuple[str, ...]:
    # Without padding nothing fills the border, and only the NHWC kernel knows the constant itself.
    is_unfilled = scale.border_mode == UNDEFINED or (scale.use_padding is False and scale.layout == "NCHW")
    return (_UNDEFINED_NOTE.format(f"{border_value:g}"),) if is_unfilled and scale.version != NEWEST else ()
