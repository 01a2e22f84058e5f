"""The delegate alone, on models that are written without TensorFlow."""

import subprocess

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, load_delegate
from flatbuffers import flexbuffers

import halfpixel
import halfpixel_ops
from halfpixel._formats.tflite.own_options import OwnOptions
from tests.support.image_files import picture, saved
from tests.support.litert import interpreter_for, invoke, run_tflite
from tests.support.resizing import assert_same_bits, noise
from tests.support.systems import linux_only
from tests.support.tflite_models import ModelWriter

AXES = {"height_axis": 1, "width_axis": 2}
ROWS, COLUMNS = np.int32([2, 0, 0]), np.int32([1, 3])
IMAGE = noise((1, 3, 4, 2), np.float32)
RULE = [(0, 0), (1, 0), (2, 0), (0, 3)]
SOURCE = {"name": "pick", "framework": "tensorflow", "op": "ResizeNearestNeighbor", "settings": {}}
OPTIONS = OwnOptions(AXES, RULE, [(0, 0), 3, 4, (0, 3)], SOURCE).pack()
# As the first release wrote them: AXES and RULE. They must load for ever.
RELEASED_OPTIONS = bytes.fromhex(
    "6865696768745f617869730077696474685f61786973005f666f726d6174005f6f75747075745f736861706500"
    "0f303a302c313a302c323a302c303a330004282141360401040119010204140404082401"
)


def picking(options=OPTIONS, rows=ROWS, columns=COLUMNS, dtype="float32", code="ai.halfpixel.ResizeNearest"):
    model = ModelWriter()
    result = model.tensor([None] * 4, dtype)
    model.custom(code, [model.input([None, 3, 4, 2]), rows, columns], [result], options)
    model.output(result)
    return model


@pytest.mark.parametrize(
    "options", [OPTIONS, RELEASED_OPTIONS, OwnOptions(AXES).pack()], ids=["rules", "released", "bare"]
)
def test_one_interpreter_serves_inputs_of_changing_shape(options):
    interpreter = interpreter_for(picking(options).to_bytes())
    for batch in (1, 3, 2):
        images = noise((batch, 3, 4, 2), np.float32)
        assert_same_bits(invoke(interpreter, [images])[0], images[:, ROWS][:, :, COLUMNS])


def test_a_rule_gives_the_output_s_shape_before_the_run():
    interpreter = interpreter_for(picking().to_bytes())
    interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], [5, 3, 4, 2])
    interpreter.allocate_tensors()
    assert interpreter.get_output_details()[0]["shape"].tolist() == [5, 3, 2, 2]


def test_neighbours_and_an_unread_result():
    model, options = picking(), OwnOptions(AXES, RULE).pack()
    second, unread = model.tensor([1] * 4), model.tensor([1] * 4)
    for result in (second, unread):
        model.custom("ai.halfpixel.ResizeNearest", [model.outputs[0], ROWS, np.int32([1])], [result], options)
    model.outputs = [second]
    assert_same_bits(run_tflite(model.to_bytes(), [IMAGE])[0], IMAGE[:, ROWS[ROWS]][:, :, 3:])


def test_threads_share_the_rows():
    rows, columns = (np.arange(count, dtype=np.int32) % 3 for count in (700, 600))
    interpreter = interpreter_for(picking(rows=rows, columns=columns).to_bytes(), threads=3)
    for _ in range(5):
        assert_same_bits(invoke(interpreter, [IMAGE])[0], IMAGE[:, rows][:, :, columns])


def without_columns():
    model = picking()
    model.operators[0].inputs[2] = -1
    return model


