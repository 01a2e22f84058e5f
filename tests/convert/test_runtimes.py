"""`runtime`, in convert, verify and inspect."""

from unittest import mock

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import halfpixel
from halfpixel._dialects.onnx.runtimes import OPENVINO
from halfpixel._runtime.other_runtimes import RuntimeProcess
from halfpixel.errors import InvalidInputError, MissingDependencyError, UnsupportedError
from tests.support import commands
from tests.support.calls import one_call
from tests.support.onnx_models import model_of, pytorch_nearest, resize_model, run_onnxruntime
from tests.support.pipelines import CLASSIFIER, PIPELINES, pixels
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, op_types
from tests.support.runtimes import OTHER_RUNTIMES, run_in, shared_processes
from tests.support.verifying import SEGMENTER

PHOTO = noise((1, 3, 400, 600), "float32")
ANTIALIASED = onnx.shape_inference.infer_shapes(
    resize_model(PHOTO.shape, sizes=[1, 3, 224, 224], mode="linear", antialias=1, exclude_outside=1, opset=18)
)
EACH_RUNTIME = pytest.mark.parametrize("runtime", OTHER_RUNTIMES)


@pytest.fixture(autouse=True)
def _shared():
    with shared_processes():
        yield


@pytest.mark.slow
@EACH_RUNTIME
def test_the_command_checks_the_model_there(runtime, tmp_path):
    done = commands.halfpixel(
        "convert", SEGMENTER, "-o", tmp_path / "out.onnx", "--runtime", runtime, "--json"
    )
    assert done.status == 0 and not onnx.load(tmp_path / "out.onnx").functions
    checked = done.json["verification"]
    assert checked["passed"] and [each.lower() for each in checked["runtimes"]] == [runtime]


@EACH_RUNTIME
def test_anyone_s_antialiased_resize_is_warned_of_named_and_repaired(runtime):
    (op,) = halfpixel.inspect(ANTIALIASED).ops
    assert "ignores its" in {each.kind: each.message for each in op.warnings}[runtime]
    result = halfpixel.verify(ANTIALIASED, ANTIALIASED, runtime=runtime)
    assert result.first_divergence.node.name == "resize" and f"runtime={runtime!r}" in result.remedy
    repaired = halfpixel.convert(ANTIALIASED, runtime=runtime)
    assert op_types(repaired.model).count("MatMul") == 2 and "ignores its" in repaired.report.ops[0].repaired
    assert_equivalent(run_in(runtime, repaired.model, [PHOTO])[0], run_onnxruntime(ANTIALIASED, PHOTO), PHOTO)


@EACH_RUNTIME
def test_inlining_alone_leaves_no_resize_that_it_gets_wrong(runtime):
    source = one_call(
        "pytorch", "interpolate", {"image": PHOTO}, size=[224, 224], mode="bilinear", antialias=True
    )
    default, inlined = (halfpixel.convert(source, inline=inline).model for inline in (False, True))
    assert "Resize" in op_types(default)
    assert_equivalent(run_in(runtime, inlined, [PHOTO])[0], run_onnxruntime(default, PHOTO), PHOTO)


@pytest.mark.opencv
def test_a_tie_is_judged_by_the_runtime_s_own_reading():
    model = onnx.shape_inference.infer_shapes(pytorch_nearest())
    image, kinds = (
        noise((1, 3, 26, 104), "float32"),
        [each.kind for each in halfpixel.inspect(model).ops[0].warnings],
    )
    assert "opencv" in kinds and "openvino" not in kinds
    converted = halfpixel.convert(model, like="onnxruntime", runtime="opencv").model
    assert_same_bits(run_in("opencv", converted, [image])[0], run_onnxruntime(model, image))


@EACH_RUNTIME
def test_a_model_with_our_ops_is_told_so_and_converts_again(runtime):
    options, image = {"shapes": {"image": (45, 68, 3)}}, pixels(45, 68)
    default = halfpixel.convert(CLASSIFIER, **options)
    result = halfpixel.verify(CLASSIFIER, default, runtime=runtime, **options)
    assert result.first_divergence.node.op_type == "ai.halfpixel.ResizeFixedPoint"
    again = halfpixel.convert(default.model, runtime=runtime)
    assert [op.emitted for op in again.report.ops] == ["standard ops"] and "Loop" not in op_types(again.model)
    np.testing.assert_allclose(
        run_in(runtime, again.model, [image])[0], halfpixel.session(default).run(image)[0], atol=1e-6
    )


