"""What halfpixel.session takes, and how it fails."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import halfpixel
from halfpixel.errors import InvalidInputError, InvalidModelError, RunError
from tests.support import image_files as files
from tests.support.decoders import decoder, decoder_model, model_of

X = np.float32([[1, 2, 3]])
PICTURE = files.picture(5, 6)
PNG = files.saved(PICTURE, "PNG")


def subtraction():
    def info(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 3])

    nodes = [
        helper.make_node("Sub", ["a", "b"], ["difference"]),
        helper.make_node("Neg", ["a"], ["negative"]),
    ]
    return model_of(nodes, [info("a"), info("b")], [info("difference"), info("negative")])


def test_every_form_of_model(tmp_path):
    model, path = subtraction(), tmp_path / "modèle 1.onnx"
    onnx.save(model, path)
    for source in (model, path, str(path), path.read_bytes(), SimpleNamespace(model=model)):
        session = halfpixel.session(source, native=False, optimize=False, threads=1)
        np.testing.assert_array_equal(session.run([X, 3 * X]), [-2 * X, -X])


def test_every_form_of_input():
    session, feed = halfpixel.session(subtraction()), {"b": 3 * X, "a": X}
    for outputs in (session.run(feed), session.run(None, feed), session.run(([[1, 2, 3]], [[3, 6, 9]]))):
        np.testing.assert_array_equal(outputs, [-2 * X, -X])
    np.testing.assert_array_equal(session.run(["negative"], feed), [-X])
    assert [(each.name, each.dtype, each.shape, each.encoded_image) for each in session.inputs] == [
        (name, np.float32, ("n", 3), False) for name in "ab"
    ]
    assert [each.name for each in session.outputs] == ["difference", "negative"]


@pytest.mark.parametrize("string_shape", [None, [], [1], [None], [1, 1]], ids=str)
def test_every_form_of_file(string_shape):
    session = decoder(string_shape=string_shape)
    assert session.inputs[0].encoded_image
    forms = [PNG, bytearray(PNG), [PNG], {"file": PNG}]
    if string_shape is None:
        forms += [np.frombuffer(PNG, np.uint8), [np.frombuffer(PNG, np.uint8)], {"file": [PNG]}]
    elif len(string_shape) == 1:
        forms += [[[PNG]], [bytearray(PNG)], {"file": [PNG]}, np.array([PNG], object)]
    for given in forms:
        np.testing.assert_array_equal(session.run(given)[0], PICTURE)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a": X}, "no value for input 'b'"),
        ({"a": X, "b": X, "c": X}, "no input 'c'"),
        ([X], "pass a dict, or a list"),
        ([X, X.astype(np.float64)], "'b' must be float32, not float64"),
        ([X, X[0]], r"'b' must have shape \['n', 3\], not \[3\]"),
        ([X, "text"], "'b' must be an array of float32"),
    ],
)
def test_bad_inputs(given, message):
    with pytest.raises(InvalidInputError, match=message):
        halfpixel.session(subtraction()).run(given)


@pytest.mark.parametrize("string_shape", [None, [None]], ids=str)
def test_a_path_is_not_a_file(string_shape):
    with pytest.raises(InvalidInputError, match="takes the bytes of an image file, not str"):
        decoder(string_shape=string_shape).run("photo.png")


def test_bad_models(tmp_path):
    with pytest.raises(InvalidInputError, match="cannot read"):
        halfpixel.session(tmp_path / "absent.onnx")
    for data in (b"", PNG):
        with pytest.raises(InvalidModelError, match="not an ONNX model"):
            halfpixel.session(data)
    with pytest.raises(RunError, match="needs the native library"):
        halfpixel.session(decoder_model(), native=False)


def test_a_failure_is_one_line_and_prints_nothing(capfd):
    with pytest.raises(RunError, match=r"^onnxruntime failed: Sub node [^\n]*$"):
        halfpixel.session(subtraction()).run([X.repeat(2, 0), X.repeat(3, 0)])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("string_shape", [None, []], ids=str)
def test_external_data_is_found_beside_the_model(tmp_path, string_shape):
    model = decoder_model(string_shape=string_shape)
    model.graph.node[0].output[0] = "decoded"
    model.graph.node.append(helper.make_node("Max", ["decoded", "floor"], ["image"]))
    model.graph.initializer.append(numpy_helper.from_array(PICTURE[::-1], "floor"))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    (image,) = halfpixel.session(tmp_path / "model.onnx").run(PNG)
    np.testing.assert_array_equal(image, np.maximum(PICTURE, PICTURE[::-1]))


@pytest.mark.parametrize("rows", [2, 0])
def test_bfloat16_at_the_edges(rows):
    def info(name, dtype):
        return helper.make_tensor_value_info(name, dtype, [None, None])

    nodes = [helper.make_node("Identity", ["x"], ["same"]), helper.make_node("Cast", ["x"], ["wide"], to=1)]
    outputs = [info("same", TensorProto.BFLOAT16), info("wide", TensorProto.FLOAT)]
    session = halfpixel.session(model_of(nodes, [info("x", TensorProto.BFLOAT16)], outputs))
    x = np.arange(3 * rows).reshape(3, rows).astype(session.inputs[0].dtype).T
    same, wide = session.run(x)
    assert (same.dtype, same.shape, same.tobytes()) == (x.dtype, x.shape, x.tobytes())
    np.testing.assert_array_equal(wide, x.astype(np.float32), strict=True)
