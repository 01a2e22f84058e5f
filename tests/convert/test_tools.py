"""What other people's tools leave of a model, and what `verify` says of that."""

import contextlib
import copy

import numpy as np
import pytest
from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST

import halfpixel
from halfpixel._runtime.session import has_halved_tables
from tests.convert.matrix import BOXES, IMAGE
from tests.project.released_cases import CASES, call
from tests.support.calls import one_call
from tests.support.frameworks import tf
from tests.support.pipelines import CLASSIFIER, network, pixels
from tests.support.resizing import assert_within, noise, op_types
from tests.support.tools import TOOLS, quantize_static, to_float16
from tests.support.verifying import SEGMENTER

OPEN = one_call(
    "tensorflow",
    "ScaleAndTranslate",
    {"image": ("float32", (1, None, None, 3))},
    size=[44, 61],
    kernel_type="triangle",
)
CROP = call(
    "tensorflow", "CropAndResize", IMAGE.shape, others=[BOXES, np.int32([0, 0, 0])], crop_size=(23, 14)
)
CONSTANT_CROP = one_call(
    "tensorflow", "CropAndResize", {"image": IMAGE}, boxes=BOXES.tolist(), crop_size=[23, 14]
)
# In steps of an 8-bit number.
QUANTIZED, HALVED = 6, 1


def results(model, inputs, **options):
    session = halfpixel.session(model, **options)
    return session.run([x.astype(info.dtype) for x, info in zip(inputs, session.inputs, strict=True)])[
        0
    ].astype(np.float32)


def feed_of(model, inputs):
    return {value.name: array for value, array in zip(model.graph.input, inputs, strict=True)}


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"inline": True}, {"opset": 13}], ids=str)
@pytest.mark.parametrize(
    ("source", "inputs"), [(OPEN, [IMAGE]), (CROP.source, [IMAGE, *CROP.inputs[1:]])], ids=["open", "boxes"]
)
def test_positions_are_not_quantized(source, inputs, options):
    model = halfpixel.convert(source, **options).model
    # An open model is calibrated on another size. A blank and a white row give it the whole range.
    sample = IMAGE[:, :50, :70].copy() if source is OPEN else IMAGE
    if source is OPEN:
        sample[:, :9], sample[:, -9:] = 0, 255
    quantized = quantize_static(model, [feed_of(model, [sample, *inputs[1:]])])
    assert_within(results(quantized, inputs), results(model, inputs), QUANTIZED)


@pytest.mark.parametrize("options", [{}, {"opset": 21}], ids=str)
@pytest.mark.parametrize("keep_io_types", [False, True])
@pytest.mark.parametrize("source", [OPEN, CONSTANT_CROP], ids=["open", "constant boxes"])
def test_positions_are_not_halved(source, keep_io_types, options):
    model = halfpixel.convert(source, **options).model
    halved = to_float16(model, keep_io_types=keep_io_types)
    for native in (True, False):
        assert_within(results(halved, [IMAGE], native=native), results(model, [IMAGE]), HALVED)
    checked = halfpixel.verify(source, halved, IMAGE)
    assert checked and checked.precision == "float16"
    assert len(halfpixel.inspect(model).ops) == 1 and not halfpixel.inspect(model).notes


def test_without_the_functions_they_would_be_and_verify_names_the_op(monkeypatch):
    monkeypatch.setattr("halfpixel._formats.source.tune", lambda model, target, exact: None)
    broken = quantize_static(halfpixel.convert(OPEN).model, [{"image": IMAGE}])
    checked = halfpixel.verify(OPEN, broken, IMAGE)
    assert checked.first_divergence.name == "result" and "--inline" in checked.remedy


def test_boxes_that_a_model_is_given_are_halved_with_it():
    model, inputs = halfpixel.convert(CROP.source).model, [IMAGE, *CROP.inputs[1:]]
    assert halfpixel.verify(CROP.source, to_float16(model), inputs).cause


def test_a_blocked_op_keeps_its_tables_and_its_kernel():
    model = halfpixel.convert(OPEN, shapes={"image": IMAGE.shape}, exact=True).model
    kept = to_float16(model, op_block_list=[*DEFAULT_OP_BLOCK_LIST, "ResizeSeparable"])
    assert has_halved_tables(to_float16(model)) and not has_halved_tables(kept)
    assert_within(results(kept, [IMAGE]), results(model, [IMAGE]), HALVED)


