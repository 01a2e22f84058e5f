"""Pipelines that are damaged, or that ask for too much."""

import pytest

import halfpixel
from halfpixel.errors import InvalidModelError, LimitError
from tests.formats.pipelines.mutations import converts
from tests.support.pipelines import CLASSIFIER, calls, network, processor

NARROW = {"inputs": [{"name": "image", "dtype": "uint8", "shape": [9, None, 1]}]}


@pytest.mark.slow
def test_damaged_pipelines_convert_or_are_refused(tmp_path):
    assert 5 < sum(converts(seed, tmp_path) for seed in range(30)) < 25


@pytest.mark.parametrize(
    "pipeline",
    [
        calls("torchvision", {"op": "Pad", "padding": 10**9}),
        calls("torchvision", {"op": "Pad", "padding": [0, 10**9], "padding_mode": "reflect"}) | NARROW,
        calls("torchvision", {"op": "Resize", "size": 10**5}),
        calls("opencv", {"op": "letterbox", "size": 10**5, "auto": True}),
        calls("opencv", {"op": "resize", "fx": 10**5, "fy": 10**5}),
        processor("CLIPImageProcessor", size=10**5),
    ],
)
def test_the_limits_hold_where_the_image_s_size_is_open(pipeline):
    with pytest.raises(LimitError):
        halfpixel.convert(pipeline)


def test_a_numbered_choice_may_have_a_point_but_no_fraction():
    assert "HAMMING" in str(halfpixel.convert(processor("ViTImageProcessor", size=8.0, resample=5.0)).report)
    with pytest.raises(InvalidModelError, match=r"'resample' cannot be 2\.5"):
        halfpixel.convert(processor("ViTImageProcessor", resample=2.5))


def test_a_mean_that_no_pixel_can_hold():
    with pytest.raises(InvalidModelError, match="cannot hold the value to pad with"):
        halfpixel.convert({"input_size": [3, 8, 8], "mean": [3e38, 0, 0], "crop_mode": "border"})
    with pytest.raises(InvalidModelError, match="too large for its 'rescale_factor'"):
        halfpixel.convert(processor("ViTImageProcessorFast", image_mean=3e38))


def test_an_image_does_not_fill_a_batch_of_any_size():
    with pytest.raises(LimitError, match="batch"):
        halfpixel.convert(network([10**6, 3, 16, 16]), preprocess=CLASSIFIER)