@EACH_RUNTIME
def test_a_region_that_reaches_outside_the_image(runtime):
    image, roi = noise((1, 2, 9, 11), "float32"), [0, 0, 0.1, -0.2, 1, 1, 1.3, 0.7]
    region = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": -3.0}
    model = resize_model(image.shape, roi=roi, sizes=[1, 2, 6, 5], mode="linear", **region)
    expected, exact = run_onnxruntime(model, image), halfpixel.convert(model, exact=True)
    assert_equivalent(
        run_in(runtime, halfpixel.convert(model, runtime=runtime).model, [image])[0], expected, image
    )
    assert_equivalent(halfpixel.session(exact).run(image)[0], expected, image)
    assert [op.verdict for op in halfpixel.verify(model, exact).ops] == ["match"]


def _with_a_reduction():
    """OpenVINO fuses the Add into it, and then broadcasts its constant along the wrong axis."""
    return onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 18]>
        graph (float[5, 2, 2] x) => (float[5, 2] y) <int64[1] last = {-1}, float[2] shifts = {0.5, -1}> {
            ["negate"] negative = Neg (x)
            ["reduce"] product = ReduceProd <keepdims = 0> (negative, last)
            ["the sum"] sum = Add (product, shifts)
            ["last"] y = Tanh (sum)
        }
    """)


@pytest.mark.openvino
def test_any_other_node_that_goes_wrong_is_named_and_refused():
    model = _with_a_reduction()
    assert "at node 'the sum' (Add)" in halfpixel.verify(model, model, runtime="openvino").cause
    with pytest.raises(UnsupportedError, match=r"OpenVINO would not give.*'the sum'"):
        halfpixel.convert(model, runtime="openvino")


def test_without_the_runtime_a_model_is_written_and_called_unchecked():
    with mock.patch("halfpixel._runtime.other_runtimes.find_spec", return_value=None):
        report = halfpixel.convert(SEGMENTER, runtime="OpenVINO").report
        with pytest.raises(MissingDependencyError, match="pip install openvino"):
            RuntimeProcess(OPENVINO)
    assert "not shown to be right in OpenVINO: it is not installed" in str(report) and "f32" in str(report)


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        (CLASSIFIER, {"runtime": "openvino"}, UnsupportedError, r"'Resize'.*float64.*--shape"),
        (CLASSIFIER, {"runtime": "opencv"}, UnsupportedError, r"'Resize'.*open.*--shape"),
        (CLASSIFIER, {"runtime": "openvino", "decode": True}, UnsupportedError, "without --decode"),
        (CLASSIFIER, {"runtime": "opencv", "decode": True}, UnsupportedError, "without --decode"),
        (SEGMENTER, {"runtime": "tensorrt"}, InvalidInputError, r"openvino, opencv.*--inline"),
        (SEGMENTER, {"runtime": "opencv", "exact": True}, InvalidInputError, "OpenCV cannot be exact"),
        (CLASSIFIER, {"runtime": "opencv", "to": "tflite"}, InvalidInputError, "runtime is for ONNX"),
    ],
)
def test_refusals(source, options, error, words):
    with pytest.raises(error, match=words):
        halfpixel.convert(source, **options)


@EACH_RUNTIME
def test_the_ties_of_a_nearest_grid_sample(runtime):
    image, (rows, columns) = noise((1, 1, 10, 14), "float32"), np.indices((9, 13)) + 1
    grid = np.stack([columns / 7 - 1, rows / 5 - 1], -1)[None].astype(np.float32)
    node = helper.make_node("GridSample", ["x", "grid"], ["y"], "warp", mode="nearest")
    model = onnx.shape_inference.infer_shapes(
        model_of([node], image.shape, constants=[numpy_helper.from_array(grid, "grid")])
    )
    expected = run_onnxruntime(model, image)
    assert not np.array_equal(run_in(runtime, model, [image])[0], expected)
    assert runtime in [each.kind for each in halfpixel.inspect(model).ops[0].warnings]
    assert_same_bits(run_in(runtime, halfpixel.convert(model, runtime=runtime).model, [image])[0], expected)


@EACH_RUNTIME
def test_an_upsample_of_opset_9(runtime):
    image = noise((1, 2, 9, 11), "float32")
    model = resize_model(image.shape, scales=[1, 1, 2, 2], mode="linear", op="Upsample", opset=9)
    converted = halfpixel.convert(onnx.shape_inference.infer_shapes(model), runtime=runtime).model
    assert_equivalent(run_in(runtime, converted, [image])[0], run_onnxruntime(model, image), image)


@pytest.mark.parametrize("options", [{"inline": True}, {"opset": 13}], ids=str)
@pytest.mark.parametrize("name", ["classifier", "AREA"])
def test_a_model_with_open_sizes_converts_again(name, options):
    default, image = halfpixel.convert(PIPELINES[name]), pixels(45, 68)
    again = halfpixel.convert(default.model, **options)
    assert_same_bits(*(halfpixel.session(each).run(image)[0] for each in (again, default)))
