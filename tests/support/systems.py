"""What the tests can ask of each operating system."""

import os
import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files or /proc, or caps memory")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, file modes or symbolic links")
# Windows has other words for it.
NO_SUCH_FILE = "No such file" if os.name == "posix" else "cannot read"
