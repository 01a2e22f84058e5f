"""What is handed to Core ML on a Mac, and made of its answer. A mock stands in for it."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import halfpixel
from halfpixel._formats.coreml import format, runner
from tests.formats.coreml.writing import GOLDEN

pytestmark = pytest.mark.coreml


@pytest.mark.parametrize("error", [0, 0.05])
def test_on_a_mac_core_ml_is_the_judge(monkeypatch, error):
    path, opened = GOLDEN / "mobilenet.mlpackage", []
    converted = halfpixel.convert(path)
    session = halfpixel.session(converted)

    def predict(features):
        assert isinstance(features["x"], Image.Image)
        return {"y": session.run(np.asarray(features["x"]))[0].astype(np.float64)[None] + error}

    def load(*arguments, **keys):
        opened.append((*arguments, keys["compute_units"]))
        return SimpleNamespace(predict=predict)

    mock = SimpleNamespace(ComputeUnit={"CPU_ONLY": 1, "ALL": 2}, models=SimpleNamespace(MLModel=load))
    monkeypatch.setitem(sys.modules, "coremltools", mock)
    monkeypatch.setattr(format.CoreMLFormat, "unjudged_because", None)
    monkeypatch.setattr(
        runner, "ChildRunner", lambda _, make, *recipe: SimpleNamespace(run=make(*recipe).run, close=list)
    )
    result = halfpixel.verify(path / "Data/com.apple.CoreML/model.mlmodel", converted)
    assert result.against == "Core ML (compute units CPU_ONLY)" and opened[0] == (str(path), 1)
    assert bool(result) == (not error)
