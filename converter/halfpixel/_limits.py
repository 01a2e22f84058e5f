"""Bounds on what a source may declare. They sit above real models, and are checked before allocating."""

import math
from collections.abc import Iterable
from pathlib import Path

from halfpixel.errors import LimitError

MAX_FILE_BYTES = 16 << 30
MAX_TENSOR_BYTES = 4 << 30
MAX_ARCHIVE_ENTRIES = 100_000
# Weights hardly compress, unless they are pruned.
_FREE_BYTES, _MAX_GROWTH = 256 << 20, 100
MAX_NODES = 200_000
MAX_DESCRIPTION_BYTES = 16 << 20
MAX_METADATA_BYTES = 16 << 20
MAX_CALLS = 10_000
MAX_NESTING = 32
MAX_RANK = 8
# Past 2**24, float32 cannot tell neighbouring pixels apart.
MAX_DIM = 1 << 24
# Dimensions past this get their tables at run time, so that a small file cannot make us build huge ones.
MAX_STORED_TABLE_DIM = 1 << 16
# Written into each decode op, which checks them against an image file's header when the model runs.
MAX_DECODED_PIXELS = 1 << 28
MAX_DECODED_FRAMES = 10_000
MAX_DECODED_BYTES = 4 << 30
OUT_OF_MEMORY = "out of memory. Try a smaller input, or a machine with more memory"


def check_limit(what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise LimitError(f"{what} is {amount:,}, past halfpixel's limit of {limit:,}.")


def check_tensor_size(name: str, shape: Iterable[int | None], item_bytes: int) -> None:
    """Refuse a tensor whose known dimensions alone are too large."""
    size = math.prod(dim for dim in shape if dim is not None) * item_bytes
    check_limit(f"the size in bytes of tensor {name!r}", size, MAX_TENSOR_BYTES)


def most_unpacked(path: Path) -> int:
    """How many bytes a compressed file may stand for."""
    return min(_FREE_BYTES + _MAX_GROWTH * path.stat().st_size, MAX_FILE_BYTES)


def check_unpacked(archive: Path, size: int, entries: int) -> None:
    """Refuse an archive that has at least so many bytes and files in it."""
    check_limit(f"the unpacked size in bytes of {str(archive)!r}", size, most_unpacked(archive))
    check_limit(f"the number of files in {str(archive)!r}", entries, MAX_ARCHIVE_ENTRIES)
