"""Each kernel gives the bits of its specification, for every type and for arbitrary tables."""

import math
from functools import partial

import numpy as np
import pytest

from tests.runtime_ops import calls
from tests.runtime_ops.single_op import Call
from tests.runtime_ops.specification import evaluate
from tests.support.frameworks import tf
from tests.support.resizing import assert_same_bits


def check_random_calls(make_call, count, dtype, threads=1, **settings):
    rng = np.random.default_rng(list(repr((dtype, settings)).encode()))
    for _ in range(count):
        call = make_call(rng, dtype, **settings)
        assert_same_bits(call.run(threads), evaluate(call))


@pytest.mark.parametrize("dtype", calls.COPYABLE_TYPES)
@pytest.mark.parametrize("make_call", [calls.nearest, calls.crop_windows])
def test_copies(make_call, dtype):
    check_random_calls(make_call, 15, dtype)


@pytest.mark.parametrize("dtype", calls.CASTABLE_TYPES)
@pytest.mark.parametrize("arithmetic", calls.FLOAT_ARITHMETICS)
@pytest.mark.parametrize("bordered", [False, True])
def test_bilinear(dtype, arithmetic, bordered):
    count = 25 if dtype in ("f4", "u1") else 4
    check_random_calls(calls.bilinear, count, dtype, arithmetic=arithmetic, bordered=bordered)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2"])
@pytest.mark.parametrize("arithmetic", [*calls.FLOAT_ARITHMETICS, "fixed_point"])
@pytest.mark.parametrize("bordered", [False, True])
def test_bilinear_integer(dtype, arithmetic, bordered):
    check_random_calls(calls.bilinear_integer, 20, dtype, arithmetic=arithmetic, bordered=bordered)


@pytest.mark.parametrize("dtype", calls.CASTABLE_TYPES)
@pytest.mark.parametrize("first_pass", ["vertical", "horizontal"])
def test_separable(dtype, first_pass):
    check_random_calls(calls.separable, 40 if dtype in ("f4", "u1") else 6, dtype, first_pass=first_pass)


@pytest.mark.parametrize("bits", [20, 22, 23, 31])
def test_fixed_point_with_weights_of_any_width(bits):
    check_random_calls(calls.fixed_point, 60, "u1", bits=bits)


@pytest.mark.parametrize(
    "make_call", [calls.nearest, calls.bilinear, calls.bilinear_integer, calls.separable, calls.fixed_point]
)
def test_threads_share_large_images(make_call):
    check_random_calls(make_call, 12, "u1", threads=3, largest=160)


@pytest.mark.parametrize("dtype", ["f4", "u1"])
@pytest.mark.parametrize(
    "make_call", [calls.bilinear, calls.separable, partial(calls.separable, first_pass="horizontal")]
)
def test_rows_long_enough_for_several_strips(make_call, dtype):
    rng = np.random.default_rng(0)
    for _ in range(6):
        call = make_call(rng, dtype, largest=20)
        axis, copies = call.attributes["width_axis"], 150
        image = np.concatenate([np.roll(call.inputs["X"], copy, 0) for copy in range(copies)], axis)
        columns = {
            name: np.concatenate([table] * copies) for name, table in call.inputs.items() if "column" in name
        }
        starts = np.arange(copies, dtype="i4") * call.inputs["X"].shape[axis]
        columns["column_indices"] += starts.repeat(len(call.inputs["column_indices"]))[:, None]
        call = call.changed(X=image, **columns)
        assert_same_bits(call.run(), evaluate(call))


