"""Modules, callables, recordings and other ONNX models as what a model is compared with."""

import shlex

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import halfpixel
from halfpixel.errors import InvalidInputError
from tests.support import commands
from tests.support.frameworks import torch
from tests.support.onnx_models import model_of, pytorch_nearest, run_onnxruntime
from tests.support.pytorch_cases import CASES, exported, module_of, program_of
from tests.support.resizing import noise

IMAGE = noise((1, 3, 26, 104), "float32", between=(0, 1))


def network():
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 4, 1), torch.nn.Upsample(scale_factor=1.0), torch.nn.Upsample((44, 44))
    return torch.nn.Sequential(*layers, torch.nn.Conv2d(4, 2, 3)).eval()


@pytest.mark.torch
@pytest.mark.slow
@pytest.mark.parametrize("exporter", ["dynamo", 13])
def test_the_diverging_op_is_named_with_a_command_that_repairs_it(exporter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module, model = network(), exported(network(), [IMAGE], exporter)
    onnx.save(model, "my model.onnx")
    result = halfpixel.verify(module, "my model.onnx")
    assert result.first_divergence.name == "upsample_nearest2d_1" and "tie" in result.cause
    assert (
        result.first_divergence.node.name == [x.name for x in model.graph.node if x.op_type == "Resize"][-1]
    )
    assert result.remedy in str(result) and result.to_dict()["remedy"] == result.remedy
    done = commands.halfpixel(*shlex.split(result.remedy)[1:])
    assert done.status == 0 and "Verified: the model matches PyTorch in each image op" in done.out
    assert halfpixel.verify(module, "fixed.onnx") and halfpixel.verify(
        program_of(module, [IMAGE]), "fixed.onnx"
    )


@pytest.mark.torch
@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "float32 26 size=44 mode=nearest",
        "float32 26x5x14 size=(44, 3, 46) mode=nearest",
        "float32 10x9x90 scale_factor=0.7 mode=trilinear",
        "float32 dynamic scale_factor=0.7 mode=nearest",
        "grid_sample nearest reflection False",
    ],
)
def test_each_kind_of_op_is_checked_alone(name):
    (case,) = (each for each in CASES if each.name == name)
    module, inputs = module_of(case.function), case.runs[min(2, len(case.runs) - 1)]
    model = exported(module, case.runs[0], 16, case.dynamic)
    wrong = halfpixel.verify(module, model, inputs)
    assert wrong.first_divergence and "like='pytorch'" in wrong.remedy
    for exact in (False, True):
        repaired = halfpixel.convert(model, exact=exact)
        for source in (module, model):
            result = halfpixel.verify(source, repaired, inputs, exact=exact)
            assert result and {op.verdict for op in result.ops} == {"match"}, str(result)


@pytest.mark.torch
@pytest.mark.slow
def test_what_the_file_has_lost_needs_the_module():
    module = module_of(
        lambda x: torch.nn.functional.interpolate(x, scale_factor=0.4, mode="bilinear", antialias=True)
    )
    model = exported(module, [IMAGE], "dynamo")
    del model.graph.node[-1].metadata_props[:]
    result = halfpixel.verify(module, model)
    assert result.first_divergence and result.remedy.startswith("halfpixel.convert(module")


@pytest.mark.torch
@pytest.mark.slow
def test_a_wrong_weight_is_traced_to_its_layer():
    model = halfpixel.convert(exported(network(), [IMAGE], 13)).model
    (weight,) = (x for x in model.graph.initializer if list(x.dims) == [2, 4, 3, 3])
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight)[::-1], weight.name))
    assert halfpixel.verify(network(), model).diverging_layer.startswith("convolution (op 4")


@pytest.mark.torch
@pytest.mark.parametrize("takes_tensors", [False, True])
def test_a_callable_that_runs_pytorch_is_watched(takes_tensors):
    def function(x):
        return torch.nn.functional.interpolate(x if takes_tensors else torch.from_numpy(x), (44, 44))

    assert halfpixel.verify(function, pytorch_nearest()).first_divergence.name == "upsample_nearest2d"
    assert halfpixel.verify(function, halfpixel.convert(pytorch_nearest()))


