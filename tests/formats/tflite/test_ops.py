"""Every builtin against live LiteRT, with onnxruntime's optimiser on and off."""

import numpy as np
import pytest

from halfpixel._formats.tflite.node import BUILTINS
from tests.formats.tflite.cases import CASES
from tests.formats.tflite.checks import Fed, assert_matches_litert
from tests.support.tflite_models import run_litert


def _named(cases):
    return [
        pytest.param(case, id=f"{case.op}-{np.dtype(case.results[0][0])}-{index}") for index, case in cases
    ]


def _has_open_sides(case):
    return case.may_be_dynamic and any(isinstance(x, Fed) and x.array.ndim > 1 for x in case.operands)


@pytest.mark.parametrize("case", _named(enumerate(CASES)))
def test_fixed_shapes(case):
    model, inputs = case.model()
    # With LiteRT's own shapes stored, the converter checks the shapes that it infers too.
    for index, result in zip(model.outputs, run_litert(model.to_bytes(), inputs, case.kernels), strict=True):
        model.tensors[index].shape = list(result.shape)
    assert_matches_litert(model.to_bytes(), inputs, case.kernels, case.steps)


@pytest.mark.parametrize("case", _named(pair for pair in enumerate(CASES) if _has_open_sides(pair[1])))
def test_open_shapes(case):
    model, inputs = case.model(dynamic=True)
    assert_matches_litert(model.to_bytes(), inputs, case.kernels, case.steps)


def test_every_builtin_has_a_case():
    # Sparse weights and control flow have tests of their own.
    assert {case.op for case in CASES} == set(BUILTINS) - {
        "DENSIFY",
        "IF",
        "WHILE",
        "STABLEHLO_CASE",
        "STABLEHLO_COMPOSITE",
    }
