"""Reads the configuration in a Keras file, without Keras."""

import json
import zipfile
from typing import Any

from halfpixel._formats.source import Source
from halfpixel._formats.tensorflow.environment import failing_as
from halfpixel._limits import MAX_FILE_BYTES, check_limit
from halfpixel.errors import InvalidModelError, MissingDependencyError

_MAX_CONFIG_BYTES = 256 << 20


def read_config(source: Source) -> Any:
    assert source.path is not None
    with failing_as(f"{source} is not a Keras model file, or is damaged"):
        if source.path.suffix.lower() != ".keras":
            return _hdf5_config(source)
        with zipfile.ZipFile(source.path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
            check_limit(f"the unpacked size in bytes of {source}", unpacked, MAX_FILE_BYTES)
            size = archive.getinfo("config.json").file_size
            check_limit(f"the size in bytes of the configuration in {source}", size, _MAX_CONFIG_BYTES)
            return json.loads(archive.read("config.json"))


def _hdf5_config(source: Source) -> Any:
    try:
        import h5py
    except ImportError as error:
        raise MissingDependencyError(f"reading {source} needs h5py. Run: pip install h5py") from error
    with h5py.File(source.path, "r") as file:
        if "model_config" not in file.attrs:
            raise InvalidModelError(
                f"{source} holds weights but no model. Load them into the model, and call model.save()."
            )
        return json.loads(file.attrs["model_config"])
