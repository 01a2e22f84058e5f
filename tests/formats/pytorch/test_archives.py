"""A .pt2 file converts, and no part of one gets to run code."""

import collections
import json
import pickle
import zipfile
from contextlib import suppress

import pytest

import halfpixel
from halfpixel.errors import UnsupportedError
from tests.support import commands
from tests.support.frameworks import torch
from tests.support.pytorch_cases import in_pytorch, module_of, program_of
from tests.support.resizing import assert_equivalent, noise

pytestmark = [pytest.mark.torch, pytest.mark.exhaustive]
IMAGE = noise((1, 3, 90, 26), "float32", between=(0, 1))


def network():
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution, self.gain = torch.nn.Conv2d(3, 2, 1), torch.full((1,), 2.0)

        def forward(self, image):
            with torch.no_grad():
                features = torch.einsum("nchw->nchw", self.convolution(image)) * self.gain
            return {
                "small": torch.nn.functional.interpolate(
                    features, scale_factor=0.7, recompute_scale_factor=True
                )
            }

    torch.manual_seed(0)
    return Network().eval()


_SAVED = {}


def saved(path, change=lambda entries: None):
    """`change` edits the archive's entries, by their names without the first folder."""
    if not _SAVED:
        torch.export.save(program_of(network(), [IMAGE[..., :40, :].copy()], [(2, 3)]), path)
        with zipfile.ZipFile(path) as archive:
            _SAVED.update({name.partition("/")[2]: archive.read(name) for name in archive.namelist()})
    entries = dict(_SAVED)
    change(entries)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(f"model/{name}", content)
    return path


def test_a_file_converts_and_is_checked(tmp_path):
    done = commands.halfpixel("convert", saved(tmp_path / "model.pt2"), "-o", tmp_path / "model.onnx")
    assert done.status == 0 and "Verified: the model matches PyTorch" in done.out
    session = halfpixel.session(tmp_path / "model.onnx")
    assert [output.name for output in session.outputs] == ["small"]
    assert_equivalent(session.run(IMAGE)[0], in_pytorch(lambda x: network()(x)["small"], IMAGE), IMAGE)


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
    ],
)
def test_a_damaged_file_gets_one_line(change, tmp_path):
    done = commands.halfpixel("convert", saved(tmp_path / "model.pt2", change), "-o", tmp_path / "out.onnx")
    done.assert_refused("model.pt2", "damaged")


@pytest.mark.parametrize("name", ["model.pt", "model.pth"])
def test_a_pickle_gets_the_lines_that_export_it(name, tmp_path):
    (tmp_path / name).write_bytes(pickle.dumps(_Touch(tmp_path / "ran")))
    done = commands.halfpixel("convert", tmp_path / name, "-o", tmp_path / "out.onnx")
    done.assert_refused("torch.export.export(", "torch.export.save(")
    assert not (tmp_path / "ran").exists()


def test_derived_sizes_and_a_named_tuple_of_results(tmp_path):
    result = collections.namedtuple("Result", "small large")
    torch.utils._pytree._register_namedtuple(result, serialized_type_name="tests.Result")
    module = module_of(lambda x: result(x[..., ::32], torch.nn.functional.interpolate(x, scale_factor=2)))
    shapes = (({3: 32 * torch.export.Dim("blocks", max=9)},),)
    program = torch.export.export(module, (torch.zeros(1, 3, 4, 64),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    converted = halfpixel.convert(tmp_path / "model.pt2")
    assert halfpixel.verify(tmp_path / "model.pt2", converted, noise((1, 3, 4, 96), "float32"))
