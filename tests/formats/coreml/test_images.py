"""Resizes, crops and warps: against Apple's vectors, and against the frameworks that Apple's tests use."""

import json

import numpy as np
import pytest

import halfpixel
from halfpixel.errors import UnsupportedError
from tests.formats.coreml.op_cases import F
from tests.formats.coreml.writing import (
    ENCODINGS,
    WRITES,
    assert_close,
    assert_runs_like,
    in_pytorch,
    mb,
    network,
    noise,
    outputs_of,
    program,
    traced,
    written,
)
from tests.support.frameworks import tf, torch

pytestmark = WRITES
IMAGE = noise(2, 3, 13, 22)
SIZES = [(29, 7), (13, 44), (1, 5), (6, 1)]


def _array(stated):
    return (
        np.array(stated["data"], stated["dtype"]).reshape(stated["shape"])
        if isinstance(stated, dict)
        else stated
    )


def _in_tensorflow(function, *operands, **keys):
    return np.asarray(function(IMAGE.transpose(0, 2, 3, 1), *operands, **keys)).transpose(0, 3, 1, 2)


def test_apples_vectors(test_data):
    cases = json.loads((test_data / "golden/apple/coreml_vectors.json").read_bytes())["cases"]
    refused = []
    for case in cases:
        inputs, keys = ({key: _array(x) for key, x in case[part].items()} for part in ("inputs", "params"))
        keys |= {"resized_dims": np.uint32(keys["resized_dims"])} if "resized_dims" in keys else {}

        def write(*values, op=case["op"], names=tuple(inputs), keys=keys):
            return getattr(mb, op)(**dict(zip(names, values, strict=True)), **keys)

        model, expected = (
            program(write, list(inputs.values()), ios=int(case["opset"][3:])),
            _array(case["expected"]),
        )
        try:
            conversions = [halfpixel.convert(model, exact=exact) for exact in (False, True)]
        except UnsupportedError:
            refused.append(case["id"])
            continue
        for converted, native in zip([*conversions, conversions[1]], (False, False, True), strict=True):
            (result,) = halfpixel.session(converted, native=native).run(list(inputs.values()))
            assert result.shape == expected.shape, case["id"]
            np.testing.assert_allclose(result, expected, rtol=0, atol=2e-3, err_msg=case["id"])
            assert halfpixel.inspect(converted).notes == ()
    # That one's vector ignores its box, so it shows no rule.
    assert (len(cases), refused) == (43, ["crop_resize_06"])


@pytest.mark.parametrize("is_dynamic", [False, True])
@pytest.mark.parametrize("exact", [False, True])
def test_resizes_like_tensorflow(exact, is_dynamic):
    flags = {
        "DEFAULT": {},
        "UNALIGN_CORNERS": {"half_pixel_centers": True},
        "STRICT_ALIGN_CORNERS": {"align_corners": True},
    }
    calls = [(size, {"target_size_height": size[0], "target_size_width": size[1]}) for size in SIZES]

    def write(x):
        bilinear = [
            mb.resize_bilinear(x=x, sampling_mode=mode, **keys) for mode in flags for _, keys in calls
        ]
        return bilinear + [mb.resize_nearest_neighbor(x=x, **keys) for _, keys in calls]

    resize = tf.compat.v1.image
    expected = [
        _in_tensorflow(resize.resize_bilinear, size, **keys) for keys in flags.values() for size in SIZES
    ]
    expected += [_in_tensorflow(tf.image.resize, size, "nearest") for size in SIZES]
    converted = assert_runs_like(
        program(write, [IMAGE], is_dynamic=is_dynamic), [IMAGE], expected, exact=exact
    )
    assert {op.emitted for op in converted.report.ops[:12]} == {
        "ai.halfpixel.ResizeBilinear" if exact else "Resize"
    }
    assert {(op.source.framework, str(op.source.evidence), str(op.level)) for op in converted.report.ops} == {
        ("coreml", "documents only", "equivalent")
    }


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_the_modes_that_only_apple_has(encoding, is_dynamic):
    """By NumPy's interpolation, at the positions that Apple's documents give."""
    places = {
        "ALIGN_CORNERS": lambda n, m: np.linspace(0, n - 1, m) if m > 1 else np.array([(n - 1) / 2]),
        "OFFSET_CORNERS": lambda n, m: (np.arange(m) + 0.5) * max(1, n - 1) / m,
    }

    def resized(mode, size):
        result = IMAGE
        for axis, m in enumerate(size, 2):
            at, pixels = places[mode](result.shape[axis], m), np.arange(result.shape[axis])
            result = np.apply_along_axis(
                lambda line, at=at, pixels=pixels: np.interp(at, pixels, line), axis, result
            )
        return result

    cases = [(mode, size) for mode in places for size in SIZES]
    model = program(
        lambda x: [
            mb.resize_bilinear(x=x, target_size_height=h, target_size_width=w, sampling_mode=mode)
            for mode, (h, w) in cases
        ],
        [IMAGE],
        encoding,
        is_dynamic=is_dynamic,
    )
    converted = assert_runs_like(model, [IMAGE], [resized(*case) for case in cases])
    assert halfpixel.verify(model, converted).cause is None
    rules = [[op.rule for op in halfpixel.inspect(x).ops] for x in (model, halfpixel.convert(model, True))]
    assert rules[0] == rules[1]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_interpolate(encoding):
    calls = [{"size": (29, 31), "mode": "bilinear", "align_corners": corners} for corners in (False, True)]
    calls += [{"scale_factor": (2, 3), "mode": mode} for mode in ("nearest", "bilinear")]
    # As a NeuralNetwork, coremltools would make these bilinear.
    calls += [{"size": size} for size in ((17, 23), (5, 7), (91, 9))] * (encoding == "mlprogram")

    class Resizes(torch.nn.Module):
        def forward(self, x):
            return tuple(F.interpolate(x, **keys) for keys in calls)

    assert_runs_like(traced(Resizes(), IMAGE, encoding), [IMAGE], in_pytorch(Resizes(), IMAGE))


