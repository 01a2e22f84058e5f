"""Imports run one way, and heavy frameworks load only when they are used."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import halfpixel

PACKAGE = Path(halfpixel.__file__).parent
# A part may import itself and the layers below its own. Other top-level modules are the public functions.
LAYERS = [
    {"errors"},
    {"limits", "files"},
    {"parameters", "spelling"},
    {"sampling"},
    {"report", "dialects"},
    {"graph"},
    {"feeding", "running"},
    {"frontends", "inputs", "exporters", "listing", "matching", "verification"},
    {"public functions"},
    {"commands"},
    {"cli", "__main__"},
]


def layer(part):
    return next(
        (index for index, parts in enumerate(LAYERS) if part in parts), LAYERS.index({"public functions"})
    )


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("halfpixel."))


def test_imports_run_one_way():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in PACKAGE.rglob("*.py")
        for part in imported_parts(path)
        if layer(part) > layer(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import halfpixel_ops; halfpixel_ops.get_library_path()", ["numpy", "onnx", "halfpixel"]),
        ("import halfpixel.cli", ["onnxruntime", "ai_edge_litert", "tensorflow"]),
        ("import halfpixel; halfpixel.convert('models/tiny_segmenter.tflite')", ["tensorflow", "tf2onnx"]),
    ],
)
def test_nothing_heavy_is_imported_without_need(program, unwanted):
    check = f"{program}\nimport sys; print([name for name in {unwanted} if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "[]\n"
