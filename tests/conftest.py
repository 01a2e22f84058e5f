import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


@pytest.fixture(scope="session")
def test_data():
    """The folder of public models and vectors that this repository does not hold."""
    folder = os.environ.get("HALFPIXEL_TEST_DATA")
    if not folder:
        pytest.skip("HALFPIXEL_TEST_DATA is unset, so the public models and vectors are not at hand")
    return Path(folder)
