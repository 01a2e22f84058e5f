"""A check must be able to fail, and say what it would have caught."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

import halfpixel
from tests.support import commands
from tests.support.faults import FAULTS, example_input
from tests.support.frameworks import keras, tf
from tests.support.tflite_models import ModelWriter
from tests.support.verifying import SEGMENTER, resizer


def _quantized_network(side, layers=3):
    rng, model = np.random.default_rng(0), ModelWriter()
    tensor, shape = model.input([1, side, side, 3], "int8", (1 / 255, -128)), [1, side, side, 3]
    for scale in [1 / 255, *[0.01] * (layers - 1)]:
        weights = model.constant(rng.integers(-127, 128, (3, 3, 3, 3), np.int8), (0.003, 0))
        bias = model.constant(np.zeros(3, np.int32), (scale * 0.003, 0))
        steps = dict.fromkeys(["stride_w", "stride_h", "dilation_w_factor", "dilation_h_factor"], 1)
        tensor = model.op(
            "CONV_2D", [tensor, weights, bias], shape=shape, quantization=(0.01, 0), padding="SAME", **steps
        )
    model.output(tensor)
    return model.to_bytes()


def _reduced(op, *operands, shape):
    model = ModelWriter()
    model.output(model.op(op, [model.input([1, 9, 13, 3]), *operands], shape=shape))
    return model.to_bytes()


def _with_steps_added(model, place, steps):
    name, offsets = model.graph.output[0].name, np.zeros((1, 224, 224, 3), np.int32)
    offsets[place] = steps
    for node in model.graph.node:
        node.output[:] = ["sound" if each == name else each for each in node.output]
    model.graph.initializer.append(numpy_helper.from_array(offsets, "offsets"))
    model.graph.node.extend(
        [
            helper.make_node("Cast", ["sound"], ["wide"], to=helper.np_dtype_to_tensor_dtype(offsets.dtype)),
            helper.make_node("Add", ["wide", "offsets"], ["moved"]),
            helper.make_node("Cast", ["moved"], [name], to=model.graph.output[0].type.tensor_type.elem_type),
        ]
    )
    return model


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("source", [SEGMENTER, _quantized_network(24)], ids=["float", "quantized"])
def test_each_planted_fault_is_a_difference(source, fault):
    model = halfpixel.convert(source).model
    assert halfpixel.verify(source, FAULTS[fault](model, example_input(model))).verdict == "differ"


@pytest.mark.parametrize(("place", "steps"), [(np.s_[:, -1], 14), (np.s_[0, 37, 41, 1], 100)], ids=str)
def test_the_largest_error_of_a_quantized_output_is_bounded(place, steps):
    source = _quantized_network(224)
    model = halfpixel.convert(source).model
    right = halfpixel.verify(source, model)
    assert right and right.outputs[0].smallest_fault < 14
    assert halfpixel.verify(source, _with_steps_added(model, place, steps)).verdict == "differ"


def test_a_match_states_what_it_would_have_caught():
    result = halfpixel.verify(SEGMENTER, halfpixel.convert(SEGMENTER))
    data = result.to_dict()
    assert len(data["controls"]) == 6 and all(data["controls"].values())
    assert data["smallest_fault"] in result.brief and "a mirrored input" in data["smallest_fault"]
    assert 0 < data["outputs"][0]["smallest_fault"] < 0.01


def test_a_source_that_a_mirror_does_not_change_matches_and_says_so():
    source = _reduced("MEAN", np.int32([1, 2]), shape=[1, 3])
    result = halfpixel.verify(source, halfpixel.convert(source))
    assert result and "missed a mirrored input" in result.smallest_fault


def test_outputs_that_ignore_the_input_show_nothing(tmp_path):
    source = tmp_path / "blind.tflite"
    source.write_bytes(_reduced("MUL", np.float32([0]), shape=[1, 9, 13, 3]))
    done = commands.halfpixel("convert", source, "-o", tmp_path / "blind.onnx")
    assert done.status == 0 and "unverified: its outputs are the same for every input" in done.out


def test_the_model_runs_on_stock_onnxruntime_too():
    source = resizer(half_pixel_centers=True)
    model = halfpixel.convert(source, exact=True).model
    assert len(halfpixel.verify(source, model).runtimes) == 2
    # The native kernel takes the place of this body.
    (body,) = model.functions
    body.node[-1].output[0] = "sound"
    body.node.append(helper.make_node("Neg", ["sound"], list(body.output)))
    assert "without our library" in halfpixel.verify(source, model).cause


def test_a_model_without_our_ops_runs_on_stock_onnxruntime_alone():
    source = resizer(half_pixel_centers=True)
    model = halfpixel.convert(source).model
    assert halfpixel.verify(source, model).runtimes == ("stock onnxruntime",)


@pytest.mark.tensorflow
@pytest.mark.exhaustive
def test_an_untrained_network_is_judged_by_its_inner_tensors():
    keras.utils.set_random_seed(0)
    source = keras.applications.MobileNetV3Small((64, 64, 3), weights=None)
    model = halfpixel.convert(source).model
    result = halfpixel.verify(source, model)
    assert result and result.inner_tensors
    for fault in ("constant output", "mirrored"):
        assert not halfpixel.verify(source, FAULTS[fault](model, example_input(model)))


@pytest.mark.tensorflow
def test_an_output_that_follows_only_the_input_s_size_depends_on_it():
    function = tf.function(lambda x: tf.shape(x), input_signature=[tf.TensorSpec([1, None, None, 3])])
    assert halfpixel.verify(function, halfpixel.convert(function)).verdict == "match"
