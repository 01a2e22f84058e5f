"""An ONNX call description converts to a model that gives what onnxruntime's own Resize gives."""

import pytest

import halfpixel
from tests.support.calls import one_call
from tests.support.onnx_models import resize_model, run_onnxruntime
from tests.support.resizing import assert_equivalent, noise
from tests.support.translations import run_code, run_description, translated

SHAPE, OPEN = (1, 2, 7, 14), (None, 2, None, None)
ANTIALIASED = {
    "mode": "cubic",
    "antialias": 1,
    "exclude_outside": 1,
    "cubic_coeff_a": -0.5,
    "sizes": [1, 2, 16, 9],
}


@pytest.mark.parametrize(
    ("shape", "dtype", "keys"),
    [
        (SHAPE, "uint8", ANTIALIASED),
        (OPEN, "float32", {"scales": [1, 1, 13 / 7, 0.6]}),
        (
            OPEN,
            "float32",
            {
                "scales": [1, 1, 2, 3],
                "mode": "linear",
                "coordinate_transformation_mode": "pytorch_half_pixel",
            },
        ),
        (
            OPEN,
            "int8",
            {"sizes": [9, 2], "axes": [2, 3], "coordinate_transformation_mode": "tf_half_pixel_for_nn"},
        ),
    ],
)
def test_calls_convert(shape, dtype, keys):
    image = noise(SHAPE, dtype)
    expected = run_onnxruntime(resize_model(shape, dtype=dtype, **keys), image)
    actual = run_description(one_call("onnx", "Resize", {"image": (dtype, shape)}, **keys), image)
    assert_equivalent(actual, expected, image, interpolates="mode" in keys)


@pytest.mark.torch
@pytest.mark.slow
def test_antialiased_uint8_clips_between_its_passes():
    model, image = resize_model(SHAPE, dtype="uint8", **ANTIALIASED), noise(SHAPE, "uint8")
    assert not translated(model, "tensorflow").equivalent
    op = translated(model, "pytorch")
    assert op.equivalent
    assert_equivalent(run_code("pytorch", op.code, image), run_onnxruntime(model, image), image)


def test_open_sides_must_not_hide_the_resized_axes():
    with pytest.raises(halfpixel.HalfpixelError, match="List those two in 'axes'"):
        halfpixel.convert(one_call("onnx", "Resize", {"image": ("float32", OPEN)}, sizes=[1, 2, 4, 4]))


def test_the_first_two_axes_may_be_the_listed_ones():
    keys = {"sizes": [4, 5], "axes": [0, 1], "mode": "linear"}
    image, shape = noise((9, 14, 3), "float32"), (None, None, 3)
    converted = halfpixel.convert(one_call("onnx", "Resize", {"image": ("float32", shape)}, **keys))
    expected = run_onnxruntime(resize_model(image.shape, **keys), image)
    assert_equivalent(halfpixel.session(converted).run(image)[0], expected, image)
    with pytest.raises(halfpixel.HalfpixelError, match="Give its shape"):
        halfpixel.convert(
            one_call(
                "onnx", "Resize", {"image": ("float32", shape)}, keep_aspect_ratio_policy="not_larger", **keys
            )
        )
