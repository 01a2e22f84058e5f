"""PyTorch, OpenCV and Pillow calls against the live libraries."""

import itertools

import numpy as np
import pytest

import halfpixel
from halfpixel._dialects.catalog import resizes
from halfpixel._dialects.pillow import NEW_IN_13
from halfpixel._graph.image.fusion import unfused
from halfpixel._graph.values import constant_of
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.samplers import Nearest
from halfpixel.errors import InvalidModelError, RunError
from tests.support.calls import one_call, run_call, runner
from tests.support.frameworks import marks_for
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, op_types
from tests.support.training_libraries import LIBRARIES, installed_version, needs_pillow_13, size_parameter


def settings_of(framework, dtype):
    stated = [{k: v for k, v in op.settings.items() if k != "version"} for op in resizes(framework, dtype)]
    return [each for index, each in enumerate(stated) if each not in stated[:index]]


def cases(frameworks):
    return [
        pytest.param(
            framework,
            dtype,
            each,
            id="-".join([framework, dtype, *map(str, each.values())]),
            marks=marks_for(framework) + [needs_pillow_13] * (each.get("resample") in NEW_IN_13),
        )
        for framework in frameworks
        for dtype in ("float32", "uint8")
        for each in settings_of(framework, dtype)
    ]


def check(framework, parameters, images, shape, **options):
    op, real = LIBRARIES[framework]
    inputs = {"image": (images[0].dtype, shape)}
    run = runner(
        one_call(framework, op, inputs, installed_version(framework), layout="NHWC", **parameters), **options
    )
    for image in images:
        interpolates = "nearest" not in str(parameters).lower()
        assert_equivalent(run(image), real(image, **parameters), image, interpolates=interpolates)


@pytest.mark.parametrize(("framework", "dtype", "settings"), cases(LIBRARIES))
def test_known_sizes(framework, dtype, settings):
    pairs = [((37, 53), (16, 23)), ((9, 14), (75, 61)), ((3, 2039), (5, 1777))]
    for index, (source, target) in enumerate(pairs):
        image = noise((2, *source, 3), dtype, index)
        parameters = settings | size_parameter(framework, target)
        check(framework, parameters, [image], image.shape, native=index % 2 == 0, optimize=index < 2)


@pytest.mark.parametrize(("framework", "dtype", "settings"), cases(LIBRARIES))
def test_open_sizes(framework, dtype, settings):
    sides = [(40, 57), (7, 9), (90, 11), (12, 80), (20, 26), (1, 1), (40, 52)]
    images = [noise((1, *each, 3), dtype) for each in sides]
    check(framework, settings | size_parameter(framework, (20, 26)), images, [None, None, None, 3])


@pytest.mark.parametrize(("framework", "dtype", "settings"), cases(["pytorch", "opencv"]))
def test_scale_factors(framework, dtype, settings):
    images = [noise((1, *sides, 1), dtype) for sides in [(4, 4), (23, 31), (70, 7), (101, 95)]]
    for index, (rows, columns) in enumerate([(2, 0.6), (2.2, 1.1)]):
        factors = {"scale_factor": (rows, columns)} if framework == "pytorch" else {"fy": rows, "fx": columns}
        check(framework, settings | factors, images, [1, None, None, 1], native=index == 1)
    if dtype == "float32":
        check(framework, settings | factors, images[1:2], images[1].shape)


@pytest.mark.torch
def test_recomputed_scale_factor():
    image = noise((1, 23, 31, 2), "float32")
    parameters = {"mode": "bilinear", "scale_factor": 0.7, "recompute_scale_factor": True}
    check("pytorch", parameters, [image], image.shape)


@pytest.mark.opencv
def test_opencv_copies_an_image_that_keeps_its_size():
    images = [noise((1, *sides, 1), "float32") for sides in [(4, 3), (4, 30)]]
    check("opencv", {"interpolation": "CUBIC", "fx": 1.1, "fy": 0.9}, images, [1, None, None, 1])


@pytest.mark.parametrize("framework", [pytest.param(name, marks=marks_for(name)) for name in LIBRARIES])
def test_nearest_picks_the_same_pixels_at_every_size(framework):
    version = installed_version(framework).get("version")
    ops = [
        op
        for op in resizes(framework, "float32")
        if isinstance(op.spec.rows, Nearest) and op.settings.get("version", version) == version
    ]
    pairs = [
        *itertools.product(range(1, 41), repeat=2),
        *((2, m) for m in range(41, 260)),
        (1080, 224),
        (1999, 2048),
    ]
    for (n, m), op in itertools.product(pairs, ops):
        if op.applies(Axis.of(1, 1), Axis.of(n, m)):
            parameters = {k: v for k, v in op.settings.items() if k != "version"} | size_parameter(
                framework, (1, m)
            )
            real = LIBRARIES[framework][1](np.arange(n, dtype=np.float32).reshape(1, 1, n, 1), **parameters)
            assert op.spec.columns.indices(Axis.of(n, m)).numpy().tolist() == real.ravel().tolist(), (n, m)


