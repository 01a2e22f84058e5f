"""Our reading of Resize and Upsample, against ONNX's conformance cases and live onnxruntime."""

import itertools
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import halfpixel
from halfpixel._dialects.onnx import ALIGNMENTS, NEAREST_MODES, REGION_MODE, Reading
from halfpixel.errors import HalfpixelError, InvalidModelError
from tests.support.onnx_models import model_of, resize_model, run_onnxruntime
from tests.support.resizing import assert_equivalent, noise


def found(model, **shapes):
    return [op.source for op in halfpixel.inspect(model, shapes=shapes).ops]


def assert_reads_as_onnxruntime_runs(model, image):
    (resize,) = found(model)
    interpolates = resize.op.settings["mode"] != "nearest"
    assert_equivalent(resize.resize(image), run_onnxruntime(model, image), image, interpolates=interpolates)


def conformance_cases():
    from onnx.backend.test.case import node
    from onnx.backend.test.case.node import resize  # noqa: F401 (importing registers the cases)

    return [case for case in node._NodeTestCases if case.name.startswith("test_resize")]


def test_onnx_conformance_cases():
    pytest.importorskip("onnx", "1.24", reason="earlier releases expect other values of align_corners")
    with warnings.catch_warnings(action="ignore"):
        cases = conformance_cases()
    assert len(cases) >= 39
    for case in cases:
        (image, *operands), (expected,) = case.data_sets[0]
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        for value, array in zip(list(model.graph.input)[1:], operands, strict=True):
            model.graph.initializer.append(numpy_helper.from_array(array, value.name))
        (resize,) = found(model)
        for reading in (Reading.SPECIFICATION, Reading.REFERENCE_EVALUATOR):
            actual = resize.handle.read(reading).resize(image)
            np.testing.assert_allclose(actual, expected, case.rtol, case.atol, err_msg=case.name, strict=True)


