"""Arm NN's and ACL's calls as users write them: spellings, chains, quirks and mistakes."""

import numpy as np
import pytest

import halfpixel
from halfpixel import acl, armnn
from halfpixel._dialects import catalog
from tests.support.arm_vectors import Vector, description
from tests.support.resizing import assert_same_bits, noise, op_types

QUANTIZATION = {"input_scale": 0.5, "input_offset": 3, "output_scale": 0.25, "output_offset": 0}
SCALE = {"op": "NEScale", "policy": "BILINEAR", "border_mode": "REPLICATE", "out_height": 3, "out_width": 3}
RESIZE = {"op": "Resize", "method": "Bilinear", "out_height": 3, "out_width": 3}


def convert(call, *inputs, version="20.08", open_sides=False, **options):
    header = {"framework": "acl" if call["op"].startswith("NE") else "armnn", "version": version}
    return halfpixel.convert(description(header, [Vector(call, inputs)], open_sides), **options)


def result(call, *inputs, **options):
    return halfpixel.session(convert(call, *inputs, exact=True, **options)).run(list(inputs))[0]


@pytest.mark.parametrize(
    ("call", "due"),
    [
        ({**RESIZE, "align_corners": True}, 1.0),
        ({**RESIZE, "half_pixel_centers": True}, 0.6381322),
        ({**SCALE, "sampling_policy": "TOP_LEFT", "align_corners": True}, 1.0),
        ({**SCALE, "sampling_policy": "CENTER"}, 0.6381322),
    ],
)
def test_centre_sampling_and_aligned_corners_stay_apart(call, due):
    ramp = np.tile(np.arange(9, dtype=np.float32), (1, 1, 9, 1))
    conversion = convert({**call, "out_height": 257, "out_width": 257}, ramp)
    assert op_types(conversion.model) == ["Resize"]
    assert halfpixel.session(conversion, native=False).run(ramp)[0][0, 0, 100, 32] == pytest.approx(
        due, abs=1e-6
    )


def test_the_libraries_own_names_mean_the_same():
    image = noise([1, 4, 5, 3], "float32")
    own = {
        "op": "ResizeDescriptor",
        "m_TargetHeight": 3,
        "m_TargetWidth": 7,
        "m_Method": "armnn::ResizeMethod::Bilinear",
        "m_DataLayout": "DataLayout_NHWC",
        "m_HalfPixelCenters": True,
    }
    plain = {**RESIZE, "out_width": 7, "layout": "NHWC", "half_pixel_centers": True}
    assert convert(own, image).model == convert(plain, image).model
    kernel = {
        "op": "NEScaleKernel",
        "interpolation_policy": "InterpolationPolicy::BILINEAR",
        "borderMode": "replicate",
        "out_height": 3,
        "out_width": 3,
        "data_layout": "NCHW",
    }
    assert convert(kernel, image, version="v20.08").model == convert(SCALE, image, version=20.08).model


def test_typed_constructors_chain():
    image = noise([1, 6, 5, 2], "uint8")
    quantization = armnn.Quantization(**QUANTIZATION)
    common = {"layout": "NHWC", "quantization": quantization}
    first = armnn.ResizeBilinear(inputs="image", output="large", out_height=11, out_width=9, **common)
    second = armnn.Resize(inputs="large", output="small", out_height=4, out_width=3, **common)
    source = halfpixel.describe("armnn", {"image": ("uint8", image.shape)}, [first, second], backend="CpuRef")
    (actual,) = halfpixel.session(halfpixel.convert(source, exact=True)).run(image)
    assert_same_bits(actual, result(second.to_dict(), result(first.to_dict(), image)))


def test_a_crop_resize_feeds_a_scale():
    image, boxes, indices = np.full((1, 2, 2, 1), 8, np.uint8), np.float32([[0, 0, 1, 1]]), np.int32([0])
    calls = [
        acl.NECropResize(inputs=["image", "boxes", "ind"], output="crops", out_height=4, out_width=4),
        acl.NEScale(
            inputs="crops",
            output="out",
            out_height=2,
            out_width=2,
            policy="NEAREST_NEIGHBOR",
            border_mode="UNDEFINED",
            layout="NHWC",
        ),
    ]
    inputs = {"image": ("uint8", image.shape), "boxes": ("float32", [None, 4]), "ind": ("int32", [None])}
    conversion = halfpixel.convert(halfpixel.describe("acl", inputs, calls, version="20.08"))
    assert halfpixel.session(conversion).run([image, boxes, indices])[0].ravel().tolist() == [8, 4, 4, 2]


@pytest.mark.parametrize("framework", ["armnn", "acl"])
@pytest.mark.parametrize("dtype", ["float16", "uint8"])
def test_listed_settings_are_calls(framework, dtype):
    ops, image = list(catalog.resizes(framework, dtype)), noise([1, 4, 4, 1], dtype)
    vectors = [
        Vector({"op": op.op_type, **op.settings, "out_height": 3, "out_width": 5}, [image]) for op in ops
    ]
    report = halfpixel.convert(description({"framework": framework}, vectors), exact=True).report
    assert [op.source for op in report.ops] == ops != []


def test_undefined_pixels_read_a_border_of_zero_and_are_reported():
    image = np.full((1, 1, 2, 2), 8, np.float32)
    call = {**SCALE, "border_mode": "UNDEFINED", "constant_border_value": 99, "out_height": 2, "out_width": 4}
    assert result(call, image)[0, 0, 0].tolist() == [6, 8, 8, 6]
    assert "undefined" in str(convert(call, image).report)


