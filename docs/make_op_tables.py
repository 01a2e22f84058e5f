"""Writes the tables of ops in the formats' pages. Run it from the repository's root."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from halfpixel._formats.coreml.network import LAYERS
from halfpixel._formats.coreml.program import OPS
from halfpixel._formats.handlers import load_handlers
from halfpixel._formats.tensorflow.to_onnx.checked import FAMILIES
from halfpixel._formats.tflite.node import BUILTINS, CUSTOM_OPS

_TABLE = re.compile(r"^\| family \| ops \|\n(\|.*\n)+", re.MULTILINE)


def pages() -> dict[Path, str]:
    load_handlers("halfpixel._formats.tflite.ops")
    coreml = _families(OPS, "MIL: ") | _families(LAYERS, "layers: ")
    tables = {
        Path("docs/tensorflow.md"): _table({family: names.split() for family, names in FAMILIES.items()}),
        Path("docs/tflite.md"): _table(_families(BUILTINS | CUSTOM_OPS)),
        Path("docs/coreml.md"): _table(coreml),
    }
    return {path: _TABLE.sub(table, path.read_text(encoding="utf-8")) for path, table in tables.items()}


def _families(handlers: Mapping[str, object], prefix: str = "") -> dict[str, list[str]]:
    families = defaultdict(list)
    for name, handler in handlers.items():
        families[prefix + handler.__module__.rpartition(".")[2]].append(name)
    return dict(sorted(families.items()))


def _table(families: Mapping[str, Iterable[str]]) -> str:
    rows = (f"| {family} | `{'`, `'.join(sorted(names))}` |\n" for family, names in families.items())
    return "| family | ops |\n|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
