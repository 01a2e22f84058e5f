"""MPSGraph's resizes against Apple's formulas in exact fractions, TensorFlow and reported device results."""

import itertools
import json
import math
from fractions import Fraction

import numpy as np
import pytest

import halfpixel
from halfpixel._dialects import mpsgraph
from halfpixel._sampling.grids import Axis
from halfpixel.errors import InvalidModelError, RunError, UnsupportedError
from tests.support.calls import one_call, run_call, runner
from tests.support.frameworks import tf
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, op_types

HALF = Fraction(1, 2)
ROUNDINGS = {
    "roundPreferCeil": lambda x: math.floor(x + HALF),
    "roundPreferFloor": lambda x: math.ceil(x - HALF),
    "ceil": math.ceil,
    "floor": math.floor,
    "roundToEven": round,
    "roundToOdd": lambda x: round(x + 1) - 1,
}
FLAGS = [{"centerResult": a, "alignCorners": b} for a in (False, True) for b in (False, True)]


def positions(n, m, centerResult=False, alignCorners=False):
    if alignCorners:
        return [Fraction(k * (n - 1), max(m - 1, 1)) for k in range(m)]
    return [(k + HALF * centerResult) * Fraction(n, m) - HALF * centerResult for k in range(m)]


def sampled(image, places, mode=None):
    """`places` maps an axis to its positions."""
    result = image if mode else image.astype(np.float64)
    for axis, along in places.items():
        last = image.shape[axis] - 1
        if mode:
            result = result.take(np.clip([ROUNDINGS[mode](x) for x in along], 0, last), axis)
        else:
            result = np.apply_along_axis(
                lambda line, at: np.interp(at, range(len(line)), line), axis, result, list(map(float, along))
            )
    return (result.round() if image.dtype.kind in "iu" and not mode else result).astype(image.dtype)


def notes(description):
    return " ".join(halfpixel.convert(description).report.to_dict()["ops"][0]["notes"])


@pytest.mark.parametrize("mode", ROUNDINGS)
def test_nearest_leaves_the_formula_only_on_a_marked_tie(mode):
    departures = 0
    for flags, n, m in itertools.product(FLAGS[:3], range(1, 23), range(1, 16)):
        op = mpsgraph.resize_op(
            mode, center_result=flags["centerResult"], align_corners=flags["alignCorners"]
        )
        exact = positions(n, m, **flags)
        wrong = np.flatnonzero(
            op.spec.rows.indices(Axis.of(n, m)).numpy() != sampled(np.arange(n), {0: exact}, mode)
        )
        if wrong.size:
            departures += 1
            assert all((exact[k] * 2).denominator == 1 for k in wrong)
            (note,) = (
                each
                for each in mpsgraph.with_caveats(op, [Axis.of(n, m), Axis.of(2, 2)]).notes
                if "tie" in each
            )
            assert "more" in note or {str(k) for k in wrong} <= set(note.rstrip(".").replace(",", "").split())
    assert departures


@pytest.mark.parametrize(
    ("mode", "flags"), [*itertools.product([*ROUNDINGS, None], FLAGS[:3]), (None, FLAGS[3])]
)
def test_models_follow_the_formula(mode, flags):
    # Steps of 1/2 or 1/4 are exact in float32, and put many outputs on a tie.
    image, size = noise((2, 5, 9, 3), "float32"), ((9, 33) if flags["alignCorners"] else (10, 36))
    expected = sampled(image, {1: positions(5, size[0], **flags), 2: positions(9, size[1], **flags)}, mode)
    op, extra = ("resizeNearest", {"nearestRoundingMode": mode}) if mode else ("resizeBilinear", {})
    fixed = one_call("mpsgraph", op, {"image": image}, size=size, layout="NHWC", **flags, **extra)
    inputs = {"image": ("float32", [None] * 4), "size": ("int64", [2])}
    free = one_call("mpsgraph", op, inputs, sizeTensor="size", layout="NHWC", **flags, **extra)
    for options in ({}, {"exact": True, "native": True, "optimize": False}):
        assert_equivalent(runner(fixed, **options)(image), expected, image, interpolates=not mode)
        assert_equivalent(
            runner(free, **options)(image, np.array(size)), expected, image, interpolates=not mode
        )


