"""Seeded damage to Core ML files. Converting one must give a model or a HalfpixelError.

For a long run, which also has coremltools write each op, compression and kind of model, from the
repository's root:

    python -m tests.formats.coreml.mutations SECONDS [FIRST_SEED]
"""

import json
import random
import shutil
import sys
import warnings
from functools import partial
from pathlib import Path

import halfpixel
from halfpixel._formats.coreml.schema import model_class
from tests.formats.coreml import kinds
from tests.formats.coreml.test_ops import every_model
from tests.formats.coreml.writing import GOLDEN
from tests.formats.damage import damage_bytes, damage_message, damage_tree
from tests.support.fuzzing import fuzz

_MODEL, _WEIGHTS = Path("Data/com.apple.CoreML/model.mlmodel"), Path("weights/weight.bin")
_MANIFEST = json.loads((GOLDEN / "vit.mlpackage/Manifest.json").read_bytes())


def _read(path):
    return path.read_bytes() if path.is_file() else b""


def original(model):
    """The bytes of a live model or its spec, and those of its weight file."""
    folder = getattr(model, "weights_dir", None)
    spec = model.get_spec() if hasattr(model, "get_spec") else model
    return spec.SerializeToString(), _read(Path(folder, _WEIGHTS.name)) if folder else b""


RECORDED = [
    (file.read_bytes(), _read(file.parent / _WEIGHTS))
    for file in (path / _MODEL if path.is_dir() else path for path in sorted(GOLDEN.glob("*.ml*")))
]


def converts(seed, folder, groups=(RECORDED,)):
    """False if it is refused. Raises anything else, warnings too."""
    rng = random.Random(seed)
    (data, weights), manifest = rng.choice(rng.choice(groups)), json.dumps(_MANIFEST).encode()
    part = rng.random()
    if part < 0.02:
        manifest = rng.choice([damage_bytes(rng, manifest), json.dumps(damage_tree(rng, _MANIFEST)).encode()])
    elif part < 0.12 and weights:
        record = rng.choice([at for at in range(0, len(weights), 64) if weights[at] == 0xEF] or [0])
        weights = weights[:record] + damage_bytes(rng, weights[record : record + 24]) + weights[record + 24 :]
    else:
        data = damage_bytes(rng, data) if part > 0.9 else damage_message(rng, model_class().FromString(data))
    shutil.rmtree(package := folder / "mutant.mlpackage", ignore_errors=True)
    for name, content in {"Manifest.json": manifest, _MODEL: data, _MODEL.parent / _WEIGHTS: weights}.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_bytes(content)
    path = package if weights or part < 0.02 else package / _MODEL
    try:
        with warnings.catch_warnings(action="error"):
            halfpixel.inspect(path) if seed % 8 == 1 else halfpixel.convert(path, exact=seed % 4 == 0)
    except halfpixel.HalfpixelError as error:
        assert "\n" not in str(error)
        return False
    return True


if __name__ == "__main__":
    written = [every_model(), kinds.compressed_models(), kinds.whole_models()]
    groups = [RECORDED, *(list(map(original, models)) for models in written)]
    sys.exit(fuzz(partial(converts, groups=groups), *sys.argv[1:]))
