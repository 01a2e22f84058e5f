"""Seeded damage to Core ML files. Converting one must give a model or a HalfpixelError.

For a long run, which also has coremltools write every op's case, from the repository's root:

    python -m tests.formats.coreml.mutations SECONDS [FIRST_SEED]
"""

import random
import shutil
import sys
import warnings
from pathlib import Path

import halfpixel
from halfpixel._formats.coreml.schema import model_class
from tests.formats.coreml.writing import GOLDEN
from tests.formats.tflite.mutations import FLOATS, INTEGERS, damage_bytes
from tests.support.fuzzing import fuzz

_INNER = Path("Data/com.apple.CoreML/model.mlmodel")
# Each model's bytes, and its folder of weights.
ORIGINALS = [
    (file.read_bytes(), file.with_name("weights"))
    for file in (path / _INNER if path.is_dir() else path for path in sorted(GOLDEN.glob("*.ml*")))
]


def converts(seed, folder):
    """False if it is refused. Raises anything else, warnings too."""
    rng = random.Random(seed)
    data, weights = rng.choice(ORIGINALS)
    shutil.rmtree(folder / "weights", ignore_errors=True)
    if weights and (weights / "weight.bin").is_file():
        shutil.copytree(weights, folder / "weights")
    if (blob := folder / "weights/weight.bin").is_file() and rng.random() < 0.1:
        blob.write_bytes(damage_bytes(rng, (whole := blob.read_bytes())[:200]) + whole[200:])
    else:
        data = damage_bytes(rng, data) if rng.random() < 0.1 else _damaged_fields(rng, data)
    (path := folder / "mutant.mlmodel").write_bytes(data)
    try:
        with warnings.catch_warnings(action="error"):
            halfpixel.inspect(path) if seed % 8 == 1 else halfpixel.convert(path, exact=seed % 4 == 0)
    except halfpixel.HalfpixelError:
        return False
    return True


def _fields(message):
    """Of a message and those within it. Unset numbers count too."""
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.message_type is None:
            if not field.containing_oneof or message.HasField(field.name):
                yield message, field
        elif field.is_repeated or message.HasField(field.name):
            items = (
                [value]
                if not field.is_repeated
                else [value[key] for key in sorted(value)]
                if hasattr(value, "values")
                else value
            )
            for item in items:
                yield from _fields(item) if hasattr(item, "DESCRIPTOR") else ()
            if items:
                yield message, field


def _damaged_fields(rng, data):
    """Leaves the protobuf sound, so that the damage reaches the ops."""
    model = model_class().FromString(data)
    fields = list(_fields(model))
    words = [x for owner, field in fields if isinstance(x := getattr(owner, field.name), str)]
    numeric = [pair for pair in fields if pair[1].type not in (pair[1].TYPE_STRING, pair[1].TYPE_MESSAGE)]
    for _ in range(rng.choice([1, 1, 2, 3])):
        owner, field = rng.choice(rng.choice([fields, numeric, numeric]))
        value = getattr(owner, field.name)
        if field.message_type or rng.random() < 0.05:
            owner.ClearField(field.name)
        elif not field.is_repeated:
            setattr(owner, field.name, _wild(rng, field, value, words))
        elif value and rng.random() < 0.8:
            value[rng.randrange(len(value))] = _wild(rng, field, value[0], words)
        else:
            value[:] = [_wild(rng, field, None, words) for _ in range(rng.randrange(7))]
    return model.SerializeToString()


def _wild(rng, field, old, words):
    match field.type:
        case field.TYPE_STRING:
            return rng.choice([*words, "\0\n"])
        case field.TYPE_BYTES:
            return damage_bytes(rng, old) if len(old or b"") > 4 else rng.randbytes(rng.randrange(5))
        case field.TYPE_FLOAT | field.TYPE_DOUBLE:
            return rng.choice(FLOATS)
        case field.TYPE_BOOL:
            return not old
        case field.TYPE_ENUM:
            return rng.choice([*field.enum_type.values_by_number, 77])
        case field.TYPE_UINT64:
            return rng.choice(INTEGERS) % 2**64
    return rng.choice(INTEGERS) % 2**32 if field.type == field.TYPE_UINT32 else rng.choice(INTEGERS)


if __name__ == "__main__":
    from tests.formats.coreml.test_ops import every_model

    models = list(every_model())
    for each in models:
        spec, weights = (each.get_spec(), each.weights_dir) if hasattr(each, "get_spec") else (each, None)
        ORIGINALS.append((spec.SerializeToString(), weights and Path(weights)))
    sys.exit(fuzz(converts, *sys.argv[1:]))
