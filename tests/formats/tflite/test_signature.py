"""A model's inputs and outputs: names, order, dynamic dimensions, shapes from the user, and signatures."""

from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import halfpixel
from halfpixel.errors import InvalidInputError, UnsupportedError
from models.make_tiny_segmenter import tiny_segmenter
from tests.formats.tflite.checks import assert_close, assert_matches_litert, convert, declared_shape, run_onnx
from tests.formats.tflite.operands import drawn, layer, sliding
from tests.formats.tflite.special import spelled_out_dilation
from tests.support.resizing import op_types
from tests.support.tflite_models import ModelWriter, pack, run_litert

i32 = np.int32


def _names(model):
    return [[info.name for info in side] for side in (model.graph.input, model.graph.output)]


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_outputs_may_be_inputs_constants_or_repeats(dtype):
    model = ModelWriter()
    unused, source = model.input([2], name="z:0"), model.input([2, 3], dtype, name="höhe/a b")
    flat = model.op("RESHAPE", [source, i32([6])], name="flat")
    model.output(flat, source, model.constant(drawn(4, dtype=dtype), name="table"), flat, unused)
    converted = assert_matches_litert(model.to_bytes(), [drawn(2), drawn(2, 3, dtype=dtype)])
    assert _names(converted) == [["z:0", "höhe/a b"], ["flat", "höhe/a b", "table", "flat_3", "z:0"]]


def test_empty_and_duplicate_names():
    model = ModelWriter()
    inputs = [model.input([2], name=name) for name in ("", "x", "x", "x_2")]
    model.output(model.op("SUB", inputs[:2], name=""), model.op("SUB", inputs[2:], name="x"))
    converted = assert_matches_litert(model.to_bytes(), [drawn(2) for _ in inputs])
    assert _names(converted) == [["input_0", "x", "x_2_2", "x_2"], ["output_0", "x_1"]]


def _network(shape):
    """Stores the shapes for a 1x8x8 input."""
    model = ModelWriter()
    operands = [model.input(shape, name="image"), *layer("float32", (4, 3, 3, 3))]
    half = [side and size for side, size in zip(shape, [1, 4, 4, 4], strict=True)]
    model.output(model.op("CONV_2D", operands, shape=half, name="features", **sliding("SAME", 2, 2)))
    return model


def test_one_conversion_serves_every_size():
    data = _network([None, None, None, 3]).to_bytes()
    for shape in [(1, 8, 8, 3), (2, 7, 10, 3), (1, 1, 1, 3)]:
        converted = assert_matches_litert(data, [drawn(*shape)])
    assert declared_shape(converted.graph.output[0]) == [None, None, None, 4]


@pytest.mark.parametrize("stored", [[1, 8, 8, 3], [None, None, None, 3]])
@pytest.mark.parametrize(
    ("given", "result"), [((2, 7, 10, 3), [2, 4, 5, 4]), ((None, 7, None, 3), [None, 4, None, 4])]
)
def test_given_shapes_replace_the_stored_ones(stored, given, result):
    converted = assert_matches_litert(
        _network(stored).to_bytes(), [drawn(2, 7, 10, 3)], shapes={"image": given}
    )
    assert declared_shape(converted.graph.output[0]) == result


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"picture": (1, 8, 8, 3)}, "no input 'picture'. It has: 'image'"),
        ({"image": (8, 8, 3)}, "has 4 dimensions"),
        ({"image": (1, 0, 8, 3)}, "must list positive integers"),
        ({"image": (1, 8, 8, 4)}, "does not work with the shapes given.*do not fit 4 channels"),
    ],
)
def test_unusable_shapes(shapes, message):
    with pytest.raises(InvalidInputError, match=message):
        halfpixel.convert(_network([1, 8, 8, 3]).to_bytes(), shapes=shapes)


@pytest.mark.parametrize("placeholder", [[], [1], [1, 1, 1, 4]])
def test_a_stored_side_of_one_may_mean_unknown(placeholder):
    model = _network([1, 8, 8, 3])
    model.tensors[-1].shape = placeholder
    assert_matches_litert(model.to_bytes(), [drawn(1, 8, 8, 3)])


def test_litert_decides_on_a_stored_shape_that_disagrees(monkeypatch):
    model = _network([1, 8, 8, 3])
    model.tensors[-1].shape = [1, 5, 5, 4]
    data, image = model.to_bytes(), drawn(1, 8, 8, 3)
    assert_close(run_onnx(halfpixel.convert(data).model, [image])[0], run_litert(data, [image])[0])
    # A fault of ours, which happens to give another shape.
    monkeypatch.setattr("halfpixel._graph.nn.layers.same_pads", lambda *_: (4, 4))
    with pytest.raises(UnsupportedError, match=r"file stores 1x5x5x4, and LiteRT gives 1x4x4x4.*--shape"):
        halfpixel.convert(data)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_size_computed_from_an_open_shape_is_still_a_plain_resize(dtype):
    model = ModelWriter()
    image = model.input([None, None, None, 3], dtype, (0.1, 0) if dtype == "int8" else None)
    shape = model.op("SHAPE", [image], dtype="int32", out_type="INT32")
    sides = model.op("STRIDED_SLICE", [shape, i32([1]), i32([3]), i32([1])], begin_mask=0)
    model.output(
        model.op(
            "RESIZE_NEAREST_NEIGHBOR", [image, model.op("MUL", [sides, i32([2, 2])])], half_pixel_centers=True
        )
    )
    assert "Resize" in op_types(assert_matches_litert(model.to_bytes(), [drawn(2, 5, 3, 3, dtype=dtype)]))


