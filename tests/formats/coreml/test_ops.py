"""Every MIL op and every layer, against PyTorch."""

import pytest

from halfpixel._dialects import coreml as dialect
from halfpixel._formats.coreml.network import LAYERS
from halfpixel._formats.coreml.program import OPS
from tests.formats.coreml import layer_cases, op_cases
from tests.formats.coreml.writing import (
    ENCODINGS,
    WRITES,
    assert_close,
    assert_runs_like,
    in_pytorch,
    noise,
    outputs_of,
    program,
)

pytestmark = WRITES
_PROGRAMS = [
    pytest.param(case, encoding, id=f"{case.name}-{encoding}")
    for case in op_cases.CASES
    for encoding in ENCODINGS
    if encoding == "mlprogram" or (case.as_layers and (case.ios or 0) < 17)
]


@pytest.mark.exhaustive
def test_every_op_and_layer_has_a_case():
    """But for those that have tests of their own."""
    seen = {"classify", "non_maximum_suppression", "NonMaximumSuppression", "cropResize", "resizeBilinear"}
    for model in every_model():
        spec = model.get_spec() if hasattr(model, "get_spec") else model
        seen |= {layer.WhichOneof("layer") for layer in spec.neuralNetwork.layers}
        blocks = spec.mlProgram.functions["main"].block_specializations.values()
        seen |= {op.type for block in blocks for op in block.operations}
    untested = {*OPS, *LAYERS} - seen - set(dialect.OPS)
    assert {name for name in untested if not name.startswith("constexpr_")} == set()


def every_model():
    for case, encoding in (each.values for each in _PROGRAMS):
        yield program(case.write, case.inputs, encoding, case.ios, case.is_dynamic)
    yield from (write() for _, write, _, _ in layer_cases.CASES)


@pytest.mark.parametrize(("case", "encoding"), _PROGRAMS)
def test_a_program(case, encoding):
    model = program(case.write, case.inputs, encoding, case.ios, case.is_dynamic)
    assert_runs_like(model, case.inputs, in_pytorch(case.judge, *case.inputs))
    if case.is_dynamic:
        other = noise(*case.inputs[0].shape[:-2], 12, 10)
        assert_close(outputs_of(model, other), in_pytorch(case.judge, other))


@pytest.mark.parametrize(
    ("name", "write", "inputs", "judge"), layer_cases.CASES, ids=[x[0] for x in layer_cases.CASES]
)
def test_a_layer(name, write, inputs, judge):
    assert_runs_like(write(), inputs, in_pytorch(judge, *inputs))
