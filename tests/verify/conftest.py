import pytest

from halfpixel._formats.tensorflow import format as tensorflow_format
from halfpixel._formats.tflite import session


def _in_process(framework, factory, *arguments):
    return factory(*arguments)


@pytest.fixture(autouse=True)
def _no_child_process(request, monkeypatch):
    """Saves starting a process for each sound model, unless a test asks for `child_process`."""
    if "child_process" not in request.fixturenames:
        for module in (session, tensorflow_format):
            monkeypatch.setattr(module, "ChildRunner", _in_process)


@pytest.fixture
def child_process():
    pass