def test_a_callable_of_arrays():
    model = model_of([helper.make_node("Neg", ["x"], ["y"])], [1, 3, None, None])
    assert halfpixel.verify(np.negative, model) and halfpixel.verify(lambda x: {"y": -x}, model, IMAGE)
    assert "output 'output'" in halfpixel.verify(lambda x: -x[..., ::-1], model).cause
    assert "outputs" in halfpixel.verify(lambda x: (-x, x), model).cause
    assert "ZeroDivisionError" in halfpixel.verify(lambda x: 1 // 0, model).obstacle
    assert "must return arrays" in halfpixel.verify(lambda x: None, model).obstacle
    with pytest.raises(InvalidInputError, match="only `verify` takes one"):
        halfpixel.convert(np.negative)


def test_a_recording_alone(tmp_path):
    model, path = pytorch_nearest(), tmp_path / "model.onnx"
    onnx.save(model, path)
    np.savez(tmp_path / "run.npz", input=IMAGE, output=run_onnxruntime(model, IMAGE))
    done = commands.halfpixel("verify", tmp_path / "run.npz", path)
    assert done.status == 0 and "matches the recorded outputs" in done.out
    assert "output 'y'" in halfpixel.verify(tmp_path / "run.npz", halfpixel.convert(model)).cause
    np.savez(tmp_path / "inputs.npz", x=IMAGE)
    commands.halfpixel("verify", tmp_path / "inputs.npz", path).assert_refused(
        "not a recording of this model"
    )
    commands.halfpixel("convert", tmp_path / "run.npz", "-o", path).assert_refused("only `verify`")


def test_a_recording_in_json(tmp_path):
    def tensor(value):
        return f'{{"dtype": "float32", "shape": [2], "data": [{value}, 0]}}'

    path = tmp_path / "run.json"
    path.write_text(
        f'{{"cases": [{{"inputs": {{"x": {tensor(1)}}}, "outputs": {{"y": {tensor(-1)}}}}}]}}', "utf-8-sig"
    )
    assert halfpixel.verify(path, model_of([helper.make_node("Neg", ["x"], ["y"])], [2]))
    assert not halfpixel.verify(path, model_of([helper.make_node("Abs", ["x"], ["y"])], [2]))


def layered(mode="half_pixel", gain=2):
    nodes = [
        helper.make_node("Sigmoid", ["x"], ["a"], "squash"),
        helper.make_node(
            "Resize", ["a", "", "", "sizes"], ["b"], "up", mode="linear", coordinate_transformation_mode=mode
        ),
        helper.make_node("Mul", ["b", "gain"], ["c"], "scale"),
        helper.make_node("Sin", ["c"], ["y"], "wave"),
    ]
    constants = {"sizes": np.int64([1, 3, 31, 40]), "gain": np.float32(gain)}
    return model_of(
        nodes, IMAGE.shape, constants=[numpy_helper.from_array(x, name) for name, x in constants.items()]
    )


def test_another_onnx_model_is_taken_as_it_runs():
    assert halfpixel.verify(pytorch_nearest(), pytorch_nearest())
    assert [op.verdict for op in halfpixel.verify(layered(), layered()).ops] == ["match"]
    shifted = halfpixel.verify(layered(), layered("asymmetric"))
    assert (
        shifted.first_divergence.name == "up"
        and "half-pixel shift" in shifted.cause
        and "exact=True" in shifted.remedy
    )
    assert "the first layer that diverges is 'scale'" in halfpixel.verify(layered(), layered(gain=2.1)).cause


@pytest.mark.torch
def test_an_onnx_source_is_taken_as_meant_when_asked_or_beside_its_repair():
    model = pytorch_nearest()
    repaired = halfpixel.convert(model).model
    assert halfpixel.verify(model, repaired) and halfpixel.verify(repaired, repaired)
    assert not halfpixel.verify(model, repaired, like="onnxruntime")
    for wrong in (halfpixel.verify(model, model, like="pytorch"), halfpixel.verify(repaired, model)):
        assert (
            wrong.first_divergence.name == "resize"
            and wrong.remedy == "halfpixel.convert(model, like='pytorch')"
        )
