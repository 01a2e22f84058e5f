"""`opset`: every source at older and newer opsets, against the source."""

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from onnx import helper

import halfpixel
from halfpixel._graph.opsets import lower
from halfpixel.errors import InvalidInputError, UnsupportedError
from tests.formats.coreml.writing import GOLDEN, assert_runs_like
from tests.support import commands
from tests.support.frameworks import tf, torch
from tests.support.onnx_models import run_onnxruntime
from tests.support.resizing import assert_same_bits, noise
from tests.support.training_libraries import installed_version
from tests.support.verifying import SEGMENTER

IMAGE = np.random.default_rng(0).standard_normal((1, 5, 6, 7), np.float32)


def opset_of(converted):
    owners = (converted.model, *converted.model.functions)
    (version,) = {each.version for owner in owners for each in owner.opset_import if not each.domain}
    return version


@pytest.mark.parametrize("opset", [11, 12, 13, 17, 19, 22])
def test_a_tflite_model(opset):
    converted = halfpixel.convert(SEGMENTER, opset=opset)
    onnx.checker.check_model(converted.model, full_check=True)
    assert opset_of(converted) == opset and halfpixel.verify(SEGMENTER, converted)
    assert converted.model == halfpixel.convert(SEGMENTER, opset=opset).model
    assert [op.source.op.framework for op in halfpixel.inspect(converted).ops] == ["onnx", "tflite"]


def test_an_inlined_model_has_the_oldest_ir_version(tmp_path):
    done = commands.halfpixel("convert", SEGMENTER, "-o", tmp_path / "old.onnx", "--opset", 11, "--inline")
    assert done.status == 0 and onnx.load(tmp_path / "old.onnx").ir_version == 6


@pytest.mark.coreml
@pytest.mark.parametrize("opset", [11, 15, 21])
@pytest.mark.parametrize("name", ["vit", "mobilenet", "unet_flexible", "warp"])
def test_a_core_ml_model(name, opset):
    arrays, tolerance = np.load(GOLDEN / f"{name}.npz"), 1e-3 if name == "mobilenet" else 2e-5
    converted = assert_runs_like(
        GOLDEN / f"{name}.mlpackage", [arrays["x"]], [arrays["y"]], tolerance, opset=opset
    )
    assert opset_of(converted) == opset


