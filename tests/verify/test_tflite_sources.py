"""verify against live LiteRT: good conversions pass, and planted faults are found and named."""

import json
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import halfpixel
from halfpixel._dialects.tflite import BILINEAR, DTYPES, NEAREST
from tests.support import commands
from tests.support.pipelines import UNIT, calls
from tests.support.tflite_models import ModelWriter
from tests.support.verifying import SEGMENTER, resizer, shifted, with_resize_attributes


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", [BILINEAR, NEAREST])
def test_a_conversion_passes_and_that_of_a_shifted_source_fails(op, dtype, exact):
    source, other = (resizer(op, dtype=dtype, half_pixel_centers=flag) for flag in (True, False))
    good = halfpixel.verify(source, halfpixel.convert(source, exact), exact=exact)
    assert good and good.passed and [check.verdict for check in good.ops] == ["match"]
    bad = halfpixel.verify(source, halfpixel.convert(other, exact), exact=exact)
    assert not bad and "'resized': a half-pixel shift" in str(bad)
    assert [check.verdict for check in bad.outputs] == ["differ"]
    assert json.loads(json.dumps(bad.to_dict(), allow_nan=False))["first_divergence"] == "resized"


def test_exact_asks_for_bits():
    source = resizer(shape=(1, 31, 47, 3), half_pixel_centers=True)
    result = halfpixel.verify(source, halfpixel.convert(source), exact=True)
    assert not result and "rounds in another way" in result.cause


def test_an_exact_model_passes_without_the_option_though_the_kernel_sets_disagree():
    source = resizer(shape=(1, 33, 20, 3), size=(257, 6), dtype="int8", half_pixel_centers=True)
    result = halfpixel.verify(source, halfpixel.convert(source, exact=True))
    assert result and result.against == "LiteRT's reference kernels" and "follows" in result.notes[0]


def test_rows_that_litert_reads_from_other_memory_are_no_alarm():
    source = resizer(shape=(1, 33, 33, 1), size=(513, 513), dtype="int16")
    assert halfpixel.verify(source, halfpixel.convert(source))


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"mode": "nearest"}, "nearest for linear"),
        ({"mode": "cubic"}, "cubic for linear"),
        ({"antialias": 1}, "antialiasing that the source does not have"),
        ({"coordinate_transformation_mode": "align_corners"}, "a half-pixel shift"),
    ],
)
def test_a_wrong_attribute_is_named(attributes, cause):
    source = resizer(shape=(1, 40, 52, 3), size=(17, 23), half_pixel_centers=True)
    model = with_resize_attributes(halfpixel.convert(source).model, **attributes)
    assert cause in halfpixel.verify(source, model).cause


def test_a_fault_is_found_where_the_op_s_own_tensor_is_flat_and_no_output_shows_it():
    model = ModelWriter()
    shape = [1, 8, 8, 3]
    zeros = model.op("MUL", [model.input(shape), np.zeros(3, np.float32)], shape=shape)
    model.output(
        model.op(BILINEAR, [zeros, np.int32([16, 16])], shape=[1, 16, 16, 3], half_pixel_centers=True)
    )
    result = halfpixel.verify(model.to_bytes(), shifted(halfpixel.convert(model.to_bytes()).model))
    assert result.outputs[0].verdict == "match" and "half-pixel" in result.cause


def test_only_the_faulty_op_is_blamed():
    result = halfpixel.verify(SEGMENTER, shifted(halfpixel.convert(SEGMENTER).model))
    assert [(check.name, check.verdict) for check in result.ops] == [
        ("upsample", "differ"),
        ("shrink", "match"),
    ]


def test_a_fault_outside_the_image_ops_fails_end_to_end():
    model = halfpixel.convert(SEGMENTER).model
    weights = next(each for each in model.graph.initializer if len(each.dims) == 4)
    weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights) * np.float32(1.05), weights.name))
    result = halfpixel.verify(SEGMENTER, model)
    assert result.first_divergence is None and result.cause.startswith("output 'mask'")


def test_an_op_that_cannot_be_paired_is_said_to_be():
    result = halfpixel.verify(SEGMENTER, halfpixel.convert(SEGMENTER, inline=True))
    assert result and result.ops[1].verdict == "unverified" and "only end to end" in result.brief


