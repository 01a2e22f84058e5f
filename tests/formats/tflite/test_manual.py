import re
from pathlib import Path

from halfpixel._formats.tflite.node import BUILTINS, CUSTOM_OPS


def test_the_manual_lists_exactly_the_registered_ops():
    page = (Path(__file__).parents[3] / "docs" / "tflite.md").read_text()
    section = page.split("## Supported ops")[1].split("\n## ")[0]
    assert sorted(re.findall(r"`([\w.]+)`", section)) == sorted([*BUILTINS, *CUSTOM_OPS])
