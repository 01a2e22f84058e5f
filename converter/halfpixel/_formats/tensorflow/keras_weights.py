"""Bounds a Keras file's weights. Keras allocates those that it declares before it compares them."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import h5py
import tensorflow as tf

from halfpixel._limits import check_limit


@contextmanager
def weights_within(limit: int, keras: Any, path: Path, label: str) -> Iterator[None]:
    """Checks the arrays in a file, and then the variables that Keras makes while it loads that."""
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


def _stored_bytes(path: Path) -> int:
    sizes: list[int] = []
    with ExitStack() as stack:
        files: list[Any] = [path]
        if path.suffix == ".keras":
            archive = stack.enter_context(zipfile.ZipFile(path))
            files = [stack.enter_context(archive.open(x)) for x in archive.namelist() if x.endswith(".h5")]
        for file in files:
            with h5py.File(file) as arrays:
                arrays.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    return sum(sizes)
