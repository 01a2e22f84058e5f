"""A description is run in the library that it names."""

import sys

import numpy as np
import pytest

import halfpixel
from halfpixel._formats.descriptions.pillow import resize
from tests.support.calls import one_call
from tests.support.resizing import noise
from tests.support.training_libraries import needs_pillow_13

NHWC, NCHW = (1, 23, 31, 3), (1, 3, 23, 31)
_opencv, _torch = pytest.mark.opencv, pytest.mark.torch
CALLS = [
    ("Pillow", "resize", NHWC, {"size": [12, 10], "resample": "LANCZOS"}),
    ("Pillow", "resize", (23, 31), {"size": [40, 9], "resample": "NEAREST"}),
    pytest.param("OpenCV", "resize", NHWC, {"dsize": [12, 10], "interpolation": "AREA"}, marks=_opencv),
    pytest.param("OpenCV", "resize", (23, 31, 1), {"fx": 1.5, "fy": 0.4}, marks=_opencv),
    pytest.param("PyTorch", "interpolate", NCHW, {"size": [44, 10]}, marks=_torch),
    pytest.param(
        "PyTorch",
        "interpolate",
        NCHW,
        {"scale_factor": 0.4, "mode": "bicubic", "antialias": True},
        marks=_torch,
    ),
]


def _lanczos(dtype="uint8"):
    return one_call("pillow", "resize", {"image": (dtype, NHWC)}, size=[40, 10], resample="LANCZOS")


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(("library", "op", "shape", "keys"), CALLS)
def test_the_library_is_the_judge(library, op, shape, keys, dtype, exact):
    source = one_call(library, op, {"image": (dtype, shape)}, **keys)
    result = halfpixel.verify(source, halfpixel.convert(source, exact=exact), exact=exact)
    assert result.headline.startswith(f"Verified: the model matches {library} "), str(result)
    assert result.to_dict()["real_framework"]


@needs_pillow_13
def test_a_fault_that_our_reference_shares_is_found(monkeypatch):
    run = resize.run
    monkeypatch.setattr(resize, "run", lambda self, image: np.flip(run(self, image), 2))
    assert halfpixel.verify(_lanczos(), halfpixel.convert(_lanczos())).verdict == "differ"


def test_without_the_library_the_words_are_others(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    source = one_call("opencv", "resize", {"image": ("uint8", NHWC)}, dsize=[12, 10])
    result = halfpixel.verify(source, halfpixel.convert(source))
    assert result.passed and not result.to_dict()["real_framework"]
    assert "Verified" not in str(result) and "Install OpenCV" in str(result)


def test_a_version_that_is_not_installed_is_not_held_to_the_one_that_is():
    image = noise((1, 400, 3, 3), "uint8")
    results = []
    for version in ("11", "13"):
        source = one_call(
            "pillow", "resize", {"image": image}, {"version": version}, size=[9, 20], resample="LANCZOS"
        )
        results.append(halfpixel.verify(source, halfpixel.convert(source), image))
    assert all(results) and sorted(each.is_real for each in results) == [False, True]


@pytest.mark.parametrize(("dtype", "level"), [("uint8", "exact"), ("float32", "equivalent")])
def test_the_verdict_claims_no_more_than_the_report(dtype, level):
    source = one_call("pillow", "resize", {"image": (dtype, NHWC)}, size=[12, 10])
    conversion = halfpixel.convert(source, exact=True)
    result = halfpixel.verify(source, conversion, exact=True)
    assert result and result.headline.endswith(f"at the {level} level.")
    assert result.to_dict()["level"] == conversion.report.ops[0].level == level
    assert result.inexact_ops == ("result",) * (level != "exact")


def test_nor_for_an_op_that_is_not_run_alone():
    inputs = {"image": ("float32", NCHW), "boxes": ("float32", [2, 4]), "indices": ("int32", [2])}
    source = one_call(
        "coreml",
        "crop_resize",
        inputs,
        operands=inputs,
        target_height=4,
        target_width=3,
        sampling_mode="ALIGN_CORNERS",
    )
    result = halfpixel.verify(source, halfpixel.convert(source, exact=True), exact=True)
    assert result and not result.ops and "at the equivalent level" in result.headline
