"""Volumes and warps in other frameworks' words: the printed code runs, and gives PyTorch's result."""

import numpy as np
import pytest
from onnx import helper

import halfpixel
from tests.support.calls import one_call
from tests.support.frameworks import torch
from tests.support.onnx_models import resize_model
from tests.support.pytorch_cases import exported, in_pytorch, module_of, program_of, tied_grid
from tests.support.resizing import assert_equivalent, noise
from tests.support.translations import run_code, run_description, translated


def described(shape, **keywords):
    return one_call("pytorch", "interpolate", {"image": ("float32", shape)}, **keywords)


CALLS = [
    {"size": [8, 12, 7], "mode": "trilinear"},
    {"size": [3, 1, 9], "mode": "trilinear", "align_corners": True},
    {"scale_factor": [1.5, 0.6, 2], "mode": "trilinear"},
    {"scale_factor": 2, "mode": "nearest"},
    {"size": [3, 4, 2], "mode": "area"},
]


@pytest.mark.torch
@pytest.mark.parametrize("keywords", CALLS, ids=str)
@pytest.mark.parametrize("target", ["onnx", "pytorch"])
def test_a_volume(keywords, target):
    image = noise((1, 2, 5, 6, 7), "float32")
    expected = in_pytorch(lambda x: torch.nn.functional.interpolate(x, **keywords), image)
    op = translated(described(image.shape, **keywords), target)
    assert op.equivalent == ((target, keywords["mode"]) != ("onnx", "area"))
    for actual in (run_code(target, op.code, image), run_description(op.description, image)):
        if op.equivalent:
            assert_equivalent(actual, expected, image)
        else:
            assert 1 < np.abs(actual - expected).max() <= op.max_error * 255


@pytest.mark.torch
@pytest.mark.parametrize("shape", [(2, 3, 26), (1, 2, 26, 5, 14), (1, 2, None, None, None)], ids=str)
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "area", "linear"])
def test_descriptions_of_ranks_3_and_5_match_pytorch(shape, mode):
    mode = "trilinear" if (mode, len(shape)) == ("linear", 5) else mode
    for keywords in ({"size": 44}, {"scale_factor": 0.7}):
        source = described(shape, mode=mode, **keywords)
        for exact in (False, True):
            result = halfpixel.verify(
                source, halfpixel.convert(source, exact=exact), noise([x or 9 for x in shape], "f4")
            )
            assert result and result.against.startswith("PyTorch"), str(result)


@pytest.mark.parametrize(
    ("shape", "keywords", "words"),
    [
        ((1, 1, 4), {"size": 2, "mode": "bilinear"}, "only for a tensor of rank 4"),
        ((1, 1, 4, 4, 4), {"size": [2, 2]}, "one number, or 3"),
        ((1, 1, 4, 4, 4), {"size": 2, "mode": "trilinear", "antialias": True}, "antialias only with"),
    ],
)
def test_what_pytorch_refuses_is_refused(shape, keywords, words):
    with pytest.raises(halfpixel.HalfpixelError, match=words):
        halfpixel.convert(described(shape, **keywords))


def test_a_target_without_volumes_and_a_dynamic_volume_say_why():
    model = resize_model([1, 1, 2, 3, 4], scales=[1, 1, 2, 2, 2])
    assert (
        "two axes at most" in str(translated(model, "tensorflow")) and translated(model, "pytorch").equivalent
    )
    model = resize_model([1, 1, "d", "h", "w"], scales=[1, 1, 2, 2, 2])
    assert "Give the input's shape" in str(translated(model, "pytorch"))


@pytest.mark.torch
@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "padding", "verdict"),
    [
        ("bilinear", "border", "equivalent"),
        ("nearest", "zeros", "equivalent"),
        ("nearest", "reflection", "no equivalent"),
    ],
)
def test_a_warp(mode, padding, verdict):
    module = module_of(lambda x, grid: torch.nn.functional.grid_sample(x, grid, mode, padding, False))
    image, grid = noise((2, 3, 8, 16), "float32"), tied_grid((2, 9, 9), (8, 16), False)
    expected, model = in_pytorch(module, image, grid), exported(module, [image, grid], 20)
    back, forth = translated(model, "pytorch"), translated(program_of(module, [image, grid]), "onnx")
    assert back.verdict == forth.verdict == verdict and "call description" not in str(back)
    assert_equivalent(run_code("pytorch", back.code, image, grid=torch.from_numpy(grid)), expected, image)
    exec(forth.code, names := {})
    stated = [
        {x.name: helper.get_attribute_value(x) for x in node.attribute}
        for node in (names["node"], model.graph.node[-1])
    ]
    assert stated[0] == stated[1]
    assert "no op that samples at a grid" in str(translated(model, "tflite"))
