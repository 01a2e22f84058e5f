"""Damaged .pt2 files, each of which is read or refused. None is exported, which takes seconds. To run many:

python -m tests.formats.pytorch.mutations SECONDS [FIRST_SEED]
"""

import io
import json
import random
import sys
import zipfile
from functools import cache

from halfpixel._formats.options import Options
from halfpixel._formats.pytorch.programs import program_of as traced_program
from halfpixel._formats.table import open_source
from halfpixel.errors import HalfpixelError
from tests.formats.onnx.mutations import damaged_json
from tests.formats.tflite.mutations import FLOATS, INTEGERS, damage_bytes
from tests.support.frameworks import torch
from tests.support.fuzzing import fuzz
from tests.support.pytorch_cases import program_of
from tests.support.resizing import noise

_SIZES = [
    "Integer(0)",
    "Symbol('s1', integer=True)",
    "Pow(Integer(9), Integer(999999999))",
    "Float('1e999999999')",
]
_VALUES = [None, True, "", "a\nb", [], {}, 2**40, 2**70, *INTEGERS, *FLOATS, *_SIZES]
_VALUES += [
    {"as_int": 2**40},
    {"as_none": True},
    *({"as_expr": {"expr_str": x, "hint": None}} for x in _SIZES),
]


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


@cache
def saved_entries(dynamic=(2, 3)):
    """Of the network's archive, by their names without the first folder."""
    file = io.BytesIO()
    torch.export.save(program_of(network(), [noise((1, 3, 40, 26), "float32")], [dynamic]), file)
    with zipfile.ZipFile(file) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def zipped(entries, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(f"model/{name}"), content, compression)
    return file.getvalue()


def mutant(seed):
    rng = random.Random(seed)
    entries, kind = dict(saved_entries(rng.choice([(), (2, 3)]))), rng.random()
    if kind < 0.1:
        return damage_bytes(rng, zipped(entries, rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])))
    if kind < 0.25:
        name = rng.choice(sorted(entries))
        entries[name] = damage_bytes(rng, entries[name].ljust(5)) * rng.choice([0, 1, 1, 1, 2])
        return zipped(entries)
    name = rng.choice([*sorted(x for x in entries if x.endswith(".json")), *["models/model.json"] * 3])
    tree = json.loads(entries[name])
    for _ in range(rng.choice([1, 1, 2])):
        damaged_json(rng, tree, _VALUES)
    return zipped(entries | {name: json.dumps(tree)})


def converts(seed, folder):
    """As far as the exporter. Any error but halfpixel's own is a fault, and so is one of several lines."""
    (folder / "model.pt2").write_bytes(mutant(seed))
    try:
        source = open_source(folder / "model.pt2")
        traced_program(source, Options()).branches.notes()
        source.format.runner(source, Options(), False).describe()
    except HalfpixelError as error:
        assert "\n" not in str(error), error
        return False
    return True


if __name__ == "__main__":
    sys.exit(fuzz(converts, *sys.argv[1:]))
