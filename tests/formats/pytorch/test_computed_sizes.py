"""Sizes that a module computes, and sizes that an export states wrongly, against live PyTorch."""

import math

import numpy as np
import onnx
import onnxruntime
import pytest

import halfpixel
from halfpixel.errors import RunError, UnsupportedError
from tests.support.frameworks import torch
from tests.support.pytorch_cases import exported, in_pytorch, module_of, program_of, tied_grid
from tests.support.resizing import assert_equivalent, assert_same_bits, noise

pytestmark = [pytest.mark.torch, pytest.mark.exhaustive]
DYNAMIC = {"x": [1, 2, None, None]}


def image(*sides):
    return noise((1, 2, *sides), "float32")


def linear(x, *arguments, **keywords):
    return torch.nn.functional.interpolate(x, *arguments, mode="bilinear", **keywords)


def run(model, *inputs):
    return halfpixel.session(model, threads=1).run(list(inputs))[0]


def kinds(model):
    return {warning.kind for op in halfpixel.inspect(model).ops for warning in op.warnings}


@pytest.mark.parametrize(
    ("function", "sides"),
    [
        (lambda x: linear(x, [math.floor(n * 0.7) + 1 for n in x.shape[2:]]), (90, 45)),
        (lambda x: linear(x, [math.ceil(n * 0.6 / 4) * 4 for n in x.shape[2:]]), (100, 180)),
        (lambda x: linear(x, scale_factor=32 / x.shape[2], recompute_scale_factor=True), (49, 49)),
    ],
    ids=["floor", "ceil", "ratio"],
)
def test_sizes_are_computed_in_float64(function, sides):
    module, given = module_of(function), image(*sides)
    model, expected = exported(module, [image(31, 26)], "dynamo", [(2, 3)]), in_pytorch(function, given)
    assert run(model, given).shape != expected.shape and halfpixel.inspect(model).needs_repair
    program = program_of(module, [image(31, 26)], [(2, 3)])
    for result in map(halfpixel.convert, (model, program)):
        assert_equivalent(run(result, given), expected, given)
        assert halfpixel.convert(result.model).model == result.model
    assert_equivalent(run(halfpixel.convert(program, shapes={"": given.shape}), given), expected, given)


def test_pythons_round():
    module = module_of(lambda x: linear(x, [round(n * 0.7) for n in x.shape[2:]]))
    result = halfpixel.convert(module, shapes=DYNAMIC)
    for given in (image(45, 15), image(5, 85), image(31, 26)):
        assert_equivalent(run(result, given), in_pytorch(module, given), given)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: linear(x, scale_factor=32 / min(x.shape[2:])),
        lambda x: linear(x, [int(n * 0.7) for n in x.shape[2:]]),
    ],
    ids=["factor", "int"],
)
def test_a_number_that_tracing_froze_is_refused(function, tmp_path):
    torch.export.save(program_of(module_of(function), [image(31, 26)], [(2, 3)]), tmp_path / "model.pt2")
    for source in (module_of(function), tmp_path / "model.pt2"):
        with pytest.raises(UnsupportedError, match="tracing has frozen"):
            halfpixel.convert(source, shapes=DYNAMIC)


def test_the_lesser_of_two_factors_is_never_the_wrong_one():
    def function(x):
        factor = min(32 / min(x.shape[2:]), 64 / max(x.shape[2:]))
        return linear(x, scale_factor=factor, recompute_scale_factor=True)

    result = halfpixel.convert(module_of(function), shapes=DYNAMIC)
    assert_equivalent(run(result, image(49, 49)), in_pytorch(function, image(49, 49)), image(49, 49))
    with pytest.raises(RunError, match="converted for sizes where"):
        run(result, image(26, 104))


@pytest.mark.parametrize(("side", "is_wrong"), [(49, False), (51, True)])
def test_a_pool_drops_a_window_that_starts_in_its_padding(side, is_wrong):
    functions, given = torch.nn.functional, image(side, side)
    module = module_of(lambda x: functions.interpolate(functions.max_pool2d(x, 2, 2, 1, ceil_mode=True), 44))
    model = exported(module, [given], 16)
    assert halfpixel.inspect(model).needs_repair == is_wrong
    assert_same_bits(run(halfpixel.convert(model), given), in_pytorch(module, given))


@pytest.mark.parametrize(
    "after",
    [lambda x, y: y.view(1, 2, y.shape[2] * y.shape[3]), lambda x, y: y + linear(x, y.shape[2:])],
    ids=["Reshape", "Add"],
)
def test_a_repair_that_later_constants_contradict_is_refused(after):
    model = exported(module_of(lambda x: after(x, linear(x, scale_factor=0.7))), [image(90, 90)], 16)
    assert {"repair", "ambiguous"} <= kinds(model)
    with pytest.raises(UnsupportedError, match="exported for the wrong length"):
        halfpixel.convert(model)


def test_a_reshape_with_a_dynamic_batch_keeps_its_sides():
    module = module_of(lambda x: torch.nn.functional.interpolate(x.reshape(x.shape[0], 2, 13, 13), (26, 26)))
    assert not halfpixel.inspect(exported(module, [noise((2, 338), "float32")], 16, [(0,)])).needs_repair


def test_warps_that_cannot_be_repaired_are_warned_of():
    sample, grid_of = torch.nn.functional.grid_sample, torch.nn.functional.affine_grid
    volume = [noise((1, 1, 4, 4, 4), "float32"), tied_grid((1, 2, 2, 2), (4, 4, 4), False)]
    plane = [image(14, 26), np.eye(2, 3, dtype="float32")[None]]
    for function, inputs in (
        (lambda x, grid: sample(x, grid, "nearest", "reflection", False), volume),
        (lambda x, theta: sample(x, grid_of(theta, (1, 2, 7, 13), False), "nearest", "zeros", False), plane),
    ):
        assert "ambiguous" in kinds(exported(module_of(function), inputs, 20))


@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "nearest"])
def test_a_position_far_outside_takes_the_border(mode):
    module = module_of(lambda x, grid: torch.nn.functional.grid_sample(x, grid, mode, "border", True))
    inputs = [image(7, 9), np.float32([[[[1e9, 0.3], [-0.2, -1e8], [0.1, 0.4]]]])]
    for exact in (False, True):
        result = halfpixel.convert(program_of(module, inputs), exact=exact)
        assert_equivalent(run(result, *inputs), in_pytorch(module, *inputs), inputs[0])


def test_what_onnxruntime_has_optimised_is_verified_and_repaired(tmp_path):
    network = torch.nn.Sequential(torch.nn.Conv2d(2, 16, 1), torch.nn.Upsample(scale_factor=2)).eval()
    module = module_of(lambda x: torch.nn.functional.interpolate(x, (44, 44)))
    model, options = exported(network, [image(26, 26)], 16), onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    assert halfpixel.verify(model, tmp_path / "optimised.onnx")
    model = exported(module, [image(26, 26)], 16)
    model.opset_import.append(onnx.helper.make_opsetid("ai.halfpixel", 1000))
    assert_same_bits(run(halfpixel.convert(model), image(26, 26)), in_pytorch(module, image(26, 26)))
