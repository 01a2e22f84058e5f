"""ACL's crops on boxes that come at run time, with the native library and without."""

import functools

import numpy as np
import pytest

import halfpixel
from tests.support.arm_vectors import Vector, description
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, op_types

SIZE = {"out_height": 37, "out_width": 50}
CALLS = {
    "crop": {"op": "NECropKernel", "crop_box_ind": 1, "extrapolation_value": -3.5},
    "nearest": {"op": "NECropResize", "method": "NEAREST_NEIGHBOR", "extrapolation_value": -3.5, **SIZE},
    "bilinear": {"op": "NECropResize", "method": "BILINEAR", "extrapolation_value": -3.5, **SIZE},
}
BOXES, INDICES = np.float32([[0, 0, 1, 1]] * 2), np.int32([0, 1])
IMAGE = noise([2, 9, 9, 3], "float32")


def convert(name, inputs, version="20.08", open_sides=False, **options):
    header = {"framework": "acl", "version": version}
    return halfpixel.convert(description(header, [Vector(CALLS[name], inputs)], open_sides), **options)


@functools.cache
def open_model(name, dtype="float32"):
    return convert(name, [IMAGE.astype(dtype), BOXES, INDICES], open_sides=True)


@functools.cache
def session(name, native, dtype="float32"):
    return halfpixel.session(open_model(name, dtype), native=native)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int16"])
@pytest.mark.parametrize("name", CALLS)
def test_one_model_serves_any_boxes_and_sizes(name, dtype):
    rng, spec = np.random.default_rng(0), open_model(name, dtype).report.ops[0].source.spec
    for channels in (1, 2, 3, 4, 8, 19):
        image = noise([2, *rng.integers(1, 150, 2), channels], dtype, rng)
        inputs = [image, np.float32(rng.uniform(-0.2, 1.2, (6, 4))), np.int32(rng.integers(0, 2, 6))]
        if name == "crop":
            expected = spec.reference(*inputs)
        else:
            expected = spec.reference(*inputs, tuple(SIZE.values()))
        assert_same_bits(session(name, True, dtype).run(inputs)[0], expected)
        assert_equivalent(
            session(name, False, dtype).run(inputs)[0], expected, image, interpolates=name == "bilinear"
        )


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("name", CALLS)
def test_bad_boxes_are_errors(name, native):
    faults = [([IMAGE, BOXES, np.int32([0, index])], "out of range") for index in (-1, 2)]
    for corner in (np.nan, np.inf, -np.inf, 3e38, -1e7):
        faults.append(([IMAGE, np.float32([[0, 0, 1, 1], [0, 0, corner, 1]]), INDICES], "huge or not finite"))
    faults.append(([IMAGE, BOXES, np.int32([0, 0, 0])], "one index|must have shape"))
    if name == "crop":
        faults.append(([IMAGE, BOXES * 1e5, INDICES], "huge"))
        faults.append(([IMAGE, BOXES[:1], INDICES[:1]], "no (such )?box"))
    for inputs, message in faults:
        with pytest.raises(halfpixel.HalfpixelError, match=message):
            session(name, native).run(inputs)


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("name", ["nearest", "bilinear"])
def test_no_boxes_and_far_boxes(name, native):
    assert session(name, native).run([IMAGE, BOXES[:0], INDICES[:0]])[0].shape == (0, 37, 50, 3)
    (far,) = session(name, native).run([IMAGE, BOXES * 1e6 + 10, INDICES])
    np.testing.assert_allclose(far, -3.5, rtol=1e-6)


@pytest.mark.parametrize("name", CALLS)
def test_both_levels_are_one_model(name):
    inputs = [IMAGE, BOXES, INDICES]
    assert convert(name, inputs).model == convert(name, inputs, exact=True).model


def test_inlined_crop_resize_has_no_control_flow():
    inputs = [IMAGE, BOXES, INDICES]
    conversion = convert("bilinear", inputs, inline=True)
    assert not {"Loop", "If", "Scan"} & set(op_types(conversion.model))
    assert_equivalent(
        halfpixel.session(conversion, native=False).run(inputs)[0],
        session("bilinear", True).run(inputs)[0],
        IMAGE,
    )


@pytest.mark.parametrize(
    ("inputs", "version", "message"),
    [
        ([IMAGE, BOXES, INDICES], "18.05", "has no crop"),
        ([IMAGE[0], BOXES, INDICES], "20.08", "NHWC has 4 axes"),
        ([IMAGE, BOXES[:, :3], INDICES], "20.08", "Kx4"),
        ([IMAGE, BOXES, INDICES[:1]], "20.08", "Kx4"),
        ([IMAGE, BOXES, np.int64(INDICES)], "20.08", "box_ind is int64"),
    ],
)
def test_wrong_operands_are_refused(inputs, version, message):
    with pytest.raises(halfpixel.HalfpixelError, match=message):
        convert("crop", inputs, version)
