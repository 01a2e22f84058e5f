"""A .pt2 file converts, and no part of one gets to run code."""

import collections
import json
import pickle
import zipfile
from contextlib import suppress

import pytest

import halfpixel
from halfpixel.errors import LimitError, UnsupportedError
from tests.formats.pytorch import mutations
from tests.support import commands
from tests.support.frameworks import torch
from tests.support.pytorch_cases import in_pytorch, module_of
from tests.support.resizing import assert_equivalent, noise

pytestmark = [pytest.mark.torch, pytest.mark.exhaustive]
IMAGE = noise((1, 3, 90, 26), "float32", between=(0, 1))


def saved(path, change=lambda entries: None):
    """`change` edits the archive's entries."""
    change(entries := dict(mutations.saved_entries()))
    path.write_bytes(mutations.zipped(entries, zipfile.ZIP_DEFLATED))
    return path


def test_a_file_converts_and_is_checked(tmp_path):
    done = commands.halfpixel("convert", saved(tmp_path / "model.pt2"), "-o", tmp_path / "model.onnx")
    assert done.status == 0 and "Verified: the model matches PyTorch" in done.out
    session = halfpixel.session(tmp_path / "model.onnx")
    assert [output.name for output in session.outputs] == ["small"]
    assert_equivalent(
        session.run(IMAGE)[0], in_pytorch(lambda x: mutations.network()(x)["small"], IMAGE), IMAGE
    )


class _Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def _replaced(name, old, new):
    def change(entries, marker):
        assert old.encode() in entries[name]
        code = json.dumps(new.format(touch=f"open({str(marker)!r}, 'w')"))[1:-1]
        entries[name] = entries[name].replace(old.encode(), code.encode())

    return change


def _pickled_weight(entries, marker):
    config = "data/weights/model_weights_config.json"
    entries[config] = entries[config].replace(b'"use_pickle": false', b'"use_pickle": true')
    entries["data/weights/weight_0"] = pickle.dumps(_Touch(marker))


def _pickled_constant(entries, marker):
    config = "data/constants/model_constants_config.json"
    entries[config] = (
        entries[config].replace(b"tensor_0", b"opaque_obj_0").replace(b'pickle": false', b'pickle": true')
    )
    entries["data/constants/opaque_obj_0"] = pickle.dumps(_Touch(marker))


_PROGRAM = "models/model.json"
REFUSED = {
    "weight": _pickled_weight,
    "constant": _pickled_constant,
    "old weights": lambda entries, marker: entries.update(
        {"data/weights/model.pt": pickle.dumps(_Touch(marker))}
    ),
    "size": _replaced(_PROGRAM, "Integer(3)", "Integer({touch})"),
    "size in a string": _replaced(_PROGRAM, "Integer(3)", 'Max("{touch}")'),
    "endless size": _replaced(_PROGRAM, "Integer(3)", "Pow(Integer(9), Integer(999999999))"),
    "endless float": _replaced(_PROGRAM, "Integer(3)", "Float('1e999999999')"),
    "target": _replaced(_PROGRAM, "math.trunc", "torch.os.system"),
    "file op": _replaced(_PROGRAM, "torch.ops.aten.mul.Tensor", "torch.ops.aten.from_file.default"),
    "name": _replaced(_PROGRAM, "p_convolution_bias", "b={touch}"),
}
IGNORED = {
    "example inputs": lambda entries, marker: entries.update(
        {"data/sample_inputs/model.pt": pickle.dumps(_Touch(marker))}
    ),
    "guards": _replaced(_PROGRAM, "!= 1", "!= {touch}"),
}


