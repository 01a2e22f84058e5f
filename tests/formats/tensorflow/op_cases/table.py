"""The table of cases, and the shorthands that fill it."""

from itertools import product

import numpy as np

from tests.formats.tensorflow.op_trials import Case
from tests.support.frameworks import tf

FLOATS = "float32 float64 float16"
NO_DOUBLES = "float32 float16"
INTEGERS = "int32 int64 uint8 int8 int16 uint16 uint32 uint64"
SIGNED = f"{FLOATS} int32 int64 int8 int16"
NUMBERS = f"{FLOATS} {INTEGERS}"
COMMON = "float32 float64 int32 int64 uint8"
ANY = "float32 int64 uint8 bool"
BOTH, PADDINGS = (False, True), ("SAME", "VALID")
CASES = {}


def case(title, dtypes, apply, *operands, rounds=False, **how):
    """A title lists the ops, and may go on after a colon."""
    assert title not in CASES
    ops = tuple(title.partition(":")[0].split())
    CASES[title] = Case(title, ops, tuple(dtypes.split()), apply, operands, rounds, **how)


def raw(op, *inputs, **attributes):
    """An op of tf.raw_ops, with its inputs by position."""
    function = getattr(tf.raw_ops, op)
    names = function.__wrapped__.__code__.co_varnames
    return function(**dict(zip(names, inputs, strict=False)), **attributes)


def grid(**choices):
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def each(ops, dtypes, *operands, over=({},), note="", **how):
    """A case for each raw op, with one output for each set of attributes."""
    for op in ops.split():

        def apply(*inputs, op=op):
            return [raw(op, *inputs, **attributes) for attributes in over]

        case(f"{op}: {note}" if note else op, dtypes, apply, *operands, **how)


def weights(*shape, like=None):
    values = np.random.default_rng(shape).uniform(-1, 1, shape)
    return tf.constant(values, tf.float32 if like is None else like.dtype)
