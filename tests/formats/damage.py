"""Seeded damage to bytes, protobuf messages and JSON data, for the readers' mutations."""

import copy
import tracemalloc

import pytest

import halfpixel

INTEGERS = [0, 0, 1, 1, 2, 3, 4, 5, 7, 9, -1, -1, -2, -5, 127, 255, 65536, 2**24 + 1, 2**31 - 1, -(2**31)]
FLOATS = [0.0, -1.0, 1.0, 1e-42, 3e38, float("inf"), float("nan")]
_JSON_VALUES = [None, True, False, "", "a\nb", "../x", [], [None], [[1, "x"]], {}, {"a": 1}]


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


def damage_tree(rng, tree):
    """A copy, with an entry left out or replaced: by a wild value, or by another of its own."""
    tree = copy.deepcopy(tree)
    entries = list(slots(tree))
    numeric = [(owner, key) for owner, key in entries if isinstance(owner[key], int | float)]
    owner, key = rng.choice(rng.choice([entries, numeric or entries]))
    if rng.random() < 0.1:
        del owner[key]
    else:
        own = [each[at] for each, at in entries]
        owner[key] = copy.deepcopy(rng.choice(rng.choice([INTEGERS, INTEGERS, FLOATS, _JSON_VALUES, own])))
    return tree


def slots(tree):
    """Each entry of JSON data, at any depth, as its owner and its key."""
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from slots(tree[key])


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


def damage_message(rng, message):
    """Its bytes, still a sound protobuf, so that the damage reaches the ops."""
    fields = list(_fields(message))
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
    return message.SerializeToString()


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


def assert_refused_in_little_memory(source, words="limit"):
    """The first attempt imports what the format needs, and the second is measured."""
    for is_measured in (False, True):
        if is_measured:
            tracemalloc.start()
        try:
            with pytest.raises(halfpixel.HalfpixelError, match=words):
                halfpixel.convert(source)
            assert tracemalloc.get_traced_memory()[1] < 16 << 20
        finally:
            tracemalloc.stop()
