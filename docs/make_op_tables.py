"""Writes the tables of ops in docs/tensorflow.md and docs/tflite.md. Run it from the repository's root."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from halfpixel._formats.handlers import load_handlers
from halfpixel._formats.tensorflow.to_onnx.checked import FAMILIES
from halfpixel._formats.tflite.node import BUILTINS, CUSTOM_OPS

_TABLE = re.compile(r"^\| family \| ops \|\n(\|.*\n)+", re.MULTILINE)


def pages() -> dict[Path, str]:
    load_handlers("halfpixel._formats.tflite.ops")
    tflite = defaultdict(list)
    for name, handler in (BUILTINS | CUSTOM_OPS).items():
        tflite[handler.__module__.rpartition(".")[2]].append(name)
    tables = {
        Path("docs/tensorflow.md"): _table({family: names.split() for family, names in FAMILIES.items()}),
        Path("docs/tflite.md"): _table(dict(sorted(tflite.items()))),
    }
    return {path: _TABLE.sub(table, path.read_text(encoding="utf-8")) for path, table in tables.items()}


def _table(families: Mapping[str, Iterable[str]]) -> str:
    rows = (f"| {family} | `{'`, `'.join(sorted(names))}` |\n" for family, names in families.items())
    return "| family | ops |\n|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
