"""The record in a converted model is outside input, and the graph wins over it."""

import copy
import json
import tarfile
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import halfpixel
from halfpixel.errors import HalfpixelError, InvalidModelError, UnsupportedError
from tests.support.calls import one_call
from tests.support.fuzzing import with_one_value_wrong

KEY = "halfpixel.image_ops"
CODE = "print('FROM THE FILE')"
RELEASED = Path(__file__).parents[2] / "project" / "released" / "76f0b9d.tar.xz"
IMAGE = {"image": ("float32", [1, 23, 31, 3])}
CROP_INPUTS = {**IMAGE, "boxes": ("float32", [None, 4]), "box_ind": ("int32", [None])}
SOURCES = {
    "bicubic": one_call("tensorflow", "ResizeBicubic", IMAGE, size=[10, 12]),
    "two passes": one_call("pillow", "resize", {"image": ("uint8", [23, 31, 3])}, size=[12, 10]),
    "boxes": one_call("tensorflow", "CropAndResize", CROP_INPUTS, operands=CROP_INPUTS, crop_size=[5, 6]),
    "scales": one_call("onnx", "Resize", IMAGE, scales=[1, 0.4, 1.7, 1], mode="linear"),
    "offsets": one_call(
        "mpsgraph", "resizeNearest", IMAGE, size=[9, 8], scaleOffset=[0.4, 0.3, 1, 0], layout="NHWC"
    ),
}
UNNUMBERED = ["tensorflow-bicubic-inline", "tensorflow-bicubic-dynamic-exact"]
WRONG = [None, True, -1, 0, 3_000_000, 10**10, 0.5, 1e300, CODE, [], [CODE], {}]


def converted(name="bicubic"):
    return halfpixel.convert(SOURCES[name], exact=True).model


def released(name):
    with tarfile.open(RELEASED) as archive:
        return onnx.load_model_from_string(archive.extractfile(f"{name}/model.onnx").read())


def record_of(model):
    return json.loads(next(entry.value for entry in model.metadata_props if entry.key == KEY))


def with_record(model, record):
    model = copy.deepcopy(model)
    onnx.helper.set_model_props(model, {KEY: record if isinstance(record, str) else json.dumps(record)})
    return model


def test_it_holds_a_version_and_the_source_s_own_words():
    assert record_of(converted()) == {
        "version": 1,
        "ops": [
            {
                "name": "result",
                "framework": "tensorflow",
                "op": "ResizeBicubic",
                "settings": {"align_corners": False, "half_pixel_centers": False},
                "input": {"shape": [1, 23, 31, 3], "dtype": "float32"},
                "output": {"shape": [1, 10, 12, 3], "dtype": "float32"},
                "emitted": "ai.halfpixel.ResizeSeparable",
                "channels_first": False,
                "kernels": None,
                "factors": [None, None],
                "placement": None,
                "notes": [],
            }
        ],
    }


def is_refused(model):
    """Anything but a result or a one-line error of ours propagates."""
    try:
        json.dumps(halfpixel.inspect(model).to_dict())
        if CODE in model.metadata_props[0].value:
            for op in halfpixel.translate(model, "armnn").ops:
                assert CODE not in f"{op.code} {op.description}"
    except HalfpixelError as error:
        assert "\n" not in str(error)
        return True
    return False


def count_refusals(model, values):
    records = with_one_value_wrong(record_of(model), values)
    return sum(is_refused(with_record(model, json.dumps(record))) for record in records)


@pytest.mark.slow
def test_any_one_wrong_value_gives_a_listing_or_our_error():
    assert count_refusals(converted(), WRONG) > 100


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", [*list(SOURCES)[1:], *UNNUMBERED])
def test_so_it_does_for_other_ops_and_in_an_unnumbered_record(name):
    assert count_refusals(converted(name) if name in SOURCES else released(name), WRONG) > 100


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bicubic", UNNUMBERED[0]])
def test_no_number_in_it_claims_memory(name):
    model = converted(name) if name in SOURCES else released(name)
    tracemalloc.start()
    try:
        assert count_refusals(model, [3_000_000]) and tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("text", ["", "5", "{}", "[5]", '{"version": 1}', "[" * 100_000], ids=len)
def test_text_that_is_no_record(text):
    with pytest.raises(InvalidModelError, match=r"is damaged.*Convert its source again"):
        halfpixel.inspect(with_record(converted(), text))


def test_code_in_a_shape_is_refused():
    record = record_of(model := converted())
    record["ops"][0]["input"]["shape"][3] = CODE
    with pytest.raises(InvalidModelError, match="must be a whole number"):
        halfpixel.translate(with_record(model, record), "onnx")


def test_a_newer_version_asks_for_an_upgrade_and_still_runs():
    model = with_record(converted(), {"version": 2, "ops": []})
    with pytest.raises(UnsupportedError, match=r"version 2.*Upgrade"):
        halfpixel.inspect(model)
    assert halfpixel.verify(SOURCES["bicubic"], model)


@pytest.mark.parametrize("key", ["half_pixel_centers", "align_corners"])
def test_the_tables_win_over_a_changed_setting(key):
    record = record_of(model := converted())
    record["ops"][0]["settings"][key] = True
    (op,), (true,) = halfpixel.inspect(with_record(model, record)).ops, halfpixel.inspect(model).ops
    assert (op.rule, op.source.op.settings) == (true.rule, true.source.op.settings)
    assert "disagrees with the graph" in str(op) and "disagrees" not in str(true)


def test_the_tables_win_over_a_changed_size():
    record = record_of(model := converted())
    record["ops"][0]["output"]["shape"][1] = 60_000
    (op,) = halfpixel.inspect(with_record(model, record)).ops
    assert op.source.output_shape == (1, 10, 12, 3) and "disagrees with the graph" in str(op)


def test_an_edited_table_leaves_the_op_without_a_rule():
    model = converted()
    table = next(each for each in model.graph.initializer if each.dims == [10, 4] and each.data_type == 1)
    table.CopyFrom(numpy_helper.from_array(np.roll(numpy_helper.to_array(table), 1, axis=1), table.name))
    (op,) = halfpixel.inspect(model).ops
    assert op.rule is None and "no known setting" in str(op)
    assert halfpixel.translate(model, "tensorflow").ops[0].code is None


def test_a_node_that_another_tool_renamed_keeps_its_rule():
    model = converted()
    before = halfpixel.inspect(model).to_dict()
    for index, node in enumerate(model.graph.node):
        node.name = f"n{index}"
    assert halfpixel.inspect(model).to_dict() == before


def test_an_op_that_the_graph_no_longer_holds_is_not_listed():
    other = halfpixel.convert(one_call("onnx", "Cast", IMAGE, dtype="uint8")).model
    inspection = halfpixel.inspect(with_record(other, record_of(converted())))
    assert not inspection.ops and "the graph does not hold" in inspection.notes[0]
