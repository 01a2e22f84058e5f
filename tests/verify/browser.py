"""Opens a local page in headless Chromium."""

import os
import subprocess
import tempfile

from tests.support.frameworks import CHROMIUM

_QUIET = "gpu quic background-networking component-update sync".split()  # noqa: SIM905


def browse(page, *options):
    """What Chromium prints."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [CHROMIUM, "--headless", "--no-first-run", f"--user-data-dir={profile}", *options]
        command += [*(f"--disable-{feature}" for feature in _QUIET), *["--no-sandbox"] * is_root]
        done = subprocess.run(
            [*command, page.resolve().as_uri()], capture_output=True, check=True, timeout=120
        )
    return done.stdout.decode()
