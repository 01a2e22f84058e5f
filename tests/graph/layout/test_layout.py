"""The layout pass may move Transposes, never results. The judge is the same graph without the pass."""

import numpy as np
import onnx_ir as ir
import pytest

import halfpixel
from halfpixel._dialects.tensorflow import resize_op
from halfpixel._graph import finish as finishing
from halfpixel._graph.builder import Builder
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.values import shape_of
from tests.support.resizing import op_types

SHAPE = (2, 6, 5, 4)


def conv(b, x):
    channels = shape_of(x)[3]
    weights = np.cos(np.arange(4 * channels, dtype=np.float32)).reshape(4, channels, 1, 1)
    return b.channels_first(x, lambda planes: b.op("Conv", planes, weights))


def per_channel(x):
    return np.arange(1, shape_of(x)[3] + 1, dtype=np.float32)


def quantized(b, x, scale, **axis):
    zero = np.full(np.shape(scale), 128, np.uint8)
    return b.op("DequantizeLinear", b.op("QuantizeLinear", x, scale, zero, **axis), scale, zero, **axis)


def resized(b, x, size):
    return emit_op(b, "resize", resize_op("resize", "ResizeBilinear", half_pixel_centers=True), x, size)


NEUTRAL = {
    "relu": lambda b, x: b.op("Relu", x),
    "scalar": lambda b, x: b.op("Mul", x, 0.5),
    "bias": lambda b, x: b.op("Add", x, per_channel(x)),
    "quantized bias": lambda b, x: b.op(
        "Sub", b.op("DequantizeLinear", per_channel(x).astype(np.uint8), np.float32(0.5)), x
    ),
    "prelu": lambda b, x: b.op("PRelu", x, per_channel(x).reshape(1, 1, -1)),
    "where": lambda b, x: b.op("Where", b.op("Greater", x, 0.0), x, per_channel(x)),
    "quantize": lambda b, x: quantized(b, x, np.float32(0.25)),
    "quantize per channel": lambda b, x: quantized(b, x, per_channel(x), axis=3),
    "concat": lambda b, x: b.op("Concat", x, b.op("Neg", x), axis=-1),
    "split": lambda b, x: b.op(
        "Concat", *reversed(b.ops("Split", 2, b.op("Tile", x, [1, 1, 1, 2]), axis=3, num_outputs=2)), axis=1
    ),
    "pad": lambda b, x: b.op("Pad", x, [0, 1, 0, 2, 0, 0, 3, 0]),
    "slice": lambda b, x: b.op("Slice", x, [0, -1], [4, -99], [1, -1], [1, -1]),
    "slice leading": lambda b, x: b.op("Slice", x, [0, 0], [2, 3]),
    "gather": lambda b, x: b.op("Gather", x, [0, -1, 0], axis=2),
    "softmax": lambda b, x: b.op("Softmax", x),
    "squeeze and excite": lambda b, x: b.op("Mul", conv(b, x), conv(b, b.op("ReduceMax", x, [1, 2]))),
    "residual": lambda b, x: b.op("Concat", x, conv(b, x), axis=3),
    "resize": lambda b, x: resized(b, x, (7, 3)),
    "resize by shape": lambda b, x: resized(b, x, b.op("Add", b.op("Shape", x, start=1, end=3), 1)),
}
OTHERS = {
    "conv": conv,
    "swap": lambda b, x: b.transpose(x, (0, 2, 1, 3)),
    "run-time bias": lambda b, x: b.op("Add", x, b.op("ReduceMax", x, [0, 1, 2], keepdims=0)),
}
ENDINGS = [
    lambda b, x: x,
    lambda b, x: b.op("Flatten", x),
    lambda b, x: b.op("ReduceMax", x, [1, 2], keepdims=0),
    lambda b, x: b.op("ReduceMin", x, [1], keepdims=0),
    lambda b, x: b.op("Gather", x, 0, axis=3),
    lambda b, x: b.op("Shape", x, start=-2),
]


def finished(write, shape=SHAPE, exact=True):
    b = Builder(exact=exact)
    for index, output in enumerate(write(b, b.input("image", np.float32, shape))):
        b.output(f"output {index}", output)
    return ir.to_proto(finishing.finish(b))


def assert_pass_changes_nothing(write, monkeypatch, shape=SHAPE):
    model = finished(write, shape)
    monkeypatch.setattr(finishing, "minimize_transposes", lambda graph: None)
    untouched = finished(write, shape)
    image = np.random.default_rng(0).integers(-8, 8, SHAPE).astype(np.float32)
    actual, expected = (
        halfpixel.session(m, optimize=False, threads=1).run(image) for m in (model, untouched)
    )
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, strict=True)
    assert op_types(model).count("Transpose") <= op_types(untouched).count("Transpose")
    return op_types(model)


@pytest.mark.parametrize("shape", [SHAPE, (None, None, None, 4)], ids=["known", "open"])
@pytest.mark.parametrize("name", NEUTRAL)
def test_only_the_edges_keep_a_transpose(name, shape, monkeypatch):
    ops = assert_pass_changes_nothing(
        lambda b, x: [conv(b, NEUTRAL[name](b, conv(b, x)))], monkeypatch, shape
    )
    assert ops.count("Transpose") == 2


@pytest.mark.parametrize("seed", range(60))
def test_seeded_graphs_keep_their_results(seed, monkeypatch):
    steps = [*NEUTRAL.values(), *OTHERS.values(), *[conv] * 6]

    def write(b, image):
        rng, values = np.random.default_rng(seed), [image]
        for _ in range(9):
            values.append(
                steps[rng.integers(len(steps))](b, values[-int(rng.integers(1, min(len(values), 3) + 1))])
            )
        return [
            ENDINGS[rng.integers(len(ENDINGS))](b, values[i]) for i in (-1, -2, rng.integers(len(values)))
        ]

    assert_pass_changes_nothing(write, monkeypatch, SHAPE if seed % 2 else (None, None, None, 4))


@pytest.mark.parametrize(
    "ending",
    [
        lambda b, x: b.op("ArgMax", x, axis=3, keepdims=0),
        lambda b, x: b.op("ReduceMean", x, [1, 2]),
        ENDINGS[2],
    ],
    ids=["labels", "pooled", "features"],
)
def test_an_output_without_a_layout_needs_no_transpose(ending, monkeypatch):
    assert (
        assert_pass_changes_nothing(lambda b, x: [ending(b, conv(b, x))], monkeypatch).count("Transpose") == 1
    )


def test_a_branch_to_many_outputs_does_not_hold_back_its_trunk(monkeypatch):
    def write(b, x):
        trunk = b.op("Relu", conv(b, x))
        return [conv(b, trunk), *b.ops("Split", 2, trunk, axis=3, num_outputs=2)]

    assert assert_pass_changes_nothing(write, monkeypatch).count("Transpose") == 3


def test_the_transpose_stays_on_the_small_side_of_our_resize():
    model = finished(lambda b, x: [resized(b, conv(b, resized(b, x, (3, 3))), (30, 30))])
    assert op_types(model) == ["ResizeBilinear", "Transpose", "Conv", "Transpose", "ResizeBilinear"]


def test_an_activation_stays_next_to_its_convolution():
    model = finished(lambda b, x: [b.op("Relu", conv(b, x))])
    assert op_types(model) == ["Transpose", "Conv", "Relu", "Transpose"]