@pytest.mark.parametrize(("side", "channels"), [(300, 3), (40, 21), (70, 256), (150, 32)])
@pytest.mark.parametrize("op", ["ResizeNearest", "lerp", "corners"])
def test_outputs_large_enough_to_stream(op, side, channels):
    size = math.isqrt(13 * 2**20 // (4 * channels)) | 1
    positions = np.linspace(0, side - 1, size, dtype="f4")
    pairs = np.stack([np.floor(positions), np.ceil(positions)], 1).astype("i4")
    tables = (
        {"indices": pairs[:, 0]} if op == "ResizeNearest" else {"indices": pairs, "fractions": positions % 1}
    )
    inputs = {"X": np.random.default_rng(0).random((1, side, side, channels), "f4")}
    inputs |= {f"{axis}_{name}": table for axis in ("row", "column") for name, table in tables.items()}
    call = Call(op, inputs, {"height_axis": 1, "width_axis": 2})
    if op != "ResizeNearest":
        call = Call("ResizeBilinear", inputs, call.attributes | {"arithmetic": op})
    assert call.run(threads=2).tobytes() == evaluate(call).tobytes()


@pytest.mark.tensorflow
@pytest.mark.parametrize("dtype", ["f4", "f2", "f8", "u1", "i1", "u2", "i2", "i4", "i8"])
@pytest.mark.parametrize("method", ["Bilinear", "Nearest"])
def test_crop_and_resize_is_tensorflows(dtype, method):
    rng = np.random.default_rng(0)
    for _ in range(40 if dtype == "f4" else 8):
        call = calls.crop_and_resize(rng, dtype, method=method)
        expected = tf.image.crop_and_resize(*call.inputs.values(), method.lower(), -7.5).numpy()
        assert_same_bits(call.run(threads=2), expected)


@pytest.mark.parametrize("method", ["Bilinear", "Nearest"])
def test_boxes_whose_positions_overflow_are_outside(method):
    call = calls.crop_and_resize(np.random.default_rng(0), method=method).changed(
        X=np.ones((2, 5, 5, 1), "f4"), boxes=np.tile(np.float32([-3e38, -3e38, 3e38, 3e38]), (9, 1))
    )
    assert (call.changed(crop_size=np.int32([3, 3])).run() == -7.5).all()


def test_windows_at_the_ends_of_int32_are_zero():
    corners = np.int32([[2**31 - 1, 0], [0, -(2**31)]])
    assert not calls.crop_windows(np.random.default_rng(0)).changed(corners=corners).run().any()


@pytest.mark.parametrize("first_pass", ["vertical", "horizontal"])
def test_zero_weights_hide_nan(first_pass):
    taps = {"indices": np.int32([[0, 1]]), "weights": np.float32([[1, 0]])}
    call = calls.separable(np.random.default_rng(0), first_pass=first_pass).changed(
        X=np.float32([3, np.nan, np.inf, np.nan]).reshape(1, 2, 2, 1),
        gain=np.array(1, "f4"),
        height_axis=1,
        width_axis=2,
        **{f"{axis}_{name}": table for axis in ("row", "column") for name, table in taps.items()},
    )
    assert call.run().item() == 3


def test_nan_quantizes_to_the_minimum():
    call = calls.bilinear_integer(np.random.default_rng(0))
    output = call.changed(row_fractions=call.inputs["row_fractions"] * np.nan, output_min=4).run()
    assert (output == 4).all()


def test_every_half_is_read():
    halves = np.arange(2**16, dtype="u2").view("f2")
    inputs = {
        "X": halves.reshape(1, 1, 1, -1),
        "boxes": np.zeros((1, 4), "f4"),
        "box_indices": np.int32([0]),
        "crop_size": np.int32([1, 1]),
    }
    output = Call("CropAndResizeNearest", inputs, {"extrapolation_value": 0.0}).run().ravel()
    numbers = ~np.isnan(halves)
    assert_same_bits(output[numbers], halves[numbers].astype("f4"))
    assert np.isnan(output[~numbers]).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_cast_half_away_at_every_tie(sign):
    def cast(values):
        return Call("CastHalfAway", {"X": sign * values}).run()

    halves = np.arange(0x7C01, dtype="u2").view("f2")
    values = np.minimum(halves.astype("f4"), 65536)
    ties = (values[:-1] + values[1:]) / 2
    assert_same_bits(cast(values), sign * halves)
    assert_same_bits(cast(ties), sign * halves[1:])
    assert_same_bits(cast(np.nextafter(ties, np.float32(0))), sign * halves[:-1])
    np.testing.assert_array_equal(
        cast(np.float32([1e-45, 3e38, np.inf, np.nan])), [0, *[sign * np.inf] * 2, np.nan]
    )
