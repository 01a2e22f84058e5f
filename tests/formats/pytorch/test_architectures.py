"""Real architectures match their modules at awkward sizes, and so do torchvision's regions."""

import numpy as np
import pytest

import halfpixel
from tests.support.architectures import ARCHITECTURES
from tests.support.frameworks import torch, torchvision
from tests.support.pytorch_cases import exported, in_pytorch, module_of, program_of
from tests.support.resizing import assert_same_bits, noise, op_types

pytestmark = [pytest.mark.vision, pytest.mark.torch, pytest.mark.slow]
architectures = pytest.mark.parametrize("make", ARCHITECTURES, ids=lambda make: make.__name__)


def assert_matches(model, module, sides):
    image = noise((1, 3, *sides), "float32", between=(0, 1))
    expected = in_pytorch(module, image)
    assert np.ptp(expected) > 0.01
    for native in (True, False):
        actual = halfpixel.session(model, native=native, threads=1).run(image)[0]
        np.testing.assert_allclose(actual, expected, rtol=0, atol=5e-4 * np.ptp(expected))


def seeded(make):
    torch.manual_seed(0)
    return make()


@architectures
def test_converted_with_dynamic_sizes(make):
    module = seeded(make)
    result = halfpixel.convert(module, shapes={"image": [1, 3, None, None]})
    assert result.report.ops
    for sides in ARCHITECTURES[make]:
        assert_matches(result, module, sides)
    checked = halfpixel.verify(module, result, noise((1, 3, *sides), "float32", between=(0, 1)))
    assert checked and {op.verdict for op in checked.ops} == {"match"}, str(checked)


@architectures
def test_exported_and_repaired(make):
    module, sides = seeded(make), ARCHITECTURES[make][0]
    model = exported(module, [noise((1, 3, *sides), "float32")], "dynamo")
    for exact in (False, True):
        assert_matches(halfpixel.convert(model, exact=exact), module, sides)


def regions(aligned, sampling_ratio=-1):
    module = module_of(
        lambda x, boxes: torchvision.ops.roi_align(x, boxes, (5, 7), 0.3, sampling_ratio, aligned)
    )
    corners, sides = (
        noise((60, 2), "float32", between=(-20, 90)),
        noise((60, 2), "float32", 1, between=(0, 50)),
    )
    boxes = np.hstack([np.arange(60, dtype="float32")[:, None] % 2, corners, corners + sides])
    return module, [noise((2, 3, 23, 31), "float32"), boxes]


@pytest.mark.parametrize(("aligned", "sampling_ratio"), [(True, -1), (True, 2), (False, -1), (False, 3)])
def test_roi_align_has_torchvisions_bits(aligned, sampling_ratio, tmp_path):
    module, inputs = regions(aligned, sampling_ratio)
    torch.export.save(program_of(module, inputs, [(2, 3), (0,)]), tmp_path / "model.pt2")
    result = halfpixel.convert(tmp_path / "model.pt2", exact=True)
    (op,) = result.report.ops
    assert (op.source.op_type, op.source.settings["aligned"], op.level) == ("roi_align", aligned, "exact")
    assert_same_bits(halfpixel.session(result).run(inputs)[0], in_pytorch(module, *inputs))
    assert [op.verdict for op in halfpixel.verify(module, result, inputs).ops] == ["match"]
    names = {
        "image": torch.from_numpy(inputs[0]),
        "boxes": torch.from_numpy(inputs[1][:, 1:]),
        "box_indices": torch.from_numpy(inputs[1][:, 0]),
    }
    exec(halfpixel.translate(result, "pytorch").ops[0].code, names)
    assert_same_bits(names["resized"].numpy(), in_pytorch(module, *inputs))


def test_aligned_regions_are_lost_before_opset_16():
    module, inputs = regions(aligned=True)
    model = exported(module, inputs, 11)
    (op,) = halfpixel.inspect(model).ops
    assert {warning.kind for warning in op.warnings} == {"ambiguous", "half-pixel-shift"}
    assert "RoiAlign" in op_types(model) and halfpixel.convert(model).model == model
    result = halfpixel.verify(module, model, inputs)
    assert "half a pixel" in result.cause and result.remedy.startswith("halfpixel.convert(module")
    assert not halfpixel.inspect(exported(module, inputs, 16)).ops[0].warnings
