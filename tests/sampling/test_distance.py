"""The distance is an upper bound on what two resizes give: by brute force, and in live runtimes."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from halfpixel._dialects import catalog, tensorflow, tflite
from halfpixel._dialects.onnx import Reading, attribute_choices
from halfpixel._sampling.arrays import unknown
from halfpixel._sampling.crops import BoxCropSpec
from halfpixel._sampling.distance import distance, error_budget, first_within
from halfpixel._sampling.grids import Alignment, Axis, OffsetGrid, RatioGrid
from halfpixel._sampling.kernels import Cubic
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.samplers import Edge, Filtered, Linear
from tests.support.onnx_models import resize_model, run_onnxruntime
from tests.support.tflite_models import run_litert
from tests.support.verifying import resizer

DYNAMIC = [Axis(unknown(np.int32), unknown(np.int32))] * 2
FLOAT32 = np.dtype(np.float32)
# The float32 arithmetic's own rounding, which the bound leaves out.
ROUNDING = 2e-6
CENTERS = RatioGrid(Alignment.CENTERS)
LISTED = list(dict.fromkeys(op.spec for name in catalog.DIALECTS for op in catalog.resizes(name, FLOAT32)))
LISTED = [replace(spec, channels_first=False) for spec in LISTED]
BORDERED = [
    *(ResizeSpec.of(Linear(OffsetGrid(scale, 0.6), Edge.BORDER)) for scale in (0.7, 1.0, 1.9)),
    *(ResizeSpec.of(Linear(RatioGrid(each), Edge.BORDER)) for each in Alignment),
    *(BoxCropSpec(nearest).as_resize((-0.2, 0.1, 0.9, 1.3)) for nearest in (False, True)),
]
# Its first outputs have no weights.
BLANK = tensorflow.scale_and_translate_op(
    "", kernel_type="lanczos3", antialias=True, scale=[1, 1], translation=[2, 1]
).spec


def impulses(lengths):
    """One image, with a channel for each pixel."""
    return np.eye(np.prod(lengths), dtype=np.float32).reshape(1, *lengths, -1)


def worst_errors(first, second, lengths, size):
    """Of each output, over all images and border values from 0 to 1: it is linear in each of them."""
    borders = dict.fromkeys((first.border_value, second.border_value))
    weights = []
    for spec in (first, second):
        pixels = replace(spec, border_value=0).reference(impulses(lengths), size)
        border = replace(spec, border_value=1).reference(np.zeros((1, *lengths, 1), FLOAT32), size)
        weights.append(np.concatenate([pixels, *(border * (spec.border_value == b) for b in borders)], -1))
    gaps = weights[0].astype(float) - weights[1]
    return np.maximum(gaps.clip(0).sum(-1), (-gaps).clip(0).sum(-1))


def assert_bounds(first, second, lengths, size):
    errors, budget = worst_errors(first, second, lengths, size), 0.05
    found = distance(first, second, list(map(Axis.of, lengths, size)), budget)
    assert errors.max() <= found.largest + ROUNDING, (first, second, lengths, size)
    assert errors.mean() <= found.mean + ROUNDING
    assert np.mean(errors > budget + ROUNDING) <= found.pixels + 1e-12
    return errors.max(), found.largest


@pytest.mark.slow
def test_it_bounds_any_two_listed_resizes_and_not_loosely():
    rng = np.random.default_rng(0)
    for first, second in rng.integers(len(LISTED), size=(300, 2)):
        lengths, size = rng.integers(1, 11, (2, 2)).tolist()
        worst, bound = assert_bounds(LISTED[first], LISTED[second], lengths, size)
        assert bound <= 4 * worst + 4 * ROUNDING


@pytest.mark.parametrize("other_border", [0, 7])
def test_it_bounds_resizes_that_read_a_border(other_border):
    rng = np.random.default_rng(other_border)
    for first, second in itertools.product([*BORDERED, BLANK, LISTED[0]], BORDERED):
        lengths, size = rng.integers(2, 8, (2, 2)).tolist()
        assert_bounds(first, replace(second, border_value=other_border), lengths, size)


def test_two_border_values_and_two_pixels_add_up():
    """Half of the output is the border in each, and the other half is the first pixel or the last."""
    before, after = (Linear(OffsetGrid(1, offset), Edge.BORDER) for offset in (0.5, -2.5))
    first, second = ResizeSpec(before, Linear(CENTERS)), ResizeSpec(after, Linear(CENTERS), border_value=7)
    assert assert_bounds(first, second, (3, 2), (1, 2)) == (1, 1)


def test_negative_lobes_amplify_the_other_axis_s_error():
    cubic = Filtered(CENTERS, Cubic(-0.75), antialias=False, edge=Edge.CLAMP)
    first, second = (ResizeSpec(Linear(OffsetGrid(1, offset)), cubic) for offset in (0, 0.125))
    # Midway between two pixels, the absolute weights sum to 1.375.
    assert assert_bounds(first, second, (4, 8), (4, 4)) == pytest.approx((0.125 * 1.375,) * 2)


def test_no_weight_may_move_to_the_border_however_little():
    source = ResizeSpec.of(Linear(OffsetGrid(1, 1e-5), Edge.BORDER))
    clamped, axes = ResizeSpec.of(replace(source.rows, edge=Edge.CLAMP)), [Axis.of(4, 4)] * 2
    budget = error_budget(source, FLOAT32)
    assert distance(source, clamped, axes, budget).largest < budget
    assert first_within(source, [clamped, source], lambda spec: [spec], axes, budget) is source


def test_a_choice_must_hold_in_every_reading():
    source, near, far = (ResizeSpec.of(Linear(OffsetGrid(1, offset))) for offset in (0, 2**-14, 0.125))
    axes = [Axis.of(4, 4)] * 2
    assert first_within(source, [[near, far], [near]], iter, axes, 1e-3) == [near]
    assert first_within(source, [[near, far]], iter, axes, 1e-3) == 0.25


def onnx_resize(attributes):
    def run(image, size):
        planes = np.ascontiguousarray(image.transpose(0, 3, 1, 2))
        model = resize_model(planes.shape, sizes=[*planes.shape[:2], *size], **attributes.stated())
        return run_onnxruntime(model, planes).transpose(0, 2, 3, 1)

    return attributes.spec(FLOAT32, Reading.ONNXRUNTIME), run


def litert_resize(op):
    def run(image, size):
        return run_litert(resizer(op.op_type, image.shape, size, **op.settings), [image])[0]

    return op.spec, run


ONNXRUNTIME = [onnx_resize(attributes) for attributes in attribute_choices()]
LITERT = [litert_resize(op) for op in tflite.resizes(FLOAT32)]


@pytest.mark.parametrize("index", range(len(ONNXRUNTIME)))
def test_it_bounds_live_runtimes_on_noise_and_on_the_worst_image(index):
    rng = np.random.default_rng(index)
    first, run_first = ONNXRUNTIME[index]
    for second, run_second in (LITERT[index % len(LITERT)], ONNXRUNTIME[rng.integers(len(ONNXRUNTIME))]):
        lengths, size = (
            rng.permutation([(8, 12), (6, 14), (18, 8)])[0],
            rng.permutation([(5, 11), (13, 5)])[0],
        )
        lengths, size = lengths.tolist(), size.tolist()
        gaps = run_first(impulses(lengths), size) - run_second(impulses(lengths), size)
        # A channel for each output: white wherever that output weighs more in the first.
        worst = (gaps.reshape(-1, *lengths) > 0).transpose(1, 2, 0)[None]
        image = np.concatenate([worst, rng.random((1, *lengths, 8))], -1).astype(FLOAT32)
        error = np.abs(run_first(image, size) - run_second(image, size)).max()
        bound = distance(first, second, list(map(Axis.of, lengths, size)), 0).largest
        assert bound / 4 - ROUNDING <= error <= bound + ROUNDING


def test_at_dynamic_sizes_it_bounds_every_length_up_to_2048():
    rng = np.random.default_rng(0)
    linear = [spec for spec in LISTED if isinstance(spec.rows, Linear)]
    pairs = [pair for pair in itertools.combinations(linear, 2) if distance(*pair, DYNAMIC, 1).pixels == 0]
    assert len(pairs) > 20
    for first, second in pairs:
        bound = distance(first, second, DYNAMIC, 1).largest
        for lengths in ((2048, 2047), (2, 1), *rng.integers(1, 2049, (3, 2)).tolist()):
            axes = [Axis.of(length, int(rng.integers(2, 2049))) for length in lengths]
            assert distance(first, second, axes, 1).largest <= bound, (first, second, lengths)


@pytest.mark.parametrize("index", range(3))
def test_at_dynamic_sizes_it_bounds_live_runtimes_on_a_checkerboard(index):
    second, run_second = LITERT[index]
    bounds = {run: distance(spec, second, DYNAMIC, 1).largest for spec, run in ONNXRUNTIME}
    ((run_first, bound),) = [each for each in bounds.items() if each[1] < np.inf]
    image = (np.indices((2047, 1999)).sum(axis=0) % 2).astype(FLOAT32)[None, :, :, None]
    for size in ([333, 1001], [1531, 224]):
        assert 0 < np.abs(run_first(image, size) - run_second(image, size)).max() <= bound
