"""The known ways in which an image op gives other pixels than its author expects."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from halfpixel._dialects import armnn, tflite
from halfpixel._dialects.onnx import DTYPES, RETIRED_MODE, Reading
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._sampling.distance import distance, error_budget
from halfpixel._sampling.grids import Evaluation, RatioGrid
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.resize import AXIS_NAMES, ResizeSpec
from halfpixel._sampling.samplers import Nearest
from halfpixel._spelling import first_few
from halfpixel.errors import InvalidModelError

# A float32 scale is this close to the ratio that was meant.
_SCALE_PRECISION = 2.0**-22
_LISTED_TIES = 8
_USE_SIZES = "Give `sizes` instead of `scales`."


@dataclass(frozen=True)
class Hazard:
    kind: str
    message: str


def hazards_of(located: LocatedOp) -> Iterator[Hazard]:
    if isinstance(resize := located.handle, ResizeNode):
        yield from _lost_rows(located)
        yield from _retired(resize)
        yield from _readings_differ(located, resize)
        yield from _optimiser_faults(located, resize)
        yield from _type_faults(resize)
    # A converted model has put its source's hazards behind it, and MPSGraph's ties are among its own notes.
    elif (
        isinstance(located.op.spec, ResizeSpec)
        and located.emitted is None
        and located.op.framework != "mpsgraph"
    ):
        yield from _ties(located, located.op.spec)
        if located.op.framework == tflite.FRAMEWORK:
            yield from _kernel_sets_differ(located, located.op.spec)
            yield from _dropped_flags(located)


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
            short = [each for each in Reading if each.scaled_length(length, scale) < meant]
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
    if not resize.states_modes:
        yield Hazard(
            "unstated-mode",
            "Before opset 11 a resize cannot say where it samples. onnxruntime aligns the first pixels, so a "
            "source's half_pixel_centers or align_corners is lost.",
        )


def _readings_differ(located: LocatedOp, resize: ResizeNode) -> Iterator[Hazard]:
    spec, axes = located.op.spec, located.known_axes
    assert isinstance(spec, ResizeSpec)
    picks = resize.stated("mode") == "nearest"
    shares = {}
    for reading in Reading if axes else ():
        # In another reading the output may have no pixels, which is a lost row.
        with suppress(InvalidModelError):
            other = resize.read(reading)
            if isinstance(other.op.spec, ResizeSpec) and other.output_shape == located.output_shape:
                shares[reading.words] = distance(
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


def _ties(located: LocatedOp, spec: ResizeSpec) -> Iterator[Hazard]:
    for name, sampler, axis in zip(AXIS_NAMES, (spec.rows, spec.columns), located.known_axes, strict=False):
        if isinstance(sampler, Nearest) and (alignment := sampler.grid.plain_alignment) is not None:
            grids = [
                RatioGrid(alignment, Evaluation.ONE_DIVISION, "float64"),
                *(RatioGrid(alignment, each) for each in (Evaluation.PRODUCT, Evaluation.QUOTIENT)),
            ]
            others = np.array([replace(sampler, grid=grid).indices(axis).numpy() for grid in grids])
            ties = np.flatnonzero((others != sampler.indices(axis).numpy()).any(axis=0)).tolist()
            if ties:
                yield Hazard(
                    "ties",
                    f"The output {name} {first_few(ties, _LISTED_TIES)} sit on a tie, where another runtime "
                    "with the same flags takes the neighbouring pixel.",
                )


def _kernel_sets_differ(located: LocatedOp, spec: ResizeSpec) -> Iterator[Hazard]:
    op, dtype, axes = located.op, np.dtype(located.input_dtype), located.known_axes
    reference = tflite.resize_op(located.name, op.op_type, dtype, exact=True, **op.settings)  # type: ignore[arg-type]
    picks = op.op_type == tflite.NEAREST
    if axes and (found := distance(spec, reference.spec, axes, error_budget(spec, dtype))).pixels:
        amount = (
            f"take other pixels for {found.pixels:.1%} of the output"
            if picks
            else f"can differ by {found.largest:.2g} of the input's range"
        )
        yield Hazard("kernel-sets", f"LiteRT's default and reference kernels {amount}.")


def _dropped_flags(located: LocatedOp) -> Iterator[Hazard]:
    settings = located.op.settings
    method = armnn.BILINEAR if located.op.op_type == tflite.BILINEAR else armnn.NEAREST
    resize = armnn.ResizeDescriptor(
        method, bool(settings["align_corners"]), bool(settings["half_pixel_centers"]), "NHWC"
    )
    parsed = armnn.parsed_tflite_op(located.name, resize, np.dtype(np.float32), located.op.op_type)
    axes, spec = located.known_axes, located.op.spec
    assert isinstance(spec, ResizeSpec)
    if parsed.settings != resize.settings() and (
        not axes or distance(spec, parsed.spec, axes, error_budget(spec, np.float32)).pixels
    ):
        yield Hazard("armnn-parser", parsed.notes[0])
