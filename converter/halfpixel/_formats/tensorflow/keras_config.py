"""Reads the configuration in a Keras file, and copies the file with another, without Keras."""

import json
import re
import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from halfpixel._files import read_bytes
from halfpixel._formats.source import Source
from halfpixel._formats.tensorflow import hdf5
from halfpixel._formats.tensorflow.environment import failing_as, require
from halfpixel._limits import check_limit, check_unpacked, most_unpacked
from halfpixel.errors import InvalidModelError

_MAX_CONFIG_BYTES = 256 << 20
_CONFIG = "config.json"
# What a .keras file holds. Keras also saves them unzipped.
KERAS_FOLDER = (_CONFIG, "metadata.json", "model.weights.h5")


@dataclass(frozen=True)
class KerasConfig:
    model: Any
    # The major and minor number of the Keras that wrote it, or nothing.
    version: tuple[int, ...]


def read_config(source: Source) -> KerasConfig:
    assert source.path is not None
    with failing_as(f"{source} is not a Keras model file, or is damaged"):
        if source.path.is_dir():
            parts = (
                json.loads(read_bytes(source.path / x, limit=_MAX_CONFIG_BYTES)) for x in KERAS_FOLDER[:2]
            )
            return KerasConfig(next(parts), version_of(next(parts).get("keras_version")))
        if not _is_zipped(source.path):
            return _hdf5_config(source)
        with zipfile.ZipFile(source.path) as archive:
            entries = archive.infolist()
            check_unpacked(source.path, sum(entry.file_size for entry in entries), len(entries))
            names = [name for name in (_CONFIG, "metadata.json") if name in archive.namelist()]
            size = sum(archive.getinfo(name).file_size for name in names)
            check_limit(f"the size in bytes of the configuration in {source}", size, _MAX_CONFIG_BYTES)
            about = json.loads(archive.read("metadata.json")) if "metadata.json" in names else {}
            return KerasConfig(json.loads(archive.read(_CONFIG)), version_of(about.get("keras_version")))


def allowance(path: Path) -> int:
    """How many bytes of weights a model's size on disk accounts for."""
    return most_unpacked(path / KERAS_FOLDER[-1] if path.is_dir() else path)


def _is_zipped(path: Path) -> bool:
    """Before 2.13, Keras wrote HDF5 to a name that ends in .keras."""
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def version_of(text: object) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", str(text))[:2]))


def copy_with(path: Path, model: Any, folder: Path) -> Path:
    """Keras takes no configuration apart from its weights. It tells the container by the suffix."""
    if path.is_dir():
        with zipfile.ZipFile(folder / "model.keras", "w") as new:
            new.writestr(_CONFIG, json.dumps(model))
            for name in KERAS_FOLDER[1:]:
                new.write(path / name, name)
        return folder / "model.keras"
    if not _is_zipped(path):
        import h5py

        copy = shutil.copyfile(path, folder / "model.h5")
        with h5py.File(copy, "r+") as file:
            file.attrs["model_config"] = json.dumps(model)
        return copy
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(folder / "model.keras", "w") as new:
        new.writestr(_CONFIG, json.dumps(model))
        for name in sorted(set(old.namelist()) - {_CONFIG}):
            with old.open(name) as entry, new.open(name, "w", force_zip64=True) as target:
                shutil.copyfileobj(entry, target)
    return folder / "model.keras"


def objects_in(model: Any) -> Iterator[dict[str, Any]]:
    """Everything that Keras would look up by name. What `compile` needs is never loaded."""
    pending = [model]
    for item in pending:
        if isinstance(item, list):
            pending.extend(item)
        elif isinstance(item, dict):
            pending.extend(value for key, value in item.items() if key != "compile_config")
            if "class_name" in item:
                yield item


def _hdf5_config(source: Source) -> KerasConfig:
    assert source.path is not None
    require("h5py")
    stored = hdf5.contents(source.path)
    if stored.model_config is None:
        raise InvalidModelError(
            f"{source} holds weights but no model. Load them into the model, and call model.save()."
        )
    return KerasConfig(json.loads(stored.model_config), version_of(stored.keras_version))