METHODS = [
    *({"mode": "nearest", "nearest_mode": mode} for mode in NEAREST_MODES),
    {"mode": "linear"},
    {"mode": "cubic"},
    {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
    *({"mode": m, "antialias": 1, "exclude_outside": e} for m in ("linear", "cubic") for e in (0, 1)),
]


@pytest.mark.parametrize("coordinates", [*ALIGNMENTS, REGION_MODE])
@pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(map(str, method.values())))
def test_every_mode_as_onnxruntime_computes_it(method, coordinates):
    rng = np.random.default_rng(len(coordinates))
    for trial in range(8):
        source, target = rng.integers(2, 30, 2), rng.integers(1, 40, 2)
        target[0] = (source[0], 1, target[0])[min(trial // 2, 2)]
        factors = (target + rng.uniform(0.01, 0.9, 2) * (trial % 4 == 1) + 1e-3) / source
        request = {"scales": [1, 1, *factors]} if trial % 2 else {"sizes": [1, 2, *target]}
        if coordinates == REGION_MODE:
            starts, ends = rng.uniform(-0.1, 0.5, 2), rng.uniform(0.4, 1.1, 2)
            request |= {"roi": [0, 0, *starts, 1, 1, *ends], "extrapolation_value": 7.0}
        image = noise((1, 2, *source), np.float32, trial)
        model = resize_model(image.shape, coordinate_transformation_mode=coordinates, **method, **request)
        assert_reads_as_onnxruntime_runs(model, image)


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil"])
@pytest.mark.slow
def test_every_tie_falls_as_in_onnxruntime(rounding):
    for source, target in itertools.product(range(2, 30, 2), range(1, 48, 2)):
        image = np.arange(source, dtype=np.float32)
        assert_reads_as_onnxruntime_runs(resize_model([source], sizes=[target], nearest_mode=rounding), image)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("op", "opset", "factor"),
    [
        ("Upsample", 7, 1.7),
        ("Upsample", 9, 3),
        ("Resize", 10, 0.6),
        ("Resize", 10, 13 / 7),
        ("Resize", 11, 0.6),
        ("Resize", 13, 1.05),
        ("Resize", 18, 2),
    ],
)
def test_every_opset(op, opset, factor, mode):
    image = noise((1, 2, 7, 9), np.float32)
    model = resize_model(image.shape, scales=[1, 1, factor, factor], op=op, opset=opset, mode=mode)
    assert_reads_as_onnxruntime_runs(model, image)


@pytest.mark.parametrize(
    ("shape", "request_"),
    [
        ((2, 5, 7, 3), {"sizes": [2, 9, 4, 3], "mode": "linear"}),
        ((2, 5, 7, 3), {"sizes": [4, 9], "axes": [-2, 1]}),
        ((2, 5, 7, 3), {"sizes": [5, 5, 7, 4]}),
        ((5, 7), {"scales": [1.5, 0.7], "mode": "cubic"}),
        ((2, 3, 11), {"scales": [1, 1, 2.5], "mode": "linear"}),
        ((1, 2, 5, 4, 6), {"sizes": [1, 2, 8, 4, 9], "mode": "linear"}),
        *(
            (
                (1, 2, 7, 11),
                {"sizes": [9, 9], "axes": [2, 3], "mode": "linear", "keep_aspect_ratio_policy": policy},
            )
            for policy in ("not_larger", "not_smaller")
        ),
    ],
)
def test_any_layout_and_rank(shape, request_):
    assert_reads_as_onnxruntime_runs(resize_model(shape, **request_), noise(shape, np.float32))


@pytest.mark.parametrize(
    ("dtype", "method"),
    [*itertools.product(["uint8", "float16"], [METHODS[0], METHODS[4], METHODS[7]]), ("int8", METHODS[4])],
)
def test_other_types(dtype, method):
    image = noise((1, 2, 9, 12), dtype)
    assert_reads_as_onnxruntime_runs(
        resize_model(image.shape, dtype=dtype, sizes=[1, 2, 14, 7], **method), image
    )


def test_four_axes_are_stated_not_guessed():
    (resize,) = found(resize_model([1, 1, 2, 2, 2], scales=[1, 2, 2, 2, 2]))
    assert resize.op.spec is None
    assert "resizes 4 axes" in resize.op.notes[0]
    assert resize.output_shape == (1, 2, 4, 4, 4)


def test_sizes_computed_from_shapes():
    constants = [numpy_helper.from_array(np.float32(1.5), "factor")]
    nodes = [
        helper.make_node("Relu", ["x"], ["r"]),
        helper.make_node("Shape", ["r"], ["head"], end=2),
        helper.make_node("Shape", ["r"], ["sides"], start=2),
        helper.make_node("Cast", ["sides"], ["real"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", ["real", "factor"], ["scaled"]),
        helper.make_node("Cast", ["scaled"], ["whole"], to=onnx.TensorProto.INT64),
        helper.make_node("Concat", ["head", "whole"], ["sizes"], axis=0),
        helper.make_node("Resize", ["r", "", "", "sizes"], ["y"]),
    ]
    model = model_of(nodes, ["n", 3, "h", "w"], constants=constants)
    assert found(model)[0].output_shape == (None, 3, None, None)
    assert found(model, x=(None, 3, 10, 7))[0].output_shape == (None, 3, 15, 10)
    with pytest.raises(HalfpixelError, match="contradicts"):
        found(model, x=(1, 4, 10, 7))


def test_subgraphs_and_functions():
    scales = helper.make_node("Constant", [], ["scales"], value_floats=[1.0, 1.0, 2.0, 2.0])
    inner = helper.make_node("Resize", ["a", "", "scales"], ["b"])
    inner.attribute.append(helper.make_attribute_ref("mode", onnx.AttributeProto.STRING))
    function = helper.make_function(
        "local", "Double", ["a"], ["b"], [scales, inner], [helper.make_opsetid("", 19)], ["mode"]
    )
    branches = {
        key: helper.make_graph(
            [helper.make_node("Double", ["x"], [mode], domain="local", mode=mode)],
            key,
            [],
            [helper.make_empty_tensor_value_info(mode)],
        )
        for key, mode in (("else_branch", "cubic"), ("then_branch", "linear"))
    }
    nodes = [
        helper.make_node("If", ["flag"], ["picked"], **branches),
        helper.make_node("Double", ["picked"], ["y"], domain="local", mode="nearest"),
    ]
    model = model_of(
        nodes, [1, 1, 3, 4], constants=[numpy_helper.from_array(np.array(True), "flag")], functions=[function]
    )
    assert [(r.op.settings["mode"], r.output_sides) for r in found(model)] == [
        ("cubic", (6, 8)),
        ("linear", (6, 8)),
        ("nearest", (12, 16)),
    ]


@pytest.mark.parametrize(
    ("request_", "fault"),
    [
        ({"sizes": [4, 4], "mode": "area"}, "mode must be one of"),
        ({"sizes": [4]}, "sizes must have 2 entries"),
        ({"scales": [1, -2]}, "scales must be positive"),
        ({"scales": [1, float("nan")]}, "scales must be positive"),
        ({"scales": [1, 0.1]}, "no pixels"),
        ({"sizes": [4, 4], "axes": [0, 5]}, "not axes"),
        ({}, "either scales or sizes"),
    ],
)
def test_invalid_nodes_are_named(request_, fault):
    with pytest.raises(InvalidModelError, match=f"node 'resize' is not valid: .*{fault}"):
        found(resize_model([2, 3], **request_))
