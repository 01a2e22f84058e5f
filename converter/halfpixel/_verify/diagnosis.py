"""Says in plain words why a node's result is not its source op's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halfpixel._dialects import onnx
from halfpixel._identify.candidates import CandidateResize, listed_ops
from halfpixel._identify.pairs import Picture
from halfpixel._identify.predictions import PaddedTaps, Passes
from halfpixel._identify.ranking import Ranking
from halfpixel._runtime.tapping import Isolated, NodeSummary
from halfpixel._sampling.arrays import known
from halfpixel._sampling.distance import FLOAT_TOLERANCE
from halfpixel._sampling.grids import Alignment, Axis, Grid, RatioGrid
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.samplers import Linear, Nearest, Sampler
from halfpixel._sampling.spec import Family
from halfpixel._shapes import shape_text
from halfpixel._verify.judging import differences, finite_values
from halfpixel._verify.probing import PEAK, AxisProbe, probe_axes

# In input pixels.
_TIE_WIDTH = 1e-3
_LEAST_SHIFT = 1e-3
# A rule explains a node if it predicts this share of its output pixels.
_EXPLAINED_SHARE = 0.75
_OTHER_CAUSES: dict[str | None, str] = {
    Family.VOLUME: "it samples the volume at other positions, or by another method",
    Family.WARP: "it reads the grid in another way, or has another method or edge",
    Family.REGIONS: "it samples the boxes elsewhere, as when a lost aligned=True moves them half a pixel",
}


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
    stated = onnx.ALIGNMENTS.get(str(node.attributes.get("coordinate_transformation_mode")))
    slack = 1.01 if is_integer else FLOAT_TOLERANCE * PEAK / 4
    for probe in probe_axes(spec, alone, image, expected):
        if np.abs(probe.predicted(probe.sampler) - probe.response).max() > slack:
            return _wrong_sampling(probe, stated, slack)
    if is_integer and expected.dtype.kind == "f":
        return f"the model interpolates in {alone.site.image.dtype}, and drops the source's fractions"
    return "the same sampling, but the arithmetic rounds in another way"


def _wrong_sampling(probe: AxisProbe, stated: Alignment | None, slack: float) -> str:
    source = probe.sampler
    # At some sizes every position is a tie, and a shift flips them all. tf_half_pixel_for_nn is no shift.
    natural = _closest_alignment(source.grid, probe.axis)
    is_aligned = (
        (stated.before, stated.spans_corners) == (natural.before, natural.spans_corners)
        if stated
        else np.any(probe.predicted(source) == probe.response)
    )
    if is_aligned and (tie := _flipped_tie(probe)):
        return tie
    model = _best_rule(probe, stated)
    if np.mean(np.abs(probe.predicted(model) - probe.response) <= slack) < _EXPLAINED_SHARE:
        return f"the model's {probe.line}s follow no known rule, where the source's are {source.describe()}"
    faults = filter(None, (_wrong_method(source, model), _wrong_grid(probe, model)))
    return "; and ".join(faults) or f"the {probe.line}s' positions drift apart in float arithmetic"


def _best_rule(probe: AxisProbe, stated: Alignment | None) -> Sampler:
    """Among the source's method and ONNX's on each usual grid, and every framework's own rules."""
    source, float32 = probe.sampler, np.dtype(np.float32)
    methods = [source, *(op.spec.rows for op in onnx.resizes(float32))]
    grids = [source.grid, *map(RatioGrid, onnx.ALIGNMENTS.values())]
    rules = [replace(method, grid=grid) for grid in grids for method in methods]
    # Integers bring in the fixed-point rules.
    rules += [op.spec.rows for op in (*listed_ops(float32), *listed_ops(np.dtype(np.int16)))]
    copy = PaddedTaps.of(Linear(RatioGrid(Alignment.ORIGIN)), Axis.of(1, 1))
    candidates = []
    for rule in dict.fromkeys(rules):
        if stated in (None, rule.grid.plain_alignment):
            op, taps = ImageOp("", "", {}, ResizeSpec.of(rule)), PaddedTaps.of(rule, probe.axis)
            candidates.append(CandidateResize(op, float32, repr(rule), Passes(taps, copy)))
    lines = (Picture(each[:, None], "HW") for each in (probe.signal.astype(np.int16), probe.response))
    return Ranking(*lines).rank(candidates)[0][0].candidate.op.spec.rows


def _flipped_tie(probe: AxisProbe) -> str | None:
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
    first, word = flipped[0], probe.line
    more = f" (and so for {len(flipped) - 1} more)" if len(flipped) > 1 else ""
    return (
        f"a tie rounded the other way: output {word} {first} falls right between input {word}s "
        f"{below[first]} and {above[first]}, and the source takes {picked[first]} where the model takes "
        f"{others[first]}{more}"
    )


def _wrong_method(source: Sampler, model: Sampler) -> str | None:
    found, wanted = model.method(), source.method()
    if found.name != wanted.name:
        return f"{found.name} for {wanted.name}: the model uses {found}, where the source uses {wanted}"
    if found.cubic_a != wanted.cubic_a:
        return (
            f"a wrong cubic kernel: the model has a={found.cubic_a} where the source has a={wanted.cubic_a}"
        )
    if found.antialias and not wanted.antialias:
        return "antialiasing that the source does not have"
    if wanted.antialias and not found.antialias:
        return "the source's antialiasing is missing"
    # On another grid, what is left says little: a shift can stand in for a rounding.
    is_aligned = model.grid == source.grid or model.grid.plain_alignment is source.grid.plain_alignment
    if found == wanted or not is_aligned:
        return None
    if found.table_steps != wanted.table_steps:
        kind = "other cubic weights"
    else:
        kind = "another rounding" if found.rounding is not wanted.rounding else "another border"
    return f"{kind}: the model uses {found}, where the source uses {wanted}"


def _wrong_grid(probe: AxisProbe, model: Sampler) -> str | None:
    found, wanted = model.grid, probe.sampler.grid
    if "area" in (model.method().name, probe.sampler.method().name):
        return None
    shift = found.gap(wanted, probe.axis)
    alignments = {_closest_alignment(grid, probe.axis) for grid in (found, wanted)}
    if len(alignments) > 1:
        kind = "a half-pixel shift" if Alignment.CENTERS in alignments else "a shift"
    elif shift >= _LEAST_SHIFT:
        kind = "positions that drift"
    else:
        return None
    return (
        f"{kind}: the model samples with {found.describe()} and the source with {wanted.describe()}, "
        f"up to {shift:.3g} input pixels apart"
    )


def _closest_alignment(grid: Grid, axis: Axis) -> Alignment:
    return grid.plain_alignment or min(Alignment, key=lambda each: grid.gap(RatioGrid(each), axis))


def _wrong_crop(call: LocatedOp, node: NodeSummary, actual: np.ndarray, expected: np.ndarray) -> str:
    if call.family in _OTHER_CAUSES:
        picks = call.op.spec is not None and call.op.spec.picks_pixels
        return (
            "it takes other pixels, as when a tie is rounded the other way"
            if picks
            else _OTHER_CAUSES[call.family]
        )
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
