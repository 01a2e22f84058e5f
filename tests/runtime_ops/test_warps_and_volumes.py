"""The warps and the resizes of volumes give the bits of docs/ops.md, and check what they are given."""

import itertools
import math

import numpy as np
import onnx
import onnx_ir as ir
import pytest

from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import finish
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.warps import NormalizedCoordinates, WarpEdge, WarpMethod, WarpSpec
from tests.runtime_ops.single_op import Call
from tests.support.deployments import RELEASES, run_every_way
from tests.support.resizing import assert_equivalent, assert_same_bits, noise

F = np.float32


def pixel(index, length, edge):
    if edge < 2:
        return index if 0 <= index < length else None if edge == 0 else min(max(index, 0), length - 1)
    line = list(range(length))
    there_and_back = line + (line[::-1] if edge == 3 else line[-2:0:-1])
    return there_and_back[index % len(there_and_back)]


def cubic(x):
    if x < 1:
        return (x * F(1.25) - F(2.25)) * x * x + F(1)
    return ((x * F(-0.75) + F(3.75)) * x - F(6)) * x + F(3) if x < 2 else F(0)


def taps(op, position):
    position = F(min(position, 2**23) if position >= -(2**23) else -(2**23))
    below = math.floor(position)
    fraction = position - F(below)
    if op == "WarpNearest":
        return [(round(float(position)), F(1))]
    if op == "WarpBilinear":
        return [(below, F(below + 1) - position), (below + 1, fraction)]
    return [(below + tap, cubic(abs(fraction - F(tap)))) for tap in range(-1, 3)]


def warped(op, image, rows, columns, edge, fill):
    """One channels-last image, pixel by pixel."""

    def summed(position, length, value):
        terms = [value(pixel(index, length, edge)) * weight for index, weight in taps(op, position)]
        return sum(terms[1:], terms[0])

    def row_at(y, column):
        filled = np.full(image.shape[2], fill, F)
        return summed(column, image.shape[1], lambda x: filled if None in (y, x) else image[y, x].astype(F))

    pairs = zip(rows.ravel(), columns.ravel(), strict=True)
    pixels = [summed(row, image.shape[0], lambda y, at=column: row_at(y, at)) for row, column in pairs]
    return np.reshape(pixels, (*rows.shape, -1))


def warp_call(op="WarpBilinear", shape=(2, 5, 4, 3), dtype="float32", batch=2, edge=0):
    rows, columns = (noise((batch, 4, 9), F, seed, between=(-9, 14)) for seed in (1, 2))
    rows[:, 0], columns[:, 1] = np.round(rows[:, 0] * 2) / 2, np.round(columns[:, 1] * 2) / 2
    rows[0, 2, :6] = columns[0, 3, :6] = [np.nan, np.inf, -np.inf, 1e30, -1e-30, -0.49999997]
    inputs = {"X": noise(shape, dtype), "row_positions": rows, "column_positions": columns}
    return Call(op, inputs, {"height_axis": 1, "width_axis": 2, "edge": edge, "fill_value": 7.5})


