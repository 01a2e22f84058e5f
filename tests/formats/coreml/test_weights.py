"""Compressed weights, against coremltools' own expansion of them."""

from copy import deepcopy
from importlib import import_module

import numpy as np
import pytest

from tests.formats.coreml.kinds import (
    COMPRESSIONS,
    IMAGE,
    QUANTIZATIONS,
    compressed,
    module_with_weights,
    quantized_network,
)
from tests.formats.coreml.writing import (
    WRITES,
    assert_close,
    in_pytorch,
    mb,
    noise,
    outputs_of,
    program,
    quietly,
    traced,
)
from tests.support.frameworks import ct

pytestmark = WRITES


@pytest.mark.parametrize(("ios", "steps", "op_type"), COMPRESSIONS)
def test_a_programs_compression(ios, steps, op_type):
    model = compressed(ios, steps)
    with quietly():
        expanded = import_module("coremltools.optimize.coreml").decompress_weights(model)
    assert f"constexpr_{op_type}" in str(model.get_spec()) and "constexpr" not in str(expanded.get_spec())
    assert_close(outputs_of(model, IMAGE), outputs_of(expanded, IMAGE), 0)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_palette_of_vectors(axis):
    types = ct.converters.mil.mil.types
    indices = np.random.default_rng(0).integers(0, 4, (4, 6)).astype(types.np_uint2_dtype)
    expected = []

    def write(x):
        weights = mb.constexpr_lut_to_dense(indices=indices, lut=noise(2, 3, 4, 2), vector_axis=axis)
        expected.append(weights.op.materialized_val_inference() + np.float32(1))
        return mb.add(x=x, y=weights)

    model = program(write, [np.ones(1, np.float32)], ios=18)
    assert_close(outputs_of(model, np.ones(1, np.float32)), expected, 0)


def test_a_cast_constant():
    weights = noise(3, 40).astype(np.float16)
    model = program(
        lambda x: mb.mul(x=x, y=mb.constexpr_cast(source_val=weights, output_dtype="fp32")),
        [noise(1)],
        ios=16,
    )
    assert_close(outputs_of(model, noise(1)), [noise(1) * weights], 0)


@pytest.mark.parametrize(("bits", "mode"), QUANTIZATIONS)
def test_a_networks_quantization(bits, mode):
    tools = import_module("coremltools.models.neural_network.quantization_utils")
    quantized = quantized_network(bits, mode)
    with quietly():
        expanded = deepcopy(quantized)
        tools._dequantize_nn_spec(expanded.neuralNetwork)
    assert "rawValue" in str(quantized) and "rawValue" not in str(expanded)
    assert_close(outputs_of(quantized, IMAGE), outputs_of(expanded, IMAGE))


def test_a_network_in_float16():
    module = module_with_weights()
    spec = ct.models.utils._convert_neural_network_spec_weights_to_fp16(
        traced(module, IMAGE, "neuralnetwork").get_spec()
    )
    assert "float16Value" in str(spec)
    assert_close(outputs_of(spec, IMAGE), in_pytorch(module, IMAGE), 1e-3)
