"""Seeded damage to Keras files. Converting one must give a model or a HalfpixelError.

For a long run, from the repository's root:

    python -m tests.formats.tensorflow.mutations SECONDS [FIRST_SEED]
"""

import io
import json
import random
import shutil
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import halfpixel
from tests.formats.damage import damage_bytes, damage_tree
from tests.support.frameworks import keras, tf, tf_keras
from tests.support.fuzzing import fuzz

_WEIGHTS = "model.weights.h5"


def _model(package):
    package.utils.set_random_seed(0)
    layers, image = package.layers, package.Input((6, 5, 3), name="image")
    x = layers.Conv2D(2, 3, name="conv")(layers.Resizing(4, 7, name="resize")(image))
    x = tf.nn.relu6(x)[:, 1:] if package is tf_keras else layers.UpSampling2D(name="double")(x)
    return package.Model(image, package.Sequential([layers.Dense(2, name="dense")], name="head")(x), name="m")


@cache
def _originals():
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("a.keras", "b.keras", "a.h5", "b.h5")]
        for path, package in zip(paths, [keras, tf_keras] * 2, strict=True):
            _model(package).save(path)
        return [(path.suffix, path.read_bytes()) for path in paths]


def _damaged_json(rng, text):
    return json.dumps(damage_tree(rng, json.loads(text)))


def mutant(rng, folder):
    import h5py

    suffix, data = rng.choice(_originals())
    (path := folder / f"mutant{suffix}").write_bytes(data)
    if rng.random() < 0.25:
        path.write_bytes(damage_bytes(rng, data))
    elif suffix == ".h5":
        with h5py.File(path, "r+") as file:
            file.attrs["model_config"] = _damaged_json(rng, file.attrs["model_config"])
    else:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choices(["config.json", _WEIGHTS, "metadata.json"], [12, 6, 1])[0]
        files[name] = (damage_bytes if name == _WEIGHTS else _damaged_json)(rng, files[name])
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        if rng.random() < 0.2:
            shutil.unpack_archive(path, path := folder / "unzipped", "zip")
    return path


def converts(seed, folder):
    """Whether the mutant converts. Any error but a one-line HalfpixelError escapes."""
    path = mutant(random.Random(seed), folder)
    try:
        halfpixel.inspect(path) if seed % 4 == 1 else halfpixel.convert(path)
    except halfpixel.HalfpixelError as error:
        assert "\n" not in str(error)
        return False
    return True


if __name__ == "__main__":
    sys.exit(fuzz(converts, *sys.argv[1:]))
