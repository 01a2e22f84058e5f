"""`inputs_as_nchw` and `outputs_as_nchw`."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import halfpixel
from halfpixel.errors import InvalidInputError
from tests.support import commands
from tests.support.frameworks import keras, torch
from tests.support.tflite_models import run_litert
from tests.support.verifying import SEGMENTER

IMAGE = np.random.default_rng(0).random((1, 104, 104, 3), np.float32)


def names_of(source, **options):
    session = halfpixel.session(halfpixel.convert(source, **options))
    return session.inputs[0].name, session.outputs[0].name


def transposes(converted):
    return [node.name for node in converted.model.graph.node if node.op_type == "Transpose"]


@pytest.mark.parametrize("is_onnx", [False, True])
@pytest.mark.parametrize(("turns_input", "turns_output"), [(True, True), (True, False), (False, True)])
def test_either_end_is_turned(turns_input, turns_output, is_onnx):
    source, (first, last) = halfpixel.convert(SEGMENTER).model if is_onnx else SEGMENTER, names_of(SEGMENTER)
    keys = {"inputs_as_nchw": [first] * turns_input, "outputs_as_nchw": [last] * turns_output}
    converted = halfpixel.convert(source, **keys)
    (result,) = halfpixel.session(converted).run(
        [last], {first: IMAGE.transpose(0, 3, 1, 2) if turns_input else IMAGE}
    )
    (expected,) = run_litert(Path(SEGMENTER).read_bytes(), [IMAGE])
    np.testing.assert_allclose(
        result, expected.transpose(0, 3, 1, 2) if turns_output else expected, atol=1e-5
    )
    assert halfpixel.verify(SEGMENTER, converted) and halfpixel.verify(converted.model, converted)
    assert halfpixel.convert(converted.model, **keys).model.graph == converted.model.graph
    assert len(transposes(converted)) <= 2 - turns_input - turns_output + is_onnx


@pytest.mark.tensorflow
@pytest.mark.parametrize("side", [None, 3])
def test_a_convolutional_network_keeps_no_transpose(side):
    """At these sizes, the shapes do not show the layout."""
    layers, image = keras.layers, keras.Input((side, side, 3), name="image")
    features = layers.Conv2D(3, 3, padding="same", activation="relu")(layers.Rescaling(2, -1)(image))
    pooled = layers.MaxPool2D(2, 1, "same")(layers.BatchNormalization()(features))
    model = keras.Model(
        image, layers.Conv2D(3, 1, activation="sigmoid")(layers.Concatenate()([features, pooled + features]))
    )
    first, last = names_of(model)
    converted = halfpixel.convert(model, inputs_as_nchw=[f"{first}:0"], outputs_as_nchw=last, opset=11)
    assert transposes(converted) == [] and halfpixel.verify(model, converted)


def test_behind_a_pipeline(tmp_path):
    (pipeline := tmp_path / "resize.json").write_text(
        '{"framework": "torchvision", "calls": [{"op": "Resize", "size": [104, 104]}, {"op": "ToTensor"}]}'
    )
    first, last = names_of(SEGMENTER, preprocess=pipeline)
    arguments = ("convert", SEGMENTER, "-o", tmp_path / "out.onnx", "--preprocess", pipeline)
    assert commands.halfpixel(*arguments, "--outputs-as-nchw", last).status == 0
    assert [
        x.dim_value for x in onnx.load(tmp_path / "out.onnx").graph.output[0].type.tensor_type.shape.dim
    ] == [1, 4, 44, 44]
    commands.halfpixel(*arguments, "--inputs-as-nchw", first).assert_refused("only an NHWC image")


def test_a_wrong_name_or_target():
    with pytest.raises(InvalidInputError, match=r"no input 'picture'\. It has"):
        halfpixel.convert(SEGMENTER, inputs_as_nchw=["picture"])
    with pytest.raises(InvalidInputError, match="outputs_as_nchw is for ONNX output"):
        halfpixel.convert(SEGMENTER, to="tflite", outputs_as_nchw=["mask"])


@pytest.mark.parametrize("opset", [None, 13])
@pytest.mark.parametrize(
    "nodes",
    [
        "y = Relu (x)",
        "a = Transpose <perm = [0, 3, 1, 2]> (x)  b = Relu (a)  y = Transpose <perm = [0, 2, 3, 1]> (b)",
        "p = Constant <value_ints = [1, 0, 0, 2]> ()  a = Constant <value_ints = [2, 1]> () "
        "y = Pad (x, p, , a)",
    ],
)
def test_someone_elses_graph_stays_valid(nodes, opset):
    head = '<ir_version: 8, opset_import: ["": 18]> g (float[1, 4, 5, 3] x) => (float[1, h, w, 3] y)'
    source = onnx.parser.parse_model(f"{head} {{ {nodes} }}")
    converted = halfpixel.convert(source, inputs_as_nchw="x", outputs_as_nchw="y", opset=opset)
    onnx.checker.check_model(converted.model, full_check=True)
    assert halfpixel.verify(source, converted)


@pytest.mark.torch
@pytest.mark.exhaustive
def test_a_channels_last_module():
    class Network(torch.nn.Conv2d):
        def forward(self, x):
            return super().forward((x / 255).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    module, shapes = Network(3, 4, 1).eval(), {"x": (1, 8, 9, 3)}
    first, last = names_of(module, shapes=shapes)
    converted = halfpixel.convert(module, shapes=shapes, inputs_as_nchw=first, outputs_as_nchw=last, opset=13)
    assert halfpixel.verify(module, converted) and halfpixel.verify(module, converted, shapes=shapes)