@pytest.mark.parametrize("op", ["WarpNearest", "WarpBilinear", "WarpBicubic"])
@pytest.mark.parametrize("edge", range(4))
def test_a_warp(op, edge):
    for shape, dtype, batch in (
        ((2, 5, 4, 3), "float32", 2),
        ((2, 1, 2, 1), "uint8", 1),
        ((1, 6, 1, 2), "float16", 1),
    ):
        call = warp_call(op, shape, dtype, batch, edge)
        image, rows, columns = call.inputs.values()
        expected = np.array(
            [warped(op, x, rows[n % batch], columns[n % batch], edge, 7.5) for n, x in enumerate(image)]
        )
        assert_same_bits(call.run(), expected)
        planar = call.changed(X=image.transpose(0, 3, 1, 2).copy(), height_axis=2, width_axis=3)
        assert_same_bits(planar.run(threads=3), expected.transpose(0, 3, 1, 2).copy())


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_whatever_is_written_for_a_warp_follows_its_spec(release, tmp_path):
    """GridSample where it is taken, our kernels, and their body: in both layouts, and at dynamic sizes."""
    image, grid, expected = noise((2, 7, 9, 3), F), noise((2, 5, 6, 2), F, between=(-3, 3)), {}
    for number, (method, edge, exact) in enumerate(itertools.product(WarpMethod, WarpEdge, (False, True))):
        spec = WarpSpec(
            method,
            NormalizedCoordinates(edge is WarpEdge.MIRROR),
            edge=edge,
            channels_first=bool(number // 2 % 3),
        )
        builder = Builder(exact=exact)
        inputs = builder.input("image", F, [None] * 4), builder.input("grid", F, [None, None, None, 2])
        builder.output("warped", emit_op(builder, "warp", ImageOp("test", "warp", {}, spec), *inputs))
        onnx.save(ir.to_proto(finish(builder)), tmp_path / f"{number}.onnx")
        np.savez(tmp_path / f"{number}.npz", image, grid)
        expected[str(number)] = spec.reference(image, grid), exact or spec.picks_pixels
    for key, actual in run_every_way(release, sorted(tmp_path.glob("*.onnx")), tmp_path).items():
        result, has_bits = expected[key.split()[0]]
        assert_equivalent(actual, result, image, interpolates=not has_bits)


def volume_call(op, dtype="float32"):
    image, rng, inputs = noise((2, 2, 5, 6, 7), dtype), np.random.default_rng(0), {}
    for name, length, count in zip(("depth", "row", "column"), image.shape[2:], (4, 9, 21), strict=True):
        inputs[f"{name}_indices"] = rng.integers(
            0, length, count if "Nearest" in op else (count, 3), np.int32
        )
        if "Nearest" not in op:
            inputs[f"{name}_weights"] = (rng.random((count, 3)) * rng.integers(0, 3, (count, 3))).astype(F)
    return Call(op, {"X": image, **inputs})


@pytest.mark.parametrize("dtype", ["float32", "uint8", "float16", "int64"])
def test_volumes(dtype):
    call = volume_call("ResizeVolumeNearest", dtype)
    image, *indices = call.inputs.values()
    assert_same_bits(call.run(threads=2), np.ascontiguousarray(image[:, :, *np.ix_(*indices)]))
    call = volume_call("ResizeVolume", dtype)
    expected, *tables = call.inputs.values()
    for axis in (4, 3, 2):
        lines, (indices, weights) = (
            np.moveaxis(expected.astype(F), axis, -1),
            tables[2 * axis - 4 : 2 * axis - 2],
        )
        expected = np.moveaxis(
            sum(lines[..., indices[:, tap]] * weights[:, tap] for tap in range(3)), -1, axis
        )
    assert_same_bits(call.run(threads=2), np.ascontiguousarray(expected))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (warp_call(edge=4), "edge must be 0 to 3"),
        (warp_call(shape=(2, 0, 4, 3)), "height and width of X"),
        (warp_call(batch=3), "row_positions"),
        (warp_call().changed(column_positions=np.zeros((2, 4, 8), F)), "column_positions"),
        (volume_call("ResizeVolume").changed(X=np.zeros((1, 5, 6, 7), F)), "X"),
        (volume_call("ResizeVolumeNearest").changed(depth_indices=np.int32([5])), "depth_indices"),
    ],
)
def test_bad_calls(call, words):
    with pytest.raises(Exception, match=words):
        call.run()


def test_a_volume_s_slices_are_limited_even_if_its_output_is_smaller():
    counts = {"depth": 1, "row": 40_000, "column": 40_000}
    tables = {f"{name}_indices": np.zeros((count, 1), np.int32) for name, count in counts.items()}
    tables |= {f"{name}_weights": np.ones((count, 1), F) for name, count in counts.items()}
    with pytest.raises(Exception, match=r"resized slices of shape \[2, 40000, 40000\] is past the limit"):
        volume_call("ResizeVolume").changed(X=np.zeros((1, 1, 2, 1, 1), F), **tables).run()
