import pytest

from tests.formats.tensorflow.cases import CALLS
from tests.support.equivalence import native_library, run_case, stock_onnxruntime

pytestmark = pytest.mark.tensorflow


def is_one_op_alone(call):
    """Then the report says all that the NumPy reference needs."""
    if call.family in ("crop_and_resize", "glimpse"):
        return bool(call.others)
    if call.family == "ScaleAndTranslate":
        return not call.others
    return call.family.startswith(("raw", "tf.image.resize", "dtypes")) and len(call.shape) == 4


def numpy_reference(trial):
    (op,), (image, *others) = trial.conversion.report.ops, trial.inputs
    spec, size = op.source.spec, trial.expected.shape[1:3]
    operands = [size, others[0]] if trial.case.name.startswith("glimpse") else [*others[:2], size]
    trial.assert_promised_level(spec.reference(image, *operands))


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_every_runner_gives_tensorflow_s_result(call):
    case, function = call.case(), call.function()
    case.source = lambda: function
    run_case(case, exact=False, runners=[stock_onnxruntime])
    trial = run_case(case, exact=True, runners=[native_library, stock_onnxruntime])
    if is_one_op_alone(call):
        numpy_reference(trial)
    assert all(op.level == "exact" for op in trial.conversion.report.ops)