def test_a_quantized_model_becomes_float16_from_opset_19_on():
    case = CASES["tflite-int8"]
    halved = to_float16(halfpixel.convert(case.source, opset=19).model)
    assert_within(results(halved, case.inputs), results(halfpixel.convert(case.source), case.inputs), 1)


@pytest.mark.slow
def test_verify_reports_the_loss_of_a_network():
    model, image = halfpixel.convert(SEGMENTER).model, noise((1, 104, 104, 3), "float32", between=(0, 1))
    checked = halfpixel.verify(SEGMENTER, quantize_static(model, [{"image": image}]), image)
    (output,) = checked.to_dict()["outputs"]
    assert checked and checked.precision == "8-bit" and 20 < output["signal_to_noise"] < 60
    assert not halfpixel.verify(SEGMENTER, quantize_static(model, [{"image": image / 100}]), image)


@pytest.mark.tools
def test_onnxslim_does_not_take_an_inlined_fraction_for_zero():
    case = CASES["tflite-int16-dynamic"]
    model = halfpixel.convert(case.source, inline=True).model
    assert "Shape" in op_types(model)
    assert_within(results(TOOLS["onnxslim"](model, []), case.inputs), results(model, case.inputs), 0)


def _padded(x):
    return tf.image.resize_with_pad(x, 64, 64)


def _one_box(x):
    return tf.image.crop_and_resize(x, [[0.13, 0.21, 0.77, 0.93]], [0], (23, 14))


def _area(x):
    return tf.image.resize(x, (44, 61), "area")


def _mapped(x):
    return tf.map_fn(_area, x)


@pytest.mark.exhaustive
@pytest.mark.tensorflow
@pytest.mark.tools
@pytest.mark.parametrize(
    ("tool", "apply", "shape", "breaking", "mending"),
    [
        ("float16", _area, IMAGE.shape, {"opset": 13}, {"opset": 13, "inline": True}),
        ("float16", _one_box, IMAGE.shape, {}, {"inline": True}),
        ("quantize_static", _padded, (1, None, None, 3), {}, {"exact": True}),
        ("quantize_static", _padded, (1, None, None, 3), {}, {"shapes": {"x": IMAGE.shape}}),
        ("onnxslim", _mapped, IMAGE.shape, {}, {"inline": True}),
    ],
)
def test_each_line_of_the_manual_avoids_its_fault(tool, apply, shape, breaking, mending):
    function = tf.function(apply, input_signature=[tf.TensorSpec(shape, name="x")], autograph=False)
    # The results span the same values at both sizes.
    image = np.where(IMAGE > 127, 255, 0).astype(np.float32)

    def checked(options):
        model = halfpixel.convert(function, **options).model
        is_open = not model.graph.input[0].type.tensor_type.shape.dim[1].dim_value
        sample = np.repeat(image[:, :20, :30], 9, 1).repeat(9, 2) if is_open else image
        return halfpixel.verify(function, TOOLS[tool](model, [{"x": sample}]), image)

    with contextlib.suppress(RecursionError):
        assert checked(breaking).cause
    assert checked(mending).passed


@pytest.mark.parametrize("tool", [to_float16, quantize_static])
def test_a_fault_is_not_taken_for_a_loss(tool):
    image, wrong = pixels(45, 68), copy.deepcopy(CLASSIFIER)
    wrong["calls"][-1]["std"] = [0.26] * 3
    right, faulty = (
        tool(halfpixel.convert(network(), preprocess=x).model, [{"image": image}])
        for x in (CLASSIFIER, wrong)
    )
    assert halfpixel.verify(network(), right, image, preprocess=CLASSIFIER)
    assert halfpixel.verify(network(), faulty, image, preprocess=CLASSIFIER).cause
    assert not halfpixel.verify(network(), right, image, preprocess=CLASSIFIER, exact=True)


@pytest.mark.slow
def test_an_inlined_network_is_not_called_exact():
    options = {"preprocess": CLASSIFIER, "shapes": {"image": (45, 68, 3)}}
    inlined = halfpixel.convert(network(), inline=True, **options)
    assert "inlined" in halfpixel.verify(network(), inlined, exact=True, **options).obstacle
