"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.frameworks import PACKAGES

PAGES = [Path("README.md"), *sorted(Path("docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def with_marks(page):
    code = "".join(code for _, code in blocks(page))
    needed = [marker for marker, names in PACKAGES.items() if any(f"import {name}" in code for name in names)]
    needed += ["exhaustive"] * (page.stem not in ("README", "preprocessing", "calls"))
    return pytest.param(page, marks=[getattr(pytest.mark, marker) for marker in needed])


@pytest.mark.slow
@pytest.mark.parametrize("page", [with_marks(page) for page in PAGES if blocks(page)], ids=str)
def test_examples_run(page, tmp_path):
    """A page's Python blocks are one program, which runs after its shell blocks."""
    scripts = {
        kind: "\n".join(code for fence, code in blocks(page) if fence == kind) for kind in ("sh", "python")
    }
    shutil.copytree("models", tmp_path / "models")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in (["bash", "-ec", scripts["sh"]], [sys.executable, "-c", scripts["python"]]):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"({page.as_posix()})" not in readme] == []