def _foreign(nodes, inputs, outputs, constants=()):
    inputs = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in inputs.items()
    ]
    graph = helper.make_graph(
        nodes, "g", inputs, list(map(helper.make_empty_tensor_value_info, outputs)), constants
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def test_a_channels_first_model_with_other_names_is_matched():
    sizes = numpy_helper.from_array(np.int64([1, 3, 20, 17]), "sizes")
    node = helper.make_node("Resize", ["data", "", "", "sizes"], ["out"], mode="linear")
    model = _foreign([node], {"data": [1, 3, 9, 13]}, ["out"], [sizes])
    result = halfpixel.verify(resizer(half_pixel_centers=True), model)
    assert result and "channels first" in result.notes[0] and result.ops[0].verdict == "match"


def _two_outputs():
    model = ModelWriter()
    first, second = (model.input([1, 4], name=name) for name in "ab")
    model.output(model.op("SUB", [first, second], shape=[1, 4], name="less"))
    model.output(model.op("LOG", [model.outputs[0]], shape=[1, 4], name="log"))
    return model.to_bytes()


def test_edges_are_matched_by_name_and_nans_agree():
    nodes = [
        helper.make_node("Sub", ["a:0", "b:0"], ["less:0"]),
        helper.make_node("Log", ["less:0"], ["log:0"]),
    ]
    model = _foreign(nodes, {"b:0": [1, 4], "a:0": [1, 4]}, ["log:0", "less:0"])
    assert halfpixel.verify(
        _two_outputs(), model, {"a": np.float32([[0, 1, 2, 3]]), "b": np.ones((1, 4), "f")}
    )
    model.graph.node.insert(1, helper.make_node("Abs", ["less:0"], ["size"]))
    model.graph.node[2].input[0] = "size"
    assert "NaN" in halfpixel.verify(_two_outputs(), model).cause


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (resizer(shape=(1, 9, 14, 3)), "has the shape 1x9x14x3"),
        (resizer(dtype="uint8"), "is uint8 where"),
        (resizer(size=(21, 17)), "one row too many"),
        (_two_outputs(), "takes the inputs"),
    ],
    ids=["shape", "dtype", "size", "count"],
)
def test_other_edges_are_a_difference(other, cause):
    assert cause in halfpixel.verify(resizer(), halfpixel.convert(other)).cause


def test_a_hybrid_model_passes():
    rng, model = np.random.default_rng(0), ModelWriter()
    tensor = model.input([1, 16, 16, 8])
    for _ in range(3):
        weights = model.constant(rng.integers(-127, 128, (8, 3, 3, 8), np.int8), (0.002, 0))
        tensor = model.op(
            "CONV_2D",
            [tensor, weights, np.zeros(8, np.float32)],
            shape=[1, 16, 16, 8],
            padding="SAME",
            stride_w=1,
            stride_h=1,
            dilation_w_factor=1,
            dilation_h_factor=1,
        )
    model.output(
        model.op(BILINEAR, [tensor, np.int32([32, 32])], shape=[1, 32, 32, 8], half_pixel_centers=True)
    )
    converted = halfpixel.convert(model.to_bytes()).model
    assert halfpixel.verify(model.to_bytes(), converted)
    result = halfpixel.verify(model.to_bytes(), shifted(converted))
    assert (result.ops[0].verdict, result.outputs[0].verdict) == ("differ", "differ")


def test_the_seed_fixes_the_result():
    model = shifted(halfpixel.convert(SEGMENTER).model)
    first, again, other = (halfpixel.verify(SEGMENTER, model, seed=seed).to_dict() for seed in (1, 1, 2))
    assert first == again and first["outputs"] != other["outputs"]


def test_a_remedy_keeps_the_pipeline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.tflite").write_bytes(resizer(shape=(1, 40, 52, 3), size=(17, 23), half_pixel_centers=True))
    Path("p.json").write_text(json.dumps(calls("pillow", {"op": "crop", "box": [0, 0, 52, 40]}, UNIT)))
    model = with_resize_attributes(halfpixel.convert("m.tflite", preprocess="p.json").model, mode="nearest")
    model.producer_name = "another converter"
    result = halfpixel.verify("m.tflite", model, preprocess="p.json")
    assert result.remedy == "halfpixel convert m.tflite -o fixed.onnx --preprocess p.json"


def test_a_remedy_keeps_shapes_and_cuts(tmp_path, monkeypatch):
    (tmp_path / "m.tflite").write_bytes(Path(SEGMENTER).read_bytes())
    monkeypatch.chdir(tmp_path)
    options = {"shapes": {"image": [2, 104, 104, 3]}, "outputs": ["upsample"]}
    model = shifted(halfpixel.convert("m.tflite", **options).model)
    model.producer_name = "another converter"
    done = commands.halfpixel(*shlex.split(halfpixel.verify("m.tflite", model, **options).remedy)[1:])
    assert done.status == 0 and halfpixel.verify("m.tflite", "fixed.onnx", **options)


@pytest.mark.parametrize("decode", [False, True])
def test_a_forgotten_pipeline_is_named(decode):
    pipeline = calls("pillow", {"op": "resize", "size": [104, 104]}, UNIT)
    result = halfpixel.verify(SEGMENTER, halfpixel.convert(SEGMENTER, preprocess=pipeline, decode=decode))
    assert result.verdict == "differ" and "with --preprocess" in result.headline