def test_area_takes_channel_0_and_warns():
    image = np.stack([np.arange(0, 240, 30), np.zeros(8)]).astype(np.uint8).reshape(1, 2, 1, 8)
    call = {**SCALE, "policy": "AREA", "out_height": 1, "out_width": 4}
    assert result(call, image)[0, :, 0].tolist() == [[10, 60, 120, 180]] * 2
    assert "input channel 0" in str(convert(call, image).report)


@pytest.mark.parametrize("border_mode", ["REPLICATE", "CONSTANT"])
def test_area_with_open_sides_chooses_at_run_time(border_mode):
    call = {
        **SCALE,
        "policy": "AREA",
        "border_mode": border_mode,
        "constant_border_value": 9,
        "out_height": 20,
        "out_width": 30,
    }
    conversion = convert(call, noise([1, 1, 1, 1], "uint8"), open_sides=True)
    sessions = [halfpixel.session(conversion, native=native) for native in (True, False)]
    for size in ((7, 30), (20, 31), (3, 100), (100, 3), (777, 1031)):
        image = noise([2, 3, *size], "uint8")
        for session in sessions:
            assert_same_bits(
                session.run(image)[0],
                conversion.report.ops[0].source.spec.reference(image, (20, 30)),
            )


@pytest.mark.parametrize(("version", "dtype"), [("24.02.1", "uint8"), ("18.05", "float32")])
def test_area_that_cannot_shrink_fails_on_a_larger_input(version, dtype):
    call, image = {**SCALE, "policy": "AREA"}, noise([1, 2, 2, 3], dtype)
    session = halfpixel.session(convert(call, image, version=version, open_sides=True))
    assert_same_bits(session.run(image)[0], result(call, image, version=version))
    with pytest.raises(halfpixel.HalfpixelError, match="cannot shrink"):
        session.run(noise([1, 2, 2, 4], dtype))


def test_float16_ties_go_by_release():
    image = np.float16([2048, 2050]).reshape(1, 1, 1, 2)
    call = {**RESIZE, "align_corners": True, "out_height": 1}
    assert [result(call, image, version=version)[0, 0, 0, 1] for version in ("20.08", "23.08")] == [
        2050,
        2048,
    ]
    assert convert(call, image, version="22.02", exact=True).report.ops[0].level == "equivalent"


@pytest.mark.parametrize(
    ("call", "dtype", "version", "message"),
    [
        (RESIZE, "uint8", "20.08", "needs a quantization"),
        (RESIZE, "float64", "20.08", "no float64"),
        (RESIZE, "float32", "24.05", "20.08, 20.11"),
        ({**RESIZE, "quantization": QUANTIZATION}, "float32", "20.08", "Float32 does not take"),
        ({**RESIZE, "quantization": {**QUANTIZATION, "output_scale": 0}}, "uint8", "20.08", "output_scale"),
        (
            {**RESIZE, "quantization": {**QUANTIZATION, "input_offset": 1 << 20}},
            "int8",
            "20.08",
            "input_offset",
        ),
        ({**RESIZE, "data_type": "Float16"}, "float32", "20.08", "Use Float32"),
        ({**RESIZE, "op": "ResizeBilinear", "method": "Nearest"}, "float32", "20.08", "Allowed: Bilinear"),
        ({**RESIZE, "m_AlignCorner": True}, "float32", "20.08", "Did you mean 'align_corners'"),
        (SCALE, "float32", None, "give 'version'"),
        (SCALE, "int8", "24.02.1", "S8 only as NHWC"),
        ({**SCALE, "quantization": QUANTIZATION}, "uint8", "18.05", "does not take QASYMM8"),
        ({**SCALE, "border_mode": "CONSTANT", "constant_border_value": 256}, "uint8", "20.08", "cannot hold"),
        ({**SCALE, "border_mode": "CONSTANT", "constant_border_value": 0.5}, "int16", "20.08", "cannot hold"),
        ({**SCALE, "out_height": 1 << 24, "out_width": 1 << 24}, "uint8", "20.08", "limit"),
    ],
)
def test_mistakes_are_named(call, dtype, version, message):
    with pytest.raises(halfpixel.HalfpixelError, match=message):
        convert(call, np.zeros((1, 2, 4, 4), dtype), version=version)


def test_only_tflite_is_converted_as_arm_nn_parses_it():
    with pytest.raises(halfpixel.HalfpixelError, match="only a TFLite model"):
        convert(RESIZE, np.zeros((1, 2, 4, 4), np.float32), as_armnn=True)


@pytest.mark.parametrize("offset", [-1, 300])
def test_an_output_offset_outside_its_type_saturates(offset):
    scales = {"input_scale": 1.0, "input_offset": 100, "output_scale": 1.0, "output_offset": offset}
    call = {"op": "ResizeBilinear", "inputs": ["x"], "output": "y", "out_height": 1, "out_width": 4}
    description = {
        "framework": "armnn",
        "inputs": [{"name": "x", "dtype": "uint8", "shape": [1, 1, 1, 2]}],
        "calls": [{**call, "quantization": scales}],
    }
    (actual,) = halfpixel.session(halfpixel.convert(description)).run(np.uint8([[[[0, 200]]]]))
    assert actual.ravel().tolist() == np.clip(np.array([-100, 0, 100, 100]) + offset, 0, 255).tolist()
