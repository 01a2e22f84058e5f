"""Bounds the memory and the time that Keras spends on a damaged file."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import tensorflow as tf

from halfpixel._formats.tensorflow import hdf5
from halfpixel._formats.tensorflow.keras_config import objects_in
from halfpixel._limits import check_limit

_OTHER_READS = 8


@contextmanager
def weights_within(limit: int, keras: Any, path: Path, label: str) -> Iterator[None]:
    """Keras allocates the arrays and the variables that a file declares before it compares them."""
    what, add_weight, total = f"the size in bytes of the weights of {label}", keras.layers.Layer.add_weight, 0
    check_limit(what, _stored_bytes(path), limit)

    def counted(layer: Any, *arguments: Any, **keywords: Any) -> Any:
        nonlocal total
        # Keras 2 takes a name before the shape.
        shape = keywords.get("shape", next((x for x in arguments[:2] if not isinstance(x, str | None)), ()))
        total += 4 * (tf.TensorShape(shape).num_elements() or 0)
        check_limit(what, total, limit)
        return add_weight(layer, *arguments, **keywords)

    try:
        with patch.object(keras.layers.Layer, "add_weight", counted):
            yield
    finally:
        # Keras rewords an error, or drops it.
        check_limit(what, total, limit)


@contextmanager
def connections_ending(keras: Any, model: Any) -> Iterator[None]:
    """Keras 2 tries for ever to call a layer whose input nothing gives. Each try reads that input's name."""
    if keras.__name__ != "tf_keras":
        yield
        return
    reference = keras.src.utils.tf_utils.ListWrapper
    # Each round makes at least one call.
    most = _OTHER_READS + sum(len(entry.get("inbound_nodes") or ()) for entry in objects_in(model))
    as_list = reference.as_list

    def counted(self: Any) -> Any:
        self.reads = getattr(self, "reads", 0) + 1
        if self.reads > most:
            raise ValueError("its layers form a cycle, or one takes an input that none gives")
        return as_list(self)

    with patch.object(reference, "as_list", counted):
        yield


def _stored_bytes(path: Path) -> int:
    if path.suffix != ".keras":
        return hdf5.contents(path).array_bytes
    with zipfile.ZipFile(path) as archive:
        return sum(
            hdf5.contents(path, name).array_bytes for name in archive.namelist() if name.endswith(".h5")
        )
