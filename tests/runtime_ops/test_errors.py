"""Bad shapes, indices and attributes give an error that names the cause. Empty tensors are no error."""

import numpy as np
import pytest

from tests.runtime_ops.single_op import Call

IMAGE = np.ones((2, 3, 4, 2), "f4")
AXES = {"height_axis": 1, "width_axis": 2}
PAIRS, HALVES = np.int32([[0, 1], [1, 2]]), np.float32([0.5, 0.5])

NEAREST = Call("ResizeNearest", {"X": IMAGE, "row_indices": PAIRS[0], "column_indices": PAIRS[1]}, AXES)
BILINEAR = Call(
    "ResizeBilinear",
    {
        "X": IMAGE,
        "row_indices": PAIRS,
        "row_fractions": HALVES,
        "column_indices": PAIRS,
        "column_fractions": HALVES,
    },
    AXES | {"arithmetic": "lerp"},
)
BORDERED = Call("ResizeBilinearBordered", BILINEAR.inputs, BILINEAR.attributes | {"border_value": 5.0})
INTEGER = Call("ResizeBilinearInteger", BILINEAR.inputs, BILINEAR.attributes).changed(
    X=IMAGE.astype("u1"),
    input_scale=1.0,
    output_scale=1.0,
    input_zero_point=0,
    output_zero_point=0,
    output_min=0,
    output_max=255,
    rounding="half_away",
)
FIXED = INTEGER.changed(arithmetic="fixed_point")
SEPARABLE = Call(
    "ResizeSeparable",
    {
        "X": IMAGE,
        "row_indices": PAIRS,
        "row_weights": np.ones((2, 2), "f4"),
        "column_indices": PAIRS,
        "column_weights": np.ones((2, 2), "f4"),
        "gain": np.array(1, "f4"),
    },
    AXES | {"first_pass": "vertical"},
)
CROP = Call(
    "CropAndResizeBilinear",
    {"X": IMAGE, "boxes": np.zeros((2, 4), "f4"), "box_indices": PAIRS[0], "crop_size": np.int32([2, 2])},
    {"extrapolation_value": 0.0},
)
WINDOWS = Call("CropWindows", {"X": IMAGE, "corners": PAIRS, "size": np.int32([2, 2])})
MANY = np.zeros(100_000, "i4")

