"""The ways in which a file stores weights, and quantized patterns that onnxruntime's optimiser rewrites."""

import platform
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert import schema_py_generated as schema

import halfpixel
from halfpixel._formats.tflite.reader import read
from tests.formats.tflite.checks import (
    Fed,
    Stored,
    assert_close,
    assert_matches_litert,
    convert,
    run_onnx,
    single_op,
)
from tests.formats.tflite.operands import drawn, layer, scaled, sliding, x
from tests.formats.tflite.special import sparse_model
from tests.support.resizing import op_types
from tests.support.tflite_models import ModelWriter, pack, run_litert
from tests.support.tools import TOOLS


@pytest.mark.parametrize("block", [None, (1, 4), (2, 3)])
def test_sparse_weights(block):
    model, inputs = sparse_model(block)
    assert_matches_litert(model.to_bytes(), inputs)


def test_float16_weights_leave_no_node():
    model, image = ModelWriter(), drawn(1, 5, 5, 8)
    weights, bias = (
        model.op("DEQUANTIZE", [drawn(*shape, dtype="float16")], dtype="float32")
        for shape in [(8, 3, 3, 8), (8,)]
    )
    model.output(model.op("CONV_2D", [model.input(image.shape), weights, bias], **sliding("SAME")))
    assert op_types(assert_matches_litert(model.to_bytes(), [image])) == ["Transpose", "Conv", "Transpose"]


@pytest.mark.parametrize(
    ("op", "shape", "axis", "options"),
    [
        ("CONV_2D", (4, 3, 3, 8), 0, sliding("SAME")),
        ("DEPTHWISE_CONV_2D", (1, 3, 3, 8), 3, sliding("SAME", depth_multiplier=1)),
        ("FULLY_CONNECTED", (4, 8), 0, {"asymmetric_quantize_inputs": True}),
    ],
)
def test_dynamic_range_weights(op, shape, axis, options):
    image, (weights, _), bias = drawn(1, 5, 5, 8), layer("int8", shape, axis), drawn(shape[axis])

    def model_with(stored):
        return single_op(op, [Fed(image), stored, bias], [("float32",)], options)[0].to_bytes()

    scales = weights.quantization[0].reshape([-1 if i == axis else 1 for i in range(len(shape))])
    (ours,) = run_onnx(convert(model_with(weights)), [image])
    assert_close(ours, run_litert(model_with(weights.array * scales), [image])[0])
    # LiteRT also rounds the input to 8 bits.
    assert_close(ours, run_litert(model_with(weights), [image])[0], fraction=1e-2)


def test_early_dynamic_range_weights_are_int8_whatever_their_label():
    operands = [
        Fed(drawn(2, 32)),
        Stored(drawn(4, 32, dtype="int8").clip(-127).view(np.uint8), (0.01, 0)),
        drawn(4),
    ]
    model, inputs = single_op("FULLY_CONNECTED", operands, [("float32",)], {})
    assert_matches_litert(model.to_bytes(), inputs, fraction=2e-2)


def test_max_pool_needs_no_scale():
    options = sliding("SAME", 2, 2, filter_height=3, filter_width=2)
    model, inputs = single_op("MAX_POOL_2D", [Fed(drawn(1, 5, 6, 3, dtype="int8"))], [("int8",)], options)
    assert_matches_litert(model.to_bytes(), inputs)


def test_int4_weights():
    nibbles = drawn(3, 6, dtype="int32", low=-7, high=8)
    operands = [Fed(drawn(2, 6, dtype="int8"), (0.1, 3)), Stored(np.int8(nibbles), (0.2, 0)), None]
    model, inputs = single_op("FULLY_CONNECTED", operands, [("int8", (0.5, 0))], {})
    model.tensors[1].type = schema.TensorType.INT4
    model.buffers[1].data = np.uint8(nibbles.ravel()[::2] & 15 | (nibbles.ravel()[1::2] & 15) << 4)
    assert_matches_litert(model.to_bytes(), inputs, steps=1)


def test_buffers_after_the_flatbuffer_are_read_in_place():
    model, values, offset = ModelWriter(), drawn(100), 4096
    model.output(model.op("ADD", [model.input([100]), values]))
    whole = model.to_object()
    whole.buffers[1].data, whole.buffers[1].offset, whole.buffers[1].size = None, offset, values.nbytes
    data = pack(whole).ljust(offset, b"\0") + values.tobytes()
    assert_matches_litert(data, [drawn(100)])
    assert np.shares_memory(read(data).tensors[1].data, np.frombuffer(data, np.uint8))


def _largest_products(op):
    shape = {"CONV_2D": (16, 1, 1, 64), "FULLY_CONNECTED": (16, 64), "BATCH_MATMUL": (64, 16)}[op]
    operands = [
        Fed(np.full((1, 4, 4, 64), 127, np.int8), (1.0, -128)),
        Stored(np.full(shape, 127, np.int8), (1.0, 0)),
    ]
    operands += [] if op == "BATCH_MATMUL" else [Stored(np.zeros(16, np.int32), (1.0, 0))]
    options = {"CONV_2D": sliding("SAME"), "FULLY_CONNECTED": {}, "BATCH_MATMUL": {"adj_x": False}}[op]
    model, inputs = single_op(op, operands, [("int8", (20000.0, 0))], options)
    return model.to_bytes(), inputs


