"""Each layer of an .armnn file, against Debian's Arm NN reading the same file."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import halfpixel
from tests.formats.armnn.layers import CASES
from tests.support.resizing import assert_within

pytestmark = pytest.mark.armnn


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    program, source = tmp_path_factory.mktemp("armnn") / "run_model", Path(__file__).with_name("run_model.cc")
    subprocess.run(["c++", source, "-o", program, "-larmnn", "-larmnnSerializer"], check=True)
    return program


def check(case, path, outputs):
    conversion = halfpixel.convert(path)
    for optimize in (True, False):
        results = halfpixel.session(conversion, native=False, optimize=optimize, threads=1).run(case.inputs())
        for actual, expected, shape in zip(results, outputs, case.output_shapes, strict=True):
            if expected.dtype.kind == "f":
                tolerance = max(1e-5, np.finfo(expected.dtype).eps) * float(np.abs(expected).max())
            else:
                tolerance = int(expected.dtype != np.int32 and not case.keeps_scale)
            assert_within(actual, expected.reshape(shape), tolerance)


@pytest.mark.parametrize("case", [case for case in CASES if case.formula is None], ids=str)
def test_layer_gives_arm_nn_s_result(case, runner, tmp_path):
    path = case.model().save(tmp_path / "layer.armnn")
    for index, array in enumerate(case.inputs()):
        array.tofile(f"{path}.in{index}")
    counts = len(case.input_shapes), len(case.output_shapes)
    run = subprocess.run([runner, path, *map(str, counts)], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    check(
        case, path, [np.fromfile(f"{path}.out{i}", case.output_dtype or case.dtype) for i in range(counts[1])]
    )


@pytest.mark.parametrize("case", [case for case in CASES if case.formula], ids=str)
def test_later_layer_follows_its_formula(case, tmp_path):
    check(case, case.model().save(tmp_path / "layer.armnn"), [case.formula(*case.inputs())])
