"""The uint8 resizes of Pillow, OpenCV and PyTorch give the live libraries' very bits."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import halfpixel
import halfpixel_ops
from halfpixel._formats.tflite.own_options import OwnOptions
from tests.dialects.byte_cases import RESIZES, random_image
from tests.support import run_cases
from tests.support.calls import one_call, runner
from tests.support.frameworks import cv2, marks_for
from tests.support.litert import run_tflite
from tests.support.resizing import assert_same_bits, noise, op_types
from tests.support.tflite_models import ModelWriter
from tests.support.training_libraries import LIBRARIES, each_picture, installed_version, needs_pillow_13

LIBRARY = halfpixel_ops.get_library_path()
FRAMEWORKS = [pytest.param(name, marks=marks_for(name)) for name in LIBRARIES]
# One for each op, order of passes and way of working out its tables.
SAMPLE = "pillow-LANCZOS-box-gap pillow-HAMMING-LA opencv-LINEAR opencv-AREA opencv-CUBIC pytorch-bicubic"
# With the op that each is written as, for an image of 23 by 32.
CALLS = [
    ("pillow", {"size": (12, 10), "resample": "MKS2013"}, "ResizeFixedPoint"),
    ("pillow", {"size": (5, 4), "box": (1.5, 2, 30, 21), "reducing_gap": 2}, "ResizeMeanFixedPoint"),
    ("opencv", {"dsize": (41, 10), "interpolation": "LINEAR"}, "ResizeFixedPointWide"),
    ("opencv", {"dsize": (41, 10), "interpolation": "CUBIC"}, "ResizeSeparableRounded"),
    ("opencv", {"fx": 0.25, "fy": 0.5, "interpolation": "AREA"}, "ResizeMeanRounded"),
    ("pytorch", {"size": (9, 40), "mode": "bicubic", "antialias": True}, "ResizeFixedPoint"),
]
IMAGE = noise((1, 23, 32, 3), "uint8")


def calls(by_default):
    return pytest.mark.parametrize(
        ("framework", "parameters", "op"),
        [
            pytest.param(*each, marks=marks_for(each[0]) + [pytest.mark.exhaustive] * (at not in by_default))
            for at, each in enumerate(CALLS)
        ],
    )


def described(framework, parameters, shape, op=None):
    op, image = op or LIBRARIES[framework][0], {"image": ("uint8", shape)}
    return one_call(framework, op, image, installed_version(framework), layout="NHWC", **parameters)


def run_elsewhere(path, library, optimize=True, python=sys.executable, **environment):
    command = [python, run_cases.__file__, path, library, str(optimize)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def stored_cases(framework, count, path):
    found = {
        name: (
            resize.model,
            [
                ({key: run_cases.packed(x) for key, x in feed.items()}, run_cases.packed(expected))
                for feed, expected in resize.cases(count, seed)
            ],
        )
        for seed, (name, resize) in enumerate(RESIZES.items(), count)
        if resize.framework == framework
    }
    path.write_bytes(pickle.dumps(found))
    return path


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=marks_for(RESIZES[name].framework)) for name in SAMPLE.split()]
)
def test_a_sample_of_sizes_with_the_library_and_without(name):
    model, cases = RESIZES[name].model, RESIZES[name].cases(60)
    assert run_cases.mismatches(model, cases, LIBRARY) == []
    assert run_cases.mismatches(model, cases[:30]) == []


@pytest.mark.exhaustive
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_thousand_sizes_on_every_vector_path(framework, tmp_path):
    cases = stored_cases(framework, 1000, tmp_path / "cases")
    for path in ("baseline", "avx2", "avx512", "vnni", "neon"):
        child = run_elsewhere(cases, LIBRARY, HALFPIXEL_VECTOR_PATH=path)
        if path == "baseline" or "this processor has only" not in child.stderr:
            assert (child.returncode, child.stdout) == (0, ""), f"{path}: {child.stderr}"


@pytest.mark.exhaustive
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_bodies_in_either_onnxruntime_optimised_and_not(framework, tmp_path):
    cases = stored_cases(framework, 25, tmp_path / "cases")
    oldest = os.environ.get("HALFPIXEL_OLDEST_PYTHON", sys.executable)
    for python, optimize in [(sys.executable, False), (oldest, False), (oldest, True)]:
        child = run_elsewhere(cases, "", optimize, python)
        assert (child.returncode, child.stdout, child.stderr) == (0, "", "")


@needs_pillow_13
def test_a_weight_that_is_slightly_off_shows():
    model = halfpixel.convert(described(*CALLS[0][:2], IMAGE.shape)).model
    cases = [({"image": IMAGE}, LIBRARIES["pillow"][1](IMAGE, **CALLS[0][1]))]
    assert run_cases.mismatches(model.SerializeToString(), cases, LIBRARY) == []
    table = next(x for x in model.graph.initializer if x.name == model.graph.node[0].input[2])
    table.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(table) >> 10 << 10, table.name))
    assert run_cases.mismatches(model.SerializeToString(), cases, LIBRARY)
    verdicts = [
        halfpixel.verify(described(*CALLS[0][:2], IMAGE.shape), model, exact=x) for x in (False, True)
    ]
    assert [[op.verdict for op in each.ops] for each in verdicts] == [["match"], ["differ"]]
    assert [bool(each) for each in verdicts] == [True, False]


@pytest.mark.parametrize(
    ("framework", "settings", "factors"),
    [
        pytest.param(framework, settings, factors, marks=[*marks_for(framework), pytest.mark.exhaustive])
        for framework, settings in [
            *(("opencv", {"interpolation": x}) for x in ("LINEAR", "LINEAR_EXACT", "AREA", "CUBIC")),
            ("pytorch", {"mode": "bilinear"}),
            ("pytorch", {"mode": "bicubic", "antialias": True}),
        ]
        for factors in [(0.5, 0.5), (1 / 3, 0.25), (1.04, 0.7)]
    ],
)
def test_factors_in_place_of_a_size(framework, settings, factors):
    stated = {"scale_factor": factors} if framework == "pytorch" else {"fy": factors[0], "fx": factors[1]}
    run = runner(described(framework, settings | stated, [1, None, None, None]), native=True)
    rng = np.random.default_rng(0)
    for channels in [1, 2, 3, 4] * 10:
        image = random_image(rng, rng.integers(4, 40, 2), channels)
        assert_same_bits(run(image), LIBRARIES[framework][1](image, **settings, **stated))


@pytest.mark.opencv
def test_opencv_s_cubic_sums_the_end_of_a_row_in_integers():
    # The two sums part once in some thousands of values.
    image, parameters = noise((1, 4000, 5, 3), "uint8"), {"dsize": (5, 8000), "interpolation": "CUBIC"}
    expected, used_ipp = LIBRARIES["opencv"][1](image, **parameters), cv2.ipp.useIPP()
    for layout, order in (("NHWC", (0, 1, 2, 3)), ("NCHW", (0, 3, 1, 2))):
        given = image.transpose(order).copy()
        description = one_call("opencv", "resize", {"image": given}, layout=layout, **parameters)
        for native in (False, True):
            assert_same_bits(runner(description, native=native)(given), expected.transpose(order))
    conversion = halfpixel.convert(description, exact=True)
    assert "IPP" in str(conversion.report)
    assert halfpixel.verify(description, conversion, {"image": given}, exact=True)
    assert cv2.ipp.useIPP() == used_ipp


@pytest.mark.parametrize(
    ("channels", "parameters"),
    [(3, {"factor": 3}), (4, {"factor": (2, 5), "box": (1, 2, 30, 21)}), (2, {"factor": 1})],
)
def test_pillow_s_reduce(channels, parameters):
    image = noise((2, 23, 32, channels), "uint8")
    run = runner(described("pillow", parameters, [2, None, None, channels], "reduce"))
    assert_same_bits(run(image), each_picture(image, lambda x: x.reduce(**parameters)))


@needs_pillow_13
def test_pillow_copies_a_box_of_whole_pixels_at_their_own_size():
    parameters = {"size": (4, 5), "box": (1, 2, 5, 7), "resample": "MKS2013"}
    assert_same_bits(runner(described("pillow", parameters, IMAGE.shape))(IMAGE), IMAGE[:, 2:7, 1:5])


@calls(by_default=[1])
@pytest.mark.parametrize("shape", [IMAGE.shape, (1, None, None, 3)], ids=["fixed", "open"])
def test_every_command_knows_the_ops(framework, parameters, op, shape, tmp_path):
    description, path = described(framework, parameters, shape), tmp_path / "model.onnx"
    conversion = halfpixel.convert(description, exact=True)
    conversion.save(path)
    reported, inspection = conversion.report.to_dict()["ops"], halfpixel.inspect(path)
    assert op in op_types(conversion.model) and {each["level"] for each in reported} == {"exact"}
    assert not inspection.notes and "disagrees" not in str(inspection)
    for key in ("name", "settings", "emitted", "output"):
        assert [each[key] for each in inspection.to_dict()["ops"]] == [each[key] for each in reported]
    assert len(json.loads(json.dumps(halfpixel.translate(path, framework).to_dict()))["ops"]) == len(reported)
    verdict = halfpixel.verify(description, path, {"image": IMAGE}, exact=True)
    assert verdict and [each.verdict for each in verdict.ops] == ["match"] * len(reported)


@calls(by_default=[2])
def test_inlined_bodies_give_the_bits_and_are_inspected(framework, parameters, op):
    conversion = halfpixel.convert(described(framework, parameters, IMAGE.shape), inline=True)
    expected = LIBRARIES[framework][1](
        IMAGE, **({"resample": "BICUBIC"} if framework == "pillow" else {}) | parameters
    )
    assert_same_bits(halfpixel.session(conversion).run(IMAGE)[0], expected)
    assert len(halfpixel.inspect(conversion).ops) == len(conversion.report.ops)


@pytest.mark.parametrize(
    ("framework", "parameters", "op"), [*CALLS[2:5], CALLS[0], ("pillow", {"factor": 3}, "")]
)
def test_a_tflite_file_runs_them_and_converts_on(framework, parameters, op):
    call = "resize" if op else "reduce"
    conversion = halfpixel.convert(one_call(framework, call, {"image": IMAGE}, **parameters))
    (node,), (report,) = conversion.model.graph.node, conversion.report.to_dict()["ops"]
    tables = {each.name: numpy_helper.to_array(each) for each in conversion.model.graph.initializer}
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    source = {key: report[key] for key in ("name", "framework", "op", "settings")}
    model = ModelWriter()
    inputs, result = (
        [model.input(IMAGE.shape, "uint8"), *map(tables.get, node.input[1:])],
        model.tensor([1] * 4, "uint8"),
    )
    options = OwnOptions(attributes, report["output"]["shape"], IMAGE.shape, source)
    model.custom(f"ai.halfpixel.{node.op_type}", inputs, [result], options.pack())
    model.output(result)
    (expected,) = halfpixel.session(conversion).run(IMAGE)
    assert_same_bits(run_tflite(model.to_bytes(), [IMAGE])[0], expected)
    onward = halfpixel.convert(model.to_bytes(), exact=True)
    assert [(each.op.settings, each.level) for each in onward.report.ops] == [(report["settings"], "exact")]
    assert_same_bits(halfpixel.session(onward).run(IMAGE)[0], expected)
