"""Outputs recorded from real Arm NN and ACL builds: the committed choice of them, and the full sets."""

import re

import pytest

import halfpixel
from tests.support.arm_vectors import COMMITTED, SETS, RecordedSet, description, run
from tests.support.resizing import assert_equivalent

EXACT_SETS = (*SETS[:2], *SETS[3:7], "acl_24.02.1_crop")
# onnxruntime's optimiser takes more than linear time in the size of a graph.
CALLS_PER_MODEL = 25


def batches(vectors):
    vectors = list(vectors)
    return [vectors[start : start + CALLS_PER_MODEL] for start in range(0, len(vectors), CALLS_PER_MODEL)]


def check(vector, actual, exact):
    actual = vector.defined(actual)
    if exact or not vector.interpolates:
        assert (actual.shape, actual.dtype) == (vector.expected.shape, vector.expected.dtype), vector.call
        assert actual.tobytes() == vector.expected.tobytes(), vector.call
    else:
        assert_equivalent(actual, vector.expected, vector.inputs[0])


def check_levels(header, stem, vectors, open_sides=False, optimize=True):
    """Equivalent by default on stock onnxruntime. Exact with the library, or the report says why not."""
    for batch in batches(vectors):
        source = description(header, batch, open_sides)
        exact = halfpixel.convert(source, exact=True)
        # A crop is the same op at both levels, which test_crops.py checks.
        default = exact if "crop" in stem else halfpixel.convert(source)
        stock = run(default, batch, native=False, optimize=optimize)
        native = run(exact, batch, optimize=optimize)
        for vector, op, *results in zip(batch, exact.report.ops, stock, native, strict=True):
            falls_short = op.level != "exact" or (stem.endswith("arm64") and vector.interpolates)
            if falls_short:
                assert stem not in EXACT_SETS
                assert "stays equivalent, not exact" in str(op)
            check(vector, results[0], exact=False)
            check(vector, results[1], exact=not falls_short)


def check_refusals(recorded):
    reasons = {
        "CRASH": "crashes",
        "GARBAGE": "garbage",
        "AlignCorners": "both align_corners",
        "sampling_policy": "TOP_LEFT",
        "data.layout": "N(CHW|HWC)",
        "crop_box_ind": "crop_box_ind",
        "[pP]adding": "padding",
        "AREA": "AREA",
    }
    for vector, error in recorded.refusals():
        reason = next(
            (ours for theirs, ours in reasons.items() if re.search(theirs, error)), vector.call["data_type"]
        )
        with pytest.raises(halfpixel.HalfpixelError, match=reason):
            halfpixel.convert(description(recorded.header, [vector]))


@pytest.mark.parametrize("stem", SETS)
def test_committed_vectors(stem):
    recorded = RecordedSet(COMMITTED, stem)
    vectors = list(recorded.vectors())
    check_levels(recorded.header, stem, vectors, optimize=False)
    check_levels(recorded.header, stem, vectors[::4], open_sides=True)
    check_refusals(recorded)


@pytest.mark.parametrize("stem", SETS)
@pytest.mark.exhaustive
def test_all_vectors(stem, test_data):
    recorded = RecordedSet(test_data / "golden/arm", stem)
    check_levels(recorded.header, stem, recorded.vectors())
    check_refusals(recorded)
