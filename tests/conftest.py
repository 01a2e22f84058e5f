import os
import sys
from pathlib import Path

import pytest

from tests.support import frameworks

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# The judge is TensorFlow's own kernels. It takes oneDNN's on some processors, whose corner cases differ.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")


def _markers(item):
    return {marker.name for marker in item.iter_markers()}


def _imported_frameworks():
    return {
        marker for marker, names in frameworks.PACKAGES.items() if not sys.modules.keys().isdisjoint(names)
    }


def pytest_collection():
    frameworks.declared = set()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _markers(item).isdisjoint({"slow", "exhaustive", *frameworks.MARKERS}):
            item.add_marker("quick")


def pytest_runtest_setup(item):
    frameworks.declared = _markers(item).intersection(frameworks.MARKERS)
    for marker in sorted(frameworks.declared):
        if missing := frameworks.missing(marker):
            pytest.skip(f"needs {missing}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """The marker is needed too where it is the product that imports the framework."""
    before = _imported_frameworks()
    result = yield
    # Keras imports OpenCV if it finds it, and onnxsim PyTorch.
    excused = {"opencv", *["torch"] * ("tools" in frameworks.declared)}
    for marker in _imported_frameworks() - before - excused:
        frameworks.require_marker(marker)
    return result


@pytest.fixture(scope="session")
def test_data():
    """The folder of public models and vectors that this repository does not hold."""
    folder = os.environ.get("HALFPIXEL_TEST_DATA")
    if not folder:
        pytest.skip("HALFPIXEL_TEST_DATA is unset, so the public models and vectors are not at hand")
    return Path(folder)
