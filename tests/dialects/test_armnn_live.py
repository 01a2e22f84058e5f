"""Debian's Arm NN 20.08, on seeded cases that were never recorded."""

import platform

import numpy as np
import pytest

import halfpixel
from tests.support.arm_vectors import Vector, description, run
from tests.support.armnn_live import resize_job, run_armnn, tflite_job
from tests.support.resizing import assert_equivalent, assert_same_bits, noise
from tests.support.tflite_models import ModelWriter, run_litert

pytestmark = pytest.mark.armnn

DTYPES = ("float32", "float16", "uint8", "int8", "int16")
FLAGS = ({}, {"half_pixel_centers": True}, {"align_corners": True})
HEADER = {"framework": "armnn", "version": "20.08", "backend": "CpuRef"}


def assert_exact(actual, expected, image):
    """CpuRef has other last bits where it fuses multiply-adds."""
    if platform.machine() == "x86_64":
        assert_same_bits(actual, expected)
    else:
        assert_equivalent(actual, expected, image)


def random_vector(rng, dtype, method, flags):
    height, width, out_height, out_width = (int(rng.integers(1, rng.choice([6, 40, 200]))) for _ in range(4))
    layout = str(rng.choice(["NHWC", "NCHW"]))
    sides = {"N": rng.integers(1, 3), "H": height, "W": width, "C": rng.choice([1, 3, 9])}
    settings = {"out_height": out_height, "out_width": out_width, "method": method, "layout": layout, **flags}
    if np.dtype(dtype).kind != "f":
        offsets = [0, 0] if dtype == "int16" else noise(2, dtype, rng).tolist()
        scale = float(np.float32(rng.uniform(0.01, 1)))
        settings["quantization"] = {
            "input_scale": scale,
            "input_offset": offsets[0],
            "output_scale": float(np.float32(scale * rng.choice([1, 2, 0.77, 1.3]))),
            "output_offset": offsets[1],
        }
    image = noise([sides[axis] for axis in layout], dtype, rng)
    return Vector({"op": "Resize", **settings}, [image]), resize_job(image, **settings)


@pytest.mark.parametrize("dtype", DTYPES)
def test_resizes(dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    modes = [(method, flags) for method in ("Bilinear", "NearestNeighbor") for flags in FLAGS] * 3
    vectors, jobs = zip(*(random_vector(rng, dtype, *mode) for mode in modes), strict=True)
    results = run_armnn(jobs)
    default, exact = (halfpixel.convert(description(HEADER, vectors), exact=level) for level in (False, True))
    for conversion, optimize in ((default, True), (default, False), (exact, True)):
        outputs = run(conversion, vectors, native=False, optimize=optimize)
        for vector, actual, expected in zip(vectors, outputs, results, strict=True):
            assert_equivalent(actual, expected, vector.inputs[0], interpolates=vector.interpolates)
    for vector, op, actual, expected in zip(
        vectors, exact.report.ops, run(exact, vectors), results, strict=True
    ):
        image, size = vector.inputs[0], (vector.call["out_height"], vector.call["out_width"])
        assert_exact(actual, expected, image)
        assert_exact(op.source.spec.reference(image, size), expected, image)


def test_nearest_takes_arm_nn_s_pixel_for_all_size_pairs_up_to_24():
    pairs = [(source, target) for source in range(1, 25) for target in range(1, 25)]
    for flags in FLAGS:
        call = {"op": "Resize", "out_height": 1, "out_width": 1, "method": "NearestNeighbor", **flags}
        ramps = [np.arange(source, dtype=np.float32).reshape(1, 1, 1, -1) for source, _ in pairs]
        (op,) = halfpixel.convert(description(HEADER, [Vector(call, ramps[:1])])).report.ops
        jobs = [
            resize_job(ramp, 1, target, method="NearestNeighbor", layout="NCHW", **flags)
            for ramp, (_, target) in zip(ramps, pairs, strict=True)
        ]
        for ramp, expected in zip(ramps, run_armnn(jobs), strict=True):
            assert_same_bits(op.source.spec.reference(ramp, expected.shape[2:]), expected)


def tflite_resize(op, dtype, flags):
    model, is_float = ModelWriter(), dtype == "float32"
    image = model.input([1, 7, 10, 3], dtype, quantization=None if is_float else (0.5, 3))
    # Arm NN's parser crashes on an op without options.
    options = {"align_corners": False, **flags}
    model.output(model.op(op, [image, np.int32([16, 6])], shape=[1, 16, 6, 3], **options))
    return model.to_bytes()


def test_tflite_as_arm_nn_s_parser_runs_it():
    cases = [
        (tflite_resize(op, dtype, flags), noise([1, 7, 10, 3], dtype), op, flags)
        for op in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
        for dtype in ("float32", "uint8", "int8")
        for flags in FLAGS
    ]
    results = run_armnn(tflite_job(model, image) for model, image, *_ in cases)
    for (model, image, op, flags), expected in zip(cases, results, strict=True):
        conversion = halfpixel.convert(model, as_armnn=True)
        (actual,) = halfpixel.session(conversion, native=False).run(image)
        assert_equivalent(actual, expected, image, interpolates=op == "RESIZE_BILINEAR")
        (actual,) = halfpixel.session(halfpixel.convert(model, exact=True, as_armnn=True)).run(image)
        assert_exact(actual, expected, image)
        is_dropped = "half_pixel_centers" in flags or (bool(flags) and op == "RESIZE_NEAREST_NEIGHBOR")
        assert ("parser drops" in str(conversion.report)) == is_dropped
        assert (np.abs(run_litert(model, [image])[0] - expected.astype(float)).max() > 1) == is_dropped
