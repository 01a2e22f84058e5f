"""The manual's examples run and print what it shows, its links lead somewhere, and it names the whole API."""

import dataclasses
import inspect
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.support.frameworks import PACKAGES

README = Path("README.md")
GUIDES = sorted(Path("docs/guides").glob("*.md"))
PAGES = [README, *GUIDES, *sorted(Path("docs").glob("*.md"))]
EXAMPLE_FOLDERS = ("models", "tests/formats/coreml/golden")
# What in an example shows that it needs a marker.
SIGNS = {f"import {name}": marker for marker, names in PACKAGES.items() for name in names}
SIGNS[".mlpackage"] = "coreml"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def blocks(page, *kinds):
    return [(kind, code) for kind, code in FENCED.findall(page.read_text(encoding="utf-8")) if kind in kinds]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def with_marks(page):
    code = "".join(code for _, code in blocks(page, "sh", "python"))
    needed = {marker for sign, marker in SIGNS.items() if sign in code}
    needed |= set() if page.stem in ("README", "python") else {"exhaustive"}
    return pytest.param(page, marks=[getattr(pytest.mark, marker) for marker in sorted(needed)])


def as_python(kind, code):
    if kind == "python":
        return code
    script = re.sub(r"^(.*?) +# exits with (\d)$", r"s=0; \1 || s=$?; test $s = \2", code, flags=re.M)
    return f"import subprocess; subprocess.run(['bash', '-ec', {script!r}], check=True)"


def without_fractions(text):
    """Measured errors and versions differ between machines."""
    return re.sub(r"\d+(\.\d+)+(e-\d+)?", "#", text)


@pytest.mark.slow
@pytest.mark.parametrize("page", [with_marks(x) for x in PAGES if blocks(x, "sh", "python")], ids=str)
def test_examples_run(page, tmp_path):
    """A page's blocks are one program. In the README and the guides, it prints each line of a text block."""
    program = "\n".join(as_python(*block) for block in blocks(page, "sh", "python"))
    for folder in EXAMPLE_FOLDERS:
        shutil.copytree(folder, tmp_path / folder)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "PYTHONUTF8": "1"}
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    if page in (README, *GUIDES):
        shown = without_fractions("".join(text for _, text in blocks(page, "text"))).splitlines()
        assert set(shown) - {"...", *without_fractions(done.stdout).splitlines()} == set(), done.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    listed = prose(README).partition("\n## Docs\n")[2]
    assert [page for page in PAGES[1:] if f"({page.as_posix()})" not in listed] == []


def api_words(name):
    """The words in code marks, in the sections of python.md whose headings hold this name."""
    sections = re.split(r"^(?=##+ )", prose(Path("docs/python.md")), flags=re.M)
    found = [each for each in sections if re.search(rf"`{name}[`(]", each.partition("\n")[0])]
    assert found, f"python.md has no heading for {name}"
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", "".join(found)))))


@pytest.mark.parametrize("package", ["halfpixel", "halfpixel_ops"])
def test_the_api_page_names_every_function_and_parameter(package):
    module = import_module(package)
    for name in set(module.__all__) - {"HalfpixelError"}:
        item = getattr(module, name)
        if inspect.ismodule(item):
            calls = (inspect.signature(getattr(item, each)) for each in item.__all__)
            names = {*item.__all__, *(key for call in calls for key in call.parameters)}
            assert names - {"inputs", "output"} - api_words(item.__name__) == set()
        else:
            heading = name if package == "halfpixel" else package
            assert {name, *inspect.signature(item).parameters} - api_words(heading) == set()


def test_the_api_page_names_every_error():
    errors = inspect.getmembers(import_module("halfpixel.errors"), inspect.isclass)
    assert {name for name, _ in errors} - api_words("halfpixel.errors") == set()


@pytest.mark.parametrize("name", ["convert", "verify", "session", "inspect", "translate", "identify"])
def test_the_api_page_names_every_attribute_of_a_result(name):
    returned = inspect.signature(getattr(import_module("halfpixel"), name)).return_annotation
    for result in getattr(returned, "__args__", [returned]):
        fields = dataclasses.fields(result) if dataclasses.is_dataclass(result) else ()
        members = {*dir(result), *(field.name for field in fields)} - {"to_dict"}
        assert {each for each in members if not each.startswith("_")} - api_words(name) == set()
