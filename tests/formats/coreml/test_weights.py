"""Compressed weights, against coremltools' own expansion of them."""

from copy import deepcopy
from importlib import import_module

import numpy as np
import pytest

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
from tests.support.frameworks import ct, torch

pytestmark = WRITES
IMAGE = noise(1, 8, 6, 7)


def _module():
    torch.manual_seed(0)
    nn = torch.nn
    layers = (
        nn.Conv2d(8, 16, 3),
        nn.ConvTranspose2d(16, 8, 2, 2, groups=2),
        nn.BatchNorm2d(8),
        nn.Conv2d(8, 4, 1),
    )
    return nn.Sequential(*layers, nn.Flatten(2), nn.Linear(80, 16), nn.Flatten(), nn.Linear(64, 8))


_PRUNED = ("prune_weights", "OpMagnitudePrunerConfig", {"target_sparsity": 0.6})


def _palette(bits, **keys):
    return "palettize_weights", "OpPalettizerConfig", {"mode": "uniform", "nbits": bits, **keys}


def _linear(dtype, **keys):
    return "linear_quantize_weights", "OpLinearQuantizerConfig", {"dtype": dtype, **keys}


@pytest.mark.parametrize(
    ("ios", "steps", "op_type"),
    [
        *((16, [_palette(bits)], "lut_to_dense") for bits in (1, 6)),
        (16, [_linear("uint8", mode="linear")], "affine_dequantize"),
        (16, [_PRUNED], "sparse_to_dense"),
        (18, [_palette(3, granularity="per_grouped_channel", group_size=2)], "lut_to_dense"),
        (
            18,
            [_linear("int4", mode="linear", granularity="per_block", block_size=4)],
            "blockwise_shift_scale",
        ),
        (18, [_PRUNED, _linear("int8")], "sparse_blockwise_shift_scale"),
        (18, [_PRUNED, _palette(2)], "lut_to_sparse"),
        (18, [_palette(4), _linear("uint8", granularity="per_tensor")], "blockwise_shift_scale"),
    ],
)
def test_a_programs_compression(ios, steps, op_type):
    optimize, model = (
        import_module("coremltools.optimize.coreml"),
        traced(_module(), IMAGE, ios=ios, half=True),
    )
    with quietly():
        for index, (function, config, keys) in enumerate(steps):
            chosen = optimize.OptimizationConfig(getattr(optimize, config)(weight_threshold=8, **keys))
            model = getattr(optimize, function)(
                model, chosen, **({"joint_compression": True} if index else {})
            )
        expanded = optimize.decompress_weights(model)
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


@pytest.mark.parametrize(
    ("bits", "mode"),
    [
        (8, "LINEAR_QUANTIZATION"),
        (3, "LINEAR_QUANTIZATION"),
        (8, "LINEAR_SYMMETRIC"),
        (5, "LOOKUP_TABLE_LINEAR"),
    ],
)
def test_a_networks_quantization(bits, mode):
    tools = import_module("coremltools.models.neural_network.quantization_utils")
    mode = getattr(ct.models.model, f"_QUANTIZATION_MODE_{mode}")
    with quietly():
        quantized = tools._quantize_spec_weights(
            traced(_module(), IMAGE, "neuralnetwork").get_spec(), bits, mode
        )
        expanded = deepcopy(quantized)
        tools._dequantize_nn_spec(expanded.neuralNetwork)
    assert "rawValue" in str(quantized) and "rawValue" not in str(expanded)
    assert_close(outputs_of(quantized, IMAGE), outputs_of(expanded, IMAGE))


def test_a_network_in_float16():
    module = _module()
    spec = ct.models.utils._convert_neural_network_spec_weights_to_fp16(
        traced(module, IMAGE, "neuralnetwork").get_spec()
    )
    assert "float16Value" in str(spec)
    assert_close(outputs_of(spec, IMAGE), in_pytorch(module, IMAGE), 1e-3)