BAD_CALLS = [
    (NEAREST.changed(X=IMAGE[0]), r"X must have shape \[\?, \?, \?, \?\], not \[3, 4, 2\]"),
    (NEAREST.changed(X=IMAGE.astype(str).astype(object)), "X must hold numbers or booleans, not string"),
    (NEAREST.changed(X=IMAGE[:, :0]), "row_indices holds 1, which is out of range"),
    (NEAREST.changed(row_indices=np.int32([3])), r"row_indices holds 3, which is out of range \[0, 2\]"),
    (NEAREST.changed(column_indices=np.int32([-1])), "column_indices holds -1"),
    (NEAREST.changed(row_indices=PAIRS), "row_indices must have shape"),
    (NEAREST.changed(row_indices=MANY, column_indices=MANY), "past the limit"),
    (NEAREST.changed(height_axis=0, width_axis=1), "must be 1 and 2, or 2 and 3"),
    (NEAREST.changed(width_axis=3), "must be 1 and 2, or 2 and 3"),
    (NEAREST.changed(width_axis=None), "int attribute width_axis is missing"),
    (BILINEAR.changed(X=IMAGE > 0), "X must be float32 or .*, not bool"),
    (BILINEAR.changed(row_indices=PAIRS - 1), "row_indices holds -1"),
    (BILINEAR.changed(column_indices=PAIRS + 2), "column_indices holds 4"),
    (BILINEAR.changed(column_indices=PAIRS[:, :1]), r"column_indices must have shape \[\?, 2\]"),
    (BILINEAR.changed(row_fractions=HALVES[:1]), r"row_fractions must have shape \[2\], not \[1\]"),
    (BILINEAR.changed(arithmetic="cubic"), "arithmetic must be one of lerp, "),
    (BILINEAR.changed(arithmetic="fixed_point"), "fixed_point needs an integer output"),
    (BORDERED.changed(row_indices=PAIRS - 2), r"holds -2, which is out of range \[-1, 3\]"),
    (BORDERED.changed(border_value=None), "float attribute border_value is missing"),
    (INTEGER.changed(X=IMAGE), "X must be uint8 or int8 or int16, not float32"),
    (INTEGER.changed(output_scale=0.0), "output_scale must be positive and finite"),
    (INTEGER.changed(input_scale=np.nan), "input_scale must be positive and finite"),
    (INTEGER.changed(input_zero_point=2**40), "input_zero_point must be .*; got 1099511627776"),
    (INTEGER.changed(output_max=256), "must fit in uint8"),
    (INTEGER.changed(output_min=9, output_max=8), "output_min must not be greater"),
    (INTEGER.changed(rounding="up"), "rounding must be one of"),
    (FIXED.changed(output_zero_point=1), "zero points of 0"),
    (FIXED.changed(row_fractions=HALVES / 3), "needs multiples of 1/1024"),
    (FIXED.changed(row_fractions=HALVES * np.inf), "needs multiples of 1/1024"),
    (SEPARABLE.changed(row_weights=HALVES), r"row_weights must have shape \[2, 2\]"),
    (SEPARABLE.changed(column_indices=PAIRS * 2), "column_indices holds 4"),
    (SEPARABLE.changed(row_indices=PAIRS[:, :0], row_weights=np.ones((2, 0), "f4")), "at least one tap"),
    (SEPARABLE.changed(gain=HALVES), r"gain must have shape \[\]"),
    (SEPARABLE.changed(first_pass="diagonal"), "first_pass must be one of vertical, horizontal"),
    (CROP.changed(X=IMAGE[:, :0]), "height and width of X must be positive"),
    (CROP.changed(box_indices=np.int32([0])), "there are 2 boxes but 1 box_indices"),
    (CROP.changed(box_indices=np.int32([0, 2])), "box_indices holds 2"),
    (CROP.changed(box_indices=np.int32([-1, 0])), "box_indices holds -1"),
    (CROP.changed(boxes=np.zeros((2, 3), "f4")), r"boxes must have shape \[\?, 4\]"),
    (CROP.changed(boxes=np.float32([[0, 0, 1, 1], [0, np.nan, 1, 1]])), "box 1 is not finite"),
    (CROP.changed(crop_size=np.int32([2, 0])), "crop_size must be positive"),
    (CROP.changed(crop_size=np.int32([2**31 - 1] * 2)), "past the limit"),
    (WINDOWS.changed(corners=PAIRS[:1]), r"corners must have shape \[2, 2\]"),
    (WINDOWS.changed(size=np.int32([-1, 2])), "size must not be negative"),
    (WINDOWS.changed(size=np.int32([2**30, 2**20])), "past the limit"),
]


@pytest.mark.parametrize(("call", "message"), BAD_CALLS, ids=lambda value: getattr(value, "op", ""))
def test_bad_call(call, message):
    with pytest.raises(Exception, match=f"{call.op}: .*{message}"):
        call.run()


@pytest.mark.parametrize("call", [NEAREST, BILINEAR, BORDERED, INTEGER, SEPARABLE], ids=lambda call: call.op)
def test_empty_batch_channels_and_tables(call):
    image = call.inputs["X"]
    no_rows = {name: table[:0] for name, table in call.inputs.items() if name.startswith("row_")}
    assert call.changed(X=image[:0]).run().shape == (0, 2, 2, 2)
    assert call.changed(X=image[..., :0]).run().shape == (2, 2, 2, 0)
    assert call.changed(**no_rows).run().shape == (2, 0, 2, 2)


def test_empty_crops():
    assert CROP.changed(boxes=np.zeros((0, 4), "f4"), box_indices=np.int32([])).run().shape == (0, 2, 2, 2)
    assert WINDOWS.changed(size=np.int32([0, 3])).run().shape == (2, 0, 3, 2)


def test_an_empty_image_is_all_border():
    assert (BORDERED.changed(X=IMAGE[:, :0], row_indices=np.int32([[-1, 0]] * 2)).run() == 5).all()
