"""Seeded damage to .tflite files. Converting one must give a model or a HalfpixelError.

For a long run, which also has TensorFlow write Flex ops and control flow, from the repository's root:

    python -m tests.formats.tflite.mutations SECONDS [FIRST_SEED]
"""

import random
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

import halfpixel
from halfpixel._formats.tensorflow.messages import parse
from models.make_tiny_segmenter import tiny_segmenter
from tests.formats.damage import FLOATS, INTEGERS, damage_bytes, damage_message, damage_tree
from tests.formats.tflite import special
from tests.formats.tflite.cases import CASES
from tests.formats.tflite.checks import convert
from tests.formats.tflite.flex_models import every_flex_model
from tests.formats.tflite.mediapipe_ops import CASES as MEDIAPIPE_CASES
from tests.formats.tflite.mediapipe_ops import RECORDING
from tests.formats.tflite.special import detection_model, mediapipe_model, sparse_model, spelled_out_dilation
from tests.support.fuzzing import fuzz
from tests.support.tflite_models import pack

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
    *[special.described_model] * 4,
    lambda: special.case_model().to_bytes(),
    lambda: special.model_with_variable(False),
    *(path.read_bytes for path in sorted(Path(__file__).parents[2].glob("project/stored/*.tflite"))),
]
_CASES_BY_OP = {op: [case for case in CASES if case.op == op] for op in sorted({case.op for case in CASES})}


def mutant(rng, written):
    kind = rng.random()
    if kind < 0.2 and written:
        data = rng.choice(written)
    elif kind > 0.7:
        data = rng.choice(_SPECIAL)()
    else:
        data = rng.choice(rng.choice(list(_CASES_BY_OP.values()))).model(rng.random() < 0.3)[0].to_bytes()
    return damage_bytes(rng, data) if rng.random() < 0.3 else _damage_fields(rng, data)


def _damage_fields(rng, data):
    """Leaves the flatbuffer sound, so that the damage reaches the handlers."""
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    fields = list(_fields(model))
    if (custom := [pair for pair in fields if pair[1] == "customOptions"]) and rng.random() < 0.5:
        fields = custom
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


def _changed_options(rng, data):
    """A sound FlexBuffer: a Flex op's name and NodeDef, or any other op's map."""
    options = flexbuffers.GetRoot(data)
    if options.IsMap:
        return flexbuffers.Dumps(damage_tree(rng, options.Value))
    node = damage_message(rng, parse("Node", bytes(options.AsVector[1].AsStringBytes)))
    return special.flex_options(options.AsVector[0].AsString, node)


def _changed(rng, name, old):
    if name == "customOptions" and rng.random() < 0.7:
        # Some are a C struct, or damaged already.
        with suppress(Exception):
            return np.frombuffer(_changed_options(rng, old.tobytes()), np.uint8)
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


def converts(seed, folder=None, written=()):
    """Whether the mutant converts. Any error but a one-line HalfpixelError escapes."""
    data = mutant(random.Random(seed), written)
    try:
        if seed % 16 == 1:
            halfpixel.convert(data, outputs=["t2"] if seed % 32 == 1 else ())
        else:
            convert(data, exact=seed % 8 == 0)
    except halfpixel.HalfpixelError as error:
        assert "\n" not in str(error)
        return False
    return True


if __name__ == "__main__":
    sys.exit(fuzz(partial(converts, written=every_flex_model()), *sys.argv[1:]))
