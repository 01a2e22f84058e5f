"""The known ways in which an image op gives other pixels than its author expects."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from halfpixel._dialects import armnn, tflite
from halfpixel._formats.onnx.hazards import node_hazards
from halfpixel._report import Hazard
from halfpixel._sampling.distance import distance, error_budget
from halfpixel._sampling.grids import Evaluation, RatioGrid
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.resize import AXIS_NAMES, ResizeSpec
from halfpixel._sampling.samplers import Nearest
from halfpixel._sampling.spec import Family
from halfpixel._spelling import first_few

_LISTED_TIES = 8


def hazards_of(located: LocatedOp) -> Iterator[Hazard]:
    if (
        located.emitted is None
        and located.op.framework == "onnx"
        and (located.handle or located.family != Family.RESIZE)
    ):
        yield from node_hazards(located)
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
