"""Every checked op against live TensorFlow, and the report on the others."""

import gc
import json
from itertools import chain, cycle

import numpy as np
import onnx
import pytest

import halfpixel
from halfpixel._formats.tensorflow.to_onnx.checked import CHECKED_OPS, ORDINARY_OPS
from halfpixel.errors import UnsupportedError
from tests.formats.tensorflow.models import sessions, traced
from tests.formats.tensorflow.op_cases import CASES
from tests.formats.tensorflow.op_trials import Trial
from tests.support import commands
from tests.support.frameworks import tf

# The default run takes one trial of each of these, and of every sixteenth case.
ALWAYS = ("ScatterNd", "FakeQuantWithMinMaxVars: -1.0 to 1.0", "Conv2D BiasAdd", ": writes some")


def trials():
    """Each type once, and each case twice at least: first with open shapes, then in the modes by turns."""
    for number, case in enumerate(CASES.values()):
        others = ("static", "fed") if "fed" in case.modes else ("static", "dynamic")
        if len(case.dtypes) < 3:
            others = ("fed",) if number % 2 and "fed" in case.modes else ("static",)
        modes = chain(["dynamic"], cycle(others))
        for turn, (dtype, mode) in enumerate(
            zip(case.dtypes * (2 // len(case.dtypes) or 1), modes, strict=False)
        ):
            is_default = turn == 0 and (number % 16 == 0 or case.name in ALWAYS)
            marks = [] if is_default else [pytest.mark.exhaustive]
            yield pytest.param(case, dtype, mode, id=f"{case.name.strip(': ')}-{dtype}-{mode}", marks=marks)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all trials. Meanwhile the collector skips the many objects of the test session."""
    gc.freeze()
    yield tmp_path_factory.mktemp("trials")
    gc.unfreeze()


@pytest.mark.tensorflow
@pytest.mark.parametrize(("case", "dtype", "mode"), list(trials()))
def test_an_op_gives_tensorflow_s_values(case, dtype, mode, folder):
    trial = Trial(case, dtype, mode)
    assert trial.runs, "TensorFlow refuses every draw"
    conversion = trial.convert(folder)
    assert set(case.ops) <= set(conversion.report.unchecked_ops) <= CHECKED_OPS
    onnx.checker.check_model(conversion.model)
    for optimize in (False, True):
        trial.assert_followed_by(
            halfpixel.session(conversion, native=False, optimize=optimize, threads=1).run
        )


def test_every_op_that_is_called_checked_has_a_case():
    assert {op for case in CASES.values() for op in case.ops} == ORDINARY_OPS


def results_of(apply, *inputs):
    conversion = halfpixel.convert(traced(apply, *inputs))
    return [session.run(inputs)[0] for session in sessions(conversion)[2:]]


@pytest.mark.tensorflow
def test_updates_at_one_index_add_up():
    for result in results_of(lambda x: tf.scatter_nd([[19], [19]], x, [65]), np.float32([1, 2])):
        assert result.tolist() == [0] * 19 + [3] + [0] * 45


@pytest.mark.tensorflow
def test_threads_lose_no_update():
    indices, updates = np.zeros((50_000, 1), np.int32), np.ones((50_000, 16), np.float32)
    conversion = halfpixel.convert(traced(lambda *x: tf.scatter_nd(*x, [2, 16]), indices, updates))
    (result,) = halfpixel.session(conversion, threads=4).run([indices, updates])
    assert result.tolist() == [[50_000] * 16, [0] * 16]


@pytest.mark.tensorflow
@pytest.mark.parametrize("kind", ["args", "vars"])
def test_a_fake_quantization_s_range_is_nudged_as_in_tensorflow(kind):
    quantize = getattr(tf.quantization, f"fake_quant_with_min_max_{kind}")
    for result in results_of(lambda x: quantize(x, -1, 1), np.float32([-2, 2])):
        np.testing.assert_array_equal(result, quantize([-2.0, 2.0], -1, 1))
        assert result.astype(float).round(4).tolist() == [-0.9961, 1.0039]


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("op", "apply"),
    [
        ("AsString", lambda x: tf.as_string(x)),
        ("AsString", lambda x: tf.as_string(tf.cast(x, tf.int32), width=4)),
        ("Cast", lambda x: tf.raw_ops.Cast(x=x, DstT=tf.float16, Truncate=True)),
        ("Acos", lambda x: tf.acos(tf.cast(x, tf.float64))),
        ("Roll", lambda x: tf.roll(x, 1, tf.cast(x[0, 0, 0], tf.int32))),
    ],
)
def test_a_form_that_onnx_lacks_is_refused_by_name(op, apply):
    with pytest.raises(UnsupportedError, match=op):
        halfpixel.convert(traced(apply, [2, 3, 4]))


@pytest.mark.tensorflow
def test_the_report_names_the_unchecked_ops_at_any_depth():
    def apply(x):
        tf.debugging.assert_non_negative(x)
        return tf.map_fn(lambda y: y + tf.random.uniform([]), x), tf.random.shuffle(x)

    report = halfpixel.convert(traced(apply, [3])).report
    assert report.unchecked_ops == ("RandomShuffle", "RandomUniform")
    assert "RandomShuffle, RandomUniform" in str(report)
    assert "nchecked" not in str(halfpixel.convert(traced(tf.abs, [3])).report)


@pytest.mark.tensorflow
def test_the_command_line_names_them_in_json(tmp_path):
    function = traced(tf.random.shuffle, [3]).get_concrete_function()
    (tmp_path / "graph.pb").write_bytes(function.graph.as_graph_def().SerializeToString())
    done = commands.halfpixel(
        "convert", tmp_path / "graph.pb", "-o", tmp_path / "a.onnx", "--no-verify", "--json"
    )
    assert json.loads(done.out)["unchecked_ops"] == ["RandomShuffle"]