@pytest.mark.parametrize("side", [9, None])
@pytest.mark.parametrize("stride", [1, 2])
def test_a_spelled_out_dilation_becomes_one_convolution(side, stride):
    model, inputs = spelled_out_dilation(side, stride)
    converted = assert_matches_litert(model.to_bytes(), inputs)
    assert ("Reshape" in op_types(converted)) == (stride != 1)


def _doubling(model, image, size):
    weights, bias = layer("float32", (2, 3, 3, 3))
    model.output(
        model.op("TRANSPOSE_CONV", [size, weights, image, bias], dtype="float32", **sliding("SAME", 2, 2))
    )
    return model.to_bytes()


def test_a_transposed_convolution_that_doubles_open_sides_needs_no_size_arithmetic():
    model = ModelWriter()
    image = model.input([None, None, None, 3])
    shape = model.op("SHAPE", [image], dtype="int32", out_type="INT32")
    leading = model.op("MUL", [model.op("SLICE", [shape, i32([0]), i32([3])]), i32([1, 2, 2])])
    data = _doubling(model, image, model.op("CONCATENATION", [leading, i32([2])], axis=0))
    converted = assert_matches_litert(data, [drawn(2, 5, 4, 3)])
    assert not {"Shape", "Pad"} & set(op_types(converted))


def test_a_built_in_size_that_no_longer_fits_is_refused():
    model = ModelWriter()
    data = _doubling(model, model.input([1, 4, 4, 3], name="image"), i32([1, 8, 8, 2]))
    with pytest.raises(InvalidInputError, match=r"TRANSPOSE_CONV.*dimension of 6 does not fit"):
        convert(data, shapes={"image": (1, 6, 6, 3)})


def test_a_backward_slice_from_before_the_start_is_empty():
    for side in (4, None):
        model = ModelWriter()
        model.output(
            model.op("STRIDED_SLICE", [model.input([side]), i32([-9]), i32([-99]), i32([-1])], begin_mask=0)
        )
        assert run_onnx(convert(model.to_bytes()), [drawn(4)])[0].shape == drawn(4)[-9:-99:-1].shape == (0,)


def test_signatures():
    model = ModelWriter()
    source = model.input([2], name="serving_x:0")
    model.output(model.op("NEG", [source]))
    model.op("SQUARE", [source])
    whole = model.to_object()
    second = schema.ModelT.InitFromPackedBuf(pack(whole), 0).subgraphs[0]
    second.outputs = [2]
    whole.subgraphs.append(second)
    for index, key in enumerate(["negate", "square"]):
        signature, alias = schema.SignatureDefT(), schema.TensorMapT()
        alias.name, signature.signatureKey, signature.subgraphIndex, signature.inputs = (
            "x",
            key,
            index,
            [alias],
        )
        whole.signatureDefs.append(signature)
    data, values = pack(whole), np.float32([1, 2, 3])
    assert run_onnx(convert(data, shapes={"x": (3,)}), [values])[0].tolist() == [-1, -2, -3]
    assert run_onnx(convert(data, signature="square"), [values[:2]])[0].tolist() == [1, 4]
    with pytest.raises(InvalidInputError, match="It has: 'negate', 'square'"):
        convert(data, signature="cube")


@pytest.mark.parametrize("exact", [False, True])
def test_the_example_model(exact):
    data = (Path(__file__).parents[3] / "models" / "tiny_segmenter.tflite").read_bytes()
    assert data == tiny_segmenter()
    ops = op_types(assert_matches_litert(data, [drawn(1, 104, 104, 3, low=0, high=1)], exact=exact))
    assert (ops.count("Resize"), ops.count("ResizeNearest"), ops.count("Transpose")) == (not exact, 1, 2)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16"])
@pytest.mark.parametrize("source", ["float32", "float16"])
def test_a_cast_out_of_range_saturates(source, dtype):
    values = np.array([-6e4, -300, -3.5, 0.9, 255.9, 256, 270, 6e4], source)
    model = ModelWriter()
    model.output(model.op("CAST", [model.input([8], source)], dtype=dtype, shape=[8]))
    (actual,) = halfpixel.session(halfpixel.convert(model.to_bytes())).run(values)
    np.testing.assert_array_equal(actual, run_litert(model.to_bytes(), [values], "default")[0], strict=True)
