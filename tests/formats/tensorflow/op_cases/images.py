"""Colours and boxes."""

import numpy as np

from tests.formats.tensorflow.op_cases.table import BOTH, case, each, grid, raw
from tests.formats.tensorflow.op_trials import Drawn, Setting, given, real, tame
from tests.support.frameworks import tf

PIXELS = Drawn("adw3", lambda rng, shape, _: rng.integers(0, 5, shape) / 4)
each("AdjustContrastv2", "float32", real("adw3"), Setting(real("", -1, 3)), rounds=True)
each("AdjustHue", "float32", PIXELS, Setting(real("", -1, 1)), rounds=True)
each("AdjustHue", "float32", real("dw3", -1, 2), Setting(real("", -3, 3)), note="far", rounds=True)
each("AdjustSaturation", "float32", PIXELS, Setting(real("", 0, 3)), rounds=True)
each("RGBToHSV HSVToRGB", "float32 float64", PIXELS, rounds=True)


def corners(shape):
    """Boxes on a coarse grid: flipped, empty, equal, and overlapping by exactly a threshold."""
    return Drawn(shape, lambda rng, shape, _: rng.choice([-0.5, 0, 0, 0.5, 1, 1, 1.5], shape))


for count, overlap in [("a", 0.5), ("z", 0.0), ("z", 0.5), ("z", 1.0)]:
    operands = corners(f"{count}4"), tame(count), given(6), given(overlap, None)
    note, padded = f"{count} {overlap}", grid(pad_to_max_output_size=BOTH)
    each("NonMaxSuppressionV2", "float32", *operands, note=note)
    each("NonMaxSuppressionV3", "float32", *operands, given(-1, None), note=note)
    each("NonMaxSuppressionV4", "float32", *operands, given(-np.inf, None), over=padded, note=note)
    case(
        f"NonMaxSuppressionV5: {note}",
        "float32",
        lambda *x: [raw("NonMaxSuppressionV5", *x, 0.0, pad_to_max_output_size=pad) for pad in BOTH],
        *operands,
        given(0, None),
    )
for total, floor in [(4, 0), (20, -0.5)]:
    each(
        "CombinedNonMaxSuppression",
        "float32",
        corners("dz14"),
        real("dz3"),
        given(3),
        given(total),
        given(0.4, None),
        given(floor, None),
        over=grid(pad_per_class=BOTH, clip_boxes=BOTH),
        note=f"{total}",
    )
case(
    "StatelessWhile: padded suppression",
    "float32",
    lambda b, s: tf.image.non_max_suppression_padded(
        b, s, 4, 0.4, 0.0, pad_to_max_output_size=True, tile_size=4
    ),
    corners("284"),
    real("28"),
)
each("AdjustContrastv2", "float32", real("2edw3"), Setting(real("", -1, 3)), note="five axes", rounds=True)
each("AdjustContrastv2", "float32", real("dw3"), Setting(real("", -1, 3)), note="one image", rounds=True)