def test_a_factor_only_gives_the_size():
    """In float64, 10 * 0.7 is under 7. And by 1 / factor, the columns would be others."""
    model = program(
        lambda x: mb.upsample_nearest_neighbor(x=x, scale_factor_height=0.7, scale_factor_width=1.12),
        [IMAGE],
        is_dynamic=True,
    )
    image = noise(2, 3, 10, 3)
    assert_close(outputs_of(model, image), [image[:, :, np.arange(7) * 10 // 7]], 0)


@pytest.mark.parametrize(("encoding", "ios"), [("neuralnetwork", None), ("mlprogram", 16), ("mlprogram", 17)])
def test_boxes_like_tensorflow(encoding, ios):
    boxes = np.float32(
        [[0.1, 0.2, 0.8, 0.9], [0.9, 0.7, 0.3, 0.05], [0.25, 0.3, 0.5, 0.45], [-0.2, 0.4, 0.7, 1.3]]
    )
    indices, pixels = np.int32([1, 0, 1, 1]), boxes * np.float32([12, 21, 12, 21])
    centered = np.concatenate([(pixels[:, :2] + pixels[:, 2:]) / 2, pixels[:, 2:] - pixels[:, :2]], 1)
    fill = {"pad_value": 3.0} if ios else {}
    spellings = [
        (boxes, {"normalized_coordinates": True}),
        (pixels[:, [1, 0, 3, 2]] * 4, {"spatial_scale": 0.25, "box_coordinate_mode": "CORNERS_WIDTH_FIRST"}),
        (centered, {"box_coordinate_mode": "CENTER_SIZE_HEIGHT_FIRST"}),
        (centered[:, [1, 0, 3, 2]], {"box_coordinate_mode": "CENTER_SIZE_WIDTH_FIRST"}),
    ]
    expected = _in_tensorflow(
        tf.image.crop_and_resize, boxes, indices, (5, 6), extrapolation_value=3 if ios else 0
    )
    for given, keys in spellings:
        keys = keys | fill | {"target_height": 5, "target_width": 6, "sampling_mode": "ALIGN_CORNERS"}
        if ios == 17:
            inputs = [IMAGE, given, indices]
            model = program(
                lambda x, y, z, keys=keys: mb.crop_resize(x=x, boxes=y, box_indices=z, **keys), inputs, ios=17
            )
        else:
            inputs = [IMAGE, np.float32(np.c_[indices, given]).reshape(4, 1, 5, 1, 1)]
            model = program(lambda x, y, keys=keys: mb.crop_resize(x=x, roi=y, **keys), inputs, encoding, ios)
        assert_runs_like(model, inputs, [expected if ios == 17 else expected[:, None]])


def test_a_box_on_the_edge_stays_inside_of_every_image():
    roi = np.float32([[0, 0, 12, 21], [12, 21, 0, 0]]).reshape(2, 1, 4, 1, 1)
    sizes = [(height, height + 1) for height in range(20, 50)]
    keys = [{"target_height": h, "target_width": w, "sampling_mode": "ALIGN_CORNERS"} for h, w in sizes]
    model = program(lambda x, y: [mb.crop_resize(x=x, roi=y, **each) for each in keys], [IMAGE, roi])
    wholes = [_in_tensorflow(tf.compat.v1.image.resize_bilinear, size, align_corners=True) for size in sizes]
    assert_close(outputs_of(model, IMAGE, roi), [np.stack([x, x[..., ::-1, ::-1]]) for x in wholes])


@pytest.mark.parametrize("exact", [False, True])
def test_warps_like_pytorch(exact):
    grid, theta = noise(2, 6, 7, 2), noise(2, 6)
    cases = [
        (mode, padding, corners)
        for mode in ("bilinear", "nearest")
        for padding in ("zeros", "border", "reflection")
        for corners in (False, True)
    ]

    def write(x, y, z):
        unit = mb.mul(x=mb.add(x=y, y=1.0), y=0.5)
        grids = {"normalized_minus_one_to_one": y, "normalized_zero_to_one": unit}
        edges = {
            "zeros": ["constant"] * 2,
            "border": ["border"] * 2,
            "reflection": ["symmetric", "reflection"],
        }
        keys = {
            "padding_value": 0.0,
            "sampling_mode": "bilinear",
            "padding_mode": "constant",
            "align_corners": True,
        }
        return [
            *(
                mb.resample(
                    x=x,
                    coordinates=places,
                    coordinates_mode=name,
                    **keys
                    | {
                        "sampling_mode": mode,
                        "padding_mode": edges[padding][corners],
                        "align_corners": corners,
                    },
                )
                for name, places in grids.items()
                for mode, padding, corners in cases
            ),
            mb.resample(
                x=x,
                coordinates=mb.mul(x=unit, y=[21.0, 12.0]),
                coordinates_mode="unnormalized",
                **keys | {"padding_value": 2.0},
            ),
            mb.affine(
                x=x,
                transform_matrix=z,
                output_height=5,
                output_width=8,
                coordinates_mode="normalized_minus_one_to_one",
                **keys,
            ),
        ]

    def judge(x, y, z):
        return [
            *[F.grid_sample(x, y, *case) for case in cases] * 2,
            F.grid_sample(x - 2, y, align_corners=True) + 2,
            F.grid_sample(x, F.affine_grid(z.reshape(2, 2, 3), (2, 3, 5, 8), True), align_corners=True),
        ]

    inputs = [IMAGE, grid, theta]
    model = program(write, inputs)
    converted = assert_runs_like(model, inputs, in_pytorch(judge, *inputs), exact=exact)
    assert {op.source.op.framework for op in halfpixel.inspect(converted).ops} == {
        "coreml",
        *["onnx"] * (not exact),
    }
    assert halfpixel.verify(model, converted).cause is None


def test_a_mode_without_a_rule_is_refused():
    roi = np.float32([0, 0, 1, 1]).reshape(1, 1, 4, 1, 1)
    nearest = {"resized_dims": np.uint32(2), "interpolation_mode": "NEAREST_NEIGHBOR"}
    fractional = network(
        lambda builder: builder.add_upsample("up", 1.5, 1.5, "x", "out", "BILINEAR", "ALIGN_CORNERS_TRUE"),
        [IMAGE.shape],
    )
    fractional.neuralNetwork.layers[0].upsample.mode = 0
    for model, words in (
        (
            program(
                lambda x: mb.crop_resize(x=x, roi=roi, sampling_mode="OFFSET_CORNERS", name="up"), [IMAGE]
            ),
            "OFFSET_CORNERS",
        ),
        (
            program(
                lambda x: mb.resize(x=x, shape=[4, 4], sampling_mode="UNALIGN_CORNERS", name="up", **nearest),
                [IMAGE],
                ios=17,
            ),
            "nearest",
        ),
        (fractional, "fractional factor"),
    ):
        with pytest.raises(UnsupportedError, match=f"'up'.*no rule.*{words}"):
            halfpixel.convert(model)


@pytest.mark.parametrize(
    ("keys", "encoding", "words"),
    [
        ({"size": (29, 31)}, "neuralnetwork", "writes a nearest resize as this bilinear one"),
        ({"size": (29, 31)}, "mlprogram", None),
        ({"scale_factor": 2.0}, "neuralnetwork", None),
        ({"scale_factor": 1.7}, "mlprogram", "steps by 1 / factor"),
        ({"size": (5, 7), "mode": "bilinear", "antialias": True}, "mlprogram", "antialias"),
        ({"size": (29, 31), "mode": "bilinear"}, "neuralnetwork", None),
    ],
)
def test_inspect_warns_just_where_coremltools_changed_the_pixels(keys, encoding, words):
    class Resize(torch.nn.Module):
        def forward(self, x):
            return F.interpolate(x, **keys)

    model = traced(Resize(), IMAGE, encoding)
    (op,) = halfpixel.inspect(model).ops
    warnings = [each.message for each in op.warnings if each.kind == "coremltools"]
    assert [words in each for each in warnings] == [True] * bool(words)
    assert np.allclose(outputs_of(model, IMAGE), in_pytorch(Resize(), IMAGE), atol=1e-4) == (not words)


def test_inspect_warns_of_tensorflows_shrinking_nearest():
    function = tf.function(lambda x: tf.image.resize(x, (5, 7), "nearest"), [tf.TensorSpec((1, 13, 22, 3))])
    model = written([function.get_concrete_function()])
    (op,) = halfpixel.inspect(model).ops
    assert ["TensorFlow's nearest" in each.message for each in op.warnings] == [True]
    assert op.rule.startswith("linear")
