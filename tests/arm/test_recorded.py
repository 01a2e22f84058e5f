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


def check_default(recorded, open_sides=False, optimize=(True,)):
    for vectors in batches(recorded.vectors()):
        conversion = halfpixel.convert(description(recorded.header, vectors, open_sides))
        for setting in optimize:
            for vector, actual in zip(
                vectors, run(conversion, vectors, native=False, optimize=setting), strict=True
            ):
                check(vector, actual, exact=False)


def check_exact(recorded, stem, open_sides=False):
    for vectors in batches(recorded.vectors()):
        conversion = halfpixel.convert(description(recorded.header, vectors, open_sides), exact=True)
        for vector, op, actual in zip(vectors, conversion.report.ops, run(conversion, vectors), strict=True):
            falls_short = op.level != "exact" or (stem.endswith("arm64") and vector.interpolates)
            if falls_short:
                assert stem not in EXACT_SETS
                assert "stays equivalent, not exact" in str(op)
            check(vector, actual, exact=not falls_short)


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
class TestCommitted:
    def test_default_is_equivalent_on_stock_onnxruntime(self, stem):
        check_default(RecordedSet(COMMITTED, stem), optimize=(True, False))

    def test_exact_gives_every_defined_bit_or_says_why_not(self, stem):
        check_exact(RecordedSet(COMMITTED, stem), stem)

    def test_open_sides(self, stem):
        check_default(RecordedSet(COMMITTED, stem), open_sides=True)
        check_exact(RecordedSet(COMMITTED, stem), stem, open_sides=True)

    def test_what_the_library_refuses_is_refused_with_the_reason(self, stem):
        check_refusals(RecordedSet(COMMITTED, stem))


@pytest.mark.parametrize("stem", SETS)
class TestFull:
    def test_default_is_equivalent_on_stock_onnxruntime(self, stem, test_data):
        check_default(RecordedSet(test_data / "golden/arm", stem))

    def test_exact_gives_every_defined_bit_or_says_why_not(self, stem, test_data):
        check_exact(RecordedSet(test_data / "golden/arm", stem), stem)

    def test_what_the_library_refuses_is_refused_with_the_reason(self, stem, test_data):
        check_refusals(RecordedSet(test_data / "golden/arm", stem))
