"""At fixed sizes, an inlined op is constant tables and plain ops, with the same results."""

import numpy as np
import onnx
import onnx_ir as ir
import pytest

import halfpixel
from halfpixel._dialects.onnx.runtimes import runtime_named
from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import finish
from halfpixel._graph.image.functions import constant_taps
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._graph.target import Target
from halfpixel._sampling.arrays import fused_multiply_add, known
from halfpixel.errors import RunError
from tests.dialects.byte_cases import RESIZES
from tests.project.released_cases import CASES
from tests.support.calls import one_call
from tests.support.frameworks import marks_for
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, op_types
from tests.support.runtimes import OTHER_RUNTIMES, run_in

UNTRAVELLED = {"Loop", "If", "Scan", "Shape", "Size", "Range", "ConstantOfShape", "CastLike"}
# The size of the first's result follows from its box, and the others' is an input.
_OPEN = (
    "acl-crop",
    "tflite-uint8-computed-size",
    "tflite-int8-computed-size",
    "tflite-nearest-int8-computed-size-inline",
)
_FIXED = [name for name, case in CASES.items() if not callable(case.source) and name not in _OPEN]


def assert_plain(model):
    values = (*onnx.shape_inference.infer_shapes(model).graph.value_info, *model.graph.output)
    types = {x.type.tensor_type.elem_type for x in values} | {x.data_type for x in model.graph.initializer}
    assert not model.functions and not UNTRAVELLED.intersection(op_types(model))
    assert onnx.TensorProto.DOUBLE not in types


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.exhaustive] * bool(at % 3)) for at, x in enumerate(_FIXED)]
)
def test_every_call_is_plain_at_opset_11_and_is_still_listed(name):
    case = CASES[name]
    options = {
        **case.options,
        "shapes": {"input_0" if isinstance(case.source, dict) else "image": case.inputs[0].shape},
    }
    inlined, exact = (
        halfpixel.convert(case.source, inline=True, opset=11, **options),
        halfpixel.convert(case.source, **options),
    )
    assert_plain(inlined.model)
    actual, expected = (halfpixel.session(each).run(case.inputs)[0] for each in (inlined, exact))
    assert_equivalent(
        actual, expected, case.inputs[0], interpolates=not exact.report.ops[0].op.spec.copies_values
    )
    listed = halfpixel.inspect(inlined)
    assert len(listed.ops) == len(inlined.report.ops) and not listed.notes


def test_a_record_is_not_believed_of_other_tables():
    shrinking = {"image": ("float32", (1, 23, 31, 3))}
    model = halfpixel.convert(
        one_call("tensorflow", "ResizeArea", shrinking, size=[10, 12]), inline=True
    ).model
    for tensor in (each for each in model.graph.initializer if list(each.dims) == [10, 23]):
        tensor.CopyFrom(onnx.numpy_helper.from_array(np.eye(10, 23, dtype=np.float32), tensor.name))
    assert "which the graph does not hold" in str(halfpixel.inspect(model))


@pytest.mark.parametrize(
    "runtime",
    [
        "onnxruntime",
        *(pytest.param(*x.values, marks=[*x.marks, pytest.mark.exhaustive]) for x in OTHER_RUNTIMES),
    ],
)
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[*marks_for(x.framework), *[pytest.mark.exhaustive] * bool(at % 3)])
        for at, (name, x) in enumerate(RESIZES.items())
    ],
)
def test_uint8_keeps_the_library_s_bits(name, runtime):
    for feed, expected in RESIZES[name].cases(8):
        builder = Builder(target=Target(inline=True))
        image = builder.input("image", np.uint8, feed["image"].shape)
        builder.output("resized", RESIZES[name].emit(builder, image, builder.constant(feed["size"])))
        assert_plain(model := ir.to_proto(finish(builder)))
        assert_same_bits(_run(runtime, model, [feed["image"]])[0], expected)


def _run(runtime, model, inputs):
    return (
        halfpixel.session(model).run(inputs) if runtime == "onnxruntime" else run_in(runtime, model, inputs)
    )


@pytest.mark.parametrize("runtime", ["onnxruntime", *OTHER_RUNTIMES])
def test_positions_keep_their_bits(runtime):
    a, b = (noise((400, 2), "float32", seed, (-300, 300)) for seed in (1, 2))
    rules = [
        *(lambda a, b, length=length: a / length for length in (3, 7, 223, 1023, 1919)),
        lambda a, b: a / b,
        lambda a, b: (a * 7 * b + a) * known([3, 5], np.float32) + known([0.1, 9], np.float32),
        lambda a, b: fused_multiply_add(a, known(418, np.float32), 0.5),
    ]
    builder = Builder(target=Target(inline=True, runtime=runtime_named(runtime)))
    tracer = position_tracer(builder)
    traced = [tracer.array(builder.input(name, np.float32, a.shape)) for name in "ab"]
    for number, rule in enumerate(rules):
        builder.output(f"result {number}", tracer.value(rule(*traced)))
    for actual, rule in zip(_run(runtime, ir.to_proto(finish(builder)), [a, b]), rules, strict=True):
        assert_same_bits(actual, rule(known(a), known(b)).numpy())


def test_a_table_whose_matrix_would_be_huge_is_gathered(monkeypatch):
    monkeypatch.setattr(constant_taps, "_LARGEST_MATRIX", 100)
    image = noise((2, 23, 31, 3), "float32")
    source = one_call("tensorflow", "ResizeArea", {"image": ("float32", (None, 23, 31, 3))}, size=[7, 9])
    inlined, exact = (halfpixel.convert(source, **{key: True}) for key in ("inline", "exact"))
    assert_plain(inlined.model)
    assert "MatMul" not in op_types(inlined.model)
    assert_equivalent(*(halfpixel.session(each).run(image)[0] for each in (inlined, exact)), image)


def test_boxes_are_still_checked():
    case = CASES["tensorflow-boxes"]
    session = halfpixel.session(halfpixel.convert(case.source, inline=True))
    with pytest.raises(RunError, match="box_indices must be within the batch"):
        session.run([*case.inputs[:2], np.int32([0, -1])])
