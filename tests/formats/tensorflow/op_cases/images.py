"""Colours and boxes."""

import numpy as np

from tests.formats.tensorflow.op_cases.table import BOTH, PADDINGS, case, each, grid, raw, weights
from tests.formats.tensorflow.op_trials import Drawn, Setting, given, real, tame, wild
from tests.support.frameworks import tf

PIXELS = Drawn("adw3", lambda rng, shape, _: rng.integers(0, 5, shape) / 4)
each("AdjustContrastv2", "float32", real("adw3"), Setting(real("", -1, 3)), rounds=True)
each("AdjustHue", "float32", PIXELS, Setting(real("", -1, 1)), rounds=True)
each("AdjustHue", "float32", real("dw3", -1, 2), Setting(real("", -3, 3)), note="far", rounds=True)
each("AdjustSaturation", "float32", PIXELS, Setting(real("", 0, 3)), rounds=True)
each("RGBToHSV HSVToRGB", "float32 float64", PIXELS, rounds=True)


def _pivoted(rng, shape, _):
    """Far from singular, with zeros on the diagonal."""
    return (rng.uniform(-1, 1, shape) + 4 * np.roll(np.eye(3), 1, 0)) * (1 - np.eye(3))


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
for floor in (-np.inf, 0.1):
    each(
        "NonMaxSuppressionV5",
        "float32",
        real("z4"),
        real("z"),
        given(9),
        given(0.2, None),
        given(floor, None),
        Setting(real("", 0.05, 1)),
        over=padded,
        note=f"soft from {floor}",
        rounds=True,
    )
each("NonMaxSuppression", "float32", corners("a4"), tame("a"), given(6), over=grid(iou_threshold=(0.2, 0.5)))
each(
    "NonMaxSuppressionWithOverlaps",
    "float32",
    tame("aa"),
    tame("a"),
    given(3),
    given(1, None),
    given(-1, None),
)
each("DrawBoundingBoxes", "float32 float16", real("dhw4"), real("dz4", -0.3, 1.3, "float32"))
each("DrawBoundingBoxesV2", "float32", real("dhw1"), corners("da4"), real("b4"))
each(
    "CombinedNonMaxSuppression",
    "float32",
    corners("dze4"),
    real("dze"),
    given(3),
    given(7),
    given(0.4, None),
    given(0, None),
    over=grid(pad_per_class=BOTH),
    note="boxes for each class",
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
each(
    "Dilation2D",
    "float32 float64 uint8 int32",
    tame("dhw2"),
    tame("322"),
    over=grid(strides=[[1, 2, 1, 1]], rates=[[1, 1, 1, 1], [1, 2, 9, 1]], padding=["SAME"]),
)
each(
    "ExtractVolumePatches",
    "float32 uint8",
    tame("dhwz2"),
    over=grid(ksizes=[[1, 2, 3, 1, 1]], strides=[[1, 2, 1, 3, 1]], padding=PADDINGS),
)
each("Bucketize", "float32 float64 int32", wild("ab"), over=grid(boundaries=([], [-1.5, 0, 0, 2.5])))
each(
    "MatrixSolve",
    "float32 float64",
    Drawn("a33", _pivoted),
    real("a3d"),
    over=grid(adjoint=BOTH),
    rounds=True,
)
each("MatrixInverse", "float32 float64", Drawn("a33", _pivoted), over=grid(adjoint=BOTH), rounds=True)
case(
    "DepthwiseConv2dNativeBackpropInput",
    "float32",
    lambda x: tf.nn.depthwise_conv2d_backprop_input(
        tf.shape(x) * [1, 2, 2, 1] - [0, 1, 0, 2], weights(3, 2, 2, 2), x, [1, 2, 2, 1], "SAME"
    ),
    real("dhw4"),
    rounds=True,
)
