"""A format and an op that are registered from outside work in every command, with no other change."""

import numpy as np
import pytest
from onnx import numpy_helper

import halfpixel
from halfpixel._dialects.catalog import DIALECTS
from halfpixel._formats import table
from halfpixel._graph.image.catalog import OWN_OPS
from halfpixel.errors import InvalidInputError
from tests.project import toy_op
from tests.project.toy_format import LiveToyFormat, ToyFormat

SHAPES = {"image": [1, 14, 26, 3]}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "FORMATS", [*table.FORMATS, LiveToyFormat()])
    monkeypatch.setitem(OWN_OPS, toy_op.ROLL.name, toy_op.ROLL)
    monkeypatch.setitem(DIALECTS, "toy", toy_op.__name__)
    (tmp_path / "model.toy").write_text("roll 3\nresize 46 11\n")
    return tmp_path / "model.toy"


@pytest.mark.parametrize("shapes", [SHAPES, None], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("options", [{}, {"exact": True}, {"inline": True}], ids=str)
def test_it_converts_and_verifies(toy, shapes, options):
    conversion = halfpixel.convert(toy, shapes=shapes, **options)
    assert conversion.report.ops[0].emitted == (
        "standard ops" if "inline" in options else "ai.halfpixel.ToyRoll"
    )
    result = halfpixel.verify(toy, conversion, shapes=shapes, exact="exact" in options)
    assert result.headline.startswith("Verified: the model matches Pillow")
    assert "inline" in options or [op.verdict for op in result.ops] == ["match", "match"]


@pytest.mark.parametrize("converts", [False, True], ids=["source", "converted"])
def test_it_is_inspected_and_translated(toy, converts):
    model = halfpixel.convert(toy, exact=True, shapes=SHAPES) if converts else toy
    roll, resize = halfpixel.inspect(model, shapes=SHAPES).ops
    assert (roll.rule, roll.source.op.settings) == ("rolls each row by 3", {"shift": 3})
    assert resize.source.output_shape == (1, 46, 11, 3)
    assert [op.equivalent for op in halfpixel.translate(model, "pillow", shapes=SHAPES).ops] == [False, True]


@pytest.mark.parametrize("has_runner", [True, False])
def test_verify_blames_the_new_op_for_a_fault_in_it(toy, has_runner, monkeypatch):
    if not has_runner:
        monkeypatch.setattr(table, "FORMATS", [ToyFormat(), *table.FORMATS])
    model = halfpixel.convert(toy, shapes=SHAPES).model
    assert halfpixel.verify(toy, model, shapes=SHAPES).is_real == has_runner
    columns = next(each for each in model.graph.initializer if each.dims == [26])
    columns.CopyFrom(numpy_helper.from_array(np.roll(numpy_helper.to_array(columns), 1), columns.name))
    assert halfpixel.verify(toy, model, shapes=SHAPES).first_divergence.name == "line1"


def test_its_options_are_checked_for_it(toy):
    with pytest.raises(InvalidInputError, match="does not take the option 'signature'"):
        halfpixel.convert(toy, signature="main")
    with pytest.raises(InvalidInputError, match="contradicts"):
        halfpixel.convert(toy, shapes={"image": [1, 14, 26, 4]})
