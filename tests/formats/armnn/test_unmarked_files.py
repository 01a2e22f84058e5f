"""Arm NN's files carry no identifier, and are told by their content."""

from pathlib import Path

import pytest

import halfpixel
from halfpixel.errors import InvalidModelError

MODEL = Path(__file__).parents[3] / "models/segmentation_head.armnn"


def test_another_suffix_or_none_at_all(tmp_path):
    renamed, data = tmp_path / "network.bin", MODEL.read_bytes()
    renamed.write_bytes(data)
    assert halfpixel.convert(renamed).model == halfpixel.convert(data).model == halfpixel.convert(MODEL).model
    for other in (data[: len(data) // 2], bytes(64)):
        renamed.write_bytes(other)
        with pytest.raises(InvalidModelError, match="not a model that halfpixel reads"):
            halfpixel.convert(renamed)
