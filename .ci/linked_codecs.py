"""Print the codecs that our library loads. Fail unless all are in the folder given."""

import ctypes
import re
import sys
from pathlib import Path

import halfpixel_ops

# As each library names itself in its own messages. libwebp does not.
VERSIONS = {
    "libpng": rb"libpng version ([\d.]+)",
    "libjpeg": rb"libjpeg-turbo version ([\d.]+)",
    "libwebp.": None,
}

ctypes.CDLL(halfpixel_ops.get_library_path())
loaded = {Path(line.split(maxsplit=5)[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
for name, pattern in VERSIONS.items():
    (library,) = (path for path in loaded if path.name.startswith(name))
    version = pattern and re.search(pattern, library.read_bytes())
    print(version[0].decode() if version else name, "from", library)
    if not library.is_relative_to(Path(sys.argv[1]).resolve()):
        sys.exit(f"{name} is not the one in {sys.argv[1]}")
