"""Random valid calls of each op. The tables are regular, as a resize makes them, or scrambled."""

import ml_dtypes
import numpy as np

from tests.runtime_ops.single_op import Call
from tests.support.resizing import noise

CASTABLE_TYPES = ["f4", "f2", ml_dtypes.bfloat16, "f8", "u1", "i1", "u2", "i2", "u4", "i4", "i8"]
COPYABLE_TYPES = ["?", "u1", "i1", "u2", "i2", "f2", "u4", "i4", "f4", "u8", "i8", "f8"]
FLOAT_ARITHMETICS = ["lerp", "blend", "corners", "fused_corners"]
# Either side of each width at which the kernels change their method.
CHANNELS = [1, 2, 3, 4, 5, 7, 8, 9, 16, 21, 70]


def _pixels(rng, shape, dtype):
    """Floats are of both signs and of many magnitudes, so that the order of a sum shows."""
    if np.dtype(dtype).kind in "iub":
        return noise(shape, dtype, rng)
    return (rng.standard_normal(shape) * 10.0 ** rng.integers(-6, 4, shape)).astype(dtype)


def _side(rng, largest):
    return int(rng.integers(1, rng.choice([4, largest]) + 1))


def _image(rng, dtype, largest, channels_first):
    sides = [_side(rng, largest), _side(rng, largest)]
    shape = [2, 2, *sides] if channels_first else [2, *sides, rng.choice(CHANNELS)]
    return _pixels(rng, shape, dtype), sides


def _resize_call(rng, op, dtype, largest, make_tables, **attributes):
    channels_first = bool(rng.random() < 0.2)
    image, sides = _image(rng, dtype, largest, channels_first)
    inputs = {"X": image}
    for axis, size in zip(["row", "column"], sides, strict=True):
        count = _side(rng, largest)
        positions = rng.uniform(-0.5, size - 0.5, count)
        if rng.random() < 0.7:
            positions = (np.arange(count) + 0.5) * size / count - 0.5
        inputs |= {f"{axis}_{name}": table for name, table in make_tables(positions, size).items()}
    return Call(
        op, inputs, {"height_axis": 1 + channels_first, "width_axis": 2 + channels_first} | attributes
    )


def _indices(positions, taps, size, margin=0):
    return np.clip(np.floor(positions)[:, None] + taps, -margin, size - 1 + margin).astype("i4")


def nearest(rng, dtype="f4", largest=40):
    def tables(positions, size):
        return {"indices": _indices(positions + 0.5, 0, size)[:, 0]}

    return _resize_call(rng, "ResizeNearest", dtype, largest, tables)


def bilinear(rng, dtype="f4", largest=40, arithmetic="lerp", bordered=False, op="ResizeBilinear"):
    def tables(positions, size):
        fractions = positions % 1 if rng.random() < 0.8 else rng.uniform(-2, 3, len(positions))
        if arithmetic == "fixed_point":
            steps = rng.choice([4, 1024])  # Coarse ones make ties.
            fractions = np.round(fractions * steps) / steps
        return {
            "indices": _indices(positions, [0, 1], size, int(bordered)),
            "fractions": fractions.astype("f4"),
        }

    border = {"border_value": 77.0} if bordered else {}
    return _resize_call(
        rng, op + "Bordered" * bordered, dtype, largest, tables, arithmetic=arithmetic, **border
    )


def bilinear_integer(rng, dtype="u1", largest=40, arithmetic="lerp", bordered=False):
    plain = arithmetic == "fixed_point" or rng.random() < 0.5
    rounding = str(rng.choice(["half_away", "toward_zero", "add_half"]))
    return bilinear(rng, dtype, largest, arithmetic, bordered, "ResizeBilinearInteger").changed(
        input_scale=1.0 if plain else rng.uniform(0.01, 0.02),
        output_scale=1.0 if plain else rng.uniform(0.01, 0.02),
        input_zero_point=0 if plain else int(rng.integers(-100, 100)),
        output_zero_point=0 if plain else int(rng.integers(-100, 100)),
        output_min=int(np.iinfo(dtype).min + rng.choice([0, 0, 0, 9])),
        output_max=int(np.iinfo(dtype).max - rng.choice([0, 0, 0, 9])),
        rounding="half_away" if arithmetic == "fixed_point" else rounding,
    )


def separable(rng, dtype="f4", largest=70, first_pass="vertical"):
    def tables(positions, size):
        taps = rng.choice([1, 4, 11, 45])
        indices = _indices(positions, np.arange(taps) - taps // 2, size)
        if rng.random() < 0.2:
            indices = rng.integers(0, size, indices.shape, "i4")
        weights = rng.standard_normal(indices.shape) * (rng.random(indices.shape) < 0.8)
        return {"indices": indices, "weights": weights.astype("f4")}

    call = _resize_call(rng, "ResizeSeparable", dtype, largest, tables, first_pass=first_pass)
    return Call(call.op, call.inputs | {"gain": np.array(rng.choice([1, 0.37]), "f4")}, call.attributes)


def fixed_point(rng, dtype="u1", largest=70, bits=20):
    """The weights reach 2**bits, and some lie where a signed byte or word carries into the next."""
    call = separable(rng, dtype, largest)
    inputs = {name: table for name, table in call.inputs.items() if name != "gain"}
    for name in ("row_weights", "column_weights"):
        weights = rng.integers(-(2**bits), 2**bits, inputs[name].shape)
        carrying = weights & ~0xFFFF | rng.choice([0x7F7F, 0x7F80, 0x7FFF, 0x8000, 0xFFFF], weights.shape)
        weights = np.where(rng.random(weights.shape) < 0.2, carrying, weights)
        inputs[name] = (weights * (inputs[name] != 0)).astype("i4")
    axes = {name: axis for name, axis in call.attributes.items() if name != "first_pass"}
    return Call("ResizeFixedPoint", inputs | {"vertical_first": np.array(rng.integers(2), "i4")}, axes)


def crop_and_resize(rng, dtype="f4", largest=30, method="Bilinear"):
    boxes = rng.uniform(-0.3, 1.3, (9, 4))
    boxes[:4] = np.round(boxes[:4] * 4) / 4  # Exactly on edges and ties.
    inputs = {
        "X": _image(rng, dtype, largest, channels_first=False)[0],
        "boxes": boxes.astype("f4"),
        "box_indices": rng.integers(0, 2, 9, "i4"),
        "crop_size": np.array([_side(rng, largest), _side(rng, largest)], "i4"),
    }
    return Call(f"CropAndResize{method}", inputs, {"extrapolation_value": -7.5})


def crop_windows(rng, dtype="f4", largest=20):
    inputs = {
        "X": _image(rng, dtype, largest, channels_first=False)[0],
        "corners": rng.integers(-largest // 4, largest // 4, (2, 2), "i4"),
        "size": np.array([_side(rng, largest), _side(rng, largest)], "i4"),
    }
    return Call("CropWindows", inputs)