@pytest.mark.parametrize("change", REFUSED.values(), ids=REFUSED)
def test_what_could_run_code_is_refused(change, tmp_path):
    path = saved(tmp_path / "model.pt2", lambda entries: change(entries, tmp_path / "ran"))
    with pytest.raises(UnsupportedError, match="could run code"):
        halfpixel.convert(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("change", IGNORED.values(), ids=IGNORED)
def test_what_is_not_needed_is_not_loaded(change, tmp_path):
    path = saved(tmp_path / "model.pt2", lambda entries: change(entries, tmp_path / "ran"))
    assert halfpixel.verify(path, halfpixel.convert(path))
    assert not (tmp_path / "ran").exists()


def test_pytorchs_own_loader_would_run_it(tmp_path):
    path = saved(tmp_path / "model.pt2", lambda entries: REFUSED["constant"](entries, tmp_path / "ran"))
    with suppress(Exception):
        torch.export.load(path)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda entries: entries.pop(_PROGRAM),
        lambda entries: entries.pop("data/weights/weight_0"),
        lambda entries: entries.update({_PROGRAM: entries[_PROGRAM][:999]}),
        lambda entries: entries.update({"data/weights/weight_0": b"1234"}),
        lambda entries: entries.update({"data/weights/weight_0": b""}),
    ],
)
def test_a_damaged_file_gets_one_line(change, tmp_path):
    done = commands.halfpixel("convert", saved(tmp_path / "model.pt2", change), "-o", tmp_path / "out.onnx")
    done.assert_refused("model.pt2", "damaged")


def _edited(name, edit):
    def change(entries):
        edit(tree := json.loads(entries[name]))
        entries[name] = json.dumps(tree)

    return change


def _repeat_one_weight(config):
    meta = config["config"]["convolution.bias"]["tensor_meta"]
    meta["sizes"], meta["strides"] = [{"as_int": 2**31}], [{"as_int": 0}]


def _widen_the_input(program):
    program["graph_module"]["graph"]["tensor_values"]["image"]["sizes"][0] = {"as_int": 2**31}


def _nest(program):
    for _ in range(33):
        program["graph_module"]["graph"] = {"nodes": [program["graph_module"]["graph"]]}


PAST_LIMITS = {
    "unpacked size": lambda entries: entries.update({"data/weights/weight_0": bytes(300 << 20)}),
    "tensor 'convolution.bias'": _edited("data/weights/model_weights_config.json", _repeat_one_weight),
    "tensor 'image'": _edited(_PROGRAM, _widen_the_input),
    "number of nodes": _edited(_PROGRAM, lambda x: x["graph_module"]["graph"].update(nodes=[0] * 200_001)),
    "subgraphs nest": _edited(_PROGRAM, _nest),
}


@pytest.mark.parametrize("what", PAST_LIMITS)
def test_a_small_file_cannot_claim_much(what, tmp_path):
    with pytest.raises(LimitError, match=what):
        halfpixel.convert(saved(tmp_path / "model.pt2", PAST_LIMITS[what]))


def test_a_mutant_is_read_or_refused(tmp_path):
    assert {mutations.converts(seed, tmp_path) for seed in range(60)} == {True, False}


@pytest.mark.parametrize("name", ["model.pt", "model.pth"])
def test_a_pickle_gets_the_lines_that_export_it(name, tmp_path):
    (tmp_path / name).write_bytes(pickle.dumps(_Touch(tmp_path / "ran")))
    done = commands.halfpixel("convert", tmp_path / name, "-o", tmp_path / "out.onnx")
    done.assert_refused("torch.export.export(", "torch.export.save(")
    assert not (tmp_path / "ran").exists()


def test_a_size_may_be_squared(tmp_path):
    side = torch.export.Dim("side", max=99)
    module, image = module_of(lambda x: x.flatten(2) + 1), noise((1, 3, 5, 5), "float32")
    program = torch.export.export(module, (torch.zeros(1, 3, 4, 4),), dynamic_shapes=(({2: side, 3: side},),))
    torch.export.save(program, path := tmp_path / "model.pt2")
    with zipfile.ZipFile(path) as archive:
        assert b"Pow(" in archive.read(f"model/{_PROGRAM}")
    assert halfpixel.verify(path, halfpixel.convert(path), image)


def test_derived_sizes_and_a_named_tuple_of_results(tmp_path):
    result = collections.namedtuple("Result", "small large")
    torch.utils._pytree._register_namedtuple(result, serialized_type_name="tests.Result")
    module = module_of(lambda x: result(x[..., ::32], torch.nn.functional.interpolate(x, scale_factor=2)))
    shapes = (({3: 32 * torch.export.Dim("blocks", max=9)},),)
    program = torch.export.export(module, (torch.zeros(1, 3, 4, 64),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    converted = halfpixel.convert(tmp_path / "model.pt2")
    assert halfpixel.verify(tmp_path / "model.pt2", converted, noise((1, 3, 4, 96), "float32"))