@pytest.mark.parametrize("layout", ["NHWC", "NCHW", "HWC", "CHW", "HW"])
@pytest.mark.parametrize("dtype", mpsgraph.BILINEAR_DTYPES)
def test_layouts_and_types(layout, dtype):
    image = noise([{"N": 2, "C": 3, "H": 11, "W": 7}[axis] for axis in layout], dtype)
    places = {layout.index("H"): positions(11, 5, True), layout.index("W"): positions(7, 13, True)}
    actual = run_call(
        "mpsgraph", "resize", image, size=[5, 13], mode="bilinear", centerResult=True, layout=layout
    )
    assert_equivalent(actual, sampled(image, places), image)


@pytest.mark.parametrize("dtype", mpsgraph.NEAREST_DTYPES)
def test_nearest_moves_any_type(dtype):
    image = noise((5, 7), dtype) if dtype != "bool" else noise((5, 7), "int8") > 0
    description = one_call("mpsgraph", "resize", {"image": image}, size=[3, 9], mode="nearest", layout="HW")
    expected = sampled(image, {0: positions(5, 3), 1: positions(7, 9)}, "roundPreferCeil")
    for native in (False, True):
        assert_same_bits(runner(description, native=native)(image), expected)


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((2, 5, 7, 3), (2, 9, 3, 3)),
        ((2, 5, 7, 3), (5, 5, 7, 7)),
        ((5, 7, 3), (5, 9, 3)),
        ((2, 3, 5, 2, 7), (2, 3, 9, 2, 3)),
        ((5, 7), (5, 7)),
    ],
)
@pytest.mark.parametrize(
    ("mode", "dtype"), [("bilinear", "uint8"), ("bilinear", "float32"), ("nearest", "float32")]
)
def test_layout_free_forms(shape, size, mode, dtype):
    image = noise(shape, dtype)
    places = {axis: positions(n, m) for axis, (n, m) in enumerate(zip(shape, size, strict=True))}
    expected = sampled(image, places, "roundPreferCeil" if mode == "nearest" else None)
    inputs = {"image": (dtype, [None] * len(shape)), "size": ("int32", [len(shape)])}
    given = runner(one_call("mpsgraph", "resize", inputs, sizeTensor="size", mode=mode))
    for actual in (run_call("mpsgraph", "resize", image, size=size, mode=mode), given(image, np.int32(size))):
        assert_equivalent(actual, expected, image, interpolates=mode == "bilinear")


def test_three_resized_axes_are_refused():
    image = noise((2, 5, 7), "float32")
    with pytest.raises(UnsupportedError, match=r"3 axes \[0, 1, 2\]"):
        run_call("mpsgraph", "resizeBilinear", image, size=[3, 3, 3])
    run = runner(
        one_call("mpsgraph", "resizeBilinear", {"image": image, "size": ("int32", [3])}, sizeTensor="size")
    )
    with pytest.raises(RunError, match="two axes at most"):
        run(image, np.int32([3, 3, 3]))


@pytest.mark.parametrize("mode", ["floor", "roundToOdd", None])
def test_scale_and_offset(mode):
    image, size, numbers = noise((2, 9, 11), "float32"), [8, 21], np.float32([0.7, 1.9, -0.31, 2.43])
    exact = list(map(Fraction, numbers.tolist()))
    places = {1 + i: [(k - exact[2 + i]) / exact[i] for k in range(size[i])] for i in range(2)}
    op, extra = ("resizeNearest", {"nearestRoundingMode": mode}) if mode else ("resizeBilinear", {})
    scale, offset = np.float32([1, *numbers[:2]]), np.float32([0, *numbers[2:]])
    forms = [
        ({}, {"size": size, "scaleOffset": numbers, "layout": "CHW"}),
        ({"both": numbers}, {"size": size, "scaleOffsetTensor": "both", "layout": "CHW"}),
        ({}, {"size": [2, *size], "scale": scale, "offset": offset}),
        ({"s": scale, "o": offset}, {"size": [2, *size], "scaleTensor": "s", "offsetTensor": "o"}),
        ({"o": offset}, {"size": [2, *size], "scale": scale, "offsetTensor": "o"}),
    ]
    for tensors, parameters in forms:
        run = runner(one_call("mpsgraph", op, {"image": image, **tensors}, **parameters, **extra))
        assert_equivalent(
            run(image, *tensors.values()), sampled(image, places, mode), image, interpolates=not mode
        )


@pytest.mark.parametrize("numbers", [[0, 1, 0, 0], [1, -2, 0, 0], [1, 1, np.nan, 0]])
def test_unusable_scales_stop_the_run(numbers):
    image, both = noise((4, 4), "float32"), np.float32(numbers)
    description = one_call(
        "mpsgraph",
        "resizeBilinear",
        {"image": image, "both": both},
        size=[3, 3],
        scaleOffsetTensor="both",
        layout="HW",
    )
    with pytest.raises(RunError, match="must be"):
        runner(description)(image, both)


