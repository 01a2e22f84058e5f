"""Modules and exported programs as sources, against live PyTorch."""

import numpy as np
import pytest

import halfpixel
from halfpixel.errors import InvalidInputError, RunError, UnsupportedError
from tests.support.frameworks import torch
from tests.support.pytorch_cases import exported, in_pytorch, module_of, program_of, tied_grid
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, op_types

pytestmark = [pytest.mark.torch, pytest.mark.exhaustive]
IMAGE = noise((1, 3, 26, 104), "float32", between=(0, 1))


def interpolate(*arguments, **keywords):
    return torch.nn.functional.interpolate(*arguments, **keywords)


def run(conversion, *inputs):
    return halfpixel.session(conversion, threads=1).run(list(inputs))[0]


def two_inputs():
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(
                torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Dropout()
            )

        def forward(self, image, unused=None, like=None):
            return {
                "large": interpolate(self.layers(image), like.shape[2:]),
                "nothing": None,
                "sum": like.sum(),
            }

    return Network()


def test_shapes_go_by_forwards_names_and_dynamic_sizes_stay_dynamic():
    module = two_inputs()
    result = halfpixel.convert(module, shapes={"like": [1, 1, None, None], "image": [None, 3, None, None]})
    assert module.training and "training mode" in str(result.report)
    session = halfpixel.session(result)
    assert [x.name for x in (*session.inputs, *session.outputs)] == ["image", "like", "large", "sum"]
    for image, like in (
        (noise((1, 3, 28, 106), "f4"), noise((1, 1, 44, 44), "f4")),
        (noise((3, 3, 9, 4), "f4"), IMAGE[:, :1]),
    ):
        expected = in_pytorch(lambda x, y: module.eval()(x, like=y)["large"], image, like)
        np.testing.assert_allclose(session.run([image, like])[0], expected, atol=1e-3)
    module.train()
    assert halfpixel.verify(module, result) and module.training
    assert b"test_modules.py" not in result.model.SerializeToString()


def test_a_sequential_is_a_network_and_converts_repeatably():
    module = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 1), torch.nn.Upsample(scale_factor=2)).eval()
    result, again = (halfpixel.convert(module, shapes={"input": [1, 3, None, None]}) for _ in range(2))
    assert op_types(result.model).count("Resize") == 1 and not result.model.functions
    assert result.model == again.model and halfpixel.verify(module, result)
    (op,) = halfpixel.inspect(module, shapes={"input": [1, 3, 4, 4]}).ops
    assert (op.source.op.framework, op.source.output_shape) == ("pytorch", (1, 2, 8, 8))


def test_the_exporters_rewrites_that_change_numbers_stay_off():
    module = module_of(lambda x: x * 1.000005 + 5e-9)
    image = IMAGE * np.float32(1e-6)
    assert_same_bits(
        run(halfpixel.convert(module, shapes={"x": image.shape}), image), in_pytorch(module, image)
    )


