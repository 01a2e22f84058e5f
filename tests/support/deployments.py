"""Runs saved models with the library and without, optimised and not, in either release of onnxruntime."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import halfpixel_ops

RELEASES = ("installed", "oldest")


def run_every_way(release, models, folder):
    """The first outputs, by "MODEL native|stock LEVEL". Each model's inputs are in the .npz beside it."""
    python = sys.executable if release == "installed" else os.environ.get("HALFPIXEL_OLDEST_PYTHON")
    if not python:
        pytest.skip("HALFPIXEL_OLDEST_PYTHON does not name a Python with onnxruntime 1.18")
    script, saved = Path(__file__).with_name("run_deployed.py"), folder / f"{release}.npz"
    subprocess.run([python, script, halfpixel_ops.get_library_path(), saved, *models], check=True)
    results = dict(np.load(saved))
    assert {key.split()[0] for key in results} == {path.stem for path in models}
    return results
