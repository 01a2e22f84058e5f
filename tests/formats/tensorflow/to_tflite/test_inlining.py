"""`inline` for .tflite output: builtins alone, in every kernel set and in CompiledModel."""

import numpy as np
import pytest
from ai_edge_litert.compiled_model import CompiledModel

import halfpixel
from halfpixel.errors import UnsupportedError
from tests.formats.tensorflow.cases import CALLS
from tests.support.frameworks import tf
from tests.support.litert import op_kinds, run_tflite
from tests.support.pipelines import CLASSIFIER, PIPELINES, classifier_input, pixels
from tests.support.resizing import assert_equivalent
from tests.support.tflite_models import KERNEL_SETS

IMAGE = pixels(67, 95)
FIXED = {"to": "tflite", "inline": True, "shapes": {"image": IMAGE.shape}}
_FAMILIES = (
    "tf.image.resize",
    "raw bicubic",
    "raw area",
    "ScaleAndTranslate",
    "crop_and_resize",
    "glimpse",
    "dtypes",
)
_LEFT_OUT = ("as input", "larger than the image", "bfloat16", "nearest, float64", "lanczos1", "lanczos5")
_CALLS = [
    x
    for x in CALLS
    if x.family in _FAMILIES and not any(word in x.name.replace("inputs", "") for word in _LEFT_OUT)
]


def assert_only_builtins(conversion):
    assert not conversion.report.needs_library and not [
        kind for kind in op_kinds(conversion.model) if "." in kind
    ]


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    "call",
    [
        pytest.param(x, id=str(x), marks=[pytest.mark.exhaustive] * bool(at % 12))
        for at, x in enumerate(_CALLS)
    ],
)
def test_every_resize_and_crop(call):
    inputs = call.inputs()
    signature = [tf.TensorSpec(array.shape, array.dtype) for array in inputs]
    function = tf.function(lambda *given: call.apply(*given), input_signature=signature, autograph=False)
    assert_only_builtins(conversion := halfpixel.convert(function, to="tflite", inline=True))
    for kernels in KERNEL_SETS:
        actual = run_tflite(conversion.model, inputs, kernels)[0]
        assert_equivalent(actual, function(*inputs).numpy(), inputs[0], interpolates=call.case().interpolates)


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_keeps_its_bits(name):
    assert_only_builtins(conversion := halfpixel.convert(PIPELINES[name], **FIXED))
    expected = halfpixel.session(halfpixel.convert(PIPELINES[name], exact=True)).run(IMAGE)
    for kernels in KERNEL_SETS:
        for actual, due in zip(run_tflite(conversion.model, [IMAGE], kernels), expected, strict=True):
            np.testing.assert_allclose(actual, due, rtol=0, atol=1e-6 * (name == "floats"), strict=True)


def test_compiled_model_runs_it_and_not_our_ops():
    expected, compiled = (
        classifier_input(IMAGE),
        CompiledModel.from_buffer(halfpixel.convert(CLASSIFIER, **FIXED).model),
    )
    inputs, outputs = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
    inputs[0].write(IMAGE)
    compiled.run_by_index(0, inputs, outputs)
    np.testing.assert_array_equal(outputs[0].read(expected.size, np.float32), expected.ravel())
    with pytest.raises(RuntimeError):
        ours = CompiledModel.from_buffer(halfpixel.convert(CLASSIFIER, **FIXED | {"inline": False}).model)
        ours.run_by_index(0, ours.create_input_buffers(0), ours.create_output_buffers(0))


@pytest.mark.parametrize(
    ("options", "words"), [({}, r"'Resize'.*--shape"), ({"decode": True}, "no builtin reads")]
)
def test_what_takes_an_op_of_ours_is_refused(options, words):
    with pytest.raises(UnsupportedError, match=words):
        halfpixel.convert(CLASSIFIER, to="tflite", inline=True, **options)
