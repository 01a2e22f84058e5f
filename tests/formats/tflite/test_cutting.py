"""--inputs and --outputs cut a .tflite model."""

import numpy as np
import pytest

import halfpixel
from halfpixel.errors import InvalidInputError, UnsupportedError
from tests.support.tflite_models import ModelWriter

VALUES = np.float32([[-2, 0.5, 3]])


def _model(last="Mystery"):
    model = ModelWriter()
    first, second = (model.input([1, 3], name=name) for name in ("first", "second"))
    size = model.op("ABS", [first], shape=[1, 3], name="size")
    total = model.op(
        "ADD",
        [model.op("MUL", [size, model.constant(VALUES, name="gain")], shape=[1, 3]), second],
        shape=[1, 3],
        name="total",
    )
    model.output(*model.custom(last, [total], [model.tensor([1], name="answer")]))
    return model.to_bytes()


@pytest.mark.parametrize(
    ("options", "inputs", "expected"),
    [
        ({"outputs": ["size"]}, ["first"], [abs(VALUES)]),
        ({"outputs": ["total", "size"]}, ["first", "second"], [abs(VALUES) * VALUES + VALUES, abs(VALUES)]),
        ({"inputs": ["size"], "outputs": ["total"]}, ["size", "second"], [VALUES * VALUES + VALUES]),
    ],
)
def test_a_cut_keeps_what_its_outputs_need(options, inputs, expected):
    result = halfpixel.convert(_model(), **options)
    session = halfpixel.session(result)
    assert [info.name for info in (*session.inputs, *session.outputs)] == inputs + options["outputs"]
    np.testing.assert_array_equal(session.run([VALUES] * len(inputs)), expected)
    assert halfpixel.verify(_model(), result, **options).passed


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"outputs": ["totel"]}, "no tensor 'totel'. Did you mean 'total'"),
        ({"inputs": ["gain"]}, "a constant"),
    ],
)
def test_a_name_that_does_not_fit(options, words):
    with pytest.raises(InvalidInputError, match=words):
        halfpixel.convert(_model(), **options)


@pytest.mark.parametrize(
    ("op", "words"),
    [("Mystery", "with --outputs 'total'"), ("edgetpu-custom-op", "compiled for the Edge TPU")],
)
def test_a_refusal_of_the_last_op_says_what_to_do(op, words):
    with pytest.raises(UnsupportedError, match=words):
        halfpixel.convert(_model(op))
