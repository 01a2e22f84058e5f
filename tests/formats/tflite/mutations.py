"""Seeded damage to .tflite files. Converting one must give a model or a HalfpixelError.

For a long run, from the repository's root:

    python -m tests.formats.tflite.mutations SECONDS [FIRST_SEED]
"""

import random
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from halfpixel.errors import HalfpixelError
from models.make_tiny_segmenter import tiny_segmenter
from tests.formats.tflite.cases import CASES
from tests.formats.tflite.checks import convert
from tests.formats.tflite.mediapipe_ops import CASES as MEDIAPIPE_CASES
from tests.formats.tflite.mediapipe_ops import RECORDING
from tests.formats.tflite.special import detection_model, mediapipe_model, sparse_model, spelled_out_dilation
from tests.support.fuzzing import fuzz
from tests.support.tflite_models import pack

INTEGERS = [0, 0, 1, 1, 2, 3, 4, 5, 7, 9, -1, -1, -2, -5, 127, 255, 65536, 2**24 + 1, 2**31 - 1, -(2**31)]
FLOATS = [0.0, -1.0, 1.0, 1e-42, 3e38, float("inf"), float("nan")]
_SPECIAL = [
    lambda: detection_model()[0].to_bytes(),
    lambda: detection_model(True, use_regular_nms=True)[0].to_bytes(),
    lambda: mediapipe_model(True, (3, 3), (2, 2), (8, 10))[0].to_bytes(),
    lambda: sparse_model()[0].to_bytes(),
    *(lambda case=case: case()[0] for case in MEDIAPIPE_CASES.values()),
    *(path.read_bytes for path in sorted(RECORDING.parent.rglob("*.tflite"))),
    lambda: sparse_model((2, 4))[0].to_bytes(),
    lambda: spelled_out_dilation()[0].to_bytes(),
    tiny_segmenter,
    *(path.read_bytes for path in sorted(Path(__file__).parents[2].glob("project/stored/*.tflite"))),
]
_CASES_BY_OP = {op: [case for case in CASES if case.op == op] for op in sorted({case.op for case in CASES})}


def mutant(seed):
    rng = random.Random(seed)
    if rng.random() < 0.2:
        data = rng.choice(_SPECIAL)()
    else:
        data = rng.choice(rng.choice(list(_CASES_BY_OP.values()))).model(rng.random() < 0.3)[0].to_bytes()
    return damage_bytes(rng, data) if rng.random() < 0.3 else _damage_fields(rng, data)


def damage_bytes(rng, data):
    if rng.random() < 0.1:
        return data[: rng.randrange(len(data))]
    damaged = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(data) - 4)
        if rng.random() < 0.5:
            damaged[at] = rng.randrange(256)
        else:
            damaged[at & ~3 : (at & ~3) + 4] = rng.choice(INTEGERS).to_bytes(4, "little", signed=True)
    return bytes(damaged)


def _damage_fields(rng, data):
    """Leaves the flatbuffer sound, so that the damage reaches the handlers."""
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    fields = list(_fields(model))
    for owner, name in rng.choices(fields, k=rng.choice([1, 1, 2, 3])):
        old = getattr(owner, name)
        setattr(owner, name, _changed(rng, name, old))
        try:
            data = pack(model)
        except (AttributeError, TypeError):
            # The new value does not fit the field's type.
            setattr(owner, name, old)
    return data


def _fields(owner):
    for name, value in vars(owner).items():
        children = value if isinstance(value, list) else [value]
        if any(hasattr(child, "Pack") for child in children):
            for child in children:
                yield from _fields(child)
        elif isinstance(value, np.ndarray):
            yield from [(owner, name)] * 4
        elif isinstance(value, int | float) and not name.startswith(("debug", "external", "has", "large")):
            yield from [(owner, name)] * (
                3 if name in ("type", "builtinCode") or "Options" in type(owner).__name__ else 1
            )


def _changed(rng, name, old):
    if name in ("type", "builtinCode", "deprecatedBuiltinCode"):
        return rng.randrange(20 if name == "type" else 128)
    if not isinstance(old, np.ndarray):
        return rng.choice(FLOATS if isinstance(old, float) else INTEGERS)
    array = old.view(np.int32).copy() if name == "data" and len(old) % 4 == 0 else old.copy()
    value = np.array(rng.choice(FLOATS if array.dtype.kind == "f" else INTEGERS)).astype(array.dtype)
    at, action = rng.randrange(max(len(array), 1)), rng.random()
    if action < 0.15 or not len(array):
        array = np.insert(array, at, value)
    elif action < 0.35:
        array = np.delete(array, at) if action < 0.3 else array[:0]
    else:
        array[at] = value
    return array.view(old.dtype)


def converts(seed):
    """Whether the mutant converts. Any error but a one-line HalfpixelError escapes."""
    try:
        convert(mutant(seed), exact=seed % 8 == 0)
    except HalfpixelError as error:
        assert "\n" not in str(error)
        return False
    return True


if __name__ == "__main__":
    sys.exit(fuzz(lambda seed, _: converts(seed), *sys.argv[1:]))
