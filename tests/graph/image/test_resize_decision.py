"""The choice of a standard Resize rests on our model of it, so that model is held against onnxruntime."""

import numpy as np
import onnx
import pytest

import halfpixel
from halfpixel._dialects import tensorflow
from halfpixel._dialects.onnx import COORDINATE_MODES, NEAREST_MODES, Reading, ResizeAttributes
from halfpixel._graph.image.equivalence import find_resize
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.resize import ResizeSpec
from tests.support.calls import one_call
from tests.support.resizing import assert_equivalent, assert_within, convert_resize, noise, op_types


def bare_resize(attributes):
    """A session of one Resize, whose sizes are an input."""
    info = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], **attributes.stated())],
        "resize",
        [info("x", onnx.TensorProto.FLOAT, [None] * 4), info("sizes", onnx.TensorProto.INT64, [4])],
        [info("y", onnx.TensorProto.FLOAT, [None] * 4)],
    )
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 18)])
    return halfpixel.session(model, native=False, threads=1)


@pytest.mark.parametrize("flags", [{}, {"align_corners": True}, {"half_pixel_centers": True}], ids=str)
def test_a_chosen_nearest_resize_takes_the_source_s_pixel_in_onnxruntime(flags):
    spec = tensorflow.resize_op("resize", "ResizeNearestNeighbor", **flags).spec
    sessions, chosen = {}, 0
    pairs = np.random.default_rng(1).integers(1, 129, (500, 2)).tolist()
    for length, target in pairs:
        verdict = find_resize(spec, [Axis.of(1, 1), Axis.of(length, target)], np.dtype("float32"))
        if not isinstance(verdict, str):
            chosen += 1
            session = sessions.get(verdict) or sessions.setdefault(verdict, bare_resize(verdict))
            ramp = np.arange(length, dtype=np.float32).reshape(1, 1, 1, length)
            (actual,) = session.run([ramp, np.int64([1, 1, 1, target])])
            assert actual.ravel().tolist() == spec.rows.indices(Axis.of(length, target)).numpy().tolist()
    assert chosen > 0.8 * len(pairs)


@pytest.mark.parametrize("nearest_mode", NEAREST_MODES)
@pytest.mark.parametrize("mode", COORDINATE_MODES)
def test_one_reading_of_onnxruntime_gives_its_every_pixel(mode, nearest_mode):
    """Which one depends on the release: newer ones take a position within 1e-6 of a tie for a tie."""
    attributes = ResizeAttributes("nearest", mode, nearest_mode)
    session = bare_resize(attributes)
    misses = {Reading.ONNXRUNTIME: [], Reading.ONNXRUNTIME_1_18: []}
    for length, target in np.random.default_rng(2).integers(1, 65, (150, 2)).tolist():
        ramp = np.arange(length, dtype=np.float32).reshape(1, 1, 1, length)
        (actual,) = session.run([ramp, np.int64([1, 1, 1, target])])
        for reading, sizes in misses.items():
            if (
                actual.ravel() != attributes.sampler(1, reading).indices(Axis.of(length, target)).numpy()
            ).any():
                sizes.append((length, target))
    assert [] in misses.values()


METHODS = [
    *(ResizeAttributes("linear", mode) for mode in COORDINATE_MODES),
    *(ResizeAttributes("cubic", mode, cubic_coeff_a=-0.5, exclude_outside=1) for mode in COORDINATE_MODES),
    ResizeAttributes("cubic", "asymmetric", cubic_coeff_a=-0.75, exclude_outside=0),
    ResizeAttributes("linear", "half_pixel", antialias=1, exclude_outside=1),
    ResizeAttributes("cubic", "half_pixel", antialias=1, exclude_outside=1, cubic_coeff_a=-0.5),
    ResizeAttributes("cubic", "half_pixel", antialias=1, exclude_outside=0, cubic_coeff_a=-0.75),
]


@pytest.mark.parametrize("attributes", METHODS, ids=lambda a: "-".join(map(str, a.stated().values())))
def test_our_reading_of_resize_is_onnxruntime_s(attributes):
    session = bare_resize(attributes)
    spec = ResizeSpec(
        *(attributes.sampler(axis, Reading.ONNXRUNTIME) for axis in (0, 1)), channels_first=True
    )
    for seed in range(25):
        height, width, *size = np.random.default_rng(seed).integers(1, 60, 4).tolist()
        image = noise([1, 2, height, width], "float32", seed)
        (actual,) = session.run([image, np.int64([1, 2, *size])])
        assert_within(spec.reference(image, size), actual, 1e-5 * 255)


@pytest.mark.parametrize("size", [(4, 6), (16, 24)], ids=["shrinking", "enlarging"])
def test_cubic_survives_onnxruntime_s_optimiser(size):
    op = tensorflow.resize_op("resize", "ResizeBicubic", half_pixel_centers=True)
    image = noise([1, 8, 12, 3], "float32")
    result = convert_resize(op, image.shape, image.dtype, size)
    assert "Resize" in op_types(result.model)
    plain, optimized = (halfpixel.session(result, optimize=on).run(image)[0] for on in (False, True))
    np.testing.assert_array_equal(optimized, plain)


@pytest.mark.parametrize("op_type", tensorflow.RESIZE_OPS)
def test_an_inlined_model_holds_only_standard_ops(op_type):
    op, image = tensorflow.resize_op("resize", op_type), noise([1, 14, 9, 2], "float32")
    model = convert_resize(op, [1, None, None, 2], image.dtype, (46, 4), inline=True).model
    assert not model.functions
    assert [opset.domain for opset in model.opset_import] == [""]
    (actual,) = halfpixel.session(model, native=False).run(image)
    assert_equivalent(actual, op.spec.reference(image, (46, 4)), image)


def test_converting_twice_gives_the_same_bytes():
    first, second = (
        halfpixel.convert("models/tiny_segmenter.tflite").model.SerializeToString() for _ in range(2)
    )
    assert first == second


@pytest.mark.parametrize(("factor", "emitted"), [(2**13, "Resize"), (2**24, "ai.halfpixel.ResizeNearest")])
def test_no_huge_table_is_built_to_judge_a_factor(factor, emitted):
    source = one_call(
        "pytorch", "interpolate", {"image": ("float32", [1, 1, None, None])}, scale_factor=[factor, 1]
    )
    assert [op.emitted for op in halfpixel.convert(source).report.ops] == [emitted]
