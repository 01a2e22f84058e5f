import itertools

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import halfpixel
from halfpixel._dialects.tflite import BILINEAR, DTYPES, NEAREST, resize_op
from halfpixel._sampling.grids import Axis
from tests.dialects.tflite_cases import CASES, FLAGS, SETTINGS, resize_case, resize_model, run_live
from tests.support.equivalence import run_case
from tests.support.resizing import assert_same_bits, noise, op_types
from tests.support.tflite_models import KERNEL_SETS, ModelWriter

LEVELS = pytest.mark.parametrize("exact", [False, True], ids=["equivalent", "exact"])


@LEVELS
@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_runner_gives_litert_s_result(case, exact):
    trial = run_case(case, exact)
    assert trial.conversion.report.ops[0].level == ("exact" if exact else "equivalent")


@LEVELS
@pytest.mark.parametrize("seed", range(24))
def test_seeded_sizes(seed, exact):
    rng = np.random.default_rng(seed)
    op, flags = SETTINGS[seed % len(SETTINGS)]
    source = rng.integers(1, [40, 1500])[:: rng.choice([1, -1])]
    # Within fourfold, fixed-point positions stay inside the image, so LiteRT's result is repeatable.
    size = [int(rng.integers(1, min(4 * side, 200) + 1)) for side in source]
    channels = int(rng.choice([1, 2, 3, 4, 8, 21]))
    run_case(resize_case(op, flags, DTYPES[seed % 4], source.tolist(), size, channels=channels), exact)


@pytest.mark.parametrize(
    ("flags", "dtype", "exact"),
    [
        *((flags, "float32", True) for flags in FLAGS),
        ("legacy", "uint8", False),
        ("centered", "int16", False),
    ],
)
@pytest.mark.exhaustive
def test_nearest_takes_litert_s_pixel_for_all_size_pairs_up_to_128(flags, dtype, exact):
    source = resize_model(NEAREST, flags, dtype, [1, None, None, 1], None)
    litert = Interpreter(
        model_content=source, experimental_op_resolver_type=KERNEL_SETS["reference" if exact else "default"]
    )
    image_index, size_index = (detail["index"] for detail in litert.get_input_details())
    output_index = litert.get_output_details()[0]["index"]
    result = halfpixel.convert(source, exact=exact)
    session, sampler = halfpixel.session(result, threads=1), result.report.ops[0].source.spec.rows
    for length in range(1, 129):
        ramp = np.arange(length, dtype=dtype).reshape(1, 1, length, 1)
        litert.resize_tensor_input(image_index, ramp.shape)
        litert.allocate_tensors()
        for target in range(1, 129):
            size = np.int32([1, target])
            litert.set_tensor(image_index, ramp)
            litert.set_tensor(size_index, size)
            litert.invoke()
            expected = litert.get_tensor(output_index).ravel().tolist()
            assert sampler.indices(Axis.of(length, target)).numpy().tolist() == expected, (length, target)
            assert session.run([ramp, size])[0].ravel().tolist() == expected, (length, target)


@pytest.mark.parametrize(("op", "flags"), [pair for pair in SETTINGS if pair[1] in ("legacy", "centered")])
@pytest.mark.parametrize("dtype", DTYPES)
def test_doubling_is_a_plain_resize(op, flags, dtype):
    model = halfpixel.convert(resize_model(op, flags, dtype, [1, 16, 24, 8], (32, 48))).model
    assert op_types(model).count("Resize") == 1
    assert not model.functions


def test_int16_bilinear_keeps_its_fixed_point_tables_by_default():
    (op,) = halfpixel.convert(
        resize_model(BILINEAR, "centered", "int16", [1, 33, 33, 1], (257, 257))
    ).report.ops
    assert op.emitted == "ai.halfpixel.ResizeBilinearInteger"
    assert "closest Resize" in op.why_not_resize


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_positions_past_the_last_pixel_are_clamped_and_reported(dtype):
    source = resize_model(BILINEAR, "legacy", dtype, [1, 33, 2, 1], (513, 2))
    image = noise([1, 33, 2, 1], dtype)
    result = halfpixel.convert(source, exact=True)
    (actual,) = halfpixel.session(result).run(image)
    assert "not repeatable" in str(result.report)
    assert_same_bits(actual[:, :512], run_live(source, [image], True)[:, :512])
    assert_same_bits(actual[:, 512], image[:, 32])


def test_bilinear_with_both_flags_is_refused_as_litert_does():
    with pytest.raises(halfpixel.HalfpixelError, match="both align_corners and half_pixel_centers"):
        resize_op("resize", BILINEAR, np.dtype("float32"), **FLAGS["both"])


@pytest.mark.parametrize(("native", "size"), list(itertools.product([True, False], [(0, 4), (3, -1)])))
def test_a_size_that_is_not_positive_fails_at_run_time(native, size):
    result = halfpixel.convert(resize_model(BILINEAR, "legacy", "float32", [1, 4, 4, 1], None))
    with pytest.raises(halfpixel.HalfpixelError, match="sizes must be positive"):
        halfpixel.session(result, native=native).run([noise([1, 4, 4, 1], "float32"), np.int32(size)])


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("quantization", [(0.8, 3), (0.5, 9)])
def test_a_change_of_quantization_follows_the_kernels_that_can_run_it(dtype, quantization):
    model = ModelWriter()
    operands = [model.input([1, 16, 20, 3], dtype, (0.5, 3)), np.int32([37, 29])]
    model.output(
        model.op(BILINEAR, operands, shape=[1, 37, 29, 3], quantization=quantization, **FLAGS["centered"])
    )
    result = halfpixel.verify(model.to_bytes(), halfpixel.convert(model.to_bytes()))
    assert result.passed, str(result)
