"""Prints a digest of seeded calls' outputs. The vector path is fixed for a process, so each needs its own."""

import hashlib

import numpy as np

from tests.runtime_ops import calls


def seeded_calls():
    rng = np.random.default_rng(0)
    for dtype in [*calls.CASTABLE_TYPES, *["f4", "u1"] * 4]:
        yield calls.crop_and_resize(rng, dtype, method="Bilinear")
        yield calls.crop_and_resize(rng, dtype, method="Nearest")
        yield calls.separable(rng, dtype, first_pass="vertical")
        yield calls.separable(rng, dtype, first_pass="horizontal")
        for arithmetic in calls.FLOAT_ARITHMETICS:
            yield calls.bilinear(rng, dtype, arithmetic=arithmetic, bordered=rng.random() < 0.3)
    for dtype in calls.COPYABLE_TYPES * 2:
        yield calls.nearest(rng, dtype)
    for dtype in ["u1", "i1", "i2"] * 8:
        for arithmetic in [*calls.FLOAT_ARITHMETICS, "fixed_point"]:
            yield calls.bilinear_integer(rng, dtype, arithmetic=arithmetic)
    for bits in [20, 22, 23, 31] * 25:
        yield calls.fixed_point(rng, bits=bits)


def digest():
    return hashlib.sha256(b"".join(call.run().tobytes() for call in seeded_calls())).hexdigest()


if __name__ == "__main__":
    print(digest())