@pytest.mark.parametrize(
    ("framework", "settings"),
    [
        ("pillow", {"resample": "LANCZOS"}),
        pytest.param("pytorch", {"mode": "bicubic"}, marks=pytest.mark.torch),
        pytest.param("opencv", {"interpolation": "LANCZOS4"}, marks=pytest.mark.opencv),
    ],
)
def test_overshoot_on_black_and_white(framework, settings):
    image = noise((1, 120, 160, 3), "uint8") // 128 * 255
    for target in [(231, 307), (50, 150)]:
        check(framework, settings | size_parameter(framework, target), [image], image.shape)


@pytest.mark.opencv
@pytest.mark.parametrize("shape", [(9, 13), (9, 13, 3)])
def test_usual_layouts(shape):
    image = noise(shape, "uint8")
    for framework, settings in [("opencv", {"interpolation": "AREA"}), ("pillow", {"resample": "BICUBIC"})]:
        parameters = settings | size_parameter(framework, (5, 7))
        expected = LIBRARIES[framework][1](np.atleast_3d(image)[None], **parameters).reshape(5, 7, *shape[2:])
        assert_equivalent(
            run_call(framework, "resize", image, installed_version(framework), **parameters), expected, image
        )


def test_pytorch_is_channels_first_and_doubles_with_a_standard_resize():
    description = one_call("torch", "interpolate", {"image": ("float32", [1, 2, None, None])}, scale_factor=2)
    assert "Resize" in op_types(halfpixel.convert(description).model)
    image = noise((1, 2, 3, 5), "float32")
    assert_same_bits(runner(description)(image), image.repeat(2, 2).repeat(2, 3))


@pytest.mark.parametrize(("dtype", "blended"), [("uint8", "exact"), ("float32", "equivalent")])
def test_only_a_blend_of_floats_stays_equivalent(dtype, blended):
    image = noise((9, 13), dtype)
    levels = [
        halfpixel.convert(one_call("pil", "resize", {"image": image}, size=[4, 5], resample=each), exact=True)
        .report.ops[0]
        .level
        for each in ("Image.Resampling.NEAREST", 2)
    ]
    assert levels == ["exact", blended]


def test_opencv_4_has_its_own_exact_nearest():
    # Recorded from OpenCV 4.14 and 5.1.
    ramp = np.arange(4, dtype=np.uint8)[None]
    picks = {
        version: run_call(
            "cv2", "resize", ramp, {"version": version}, dsize=[6, 1], interpolation="cv2.INTER_NEAREST_EXACT"
        )
        for version in (4, 5)
    }
    assert (picks[4].tolist(), picks[5].tolist()) == ([[0, 1, 1, 2, 3, 3]], [[0, 1, 1, 2, 2, 3]])


@pytest.mark.parametrize(("version", "rows_first"), [(11, []), (12, [500]), (13, [40, 500])])
def test_pillow_versions_order_their_passes(version, rows_first):
    # Measured on Pillow 11.3, 12.3 and 13.0.
    for height in (10, 40, 500):
        description = one_call(
            "pillow", "resize", {"image": ("uint8", [height, 4])}, {"version": version}, size=[9, 20]
        )
        graph = unfused(halfpixel.convert(description).model).graph
        (resize,) = (node for node in graph if node.op_type == "ResizeFixedPoint")
        assert constant_of(resize.inputs[5]) == (height in rows_first)


@pytest.mark.parametrize(
    ("framework", "image", "parameters", "error", "words"),
    [
        ("pillow", ("uint8", [8, 8, None]), {"size": [4, 4]}, InvalidModelError, "give 'mode'"),
        ("pillow", ("uint8", [8, 8, 3]), {"size": [4, 4], "mode": "L"}, InvalidModelError, "does not fit"),
        (
            "opencv",
            ("uint16", [8, 8]),
            {"dsize": [4, 4]},
            InvalidModelError,
            "uint16. Allowed: float32, uint8",
        ),
        ("opencv", ("uint8", [8, 8]), {"dsize": [0, 0], "fx": 2}, InvalidModelError, "both 'fx' and 'fy'"),
        ("opencv", ("uint8", [8, 8]), {"fx": 0.01, "fy": 1}, InvalidModelError, "dimension of 0"),
        (
            "pytorch",
            ("uint8", [1, 1, 8, 8]),
            {"size": 4, "mode": "area"},
            InvalidModelError,
            "no area for uint8",
        ),
        (
            "pytorch",
            ("uint8", [1, 1, 8, 8]),
            {"size": 4, "antialias": True},
            InvalidModelError,
            "only with bilinear",
        ),
        (
            "pytorch",
            ("uint8", [1, 1, 8, 8]),
            {"size": 4, "scale_factor": 2},
            InvalidModelError,
            "either 'size'",
        ),
        (
            "pytorch",
            ("uint8", [1, 8, 8]),
            {"size": 4, "layout": "NHWC"},
            InvalidModelError,
            "NHWC has 4 axes",
        ),
    ],
)
def test_refusals(framework, image, parameters, error, words):
    with pytest.raises(error, match=words):
        halfpixel.convert(one_call(framework, LIBRARIES[framework][0], {"image": image}, **parameters))


def test_pytorch_antialias_to_one_column_is_refused_when_it_shows():
    inputs = {"image": ("float32", [1, 1, None, None])}
    run = runner(
        one_call("pytorch", "interpolate", inputs, scale_factor=0.5, mode="bilinear", antialias=True)
    )
    with pytest.raises(RunError, match="one pixel wide"):
        run(noise((1, 1, 12, 2), "float32"))
