import pytest

pytest.importorskip("tensorflow")
pytest.importorskip("tf2onnx")

from halfpixel.sampling import crops
from halfpixel.sampling.specs import ResizeSpec
from tests.formats.tensorflow.cases import CALLS
from tests.support.equivalence import native_library, run_case, stock_onnxruntime


def numpy_reference(trial):
    """Where the model is one image op alone, and the report says all that it needs."""
    ops, (image, *others), size = trial.conversion.report.ops, trial.inputs, trial.expected.shape[1:3]
    spec, family = ops[0].source.spec if ops else None, trial.case.name.partition(":")[0]
    if isinstance(spec, ResizeSpec) and image.ndim == 4 and not others:
        if family.startswith(("raw", "tf.image.resize", "dtypes", "ScaleAndTranslate")):
            trial.assert_promised_level(spec.reference(image, size))
    elif isinstance(spec, crops.BoxCropSpec) and others:
        trial.assert_promised_level(spec.reference(image, *others[:2], size))
    elif isinstance(spec, crops.WindowSpec) and others:
        trial.assert_promised_level(spec.reference(image, size, others[0]))


def test_the_matrix_has_over_200_distinct_cases():
    assert len({str(call) for call in CALLS}) == len(CALLS) > 200


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_every_runner_gives_tensorflow_s_result(call):
    case, function = call.case(), call.function()
    case.source = lambda: function
    run_case(case, exact=False, runners=[stock_onnxruntime])
    trial = run_case(case, exact=True, runners=[native_library, stock_onnxruntime, numpy_reference])
    assert all(op.level == "exact" for op in trial.conversion.report.ops)
