"""The known ways in which a node of an ONNX model gives other pixels than its author expects."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx import DTYPES, RETIRED_MODE, STANDARD_READINGS, Reading
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._dialects.onnx.warps import NEAREST_TIES
from halfpixel._graph.builder import TO_CHANNELS_FIRST, TO_CHANNELS_LAST
from halfpixel._graph.layout.transposes import perm_of
from halfpixel._graph.values import constant_tensor, maker, upstream_of
from halfpixel._report import Hazard
from halfpixel._sampling.distance import error_budget
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.regions import RegionSpec
from halfpixel._sampling.resize import AXIS_NAMES, ResizeSpec
from halfpixel._sampling.volumes import VolumeSpec, resize_distance
from halfpixel._sampling.warps import WarpSpec
from halfpixel.errors import InvalidModelError

# A float32 scale is this close to the ratio that was meant.
_SCALE_PRECISION = 2.0**-22
_IN_ANY_LAYOUT = (
    "Add",
    "Cast",
    "Clip",
    "Concat",
    "Div",
    "Identity",
    "Mul",
    "Pad",
    "Relu",
    "Resize",
    "Sigmoid",
    "Sub",
)
_USE_SIZES = "Give `sizes` instead of `scales`."


def node_hazards(located: LocatedOp) -> Iterator[Hazard]:
    spec = located.op.spec
    if isinstance(resize := located.handle, ResizeNode):
        yield from _lost_rows(located)
        yield from _retired(resize)
        yield from _readings_differ(located, resize)
        yield from _optimiser_faults(located, resize)
        yield from _type_faults(resize)
    elif isinstance(spec, WarpSpec) and spec.picks_pixels and not located.op.settings["align_corners"]:
        yield Hazard("ties", f"Runtimes disagree: {NEAREST_TIES}.")
    elif isinstance(spec, RegionSpec):
        yield from _region_faults(located, spec)


def failure_of(located: LocatedOp, node: ir.Node) -> str | None:
    """Why onnxruntime, with its default options, cannot run a resize."""
    resize: ResizeNode = located.handle
    perm = _wrapping_perm(node)
    if perm == TO_CHANNELS_LAST and resize.stated("mode") != "nearest":
        return "onnxruntime's optimiser moves the Transposes around it, and it then fails"
    moved = _optimiser_faults(located, replace(resize, is_transposed=perm == TO_CHANNELS_FIRST))
    hazards = (
        x for x in (*_retired(resize), *moved, *_type_faults(resize)) if x.kind in ("no-kernel", "optimiser")
    )
    return next((hazard.message.partition(". ")[0] for hazard in hazards), None)


def _wrapping_perm(node: ir.Node) -> tuple[int, ...] | None:
    """That of a Transpose before the node, if one after it undoes it. The optimiser then drops both."""
    image, result = node.inputs[0], node.outputs[0]
    image = upstream_of(image, *_IN_ANY_LAYOUT)
    while len(readers := result.consumers()) == 1 and readers[0].op_type in _IN_ANY_LAYOUT:
        result = readers[0].outputs[0]
    before = maker(image, "Transpose")
    perm = None if before is None else perm_of(before)
    if before is None or perm is None or _is_weight(before.inputs[0]):
        return None
    return perm if any(perm_of(reader) == tuple(np.argsort(perm)) for reader in readers) else None


def _is_weight(value: ir.Value | None) -> bool:
    """Whether it is a constant, or only a part or a view of one, which the optimiser folds first."""
    value = upstream_of(value, "Cast", "Gather", "Identity", "Reshape", "Slice", "Unsqueeze")
    return value is not None and constant_tensor(value) is not None


def _region_faults(located: LocatedOp, spec: RegionSpec) -> Iterator[Hazard]:
    if not spec.aligned and "coordinate_transformation_mode" not in located.op.settings:
        yield Hazard(
            "half-pixel-shift",
            "Before opset 16, RoiAlign cannot measure its boxes from the image's edge. A source's "
            "aligned=True is lost, which moves each box by half a pixel. So does raising the opset without "
            "setting output_half_pixel.",
        )
    if spec.takes_largest:
        yield Hazard(
            "runtimes-differ",
            "onnxruntime takes the largest weighted corner of each sample, and not the largest sample.",
        )


def _lost_rows(located: LocatedOp) -> Iterator[Hazard]:
    if "scales" not in located.op.settings:
        return
    for name, length, scale in zip(AXIS_NAMES, located.input_sides, located.factors, strict=True):
        if scale is None or (length is None and scale * 2**10 % 1):
            yield Hazard(
                "lost-row",
                f"A float32 scale can leave the {name} one short, at some input sizes. {_USE_SIZES}",
            )
            return
        meant = round((length or 0) * scale)
        if length and abs(meant - length * scale) < meant * _SCALE_PRECISION:
            short = [each for each in STANDARD_READINGS if each.scaled_length(length, scale) < meant]
            if short:
                where = (
                    "every runtime"
                    if Reading.ONNXRUNTIME in short
                    else "ONNX's shape inference and reference evaluator"
                )
                fault = (
                    f"The scale {scale:.9g} turns {length} {name} into {meant - 1}, not {meant}, in {where}."
                )
                yield Hazard("lost-row", f"{fault} {_USE_SIZES}")


def _retired(resize: ResizeNode) -> Iterator[Hazard]:
    if resize.stated("coordinate_transformation_mode") == RETIRED_MODE:
        yield Hazard(
            "retired-mode",
            f"{RETIRED_MODE} left the standard at opset 13. onnxruntime still runs it; "
            "ONNX's reference evaluator refuses it.",
        )
    if resize.op_type == "Upsample" and any((scale or 1) < 1 for scale in resize.scales or ()):
        yield Hazard(
            "no-kernel", "onnxruntime refuses an Upsample that shrinks. Export at opset 11 or later."
        )
    if not resize.states_modes:
        yield Hazard(
            "unstated-mode",
            "Before opset 11 a resize cannot say where it samples. onnxruntime aligns the first pixels, so a "
            "source's half_pixel_centers or align_corners is lost.",
        )


def _readings_differ(located: LocatedOp, resize: ResizeNode) -> Iterator[Hazard]:
    spec, axes = located.op.spec, located.known_axes
    assert isinstance(spec, ResizeSpec | VolumeSpec)
    picks = resize.stated("mode") == "nearest"
    shares = {}
    for reading in STANDARD_READINGS if axes else ():
        # In another reading the output may have no pixels, which is a lost row.
        with suppress(InvalidModelError):
            other = resize.read(reading)
            if isinstance(other.op.spec, type(spec)) and other.output_shape == located.output_shape:
                shares[reading.words] = resize_distance(
                    spec, other.op.spec, axes, error_budget(spec, np.float32)
                ).pixels
    if differing := [words for words, share in shares.items() if share]:
        yield Hazard(
            "ties" if picks else "runtimes-differ",
            f"Runtimes disagree: up to {max(shares.values()):.1%} of the pixels are not "
            f"onnxruntime's under {', '.join(differing)}.",
        )


def _optimiser_faults(located: LocatedOp, resize: ResizeNode) -> Iterator[Hazard]:
    is_wrapped = resize.is_transposed
    if is_wrapped and resize.attributes.get("axes"):
        fault = "With `axes`, behind a Transpose, it stops onnxruntime's optimiser from loading the model."
        yield Hazard("optimiser", f"{fault} Give `sizes` for every axis.")
    is_channels_last = len(resize.input_shape) == 4 and located.spatial_axes == (1, 2)
    if (
        resize.stated("mode") != "cubic"
        or resize.attributes.get("antialias")
        or not (is_wrapped or is_channels_last)
    ):
        return
    pairs = list(zip(located.input_sides, located.output_sides, located.factors, strict=True))
    if not all((factor or 0) >= 1 or (n and m and m >= n) for n, m, factor in pairs):
        cause = (
            "onnxruntime's optimiser makes this Resize channels-last, where"
            if is_wrapped
            else "In onnxruntime, channels-last"
        )
        yield Hazard(
            "optimiser" if is_wrapped else "no-kernel",
            f"{cause} cubic fails when it shrinks. Transpose by [3, 0, 1, 2] and back instead.",
        )


def _type_faults(resize: ResizeNode) -> Iterator[Hazard]:
    dtype, mode, antialias = resize.dtype, resize.stated("mode"), resize.attributes.get("antialias")
    remedy = "Cast to float32 around it."
    if dtype.name not in DTYPES or (dtype.kind != "f" and mode == "cubic" and not antialias):
        yield Hazard("no-kernel", f"onnxruntime has no {mode} Resize for {dtype.name}. {remedy}")
    elif dtype == np.int8 and antialias:
        yield Hazard(
            "integer-rounding", f"onnxruntime's antialiasing turns negative int8 values into others. {remedy}"
        )
    elif dtype.kind != "f" and mode == "linear" and not antialias:
        yield Hazard(
            "integer-rounding",
            f"onnxruntime truncates the results, and ONNX's reference evaluator rounds them. {remedy}",
        )