def onto_its_input():
    model = picking()
    model.outputs = model.operators[0].outputs = model.inputs
    return model


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (picking(rows=np.int32([3])), r"ResizeNearest: row_indices holds 3, which is out of range \[0, 2\]"),
        (picking(rows=np.float32([0])), "row_indices must be int32, not float32"),
        (picking(dtype="uint8"), "its output must be float32, not uint8"),
        (picking(b""), "its options are damaged"),
        (picking(flexbuffers.Dumps([1, 2])), "its options are damaged"),
        (picking(flexbuffers.Dumps({**AXES, "_format": 2})), "format 2.*Upgrade halfpixel"),
        (picking(OwnOptions({"height_axis": 1}).pack()), "the int attribute width_axis is missing"),
        (picking(OwnOptions(AXES, [1, 2, 3, 4]).pack()), r"shape \[1, 3, 2, 2\], but its options give"),
        (picking(OwnOptions(AXES, RULE, [1, 5, 4, 2]).pack()), r"converted for an image of shape \[1, 5, 4"),
        (picking(code="ai.halfpixel.Sharpen"), "Sharpen: .*no such op"),
        (picking(code="ai.halfpixel.CropWindows", options=OwnOptions({}).pack()), "corners must have shape"),
        (picking(code="ai.halfpixel.ResizeBilinear"), "attribute arithmetic is missing"),
        (picking(code="ai.halfpixelated"), "unresolved custom op: ai.halfpixelated"),
        (without_columns(), "a tensor is missing"),
        (onto_its_input(), "halfpixel: the runtime would not hand over node 0"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_faults_are_reported_through_the_interpreter(model, message):
    with pytest.raises(RuntimeError, match=message):
        run_tflite(model.to_bytes(), [IMAGE])


def damaged_options():
    rng = np.random.default_rng(0)
    for position in range(len(OPTIONS)):
        yield OPTIONS[:position]
        for byte in (0, 255, rng.integers(256)):
            yield OPTIONS[:position] + bytes([byte]) + OPTIONS[position + 1 :]


def test_damaged_options_give_an_error_or_the_right_result():
    failures = 0
    for options in damaged_options():
        try:
            (result,) = run_tflite(picking(options).to_bytes(), [IMAGE], "optimized")
        except RuntimeError:
            failures += 1
        else:
            assert_same_bits(result, IMAGE[:, ROWS][:, :, COLUMNS])
    assert failures > len(OPTIONS)


@pytest.mark.slow
def test_damaged_options_convert_or_give_a_typed_error():
    failures = 0
    for options in [OPTIONS, *list(damaged_options())[::5]]:
        try:
            halfpixel.convert(picking(options).to_bytes())
        except halfpixel.HalfpixelError:
            assert options != OPTIONS
            failures += 1
    assert failures > len(OPTIONS) / 5


def test_a_model_is_not_converted_for_another_size_than_its_tables():
    with pytest.raises(halfpixel.HalfpixelError, match="made for an image of 1x3x4x2, not 1x6x4x2"):
        halfpixel.convert(picking().to_bytes(), shapes={"": [1, 6, 4, 2]})


def test_a_branch_that_holds_itself_is_refused():
    model = ModelWriter()
    model.output(model.op("IF", [model.input([], "bool")], then_subgraph_index=0))
    with pytest.raises(halfpixel.HalfpixelError, match=r"damaged|depth of control flow"):
        halfpixel.convert(model.to_bytes())


def test_a_bad_file_leaves_the_interpreter_usable():
    model = ModelWriter()
    file, image = model.input([], "uint8"), model.tensor([None] * 3, "uint8")
    model.tensors[file].type = 5  # STRING
    model.custom("ai.halfpixel.ImageDecoder", [file], [image], OwnOptions({"pixel_format": "RGB"}).pack())
    model.output(image)
    interpreter, pixels = interpreter_for(model.to_bytes()), picture(5, 7)
    interpreter.allocate_tensors()
    with pytest.raises(RuntimeError, match="has not been set"):
        interpreter.invoke()
    with pytest.raises(RuntimeError, match="must hold one string"):
        invoke(interpreter, [[b"one", b"two"]])
    assert_same_bits(invoke(interpreter, [saved(pixels, "PNG")])[0], pixels)


def test_without_the_delegate_litert_names_our_op():
    with pytest.raises(RuntimeError, match=r"ai\.halfpixel\.ResizeNearest"):
        invoke(Interpreter(model_content=picking().to_bytes()), [IMAGE])


def test_an_unknown_option_is_refused():
    with pytest.raises(ValueError, match='takes no options, but was given "fast"'):
        load_delegate(halfpixel_ops.get_delegate_path(), {"fast": "1"})


@linux_only
def test_only_the_entry_points_are_exported():
    symbols = subprocess.check_output(
        ["nm", "-D", "--defined-only", halfpixel_ops.get_delegate_path()], text=True
    )
    assert symbols.split()[2::3] == ["tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"]
