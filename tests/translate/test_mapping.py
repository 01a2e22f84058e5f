import runpy
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_mapping_table_is_what_the_converter_does():
    generated = runpy.run_path("docs/make_mapping.py")["page"]()
    assert Path("docs/mapping.md").read_text(encoding="utf-8") == generated, "run python docs/make_mapping.py"
