"""Quantized LSTM layers as TensorFlow's converter writes them. cases.py has the float forms."""

from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import halfpixel
from halfpixel._formats.tflite.packing import packed, unpacked
from halfpixel.errors import UnsupportedError
from tests.formats.tflite.checks import assert_matches_litert
from tests.support.resizing import noise
from tests.support.tflite_models import ModelWriter


# LiteRT rounds each product's input to 8 bits where only the weights are quantized, and we do not.
@pytest.mark.parametrize("name", ["weights", "integers"])
def test_three_fused_layers(name):
    data = (Path(__file__).parent / "recorded" / "lstm" / f"{name}.tflite").read_bytes()
    for seed in range(4):
        assert_matches_litert(data, [noise([1, 12, 64], "float32", seed, (-1, 1))], fraction=0.02)
    result = halfpixel.convert(data)
    assert "starts its recurrent layers from zero" in str(result.report)
    assert halfpixel.verify(data, result).passed


def test_steps_that_share_a_variable_hand_their_state_on():
    model, weights = ModelWriter(), [noise(shape, "float32", 0, (-1, 1)) for shape in ([3, 2], [3, 3], [3])]
    state = model.variable([1, 3])
    for _ in range(3):
        model.output(
            model.op("RNN", [model.input([1, 2]), *weights, state], fused_activation_function="TANH")
        )
    assert_matches_litert(model.to_bytes(), list(np.float32([[[1, 2]], [[-1, 0]], [[0.5, 3]]])))


def test_a_cell_scale_that_litert_mishandles_is_refused():
    model = unpacked((Path(__file__).parent / "recorded" / "lstm" / "integers.tflite").read_bytes())
    cells = [tensor for tensor in model.subgraphs[0].tensors if tensor.type == schema.TensorType.INT16]
    cells[0].quantization.scale = [2**-16]
    with pytest.raises(UnsupportedError, match="cell scale below"):
        halfpixel.convert(packed(model))


def test_the_check_allows_for_rounding_inside_a_subgraph():
    model, weights = ModelWriter(), noise([16, 64], "int8").clip(-127)
    body, number = model.body()
    body.output(body.op("FULLY_CONNECTED", [body.input([1, 64]), body.constant(weights, (0.01, 0)), None]))
    operands, results = [model.input([1, 64])], [model.tensor([1, 16])]
    model.output(
        *model.op(
            "STABLEHLO_COMPOSITE",
            operands,
            results,
            decomposition_subgraph_index=number,
            composite_attributes=[0],
        )
    )
    model.operators[0].builtinOptions2.name = "dense"
    assert halfpixel.verify(model.to_bytes(), halfpixel.convert(model.to_bytes())).passed