@pytest.mark.parametrize("corners", [False, True])
def test_a_nearest_warp_on_an_affine_grid_breaks_its_ties_as_pytorch_does(corners):
    def halved(x, theta):
        grid = torch.nn.functional.affine_grid(theta, (1, 3, x.shape[2] // 2, x.shape[3] // 2), corners)
        return torch.nn.functional.grid_sample(x, grid, "nearest", align_corners=corners)

    result = halfpixel.convert(module_of(halved), shapes={"x": [1, 3, None, None], "theta": [1, 2, 3]})
    theta = np.float32([[[1, 0, 0], [0, -1, 0]]])
    for sides in ((26, 104), (38, 14), (2, 6), (90, 61)):
        image = noise((1, 3, *sides), "float32")
        assert_same_bits(run(result, image, theta), in_pytorch(halved, image, theta))


def test_a_nearest_warp_within_a_rounding_of_a_tie():
    """Where the product crosses a power of two, it shows that PyTorch does not round it."""
    module = module_of(
        lambda x, grid: torch.nn.functional.grid_sample(x, grid, "nearest", align_corners=False)
    )
    ties = (2 * np.float32([1, 2, 4, 8, 16]) / 97 - 1).astype("float32")
    grid = np.repeat(
        ties[:, None] + np.spacing(ties)[:, None] * np.arange(-4, 5, dtype="float32"), 2
    ).reshape(1, 5, 9, 2)
    inputs = [noise((1, 1, 97, 97), "float32"), grid]
    expected = in_pytorch(module, *inputs)
    assert_same_bits(run(halfpixel.convert(program_of(module, inputs)), *inputs), expected)
    model = exported(module, inputs, 16)
    assert not np.array_equal(run(model, *inputs), expected)
    assert_same_bits(run(halfpixel.convert(model), *inputs), expected)


def test_channels_last_memory_takes_pytorchs_other_kernel():
    def function(x):
        return interpolate(x.permute(0, 3, 1, 2), (141, 41), mode="nearest-exact")

    image = noise((1, 2, 2, 5), "float32")
    expected = in_pytorch(function, image)
    assert not np.array_equal(
        expected,
        in_pytorch(
            lambda x: interpolate(x, (141, 41), mode="nearest-exact"), image.transpose(0, 3, 1, 2).copy()
        ),
    )
    result = halfpixel.convert(module_of(function), shapes={"x": image.shape})
    assert_same_bits(run(result, image), np.ascontiguousarray(expected))
    assert halfpixel.verify(module_of(function), result, image)


def test_volumes_are_warped_and_images_without_a_batch_are_pooled():
    def function(volume, theta, image):
        grid = torch.nn.functional.affine_grid(theta, (1, 2, 3, 4, 5), False)
        warped = torch.nn.functional.grid_sample(volume, grid, padding_mode="border", align_corners=False)
        pool = torch.nn.functional.adaptive_avg_pool2d
        return torch.cat(
            [x.flatten() for x in (warped, pool(image, (3, 4)), pool(image, 1), pool(image[None], (None, 3)))]
        )

    inputs = [noise(shape, "float32", between=(-1, 1)) for shape in ((1, 2, 5, 6, 7), (1, 3, 4), (2, 7, 9))]
    result = halfpixel.convert(program_of(module_of(function), inputs))
    assert_equivalent(run(result, *inputs), in_pytorch(function, *inputs), inputs[0])
    assert "not a warp of two axes" in str(result.report)


def test_a_resize_in_a_branch():
    interpolate = torch.nn.functional.interpolate

    def function(x):
        return torch.cond(
            x.sum() > 0,
            lambda x: interpolate(x, (44, 44)),
            lambda x: -interpolate(x, (44, 44), mode="area"),
            [x],
        )

    result = halfpixel.convert(module_of(function), shapes={"x": IMAGE.shape})
    assert_same_bits(run(result, IMAGE), in_pytorch(lambda x: interpolate(x, (44, 44)), IMAGE))
    assert_equivalent(
        run(result, -IMAGE), in_pytorch(lambda x: interpolate(x, (44, 44), mode="area"), IMAGE), IMAGE
    )


def test_a_program_takes_shapes_a_pipeline_and_inlining():
    module = module_of(lambda x: interpolate(x, (44, 44)))
    program = program_of(module, [IMAGE], [(2, 3)])
    result = halfpixel.convert(program, shapes={"": IMAGE.shape}, inline=True)
    assert (
        "If" not in op_types(result.model) and not result.model.functions and len(result.model.graph.node) < 5
    )
    assert_same_bits(run(result, IMAGE), in_pytorch(module, IMAGE))
    pipeline = {
        "framework": "torchvision",
        "calls": [{"op": "Resize", "size": [26, 104]}, {"op": "ToTensor"}],
    }
    options = {"preprocess": pipeline, "shapes": {"x": IMAGE.shape}}
    assert halfpixel.verify(module, halfpixel.convert(module, **options), **options)


def test_a_branch_on_a_dynamic_size_is_checked_by_the_model():
    module = module_of(lambda x: x + 1 if x.shape[2] // 4 > 20 and x.shape[3] % 2 == 0 else x)
    result = halfpixel.convert(module, shapes={"x": [1, 1, None, None]})
    assert "runs only where" in str(result.report)
    program = program_of(module, [np.zeros((1, 1, 90, 4), "float32")], [(2, 3)])
    assert "runs only where" in str(halfpixel.convert(program).report)
    assert run(result, np.zeros((1, 1, 84, 6), "float32")).all()
    for sides in ((83, 6), (84, 7)):
        with pytest.raises(RunError, match=r"converted for sizes where .*shape"):
            run(result, np.zeros((1, 1, *sides), "float32"))


def test_a_shortcut_for_one_size_is_only_noted():
    module = module_of(lambda x: x if x.shape[2] == 44 else interpolate(x, (44, x.shape[3])))
    result = halfpixel.convert(module, shapes={"x": [1, 3, None, None]})
    assert "always takes the branch for 'Ne(" in str(result.report)
    assert halfpixel.verify(module, result, noise((1, 3, 44, 5), "float32"))
    plain = module_of(lambda x: torch.nn.functional.max_pool2d(x, 2).flatten(2))
    assert not halfpixel.convert(plain, shapes={"x": [None, 3, None, None]}).report.notes


@pytest.mark.parametrize(
    ("function", "shapes", "error", "words"),
    [
        (lambda x: x, None, InvalidInputError, "needs the shapes"),
        (
            lambda x: x.reshape(int(x.shape[2]), -1),
            {"x": [1, 3, None, 8]},
            UnsupportedError,
            "axis 2 of 'x' cannot stay",
        ),
        (lambda x: x if x.sum() > 0 else -x, {"x": [4]}, UnsupportedError, "cannot export the module"),
        (
            lambda x: interpolate(x.double(), 5),
            {"x": [1, 1, 4, 4]},
            UnsupportedError,
            "'upsample_nearest2d'.*float64",
        ),
        (
            lambda x: interpolate(x, (5, 1), mode="bilinear", antialias=True),
            {"x": [1, 1, 9, 9]},
            halfpixel.HalfpixelError,
            "one pixel wide",
        ),
    ],
)
def test_refusals(function, shapes, error, words):
    with pytest.raises(error, match=words) as raised:
        halfpixel.convert(module_of(function), shapes=shapes)
    assert "\n" not in str(raised.value)


def test_a_wrong_name_and_a_reflected_volume_are_refused():
    with pytest.raises(InvalidInputError, match=r"no parameter 'x'. It has: 'image'"):
        halfpixel.convert(two_inputs(), shapes={"x": [1]})
    module = module_of(
        lambda x, grid: torch.nn.functional.grid_sample(x, grid, "nearest", "reflection", False)
    )
    inputs = [noise((1, 1, 4, 4, 4), "float32"), tied_grid((1, 2, 2, 2), (4, 4, 4), False)]
    with pytest.raises(UnsupportedError, match="reflects a tie"):
        halfpixel.convert(program_of(module, inputs))


def test_what_the_exporter_returns_is_a_model():
    module = module_of(lambda x: interpolate(x, (44, 44)))
    program = torch.onnx.export(module, (torch.from_numpy(IMAGE),), dynamo=True, verbose=False)
    assert not halfpixel.verify(module, program) and halfpixel.verify(module, halfpixel.convert(program))
    assert halfpixel.inspect(program.model_proto.SerializeToString()).needs_repair


def test_an_input_that_is_returned_keeps_its_name_and_its_check():
    module = module_of(lambda x: interpolate(x, (32, 32)) if x.shape[2] % 2 else x)
    result = halfpixel.convert(module, shapes={"x": [1, 3, None, None]})
    assert [x.name for x in (*result.model.graph.input, *result.model.graph.output)] == ["inputs_0", "output"]
    assert_same_bits(run(result, IMAGE), IMAGE)
    with pytest.raises(RunError, match="converted for sizes where"):
        run(result, IMAGE[:, :, 1:])


def test_branches_that_are_the_same_program_need_no_check():
    module = module_of(lambda x: interpolate(x, (44, 44) if x.shape[3] > x.shape[2] else [44, 44]))
    result = halfpixel.convert(module, shapes={"x": [1, 3, None, None]})
    assert not result.report.notes
    for image in (IMAGE, IMAGE[..., :26], IMAGE[..., :7]):
        assert_same_bits(run(result, image), in_pytorch(module, image.copy()))


def test_a_traced_module_is_a_judge_and_no_source():
    module = torch.nn.Upsample(size=(44, 44)).eval()
    traced, shapes = torch.jit.trace(module, torch.from_numpy(IMAGE)), {"input": IMAGE.shape}
    with pytest.raises(UnsupportedError, match="TorchScript"):
        halfpixel.convert(traced, shapes=shapes)
    assert halfpixel.verify(traced, halfpixel.convert(module, shapes=shapes))


def test_a_program_with_bounded_sizes_is_verified():
    bounded = ({2: torch.export.Dim("height", min=16, max=32)},)
    module = torch.nn.Upsample(size=(44, 44)).eval()
    program = torch.export.export(module, (torch.from_numpy(IMAGE),), dynamic_shapes=bounded)
    assert halfpixel.verify(program, halfpixel.convert(program))
