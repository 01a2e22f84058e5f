"""Marks for the tests that only some operating systems can run."""

import os
import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files or /proc, or caps memory")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, file modes or symbolic links")