@pytest.mark.tensorflow
@pytest.mark.parametrize("flags", FLAGS[:3])
def test_tensorflow_equivalents(flags):
    image, size = noise((1, 37, 53, 3), "float32"), [23, 71]
    theirs = {"align_corners": flags["alignCorners"], "half_pixel_centers": flags["centerResult"]}
    bilinear = run_call("mpsgraph", "resizeBilinear", image, size=size, layout="NHWC", **flags)
    assert_equivalent(bilinear, tf.raw_ops.ResizeBilinear(images=image, size=size, **theirs).numpy(), image)
    mode = "roundPreferCeil" if any(flags.values()) else "floor"
    nearest = run_call(
        "mpsgraph", "resizeNearest", image, size=size, layout="NHWC", nearestRoundingMode=mode, **flags
    )
    assert_same_bits(nearest, tf.raw_ops.ResizeNearestNeighbor(images=image, size=size, **theirs).numpy())


def test_the_tie_that_a_device_took_downwards():
    ramp = np.arange(20, dtype=np.float32)[None]
    description = one_call(
        "mpsgraph", "resizeNearest", {"image": ramp}, size=[1, 11], centerResult=True, layout="HW"
    )
    assert runner(description)(ramp)[0, 5] == 9
    assert "neighbouring pixel: output columns 5." in notes(description)
    (op,) = halfpixel.convert(description, exact=True).report.to_dict()["ops"]
    assert (op["level"], op["evidence"]) == ("equivalent", "documents only")
    assert "No Apple device" in op["notes"][0]


def test_reported_device_results(test_data):
    for case in json.loads((test_data / "golden/apple/mpsgraph_reported.json").read_text())["cases"]:
        image, observed, ideal = (
            np.float32(case[k]["data"]).reshape(case[k]["shape"]) for k in ("input", "observed", "ideal")
        )
        call = case["mpsgraph_call"]
        description = one_call("mpsgraph", call.pop("method"), {"image": image}, **call)
        assert_same_bits(runner(description)(image), ideal if np.isnan(observed).any() else observed)
        assert ("NaN" in notes(description)) == np.isnan(observed).any()


@pytest.mark.parametrize(("n", "m"), [(1, 3), (4, 1), (1, 1)])
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_aligned_corners_with_a_side_of_one(n, m, mode):
    image = noise((2, n), "float32")
    description = one_call(
        "mpsgraph", "resize", {"image": image}, size=[2, m], mode=mode, alignCorners=True, layout="HW"
    )
    assert_equivalent(runner(description)(image), image[:, [0] * m], image)
    assert f"length of 1 (columns: {n} to {m})" in notes(description)


def test_plain_bilinear_is_a_standard_resize_at_open_sizes():
    inputs = {"image": ("float32", [1, 3, None, None])}
    description = one_call(
        "mpsgraph", "resizeBilinear", inputs, size=[8, 8], centerResult=True, layout="NCHW"
    )
    assert "Resize" in op_types(halfpixel.convert(description).model)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"layout": "HW"}, "give 'size' or 'sizeTensor'"),
        ({"size": [2, 2], "sizeTensor": "ints"}, "not both"),
        ({"size": [2, 2, 2]}, "must hold 2 numbers"),
        ({"size": [2, 2], "layout": "NHWC"}, "NHWC has 4 axes, but the image has 2"),
        ({"sizeTensor": "image"}, "sizeTensor is float32. Allowed: int32, int64"),
        ({"sizeTensor": "ints"}, "has the shape 3"),
        ({"sizeTensor": "int"}, "Did you mean 'ints'"),
        ({"size": [2, 2], "scale": [1, 1]}, "go together"),
        ({"size": [2, 2], "scaleOffset": [1, 1, 0, 0]}, "needs a 'layout'"),
        (
            {"size": [2, 2], "scaleOffset": [1, 1, 0, 0], "layout": "HW", "centerResult": True},
            "without centerResult",
        ),
        ({"size": [2, 2], "scaleOffset": [1, 0, 0, 0], "layout": "HW"}, "a scale must be"),
    ],
)
def test_contradictions(parameters, words):
    inputs = {"image": ("float32", [4, 4]), "ints": ("int32", [3])}
    with pytest.raises(InvalidModelError, match=rf"call 1 \(resizeBilinear\).*{words}"):
        halfpixel.convert(one_call("mpsgraph", "resizeBilinear", inputs, **parameters))
