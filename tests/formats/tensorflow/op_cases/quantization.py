"""Ops that round to a few levels."""

from itertools import product

from tests.formats.tensorflow.op_cases.table import BOTH, each, grid
from tests.formats.tensorflow.op_trials import Drawn, fixed, given

RANGES = [(-1.0, 1.0), (0.0, 6.0), (-0.3, 2.1), (0.5, 3.0), (-4.0, -1.0), (-127.5, 127.5)]
LEVELS = grid(num_bits=[8, 4, 16], narrow_range=BOTH)
STEPPED = Drawn("ah3", lambda rng, shape, _: rng.integers(-30, 30, shape) / rng.choice([2, 4, 7, 255], shape))
each("FakeQuantWithMinMaxArgs", "float32", STEPPED, over=[{"min": a, "max": b} for a, b in RANGES])
each(
    "FakeQuantWithMinMaxArgs",
    "float32",
    STEPPED,
    over=[{"min": a, "max": b, **each} for a, b in RANGES for each in LEVELS],
    note="levels",
)
for low, high in [*RANGES, (0.0, 0.0)]:
    each(
        "FakeQuantWithMinMaxVars",
        "float32",
        STEPPED,
        given(low, None),
        given(high, None),
        over=LEVELS,
        note=f"{low} to {high}",
    )
each(
    "FakeQuantWithMinMaxVarsPerChannel",
    "float32",
    STEPPED,
    given([-1, 0, 0.5], None),
    given([1, 0, 3], None),
    over=LEVELS,
)
ROUNDINGS = grid(
    signed_input=BOTH, narrow_range=BOTH, num_bits=[8, 3], round_mode=["HALF_TO_EVEN", "HALF_UP"]
)
for op, is_given in product(("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"), BOTH):
    each(
        op,
        "float32 float64",
        STEPPED,
        given(-2, None),
        given(3, None),
        over=[{"range_given": is_given, **each} for each in ROUNDINGS],
        note=f"given {is_given}",
        rounds=True,
    )
each(
    "QuantizeAndDequantizeV2 QuantizeAndDequantizeV4",
    "float32",
    STEPPED,
    given([0] * 3, None),
    given([0] * 3, None),
    over=grid(axis=[2], signed_input=BOTH),
    note="channels",
    rounds=True,
)
each(
    "QuantizeAndDequantizeV3",
    "float32",
    STEPPED,
    given([-1, 0, -64], None),
    given([1, 6, 63.5], None),
    fixed(8),
    over=grid(axis=[2], signed_input=BOTH),
    note="channels",
    rounds=True,
)
each(
    "QuantizeAndDequantizeV3",
    "float32",
    STEPPED,
    given(-2, None),
    given(3, None),
    fixed(5),
    over=grid(signed_input=BOTH, range_given=BOTH, narrow_range=BOTH),
    rounds=True,
)