@pytest.mark.parametrize("op", ["CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL"])
def test_the_largest_products_do_not_saturate(op):
    assert_matches_litert(*_largest_products(op))


_FIRST_VALUES = """
import sys, numpy, onnxruntime
for path in sys.argv[1:]:
    session = onnxruntime.InferenceSession(path)
    feed = {session.get_inputs()[0].name: numpy.full((1, 4, 4, 64), 127, "int8")}
    print(session.run(None, feed)[0].flat[0])
"""


@pytest.mark.exhaustive
@pytest.mark.tools
@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64"
)
def test_nor_do_they_on_a_processor_without_vnni(tmp_path):
    data, inputs = _largest_products("CONV_2D")
    model, always_signed = (halfpixel.convert(data).model for _ in range(2))
    (choice,) = (node for node in always_signed.graph.node if node.op_type == "If")
    branches = {each.name: each.g for each in choice.attribute}
    branches["else_branch"].CopyFrom(branches["then_branch"])
    models = [model, TOOLS["onnxsim"](model, ()), TOOLS["onnxslim"](model, ()), always_signed]
    paths = [tmp_path / f"{number}.onnx" for number in range(len(models))]
    for each, path in zip(models, paths, strict=True):
        onnx.save(each, path)
    command = ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", _FIRST_VALUES, *paths]
    values = subprocess.run(command, capture_output=True, check=True).stdout.split()
    expected = run_litert(data, inputs, "reference")[0].flat[0]
    assert [int(value) == expected for value in values] == [True, True, True, False]


def _int8_convolution(model, source, scale):
    weights, bias = layer("int8", (8, 3, 3, 8))
    steps = weights.quantization[0] * model.tensors[source].quantization.scale
    operands = [
        source,
        model.constant(weights.array, weights.quantization),
        model.constant(bias.array * 5, (steps, 0)),
    ]
    return model.op("CONV_2D", operands, quantization=(scale, -3), **sliding("SAME", activation="RELU"))


def test_an_int8_network_runs_on_integer_kernels(tmp_path):
    model = ModelWriter()
    first = _int8_convolution(model, model.input([1, 9, 9, 8], "int8", (0.03, 5)), 0.1)
    model.output(model.op("ADD", [first, _int8_convolution(model, first, 0.2)], quantization=(0.3, -100)))
    image, converted = drawn(1, 9, 9, 8, dtype="int8"), halfpixel.convert(model.to_bytes()).model
    unsigned = assert_matches_litert(model.to_bytes(), [image], steps=1)
    assert op_types(converted).count("If") == 2 and converted == halfpixel.convert(model.to_bytes()).model
    for optimise in (True, False):
        np.testing.assert_array_equal(*(run_onnx(x, [image], optimise) for x in (converted, unsigned)))
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "fused.onnx"), 3
    onnxruntime.InferenceSession(converted.SerializeToString(), options)
    fused = op_types(onnx.load(options.optimized_model_filepath))
    assert (fused.count("QLinearConv"), fused.count("QLinearAdd"), fused.count("DequantizeLinear")) == (
        2,
        1,
        0,
    )


def test_requantizing_between_layers_keeps_both_roundings():
    model = ModelWriter()
    coarse = model.op("QUANTIZE", [model.input([1, 9, 9, 8])], dtype="int8", quantization=(0.5, 0))
    fine = model.op("QUANTIZE", [coarse], quantization=(0.02, -60))
    model.output(_int8_convolution(model, fine, 0.05))
    assert_matches_litert(model.to_bytes(), [drawn(1, 9, 9, 8)], steps=1)


@pytest.mark.parametrize("pool", ["MAX_POOL_2D", "AVERAGE_POOL_2D"])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize("side", [7, None])
def test_zeros_padded_before_a_pool_count(pool, padding, side):
    model = ModelWriter()
    padded = model.op("PAD", [model.input([1, side, side, 8]), np.int32([[0, 0], [1, 1], [1, 2], [0, 0]])])
    model.output(model.op(pool, [padded], filter_height=3, filter_width=3, **sliding(padding, 2, 2)))
    assert_matches_litert(model.to_bytes(), [drawn(1, 7, 7, 8, high=-1)])


@pytest.mark.parametrize("side", [7, None])
def test_padding_before_a_same_convolution(side):
    model = ModelWriter()
    padded = model.op("PAD", [model.input([1, side, side, 8]), np.int32([[0, 0], [1, 1], [1, 2], [0, 0]])])
    model.output(model.op("CONV_2D", [padded, *layer("float32", (8, 3, 3, 8))], **sliding("SAME", 2, 2)))
    assert_matches_litert(model.to_bytes(), [drawn(1, 7, 7, 8)])


@pytest.mark.parametrize("scale", [np.inf, np.nan])
@pytest.mark.parametrize(
    ("op", "shape", "axis"), [("CONV_2D", (3, 2, 2, 3), 0), ("DEPTHWISE_CONV_2D", (1, 2, 2, 3), 3)]
)
def test_a_channel_whose_scale_is_not_finite_is_zero(op, shape, axis, scale):
    weights, bias = layer("int8", shape, axis)
    weights.quantization[0][1] = bias.quantization[0][1] = scale
    model, inputs = single_op(
        op, [x(1, 5, 6, 3, dtype="int8"), weights, bias], [scaled("int8", 1)], sliding("SAME")
    )
    assert_matches_litert(model.to_bytes(), inputs, steps=1)
