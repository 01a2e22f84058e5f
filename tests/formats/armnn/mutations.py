"""Seeded damage to .armnn files. Converting one must give a model or a HalfpixelError.

For a long run, from the repository's root:

    python -m tests.formats.armnn.mutations SECONDS [FIRST_SEED]
"""

import copy
import random
import sys
import warnings

import numpy as np

import halfpixel
from tests.formats.armnn.layers import CASES
from tests.formats.armnn.models import pack
from tests.formats.damage import FLOATS, INTEGERS, damage_bytes
from tests.support.arm_vectors import COMMITTED
from tests.support.fuzzing import fuzz

_RECORDED = sorted((COMMITTED / "models").glob("*.armnn"))
_CASES_BY_KIND = [
    [case for case in CASES if case.kind == kind] for kind in sorted({case.kind for case in CASES})
]


def mutant(seed):
    rng = random.Random(seed)
    if rng.random() < 0.2:
        return damage_bytes(rng, rng.choice(_RECORDED).read_bytes())
    root = copy.deepcopy(rng.choice(rng.choice(_CASES_BY_KIND)).model().root())
    if rng.random() < 0.1:
        return damage_bytes(rng, pack(root))
    for _ in range(rng.choice([1, 1, 2, 3])):
        _damage_field(rng, rng.choice(list(_tables(root))))
    return pack(root)


def converts(seed, folder):
    """False if it is refused. Raises anything else, warnings too."""
    path = folder / "mutant.armnn"
    path.write_bytes(mutant(seed))
    try:
        with warnings.catch_warnings(action="error"):
            halfpixel.convert(path, exact=seed % 4 == 0)
    except halfpixel.HalfpixelError:
        return False
    return True


def _tables(item):
    if isinstance(item, dict):
        yield item
    if isinstance(item, dict | list):
        for part in item.values() if isinstance(item, dict) else item:
            yield from _tables(part)


def _wild(rng, dtype):
    if dtype.kind == "f":
        return dtype.type(rng.choice(FLOATS))
    return np.int64(rng.choice(INTEGERS) if rng.random() < 0.8 else rng.randrange(75)).astype(dtype)


def _damage_field(rng, table):
    slot = rng.choice([*table, *table, max(table, default=0) + rng.choice([1, 2])])
    field = table.get(slot, np.uint32(0))
    if rng.random() < 0.1:
        table.pop(slot, None)
    elif isinstance(field, np.generic):
        table[slot] = _wild(rng, field.dtype)
    elif isinstance(field, tuple):
        table[slot] = rng.randrange(4), rng.choice([0, 0, 1])
    elif isinstance(field, np.ndarray) and len(field) and rng.random() < 0.7:
        field[rng.randrange(len(field))] = _wild(rng, field.dtype)
    elif isinstance(field, np.ndarray):
        table[slot] = np.resize(field, rng.randrange(10))
    elif isinstance(field, list) and field:
        table[slot] = rng.choices(field, k=rng.randrange(len(field) + 2))
    elif isinstance(field, str):
        table[slot] = rng.choice(["", "in0", "out0", "\0", "a\nb"])


if __name__ == "__main__":
    sys.exit(fuzz(converts, *sys.argv[1:]))
