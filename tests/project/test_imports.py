"""The layout shows the design: imports run one way, and heavy frameworks load only when they are used."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import halfpixel

PACKAGE = Path(halfpixel.__file__).parent
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in PACKAGE.rglob("*.py")
}
# A part may import itself and the layers below its own.
LAYERS = [
    {"errors"},
    {"_limits", "_shapes", "_file_kinds"},
    {"_files", "_spelling"},
    {"_parameters"},
    {"_sampling"},
    {"_report", "_dialects"},
    {"_graph"},
    {"_runtime"},
    {"_formats"},
    {"_cli", "acl", "armnn", "mpsgraph"},
    {"_run", "_inspect", "_translate", "_identify"},
    {"_verify"},
    {"_convert"},
    {"__init__"},
    {"_program"},
    {"__main__"},
]
LAYER_OF = {part: index for index, parts in enumerate(LAYERS) for part in parts}


def imported(module):
    """The modules of ours that it imports, inside functions too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in (name.removeprefix("halfpixel.") for name in names if name.startswith("halfpixel.")):
            yield name if name in TREES else name.rpartition(".")[0] or "__init__"


def test_imports_run_one_way():
    pairs = {(module, other) for module in TREES for other in imported(module)}
    parts = {(module.partition(".")[0], other.partition(".")[0]) for module, other in pairs}
    assert [pair for pair in parts if pair[0] != pair[1] and LAYER_OF[pair[0]] <= LAYER_OF[pair[1]]] == []


def test_there_is_no_import_circle():
    order = TopologicalSorter({module: set(imported(module)) for module in TREES}).static_order()
    assert set(order) == set(TREES)


def test_private_modules_look_private():
    public = {module for module in TREES if not module.startswith("_")}
    assert public == {"errors", "acl", "armnn", "mpsgraph"}


def test_a_class_name_has_one_meaning():
    """But for the calls of a description, which have their frameworks' names."""
    homes = {
        ("descriptions" if ".descriptions." in module else module, node.name)
        for module, tree in TREES.items()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    }
    names = [name for _, name in homes]
    assert {name for name in names if names.count(name) > 1} == set()


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import halfpixel_ops; halfpixel_ops.get_library_path()", ["numpy", "onnx", "halfpixel"]),
        ("import halfpixel._program", ["onnxruntime", "ai_edge_litert", "tensorflow"]),
        ("import halfpixel; halfpixel.convert('models/tiny_segmenter.tflite')", ["tensorflow", "tf2onnx"]),
    ],
)
@pytest.mark.slow
def test_nothing_heavy_is_imported_without_need(program, unwanted):
    check = f"{program}\nimport sys; print([name for name in {unwanted} if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "[]\n"