@pytest.mark.parametrize("sides", [[37, 52], [None, None]])
@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("resample", ["NEAREST", "BICUBIC"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_an_antialiased_resize(dtype, resample, opset, sides):
    source = {
        "framework": "pillow",
        **installed_version("pillow"),
        "inputs": [{"name": "image", "dtype": dtype, "shape": [*sides, 3 if dtype == "uint8" else 1]}],
        "calls": [{"op": "resize", "size": [23, 11], "resample": resample}],
    }
    converted = halfpixel.convert(source, opset=opset)
    assert opset_of(converted) == opset and halfpixel.verify(source, converted)


@pytest.mark.torch
@pytest.mark.exhaustive
def test_a_pytorch_module_behind_a_pipeline():
    nn = torch.nn
    module = nn.Sequential(
        nn.Conv2d(3, 4, 3),
        nn.Hardswish(),
        nn.Upsample(scale_factor=0.5, mode="bicubic"),
        nn.LayerNorm(7),
        nn.Softmax(1),
    )
    calls = [{"op": "Resize", "size": [16, 16]}, {"op": "ToTensor"}]
    keys = {"shapes": {"input": (1, 3, 16, 16)}, "preprocess": {"framework": "torchvision", "calls": calls}}
    converted = halfpixel.convert(module.eval(), opset=12, **keys)
    assert opset_of(converted) == 12 and halfpixel.verify(module, converted, **keys)


def _node(op_type, *inputs, outputs=("result",), **attributes):
    return helper.make_node(op_type, list(inputs), list(outputs), **attributes)


_MEANINGS = {
    "softmax": ([_node("Softmax", "image", axis=1)], {}),
    "last softmax": ([_node("LogSoftmax", "image")], {}),
    "no reduction": ([_node("ReduceMax", "image", noop_with_empty_axes=1)], {}),
    "reduction": ([_node("ReduceL2", "image", "axes", keepdims=0)], {"axes": np.array([-1, 1])}),
    "uneven split": ([_node("Split", "image", outputs=("a", "b", "result"), axis=3, num_outputs=3)], {}),
    "some axes padded": (
        [_node("Pad", "image", "pads", "", "axes")],
        {"pads": np.array([1, 2, 3, 0]), "axes": np.array([3, 1])},
    ),
    "zeros before a pool": (
        [
            _node("Pad", "image", "pads", "", "axes", outputs=["padded"]),
            _node("MaxPool", "padded", kernel_shape=[2, 2]),
        ],
        {"pads": np.array([0, 0, 1, 1] * 2), "axes": np.arange(4)},
    ),
    "layer norm": (
        [_node("LayerNormalization", "image", "scale", axis=2, epsilon=0.1)],
        {"scale": IMAGE[0, 0]},
    ),
    "nothing reshaped": (
        [
            _node("Greater", "image", "nine", outputs=["is"]),
            _node("NonZero", "is", outputs=["places"]),
            _node("Transpose", "places", outputs=["rows"]),
            _node("Shape", "rows", outputs=["shape"]),
            _node("Reshape", "places", "shape", outputs=["same"], allowzero=1),
            _node("Cast", "same", to=1),
        ],
        {"nine": np.array(9, np.float32)},
    ),
    "dynamic quantization": (
        [
            _node("DynamicQuantizeLinear", "image", outputs=["raw", "scale", "zero"]),
            _node("DequantizeLinear", "raw", "scale", "zero"),
        ],
        {},
    ),
    "tanh gelu": ([_node("Gelu", "image", approximate="tanh")], {}),
    "mish": ([_node("Mish", "image")], {}),
    "gelu": ([_node("Gelu", "image")], {}),
    "NaN": (
        [
            _node("Sqrt", "image", outputs=["root"]),
            _node("LessOrEqual", "root", "image", outputs=["is"]),
            _node("Cast", "is", to=1),
        ],
        {},
    ),
}


def _source(nodes, constants):
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info("image", 1, IMAGE.shape)],
        [helper.make_tensor_value_info("result", 1, None)],
        [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    return onnx.shape_inference.infer_shapes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    )


@pytest.mark.parametrize("name", _MEANINGS)
@pytest.mark.parametrize("opset", [11, 13])
def test_an_op_whose_spelling_changed_keeps_its_meaning(name, opset):
    source = _source(*_MEANINGS[name])
    converted = halfpixel.convert(source, opset=opset)
    assert opset_of(converted) == opset
    np.testing.assert_allclose(
        run_onnxruntime(converted.model, IMAGE), run_onnxruntime(source, IMAGE, False), atol=1e-6
    )


@pytest.mark.parametrize(
    ("node", "constants", "lowest"),
    [
        (_node("Trilu", "image"), {}, 14),
        (_node("Pad", "image", "pads", mode="wrap"), {"pads": np.ones(8, int)}, 19),
        (
            _node("ScatterElements", "image", "places", "image", reduction="add"),
            {"places": np.zeros(IMAGE.shape, int)},
            16,
        ),
    ],
)
def test_a_refusal_names_the_node_and_the_lowest_opset(node, constants, lowest):
    node.name = "the node"
    with pytest.raises(
        UnsupportedError, match=f"opset 12 cannot.*the node.*lowest that would do is {lowest}"
    ):
        halfpixel.convert(_source([node], constants), opset=12)
    assert opset_of(halfpixel.convert(_source([node], constants), opset=lowest)) == lowest


@pytest.mark.parametrize("opset", [10, 99, "13", True])
def test_an_opset_out_of_range(opset):
    with pytest.raises(InvalidInputError, match="from 11 to"):
        halfpixel.convert(SEGMENTER, opset=opset)


def test_functions_and_open_lengths():
    source = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18, "own": 1]>
        graph (float[1, 5, 6, width] image) => (float[1, 5, 6, rest] result) {
            kept = own.Outer <nothing = 1> (image)
            first, result = Split <axis = -1, num_outputs = 2> (kept)
        }
        <domain: "own", opset_import: ["own": 1]>
        Outer <nothing> (x) => (y) { y = own.Inner <nothing: int = @nothing> (x) }
        <domain: "own", opset_import: ["": 18]>
        Inner <nothing> (x) => (y) { y = ReduceMax <noop_with_empty_axes: int = @nothing> (x) }
    """)
    np.testing.assert_array_equal(
        run_onnxruntime(halfpixel.convert(source, opset=13).model, IMAGE), IMAGE[..., 4:]
    )


def test_an_older_mod_would_fail_on_floats_only_as_it_runs():
    model = ir.from_proto(_source([_node("Mod", "image", "image")], {}))
    model.opset_imports[""] = 28
    assert "Mod of floats" in lower(model, 17)


def test_a_default_is_no_constant():
    source = _source([_node("ReduceL2", "image", "axes")], {"axes": np.array([1])})
    source.graph.input.append(helper.make_tensor_value_info("axes", 7, [1]))
    with pytest.raises(UnsupportedError, match="would do is 18"):
        halfpixel.convert(source, opset=13)


@pytest.mark.tensorflow
@pytest.mark.parametrize("opset", [11, 13, 18])
def test_the_body_of_a_crop_takes_any_number_of_boxes(opset):
    def crop(image, boxes):
        return tf.image.crop_and_resize(
            image, boxes, tf.zeros_like(boxes[:, 0], tf.int32), [14, 9], extrapolation_value=np.inf
        )

    source = tf.function(crop, input_signature=[tf.TensorSpec([1, 20, 30, 40]), tf.TensorSpec([None, 4])])
    session = halfpixel.session(halfpixel.convert(source, opset=opset), native=False)
    for count in (0, 1, 23, 24):
        inputs = noise((1, 20, 30, 40), "float32"), noise((count, 4), "float32", between=(-0.2, 1.2))
        assert_same_bits(session.run(inputs)[0], crop(*inputs).numpy())
