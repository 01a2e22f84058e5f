"""Print the requirements of the named extras in pyproject.toml."""

import sys
import tomllib
from pathlib import Path

extras = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
for name in sys.argv[1:]:
    print(*(line for line in extras[name] if not line.startswith("halfpixel")), sep="\n")
