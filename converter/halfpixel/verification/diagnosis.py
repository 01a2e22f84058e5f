"""Says in plain words why a node's result is not its source op's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from halfpixel.dialects.onnx import COORDINATE_MODES
from halfpixel.report import shape_text
from halfpixel.sampling.arrays import known
from halfpixel.sampling.distance import FLOAT_TOLERANCE
from halfpixel.sampling.grids import Alignment, FixedPointGrid, Grid, RatioGrid
from halfpixel.sampling.kernels import Cubic, Triangle
from halfpixel.sampling.ops import LocatedOp
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Area, Edge, Filtered, Linear, Nearest, Sampler, TableCubic
from halfpixel.sampling.spec import Family
from halfpixel.sampling.specs import ResizeSpec
from halfpixel.verification.judging import differences, finite_values
from halfpixel.verification.probing import PEAK, Probe, probe_axes
from halfpixel.verification.results import NodeSummary
from halfpixel.verification.sites import Isolated

_STATED_ALIGNMENTS = {
    **COORDINATE_MODES,
    **dict.fromkeys(
        ("pytorch_half_pixel", "half_pixel_symmetric", "tf_half_pixel_for_nn"), Alignment.CENTERS
    ),
}
# The usual pairs first: at some sizes, others pick the same pixels.
_NEAREST_RULES = (
    (Alignment.ORIGIN, Rounding.FLOOR),
    *(
        (alignment, rounding)
        for rounding in (Rounding.HALF_UP, Rounding.HALF_DOWN, Rounding.FLOOR, Rounding.CEIL)
        for alignment in COORDINATE_MODES.values()
    ),
)
# In input pixels.
_TIE_WIDTH = 1e-3
_LEAST_SHIFT = 0.01
# A rule explains a node if it predicts this share of its output pixels.
_EXPLAINED_SHARE = 0.75


def wrong_shape(actual: Sequence[int], expected: Sequence[int], node: NodeSummary) -> str:
    shapes = f"{shape_text(tuple(actual))} for {shape_text(tuple(expected))}"
    if len(actual) != 4 or (actual[0], actual[3]) != (expected[0], expected[3]):
        return f"an output of another shape, {shapes}"
    gaps = {word: actual[axis] - expected[axis] for axis, word in ((1, "row"), (2, "column"))}
    amounts = [
        f"{f'one {word}' if abs(gap) == 1 else f'{abs(gap)} {word}s'} {'short' if gap < 0 else 'too many'}"
        for word, gap in gaps.items()
        if gap
    ]
    cause = f"an output {' and '.join(amounts)}, {shapes}"
    if "scales" in node.attributes and set(gaps.values()) <= {0, -1}:
        return f"{cause}: the node is given float scales, not sizes, and their product is rounded down"
    return cause


def wrong_values(call: LocatedOp, alone: Isolated, actual: np.ndarray, expected: np.ndarray) -> str:
    spec, image, node = call.op.spec, call.operands[0], alone.site.described()
    if not isinstance(spec, ResizeSpec):
        return _wrong_crop(call, node, actual, expected)
    is_integer = (
        alone(image).dtype.kind != "f" or alone.site.image.dtype.itemsize == 1 != image.dtype.itemsize
    )
    stated = _STATED_ALIGNMENTS.get(str(node.attributes.get("coordinate_transformation_mode")))
    slack = 1.01 if is_integer else FLOAT_TOLERANCE * PEAK / 4
    for probe in probe_axes(spec, alone, image, expected):
        if np.abs(probe.predicted(probe.sampler) - probe.response).max() > slack:
            return _wrong_sampling(probe, stated, slack)
    if is_integer and expected.dtype.kind == "f":
        return f"the model interpolates in {alone.site.image.dtype}, and drops the source's fractions"
    return "the same sampling, but the arithmetic rounds in another way"


def _wrong_sampling(probe: Probe, stated: Alignment | None, slack: float) -> str:
    source = probe.sampler
    # At some sizes every position is a tie, and a shift flips them all.
    is_aligned = (
        stated is source.grid.plain_alignment if stated else np.any(probe.predicted(source) == probe.response)
    )
    if is_aligned and (tie := _flipped_tie(probe)):
        return tie
    misses = {rule: np.abs(probe.predicted(rule) - probe.response) for rule in _rules(source)}
    model = min(
        misses,
        key=lambda rule: (
            stated is not None and rule.grid.plain_alignment is not stated,
            np.sum(misses[rule] > slack),
        ),
    )
    if np.mean(misses[model] <= slack) < _EXPLAINED_SHARE:
        return f"the model's {probe.words}s follow no known rule, where the source's are {source.describe()}"
    faults = [*_wrong_method(source, model), *_wrong_grid(probe, model)]
    return "; and ".join(faults) or f"the {probe.words}s' positions drift apart in float arithmetic"


def _rules(source: Sampler) -> Iterator[Sampler]:
    """What a converter may have written instead. Of two that predict as well, the first is named."""
    grids: list[Grid] = [RatioGrid(alignment) for alignment in COORDINATE_MODES.values()]
    yield from (Nearest(RatioGrid(alignment), rounding) for alignment, rounding in _NEAREST_RULES)
    for grid in (source.grid, *grids):
        yield replace(source, grid=grid)
        yield Linear(grid)
        for antialias in (False, True):
            for kernel in (Triangle(), Cubic(-0.5), Cubic(-0.75)):
                yield from (Filtered(grid, kernel, antialias, edge) for edge in (Edge.CLAMP, Edge.EXCLUDE))
    yield from (Linear(FixedPointGrid(alignment, bits=10)) for alignment in COORDINATE_MODES.values())
    yield Area(RatioGrid(Alignment.ORIGIN))


def _flipped_tie(probe: Probe) -> str | None:
    """If the model differs only where a position lies right between two pixels."""
    source = probe.sampler
    if not isinstance(source, Nearest):
        return None
    positions, picked = (
        source.grid.positions(probe.axis).numpy().astype(float),
        source.indices(probe.axis).numpy(),
    )
    below, above = (
        source.rounding.apply(known(positions + shift)).numpy().clip(0, len(probe.signal) - 1).astype(int)
        for shift in (-_TIE_WIDTH, _TIE_WIDTH)
    )
    others = below + above - picked
    flipped = np.flatnonzero(probe.response != probe.signal[picked])
    if not np.array_equal(probe.response[flipped], probe.signal[others[flipped]]):
        return None
    first, word = flipped[0], probe.words
    more = f" (and so for {len(flipped) - 1} more)" if len(flipped) > 1 else ""
    return (
        f"a tie rounded the other way: output {word} {first} falls right between input {word}s "
        f"{below[first]} and {above[first]}, and the source takes {picked[first]} where the model takes "
        f"{others[first]}{more}"
    )


def _wrong_method(source: Sampler, model: Sampler) -> Iterator[str]:
    ours, theirs = _method_name(model), _method_name(source)
    kernel, wanted = getattr(model, "kernel", None), getattr(source, "kernel", None)
    if ours != theirs:
        yield f"{ours} for {theirs}: the model uses {model.method()}, where the source uses {source.method()}"
    elif isinstance(kernel, Cubic) and isinstance(wanted, Cubic) and kernel != wanted:
        yield f"a wrong cubic kernel: the model has a={kernel.a:g} where the source has a={wanted.a:g}"
    elif (antialias := getattr(model, "antialias", False)) != getattr(source, "antialias", False):
        yield (
            "antialiasing that the source does not have"
            if antialias
            else "the source's antialiasing is missing"
        )
    elif isinstance(source, TableCubic) and not isinstance(model, TableCubic) and model.grid == source.grid:
        yield f"other cubic weights: only the source snaps each position to 1/{source.steps} of a pixel"
    elif isinstance(source, Nearest) and isinstance(model, Nearest):
        if model.grid.describe() == source.grid.describe() and model.rounding is not source.rounding:
            yield f"another rounding: the model uses {model.method()}, and the source {source.method()}"
    elif (edge := getattr(model, "edge", None)) != getattr(
        source, "edge", None
    ) and model.grid == source.grid:
        yield f"another border: in the model {edge}, and in the source {getattr(source, 'edge', None)}"


def _wrong_grid(probe: Probe, model: Sampler) -> Iterator[str]:
    source = probe.sampler
    if isinstance(source, Area) or isinstance(model, Area):
        return
    ours, theirs = model.grid.describe(), source.grid.describe()
    shift = np.abs(model.grid.positions(probe.axis).numpy() - source.grid.positions(probe.axis).numpy()).max()
    if ours.split(",")[0] == theirs.split(",")[0]:
        kind = "positions that drift" if shift >= _LEAST_SHIFT or ours != theirs else None
    else:
        kind = "a half-pixel shift" if Alignment.CENTERS.words in ours + theirs else "a shift"
    if kind:
        yield (
            f"{kind}: the model samples with {ours} and the source with {theirs}, "
            f"up to {shift:.3g} input pixels apart"
        )


def _method_name(sampler: Sampler) -> str:
    kernel = getattr(sampler, "kernel", None)
    if isinstance(sampler, Linear) or isinstance(kernel, Triangle):
        return "linear"
    return type(kernel or sampler).__name__.lower()


def _wrong_crop(call: LocatedOp, node: NodeSummary, actual: np.ndarray, expected: np.ndarray) -> str:
    if call.family != Family.BOXES:
        return "the windows lie elsewhere in the image"
    image, gaps = call.operands[0], differences(actual, expected)
    wrong = gaps > min(FLOAT_TOLERANCE * np.ptp(finite_values(image)), gaps.max() / 2)
    fill = np.asarray(call.op.settings.get("extrapolation_value", 0), np.float32)
    if actual.shape[1:] == image.shape[1:] and all(any(np.array_equal(a, b) for b in image) for a in actual):
        return "the box is ignored: onnxruntime returns the image itself when a crop is as large as the image"
    if ((actual == fill) | (expected == fill))[wrong].all():
        return "a sample on the image's edge gives a pixel in one and the extrapolation value in the other"
    if call.op.settings.get("method") != "nearest":
        return "the crop samples the boxes at other positions, or rounds in another way"
    if node.attributes.get("mode", "nearest") != "nearest":
        return f"{node.attributes['mode']} for nearest"
    return "a tie rounded the other way: a sample that falls right between two pixels takes the other one"
